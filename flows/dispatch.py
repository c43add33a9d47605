"""Have a CUDA worker run one stage, and take its outputs in."""

import json
import time

from prefect import get_client, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun, WorkerStatus
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, State

from flows import HOME
from flows.shell import git, ledger
from flows.stage import Stage
from flows.worker import TRANSIENT, run_stage
from tiepoint.core.errors import TiepointError, TransientError

POLL_S = 2


def dispatch(stage: Stage, pool: str, lost_after_s: int) -> None:
    with get_client(sync_client=True) as client:
        _require_worker(client, pool)
        commit, code = _committed_code(stage)
        params = (HOME / "params.yaml").read_text()
        inputs = ledger(HOME, "send", paths=[path for path in stage.deps if path not in code])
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
        state = _await(client, run, pool, lost_after_s)
    if state.is_crashed() or state.name == TRANSIENT:
        raise TransientError(f"{stage.name}: its worker did not finish ({state.message})")
    if not state.is_completed():
        raise TiepointError(f"on the pool {pool}: {state.message or state.name}")
    if git(HOME, "diff", "--name-only", commit, "--", *code):
        raise TiepointError(f"{stage.name}: its code changed while a worker ran it")
    ledger(
        HOME, "accept", name=stage.name, inputs=inputs, outputs=json.loads(state.message or ""), params=params
    )


def _committed_code(stage: Stage) -> tuple[str, list[str]]:
    """The commit, and the stage's files that a worker gets from it."""
    ours = [path for path in stage.deps if not path.startswith(("/", "../", "data/"))]
    code = git(HOME, "ls-files", "--", "dvc.yaml", *ours).splitlines()
    if edited := git(HOME, "diff", "--name-only", "HEAD", "--", *code).splitlines():
        raise TiepointError(
            f"{stage.name}: a worker runs committed code only; commit and push {', '.join(edited)}"
        )
    return git(HOME, "rev-parse", "HEAD"), code


def _await(client: SyncPrefectClient, run: FlowRun, pool: str, lost_after_s: int) -> State:
    """The run's final state. The server marks a run Crashed when its heartbeats stop."""
    try:
        waiting_since = time.monotonic()
        while not (state := client.read_flow_run(run.id).state) or not state.is_final():
            if state and state.is_scheduled():
                _require_worker(client, pool)
                waiting_since = time.monotonic()
            elif state and state.is_pending() and time.monotonic() - waiting_since > 2 * lost_after_s:
                raise TransientError(f"{run.name}: a worker took it, but never started it")
            time.sleep(POLL_S)
        return state
    except BaseException:
        # Left alone, an abandoned run would still start when a worker comes back.
        client.set_flow_run_state(run.id, Cancelled(message="Nothing waits for this stage"), force=True)
        raise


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
