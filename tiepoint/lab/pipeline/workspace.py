"""What the plans of all jobs share: the profile, its folders, and the orders that each has one of."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiepoint.core.settings import Settings
from tiepoint.lab.pipeline.orders import AUTO_DEVICE, Call, Order, call
from tiepoint.lab.pipeline.profile import Profile, Sequence
from tiepoint.sources.base import SourceOptions

NOT_FOR_THE_COMMAND = {"path", "inputs", "methods", "truth", "derive_masks", "marker_from_camera"}
READING = {"right", "camera", "depth_scale", *SourceOptions.__annotations__}


@dataclass(frozen=True)
class Workspace:
    profile: Profile
    data: Path
    reports: Path

    @property
    def device(self) -> Call:
        """A CUDA worker says what `auto` means, so that nothing falls back to its CPU unnoticed."""
        is_auto = self.profile.device == "auto"
        return (
            call("os:getenv", AUTO_DEVICE, "auto") if is_auto else call("builtins:str", self.profile.device)
        )

    def runs(self, job: str, name: str, methods: Collection[str]) -> dict[str, Path]:
        return {method: self.data / job / name / "runs" / method for method in methods}

    def source(self, job: str, name: str, path: str) -> Order:
        digest = call(
            "tiepoint.lab.pipeline.digest:write_digest", Path(path), self.data / job / name / "source"
        )
        return Order(f"{job}_source@{name}", [digest])

    def score(self, stage: str, folder: str, study: Call, settings: Any = None, **order: Any) -> Order:
        """`settings` are those that the study's first method does not take, and so does not record."""
        write = call(
            "tiepoint.lab.studies.study:Study.write", study, self.reports / "results" / folder, settings
        )
        return Order(stage, [write], study=folder, **order)


def settings_of(
    section: Settings, model: type[Settings], without: Collection[str] = (), **changes: Any
) -> Call:
    """The keys of a section that are given, and that are `model`'s."""
    values = (
        section.model_dump(mode="json", include=section.model_fields_set & set(model.model_fields)) | changes
    )
    for key in without:
        group, _, name = key.rpartition(".")
        (values.get(group, {}) if group else values).pop(name, None)
    return call(f"{model.__module__}:{model.__name__}", **values)


def unused_by(method: str, users: Mapping[str, Collection[str]]) -> list[str]:
    """`users` holds the methods that read a key, for the keys that not all of them read."""
    return [key for key, methods in users.items() if method not in methods]


def keywords(sequence: Sequence, only: Collection[str] | None = None) -> dict[str, Any]:
    """What the sequence's entry gives its command. Its truth is for scoring alone."""
    given = sequence.model_dump(exclude_none=True, exclude=NOT_FOR_THE_COMMAND)
    if "camera" in given:
        given["camera"] = _camera(given["camera"])
    return {key: value for key, value in given.items() if only is None or key in only}


def opened(sequence: Sequence, **options: Any) -> Call:
    return call(
        "tiepoint.sources.factory:open_source", sequence.path, **keywords(sequence, READING), **options
    )


def files_of(sequence: Sequence, with_truth: bool = False) -> list[str]:
    """Its path, and every other text in its entry that may be one."""
    entry = sequence.model_dump(
        exclude={"inputs", "methods", "frames", "split", "use", *["truth"] * (not with_truth)}
    )
    return list(_texts(list(entry.values())))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        yield from (text for each in value for text in _texts(each))
    elif isinstance(value, str) and value:
        yield value


def _camera(given: Any) -> Any:
    if isinstance(given, list):
        return [_camera(each) for each in given]
    return (
        call("tiepoint.core.camera:Camera.parse", given, "params.yaml") if isinstance(given, dict) else given
    )
