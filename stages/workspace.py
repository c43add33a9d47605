"""What every stage needs: params.yaml, the profile's folders, and a way to be run."""

import os
import sys
from collections.abc import Callable
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML

from tiepoint.core.errors import TiepointError, TransientError
from tiepoint.core.settings import Settings

PARAMS = Path("params.yaml")
TRY_AGAIN = 75  # EX_TEMPFAIL: the exit status that tells a flow to retry the stage.
AUTO_DEVICE = "TIEPOINT_AUTO_DEVICE"
Model = TypeVar("Model", bound=Settings)


@cache
def all_params() -> dict[str, Any]:
    return YAML(typ="safe").load(PARAMS)  # DVC's own parser: PyYAML would read frames 10:50 as 650.


def param(*keys: str) -> Any:
    return reduce(lambda section, key: section[key], keys, all_params())


def settings(model: type[Model], *keys: str) -> Model:
    """The section at `keys` as `model`. Its other keys belong to other stages; `check` sees them all."""
    own = {key: value for key, value in param(*keys).items() if key in model.model_fields}
    return model.parse(own, f"{PARAMS}: {'.'.join(keys)}")


def device() -> str:
    """A CUDA worker says what `auto` means, so that nothing falls back to its CPU unnoticed."""
    return os.environ.get(AUTO_DEVICE, "auto") if param("device") == "auto" else str(param("device"))


def data(*parts: str) -> Path:
    return Path("data", param("profile"), *parts)


def reports(*parts: str) -> Path:
    return Path("reports", param("profile"), *parts)


def frames_table(job: str, name: str) -> Path:
    return data(job, name, "input/frames.parquet")


def run(stage: Callable[..., None]) -> None:
    try:
        stage(*sys.argv[1:])
    except (TiepointError, OSError) as error:
        print(f"tiepoint: {error}", file=sys.stderr)
        sys.exit(TRY_AGAIN if isinstance(error, TransientError) else 1)
