"""What the plans of all jobs share: the profile, its folders, and what a sequence gives a step."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tiepoint.core.methods import Method
from tiepoint.core.settings import Settings
from tiepoint.lab.pipeline.footage import Footage
from tiepoint.lab.pipeline.orders import Order
from tiepoint.lab.pipeline.profile import Profile, Sequence
from tiepoint.lab.pipeline.steps.inputs import digest
from tiepoint.sources.base import SourceOptions

NOT_FOR_THE_COMMAND = {"path", "inputs", "methods", "truth", "season", "derive_masks", "marker_from_camera"}
READING = {"right", "camera", "depth_scale", *SourceOptions.__annotations__}
JobSettings = TypeVar("JobSettings", bound=Settings)


@dataclass(frozen=True)
class Workspace:
    profile: Profile
    data: Path
    reports: Path

    def device_for(self, method: Method) -> str | None:
        """None for a method that runs no network, whose stage then stays off the CUDA pool."""
        return self.profile.device if method.takes("device") else None

    def runs(self, job: str, name: str, methods: Collection[str]) -> dict[str, Path]:
        return {method: self.data / job / name / "runs" / method for method in methods}

    def results(self, study: str) -> Path:
        return self.reports / "results" / study

    def source(self, job: str, name: str, path: str) -> Order:
        return Order(f"{job}_source@{name}", [digest(Path(path), self.data / job / name / "source")])


def settings_for(method: Method, section: Settings, model: type[JobSettings]) -> JobSettings:
    """A job's settings with only this method's taken from `section`, so that no other's reruns its stage."""
    return model.model_validate(method.settings.part_of(section).model_dump())


def footage(
    sequence: Sequence, only: Collection[str] | None = None, without: Collection[str] = ()
) -> Footage:
    """What the sequence's entry gives its command. Its truth is for scoring alone."""
    given = sequence.model_dump(exclude_none=True, exclude={*NOT_FOR_THE_COMMAND, *without})
    options = {key: value for key, value in given.items() if only is None or key in only}
    return Footage(path=sequence.path, inputs=getattr(sequence, "inputs", ()), options=options)


def files_of(sequence: Sequence, with_truth: bool = False) -> list[str]:
    """Its path, and every other text in its entry that may be one."""
    unread = {"inputs", "methods", "frames", "split", "use", "season"} | (set() if with_truth else {"truth"})
    return list(_texts(list(sequence.model_dump(exclude=unread).values())))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        yield from (text for each in value for text in _texts(each))
    elif isinstance(value, str) and value:
        yield value
