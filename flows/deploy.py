"""Register the pools, the deployments and the watchdog on a Prefect server. Safe to repeat."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import FlowFilter, FlowFilterName
from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.exceptions import ObjectAlreadyExists
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker

from flows.config import Lab, Schedule
from flows.pipeline import pipeline
from flows.worker import TRANSIENT, run_stage
from tiepoint.core.errors import TiepointError, first_line

WATCHDOG = "tiepoint: crash silent runs"


def deploy(lab: Lab) -> list[str]:
    """Returns the deployments' names. Those of these flows that lab.yaml no longer lists are removed."""
    wanted: list[tuple[Flow, str, str, dict[str, Any]]] = [
        (pipeline, name, lab.pools.cpu, _options(name, schedule)) for name, schedule in lab.schedules.items()
    ]
    if lab.pools.cuda:
        wanted.append((run_stage, lab.pools.cuda, lab.pools.cuda, {}))
    with get_client(sync_client=True) as client:
        ids = []
        for flow, name, pool, options in wanted:
            _create_pool(client, pool)
            deployment: Any = flow.to_deployment(
                name, work_pool_name=pool, entrypoint_type=EntrypointType.MODULE_PATH, **options
            )
            ids.append(deployment.apply())
        ours = FlowFilter(name=FlowFilterName(any_=[pipeline.name, run_stage.name]))
        for old in client.read_deployments(flow_filter=ours):
            # Other pools' deployments belong to other workspaces on the same server.
            if old.id not in ids and old.work_pool_name == lab.pools.cpu:
                client.delete_deployment(old.id)
        for automation in client.read_automations_by_name(WATCHDOG):
            client.delete_automation(automation.id)
        client.create_automation(_watchdog(lab.lost_after_s))
    return [f"{flow.name}/{name}" for flow, name, _, _ in wanted]


def _options(name: str, schedule: Schedule) -> dict[str, Any]:
    try:
        schedules = [Cron(schedule.cron, timezone=schedule.timezone)] if schedule.cron else []
    except ValueError as error:
        raise TiepointError(f"flows/lab.yaml: schedules.{name}: {first_line(error)}") from None
    parameters = {"targets": schedule.targets, "redraw": schedule.redraw, "jobs": ",".join(schedule.jobs)}
    return {"schedules": schedules, "parameters": parameters}


def _create_pool(client: SyncPrefectClient, name: str) -> None:
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template))


def _watchdog(lost_after_s: int) -> AutomationCore:
    """Without this, the run of a killed worker would stay Running for good."""
    signs_of_life = {"prefect.flow-run.heartbeat", "prefect.flow-run.Running"}
    ends = {
        f"prefect.flow-run.{state}" for state in ("Completed", "Failed", TRANSIENT, "Cancelled", "Crashed")
    }
    trigger = EventTrigger(
        match={"prefect.resource.id": "prefect.flow-run.*"},
        match_related={
            "prefect.resource.role": "flow",
            "prefect.resource.name": [pipeline.name, run_stage.name],
        },
        after=signs_of_life,
        expect=signs_of_life | ends,
        for_each={"prefect.resource.id"},
        posture=Posture.Proactive,
        within=timedelta(seconds=lost_after_s),
    )
    crash = ChangeFlowRunState(
        name=None, state=StateType.CRASHED, message=f"no heartbeat for {lost_after_s} s", force=False
    )
    return AutomationCore(name=WATCHDOG, trigger=trigger, actions=[crash])
