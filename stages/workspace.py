"""Where the active profile's orders are, and how a stage ends."""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from tiepoint.core.errors import TiepointError, TransientError

PARAMS = Path("params.yaml")
TRY_AGAIN = 75  # EX_TEMPFAIL: the exit status that tells a flow to retry the stage.
JOBS_VARIABLE = "TIEPOINT_JOBS"
LAST_STAGES = ("report", "figures")


@cache
def read_params() -> dict[str, Any]:
    return YAML(typ="safe").load(PARAMS)  # DVC's own parser: PyYAML would read frames 10:50 as 650.


def order_file(stage: str) -> Path:
    return Path("data", read_params()["profile"], "plan", f"{stage}.json")


def read_order(stage: str) -> dict[str, Any]:
    return json.loads(order_file(stage).read_bytes())


def run(stage: Callable[..., None]) -> None:
    try:
        stage(*sys.argv[1:])
    except (TiepointError, OSError) as error:
        print(f"tiepoint: {error}", file=sys.stderr)
        sys.exit(TRY_AGAIN if isinstance(error, TransientError) else 1)
