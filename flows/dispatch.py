"""Have a CUDA worker run one stage, and take its outputs in."""

import json
import time
from contextlib import suppress
from threading import Event

import httpx
from prefect import get_client, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, WorkerStatus
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Cancelling, State

from flows import HOME
from flows.shell import git, ledger
from flows.stage import Stage
from flows.worker import TRANSIENT, run_stage
from tiepoint.core.errors import TiepointError, TransientError

POLL_S = 2
LONGEST_OUTAGE_S = 1800


def dispatch(stage: Stage, pool: str, lost_after_s: int, abandoned: Event) -> None:
    """Setting `abandoned` cancels the worker's run."""
    try:
        with get_client(sync_client=True) as client:
            _require_worker(client, pool)
            commit, code = _committed_code(stage)
            params = (HOME / "params.yaml").read_text()
            inputs = ledger(HOME, "send", paths=[path for path in stage.inputs if path not in code])
            order = {
                "stage": stage.name,
                "commit": commit,
                "params": params,
                "inputs": inputs,
                "outputs": stage.outs,
            }
            run = run_deployment(
                f"{run_stage.name}/{pool}",
                parameters=order,
                flow_run_name=stage.name,
                timeout=0,
                as_subflow=False,
            )
            assert isinstance(run, FlowRun)
            get_run_logger().info("Sent %s to the pool %s", stage.name, pool)
            state = await_run(client, run, pool, lost_after_s, abandoned)
    except httpx.HTTPError as error:
        raise TransientError(f"{stage.name}: the Prefect server fails ({type(error).__name__})") from None
    if state.is_crashed() or state.name == TRANSIENT:
        raise TransientError(f"{stage.name}: its worker did not finish ({state.message})")
    if not state.is_completed():
        raise TiepointError(f"on the pool {pool}: {state.message or state.name}")
    if git(HOME, "diff", "--name-only", commit, "--", *code):
        raise TiepointError(f"{stage.name}: its code changed while a worker ran it")
    ledger(HOME, "accept", name=stage.name, inputs=inputs, outputs=json.loads(state.message or ""))


def _committed_code(stage: Stage) -> tuple[str, list[str]]:
    """The commit, and the stage's files that a worker gets from it."""
    ours = [path for path in stage.inputs if not path.startswith(("/", "../", "data/"))]
    code = [*stage.code, *git(HOME, "ls-files", "--", "dvc.yaml", "stages", *ours).splitlines()]
    edited = git(HOME, "diff", "--name-only", "HEAD", "--", *code).splitlines()
    if edited := edited + git(HOME, "ls-files", "--others", "--", *code).splitlines():
        raise TiepointError(
            f"{stage.name}: a worker runs committed code only; commit and push {', '.join(edited)}"
        )
    return git(HOME, "rev-parse", "HEAD"), code


def await_run(
    client: SyncPrefectClient, run: FlowRun, pool: str, lost_after_s: int, abandoned: Event
) -> State:
    """The run's final state. The server marks a run Crashed when its heartbeats stop."""
    state = run.state
    answered_at = scheduled_at = time.monotonic()
    try:
        while not state or not state.is_final():
            if abandoned.wait(POLL_S):
                raise TiepointError(f"{run.name}: the flow was stopped")
            try:
                state = client.read_flow_run(run.id).state
                if state and state.is_scheduled():
                    _require_worker(client, pool)
                    scheduled_at = time.monotonic()
                answered_at = time.monotonic()
            except httpx.HTTPError:  # The worker goes on while the server is away.
                if time.monotonic() - answered_at > LONGEST_OUTAGE_S:
                    raise
                scheduled_at = time.monotonic()
            if state and state.is_pending() and time.monotonic() - scheduled_at > 2 * lost_after_s:
                raise TransientError(f"{run.name}: a worker took it, but never started it")
        return state
    except BaseException:
        with suppress(httpx.HTTPError):
            _cancel(client, run)
        raise


def _cancel(client: SyncPrefectClient, run: FlowRun) -> None:
    """A worker stops a run only if it is Cancelling. One that no worker has taken would stay so for good."""
    state = client.read_flow_run(run.id).state
    if state and not state.is_final():
        ending = Cancelled if state.is_scheduled() else Cancelling
        client.set_flow_run_state(run.id, ending(message="Nothing waits for this stage"), force=True)


def _require_worker(client: SyncPrefectClient, pool: str) -> None:
    try:
        is_paused = client.read_work_pool(pool).is_paused
    except ObjectNotFound:
        raise TiepointError(
            f"the server has no pool {pool}: set PREFECT_API_URL, and run `make deploy`"
        ) from None
    if is_paused:
        raise TiepointError(f"the pool {pool} is paused")
    if not any(worker.status == WorkerStatus.ONLINE for worker in client.read_workers_for_work_pool(pool)):
        raise TiepointError(f"the pool {pool} has no live worker: start one with `make worker POOL=cuda`")
