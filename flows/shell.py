"""Run git, DVC and the ledger, each in a process of its own: DVC's state cannot be shared by threads."""

import json
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from stages.workspace import TRY_AGAIN
from tiepoint.core.errors import TiepointError, TransientError

KILLED = ("-9", "137")  # Most often for want of memory, which other stages may since have freed.


def git(folder: Path, *arguments: str) -> str:
    environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise TiepointError(f"git {arguments[0]} failed in {folder}: {_last_line(done.stderr)}")
    return done.stdout.strip()


def ledger(folder: Path, action: str, **arguments: Any) -> Any:
    """Call a function of `flows.ledger` on the checkout in `folder`."""
    command = [sys.executable, "-m", "flows.ledger", action]
    done = subprocess.run(command, input=json.dumps(arguments), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise (TransientError if done.returncode == TRY_AGAIN else TiepointError)(_last_line(done.stderr))
    return json.loads(done.stdout.splitlines()[-1])


def repro(
    folder: Path,
    stage: str,
    *flags: str,
    log: Callable[[str], None],
    environment: Mapping[str, str] | None = None,
) -> bool:
    """`dvc repro` of one stage. Returns whether DVC ran it, as opposed to finding it cached."""
    command = [sys.executable, "-m", "dvc", "--wait-for-lock", "repro", "--single-item", *flags, stage]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    variables = {**os.environ, "PATH": path, **(environment or {})}
    ran = False
    last_lines = deque[str](maxlen=20)
    with _child(
        command,
        cwd=folder,
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in filter(None, map(str.strip, process.stdout or ())):
            ran |= line.startswith("Running stage")
            last_lines.append(line)
            if not line.startswith(
                ("To track the changes", "git add", "To enable auto", "dvc config", "Use `dvc push`")
            ):
                log(line)
    if process.returncode:
        cause = next(
            (line for line in last_lines if line.startswith("tiepoint:")), " ".join(list(last_lines)[-2:])
        )
        status = re.search(r"exited with (-?\d+)", " ".join(last_lines))
        is_transient = status and status[1] in (str(TRY_AGAIN), *KILLED)
        raise (TransientError if is_transient else TiepointError)(
            f"{stage}: {cause.removeprefix('tiepoint: ')}"
        )
    return ran


@contextmanager
def _child(command: list[str], **options: Any) -> Iterator[subprocess.Popen]:
    """When a run is cancelled, the stage under DVC must end too, or it would keep its GPU."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        except BaseException:
            with suppress(psutil.NoSuchProcess):
                for member in psutil.Process(process.pid).children(recursive=True):
                    member.kill()
            process.terminate()
            raise


def _last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no message"])[-1].removeprefix("tiepoint: ")
