"""What a CUDA worker does with a stage: check out its commit, fetch its inputs, run it, send its outputs."""

import json
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from prefect import flow, get_run_logger
from prefect.states import Completed, Failed, State
from ruamel.yaml import YAML

from flows import HOME
from flows.shell import git, ledger, repro
from tiepoint.core.errors import TiepointError, TransientError
from tiepoint.lab.pipeline.orders import AUTO_DEVICE

ALLOW_CPU = "TIEPOINT_ALLOW_CPU"
GPU = "TIEPOINT_GPU"
TRANSIENT = "TransientFault"


@flow(name="tiepoint-stage")
def run_stage(stage: str, commit: str, params: str, inputs: dict[str, str], outputs: list[str]) -> State:
    """The final state's message is the outputs' hashes, as JSON: machines share no result storage."""
    # The stage runs in a scratch clone, so the checkout that the worker was started in is never reset.
    folder = HOME / ".workers" / f"gpu-{os.environ.get(GPU, '0')}"
    try:
        device = worker_device()
        if YAML(typ="safe").load(params).get("device") == "cpu" and not os.environ.get(ALLOW_CPU):
            raise TiepointError("params.yaml says `device: cpu`, but this stage was sent to a CUDA worker")
        with FileLock(f"{folder}.lock"):
            # If only the sending failed, the retry must not train again.
            unsent = Path(f"{folder}.unsent")
            order = json.dumps([stage, commit, inputs], sort_keys=True)
            if not unsent.exists() or unsent.read_text() != order:
                unsent.unlink(missing_ok=True)
                _reproduce(folder, stage, commit, params, inputs, device)
                unsent.write_text(order)
            hashes = ledger(HOME, "send", paths=outputs, root=str(folder))
            unsent.unlink()
            return Completed(message=json.dumps(hashes))
    except TiepointError as error:
        return Failed(name=TRANSIENT if isinstance(error, TransientError) else "Failed", message=str(error))


def _reproduce(
    folder: Path, stage: str, commit: str, params: str, inputs: dict[str, str], device: str
) -> None:
    _check_out(folder, commit)
    (folder / "params.yaml").write_text(params)
    (folder / "dvc.lock").unlink(missing_ok=True)
    ledger(HOME, "receive", hashes=inputs, root=str(folder))
    log = get_run_logger().info
    log(f"Running {stage} on {device} in {folder}")
    flags = ("--force", "--no-run-cache", "--no-commit")
    repro(folder, stage, *flags, log=log, environment={AUTO_DEVICE: device})


def worker_device() -> str:
    if os.environ.get(ALLOW_CPU):
        return "auto"
    # In another process, so that this one holds no GPU memory while the stage runs.
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode:
        raise TiepointError(
            "this CUDA worker has no GPU that PyTorch can use; only --allow-cpu lets it run without"
        )
    return "cuda"


def _check_out(folder: Path, commit: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet")
    try:
        git(HOME, "cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}")
    except TiepointError:
        try:
            git(HOME, "fetch", "--quiet", "origin")
        except TiepointError as error:
            raise TransientError(str(error)) from None
    try:
        git(folder, "fetch", "--quiet", "--end-of-options", str(HOME), commit)
    except TiepointError:
        raise TiepointError(f"commit {commit[:12]} is not in the worker's origin: push it") from None
    git(folder, "checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")
    git(folder, "clean", "--quiet", "--force", "-d")
    if (folder / "requirements.txt").read_bytes() != (HOME / "requirements.txt").read_bytes():
        raise TiepointError(
            f"commit {commit[:12]} has other requirements: update and restart the worker in {HOME}"
        )
