"""The pipeline as a flow: a task for each stage of dvc.yaml."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from threading import Event, Lock, Semaphore
from typing import Any

from filelock import FileLock, Timeout
from prefect import flow, get_run_logger, task
from prefect.cache_policies import NONE
from prefect.futures import wait
from prefect.states import Completed, Failed, State
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from flows import HOME
from flows.artifacts import publish
from flows.config import Lab, read_lab
from flows.dispatch import dispatch
from flows.shell import ledger, repro
from flows.stage import Stage
from stages.workspace import JOBS_VARIABLE, LAST_STAGES
from tiepoint.core.errors import TiepointError, TransientError

UNTOUCHED = "up to date"
CACHED = "cached"
RAN = "ran here"
DISPATCHED = "ran on a worker"


@dataclass(frozen=True)
class Run:
    lab: Lab
    redraw: bool
    cores: Semaphore
    gpu: Lock
    abandoned: Event


# Threads are not limited here: one that waits for its parents or for a worker holds no core.
@flow(name="tiepoint", task_runner=ThreadPoolTaskRunner())
def pipeline(targets: list[str] | None = None, redraw: bool = False, jobs: str = "") -> State:
    """Bring `targets`, or the report of `jobs`, or all stages, up to date.

    `redraw` also reruns those that write under reports/.
    """
    try:
        lab = read_lab()
        with _workspace():
            repro(HOME, "plan", log=get_run_logger().debug, environment={JOBS_VARIABLE: jobs})
            targets = targets or (list(LAST_STAGES) if jobs else [])
            stages = [Stage(**entry) for entry in ledger(HOME, "plan", targets=targets)]
            states = _run_all(stages, Run(lab, redraw, Semaphore(lab.parallel), Lock(), Event()))
            publish([stage for stage in stages if states[stage.name].is_completed()])
    except TiepointError as error:
        return Failed(message=str(error))

    failures = [
        state.message or name for name, state in states.items() if state.is_failed() or state.is_crashed()
    ]
    outcomes = Counter(
        state.result() if state.is_completed() else "blocked" if state.is_pending() else "failed"
        for state in states.values()
    )
    summary = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items()))
    return Failed(message="\n".join([summary, *failures])) if failures else Completed(message=summary)


def _run_all(stages: list[Stage], run: Run) -> dict[str, State]:
    retried: Any = reproduce.with_options(retries=run.lab.retries, retry_delay_seconds=run.lab.retry_delay_s)
    futures: dict[str, Any] = {}
    for stage in stages:
        parents = [futures[parent] for parent in stage.parents]
        futures[stage.name] = retried.with_options(task_run_name=stage.name).submit(
            quote(stage), parents, quote(run)
        )
    try:
        wait(list(futures.values()))
    finally:
        run.abandoned.set()  # Ctrl-C and cancellation reach only this thread.
    return {name: future.state for name, future in futures.items()}


def _is_transient(task: Any, task_run: Any, state: State) -> bool:
    return isinstance(state.result(raise_on_failure=False), TransientError)


@task(name="stage", cache_policy=NONE, persist_result=False, retry_condition_fn=_is_transient)
def reproduce(stage: Stage, parents: list[str], run: Run) -> str:
    force = run.redraw and stage.draws
    if not (force or stage.changed or set(parents) - {UNTOUCHED}):
        return UNTOUCHED
    if stage.gpu and run.lab.pools.cuda:
        if not ledger(HOME, "must_run", name=stage.name):
            return CACHED
        dispatch(stage, run.lab.pools.cuda, run.lab.lost_after_s, run.abandoned)
        return DISPATCHED
    with run.gpu if stage.gpu else nullcontext(), run.cores:
        ran = repro(HOME, stage.name, *["--force"] * force, log=get_run_logger().info)
    return RAN if ran else CACHED


@contextmanager
def _workspace() -> Iterator[None]:
    """One run at a time, however it was started. The lock ends with its process."""
    lock = FileLock(HOME / ".dvc/tmp/flow.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        get_run_logger().info("Waiting for another run of this workspace to end")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
