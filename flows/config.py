"""The settings in flows/lab.yaml."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt
from ruamel.yaml import YAML, YAMLError

from flows import HOME
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.core.settings import Settings

Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]


class Pools(Settings):
    cpu: Name
    cuda: Name | None = None


class Schedule(Settings):
    """Without `cron`, the deployment runs only when someone starts it."""

    cron: str | None = None
    timezone: str = "UTC"
    targets: list[str] = Field(default_factory=list)
    jobs: list[str] = Field(default_factory=list)
    redraw: bool = False


class Lab(Settings):
    pools: Pools
    schedules: dict[Name, Schedule]
    parallel: PositiveInt
    retries: NonNegativeInt
    retry_delay_s: NonNegativeInt
    lost_after_s: int = Field(ge=40)
    """Must outlast the 30 s between a run's heartbeats."""


def read_lab() -> Lab:
    path = HOME / "flows/lab.yaml"
    try:
        return Lab.parse(YAML(typ="safe").load(path), path)
    except YAMLError as error:
        raise TiepointError(f"{path}: not valid YAML ({first_line(error)})") from None
