"""What every stage needs: params.yaml, the profile's folders, and a way to be run."""

import sys
from collections.abc import Callable
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML

from tiepoint.errors import TiepointError
from tiepoint.settings import Settings

PARAMS = Path("params.yaml")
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
        sys.exit(f"tiepoint: {error}")
