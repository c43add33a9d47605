"""Validate the whole of params.yaml. DVC alone would ignore a misspelled key, since no stage lists it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from stages.workspace import PARAMS, all_params, run
from tiepoint.cull import methods as cull_methods
from tiepoint.cull.settings import CullSettings
from tiepoint.detectors.base import DetectorSettings
from tiepoint.downloads.catalogue import SETS, find_source
from tiepoint.features.registry import Count, FeatureType
from tiepoint.odometry.settings import VARIANTS, FrameSize, OdometryTraining
from tiepoint.settings import Settings, one_of
from tiepoint.stereo import matcher
from tiepoint.stitch.settings import METHODS, StitchSettings
from tiepoint.stitch.training_settings import DescriptorTraining, PatchSetSettings
from tiepoint.track import tracker
from tiepoint.track.settings import TrackSettings

# A name becomes a folder, part of a command, and part of a dotted key.
Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]


class Folder(Settings):
    path: str


class Source(Folder):
    frames: str | None = None


class Download(Settings):
    set: Annotated[str, one_of(SETS)]
    name: str

    @model_validator(mode="after")
    def _is_in_the_set(self) -> Self:
        find_source(self.set, self.name)
        return self


class Cull(CullSettings):
    sequences: dict[Name, Source]
    methods: list[Annotated[str, one_of(cull_methods.METHODS)]] = Field(min_length=1)


class Budgets(Settings):
    type: FeatureType
    count: list[Count] = Field(min_length=1)


class Stereo(Settings):
    sequences: dict[Name, Source]
    methods: list[Annotated[str, one_of(matcher.METHODS)]] = Field(min_length=1)
    detector: DetectorSettings
    features: Budgets


class Patches(Folder, PatchSetSettings):
    pass


class Descriptor(DescriptorTraining):
    train: str
    test: str


class Scene(Source):
    inputs: list[str] = Field(min_length=2)


class Stitch(StitchSettings):
    scenes: dict[Name, Scene]
    benchmarks: dict[Name, Folder]
    methods: list[Annotated[str, one_of(METHODS)]] = Field(min_length=1)
    patches: dict[Name, Patches]
    descriptor: Descriptor


class TrainingSource(Source):
    truth: str


class Odometry(Settings):
    train: dict[Name, TrainingSource] = Field(min_length=1)
    sequences: dict[Name, Source]
    truth: dict[Name, str]
    variants: list[Annotated[str, one_of(VARIANTS)]] = Field(min_length=1)
    size: FrameSize
    training: OdometryTraining

    @model_validator(mode="after")
    def _tests_are_unseen(self) -> Self:
        trained_on = {source.path for source in self.train.values()}
        for name, source in self.sequences.items():
            if source.path in trained_on:
                raise ValueError(f"{name} is scored, so it must not be under train too")
        _check_truth(self.truth, set(self.sequences))
        return self


class Target(Source):
    box: tuple[float, float, float, float] | None = None


class Track(TrackSettings):
    sequences: dict[Name, Target]
    truth: dict[Name, str]
    methods: list[Annotated[str, one_of(tracker.METHODS)]] = Field(min_length=1)

    @model_validator(mode="after")
    def _targets_have_a_start(self) -> Self:
        _check_truth(self.truth, set(self.sequences))
        for name, target in self.sequences.items():
            if target.box is None and name not in self.truth:
                raise ValueError(f"{name} needs a box, or an entry under truth")
        return self


class Params(Settings):
    profile: Name
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    rendered: list[Name]
    models: dict[Name, str]
    downloads: dict[Name, Download]
    cull: Cull
    stereo: Stereo
    stitch: Stitch
    odometry: Odometry
    track: Track


def _check_truth(truth: dict[str, str], sequences: set[str]) -> None:
    if strays := sorted(set(truth) - sequences):
        raise ValueError(f"truth names {', '.join(strays)}, which is not under sequences")


def check() -> None:
    Params.parse(all_params(), PARAMS)


if __name__ == "__main__":
    run(check)
