"""The flows' command line."""

import ipaddress
import os
import sys
from typing import Annotated, Literal, NoReturn

import typer
from typer import Argument, Option

from flows import HOME
from flows.config import read_lab
from stages.workspace import JOBS_VARIABLE
from tiepoint.core.errors import TiepointError, first_line

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)


@app.command()
def run(
    targets: Annotated[list[str] | None, Argument(help="Stages, as DVC names them; all if none.")] = None,
    redraw: Annotated[bool, Option("--redraw", help="Also rerun the stages that draw and report.")] = False,
    jobs: Annotated[str, Option(envvar=JOBS_VARIABLE, help="Only these jobs, between commas.")] = "",
) -> None:
    """Run the pipeline now: on the server in PREFECT_API_URL, or else on a temporary one."""
    if read_lab().pools.cuda or os.environ.get("PREFECT_API_URL"):
        require_server()
    os.environ["PREFECT_SERVER_EPHEMERAL_ENABLED"] = "true"
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    from flows.pipeline import pipeline

    state = pipeline(targets, redraw, jobs, return_state=True)
    # At exit a temporary server may stop first, and what is still to be sent would fail in tracebacks.
    EventsWorker.drain_all()
    APILogWorker.drain_all()
    if not state.is_completed():
        raise TiepointError(state.message)
    print(state.message)


@app.command()
def server(host: str = "127.0.0.1", port: int = 4200) -> None:
    """Start a Prefect server. Beyond loopback, it needs PREFECT_SERVER_API_AUTH_STRING."""
    try:
        is_loopback = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if not is_loopback and not os.environ.get("PREFECT_SERVER_API_AUTH_STRING"):
        raise TiepointError(
            f"whoever reaches a server on {host} can run commands on its workers:"
            " set PREFECT_SERVER_API_AUTH_STRING=USER:PASSWORD first"
        )
    os.environ.setdefault("PREFECT_SERVER_UI_API_URL", "/api")
    _become_prefect("server", "start", "--host", host, "--port", str(port), "--analytics-off")


@app.command()
def deploy() -> None:
    """Register the pools and schedules of flows/lab.yaml on the server."""
    lab = read_lab()
    require_server()
    from flows import deploy

    print(*(f"deployed {name}" for name in deploy.deploy(lab)), sep="\n")


@app.command()
def worker(
    kind: Literal["cpu", "cuda"],
    gpu: Annotated[int, Option(min=0, help="Which GPU a CUDA worker owns.")] = 0,
    allow_cpu: Annotated[bool, Option("--allow-cpu", help="Let a CUDA worker run without a GPU.")] = False,
) -> None:
    """Start a worker. The cpu worker runs scheduled flows in this checkout; a cuda worker runs GPU stages."""
    from flows.worker import ALLOW_CPU, GPU, worker_device

    pool = getattr(read_lab().pools, kind)
    if pool is None:
        raise TiepointError("flows/lab.yaml names no CUDA pool")
    if kind == "cuda":
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        devices = visible.split(",")[gpu : gpu + 1] if visible is not None else [str(gpu)]
        os.environ.update(
            {"CUDA_VISIBLE_DEVICES": "".join(devices), GPU: "".join(devices), ALLOW_CPU: "1" * allow_cpu}
        )
        worker_device()
    require_server()
    # Prefect starts each run in an empty folder, from which it must import this checkout's flows.
    os.environ["PYTHONPATH"] = str(HOME)
    _become_prefect(
        "worker", "start", "--pool", pool, "--type", "process", "--limit", "1", "--install-policy", "never"
    )


def require_server() -> None:
    url = os.environ.get("PREFECT_API_URL")
    if not url:
        raise TiepointError(
            "pools need a Prefect server: start one with `make server`, and set PREFECT_API_URL"
        )
    import httpx
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:  # It obeys Prefect's settings for certificates and keys.
            client.api_version()
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        advice = "set PREFECT_API_AUTH_STRING" if status == 401 else "it should end in /api"
        raise TiepointError(f"the server at PREFECT_API_URL answers HTTP {status}: {advice}") from None
    except (httpx.HTTPError, OSError) as error:
        raise TiepointError(f"no Prefect server answers at PREFECT_API_URL ({first_line(error)})") from None


def _become_prefect(*arguments: str) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-m", "prefect", *arguments])


if __name__ == "__main__":
    try:
        app()
    except TiepointError as error:
        sys.exit(f"tiepoint: {error}")
