"""Validate the whole of params.yaml. DVC alone would ignore a misspelled key, since no stage lists it."""

from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from stages.workspace import PARAMS, all_params, data, run
from tiepoint.core.camera import Camera
from tiepoint.core.settings import Settings, Share, one_of
from tiepoint.detectors.base import DetectorSettings
from tiepoint.features.registry import Count, FeatureType
from tiepoint.lab.downloads.catalogue import SETS, find_source
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, HardNetTraining, PatchSetSettings
from tiepoint.masking import methods as cull_methods
from tiepoint.masking.settings import CullSettings
from tiepoint.papers.deepca.settings import VARIANTS, FrameSize, OdometryTraining
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.sources.footage import parse_span
from tiepoint.stereo import matcher as stereo_methods
from tiepoint.stitching.settings import METHODS, StitchSettings
from tiepoint.tracking import methods as track_methods
from tiepoint.tracking.settings import TrackerSettings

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
    methods: list[Annotated[str, one_of(stereo_methods.METHODS)]] = Field(min_length=1)
    detector: DetectorSettings
    features: Budgets
    nearest_share: Share


class Patches(Folder, PatchSetSettings):
    pass


class HardNet(Folder, HardNetTraining):
    pass


class Descriptor(DescriptorTraining):
    train: str
    test: str


class Scene(Source):
    inputs: list[str] = Field(min_length=2)
    methods: list[Annotated[str, one_of(METHODS)]] | None = None


class Stitch(StitchSettings):
    scenes: dict[Name, Scene]
    benchmarks: dict[Name, Folder]
    methods: list[Annotated[str, one_of(METHODS)]] = Field(min_length=1)
    patches: dict[Name, Patches]
    descriptor: Descriptor
    hardnets: dict[Name, HardNet]
    validation: str


class Drive(Source):
    camera: Camera | None = None
    camera_height: PositiveFloat | None = None


class Clip(Source):
    camera: Camera | None = None
    truth: str
    split: Name
    use: Literal["train", "validate"]


class Network(Settings):
    size: FrameSize
    training: OdometryTraining


class Test(Folder):
    split: Name


class Odometry(Settings):
    sequences: dict[Name, Drive]
    truth: dict[Name, str]
    geometric: OdometrySettings
    variants: list[Annotated[str, one_of(VARIANTS)]] = Field(min_length=1)
    splits: list[Name]
    networks: dict[Name, Network]
    encoders: dict[Name, str]
    clips: dict[Name, Clip]
    tests: dict[Name, Test]

    @model_validator(mode="after")
    def _splits_are_whole(self) -> Self:
        _check_truth(self.truth, set(self.sequences))
        named = {
            *self.encoders,
            *(c.split for c in self.clips.values()),
            *(t.split for t in self.tests.values()),
        }
        if strays := sorted(named - set(self.splits) | set(self.splits) ^ set(self.networks)):
            raise ValueError(f"split {strays[0]} must be under both splits and networks")
        for split in self.splits:
            if len({clip.use for clip in self.clips.values() if clip.split == split}) < 2:
                raise ValueError(f"split {split} needs a clip to train on, and one to validate on")
        return self

    @model_validator(mode="after")
    def _tests_are_unseen(self) -> Self:
        for name, test in self.tests.items():
            if name not in self.sequences or self.sequences[name].path != test.path:
                raise ValueError(f"test {name} must be under sequences too, with the same path")
            if any((clip.path, clip.split) == (test.path, test.split) for clip in self.clips.values()):
                raise ValueError(f"{name} is scored, so it must not be under clips too")
        for (name, one), (other_name, other) in combinations(self.clips.items(), 2):
            (_, end), (start, _) = sorted(
                (parse_span(one.frames), parse_span(other.frames)), key=lambda span: span[0]
            )
            if (one.path, one.split) == (other.path, other.split) and (end is None or end > start):
                raise ValueError(f"clips {name} and {other_name} share frames")
        return self


class Target(Source):
    box: tuple[float, float, float, float] | None = None


class Track(TrackerSettings):
    sequences: dict[Name, Target]
    truth: dict[Name, str]
    methods: list[Annotated[str, one_of(track_methods.METHODS)]] = Field(min_length=1)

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
    """Stages that start a job depend on the file written here, so that none runs unchecked."""
    Params.parse(all_params(), PARAMS)
    data().mkdir(parents=True, exist_ok=True)
    data("checked").write_text("params.yaml is valid\n")


if __name__ == "__main__":
    run(check)
