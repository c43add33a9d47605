"""What params.yaml may hold. DVC alone would ignore a misspelled key."""

import inspect
from itertools import combinations
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from tiepoint.core.settings import Settings, one_of
from tiepoint.features.registry import Count, FeatureType
from tiepoint.lab.downloads.catalogue import SETS, find_source
from tiepoint.lab.report.style import Style
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, HardNetTraining, PatchSetSettings
from tiepoint.papers.deepca.settings import VARIANTS, FlowPretraining, FrameSize, OdometryTraining
from tiepoint.slam.masking import methods as culling
from tiepoint.slam.masking.settings import CullSettings
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.sources.base import SourceOptions
from tiepoint.stereo import matcher
from tiepoint.stereo.settings import StereoSettings
from tiepoint.stitching import stitcher
from tiepoint.stitching.settings import StitchSettings
from tiepoint.tracking import methods as tracking
from tiepoint.tracking.settings import TrackSettings

# A name becomes a folder and part of a command.
Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
NOTHING = "data/nothing"
"""Empty folders. DVC needs paths for the descriptor's stages even in a profile that has no descriptor."""
SET_BY_THE_STAGE = {
    "sequence",
    "left",
    "output",
    "method",
    "settings",
    "device",
    "detector",
    "extractor",
    "keypoints",
}


class Folder(Settings):
    path: str


class Sequence(Folder):
    """Its other keys are the keywords of `command`."""

    model_config = ConfigDict(extra="allow")
    command: ClassVar[str] = "tiepoint.sources.factory:open_source"
    frames: str | None = None
    camera: Any = None

    @model_validator(mode="after")
    def _command_takes_its_keys(self) -> Self:
        for key in sorted(set(self.model_extra or ()) - set(SourceOptions.__annotations__)):
            if key in SET_BY_THE_STAGE or key not in inspect.signature(resolve_name(self.command)).parameters:
                raise ValueError(f"unknown key {key}")
        return self


class Section(Settings):
    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        """A group of settings keeps this job's defaults for the keys that it leaves out."""
        if not isinstance(given, dict):
            return given
        defaults = {key: field.default for key, field in cls.model_fields.items() if key in given}
        groups = {key: own.model_dump() for key, own in defaults.items() if isinstance(own, Settings)}
        given = _overlaid(groups, given)
        sequences = dict(given.get("sequences") or {})
        for name, truth in dict(given.pop("truth", None) or {}).items():
            if not isinstance(sequences.get(name), dict):
                raise ValueError(f"truth names {name}, which is not under sequences")
            given["sequences"] = sequences = sequences | {name: sequences[name] | {"truth": truth}}
        return given


def _overlaid(defaults: Any, given: Any) -> Any:
    if not isinstance(defaults, dict) or not isinstance(given, dict):
        return given
    return defaults | {key: _overlaid(defaults.get(key), value) for key, value in given.items()}


class Download(Settings):
    set: Annotated[str, one_of(SETS)]
    name: str

    @model_validator(mode="after")
    def _is_in_the_set(self) -> Self:
        find_source(self.set, self.name)
        return self


class Room(Sequence):
    command = "tiepoint.commands.cull:cull"
    truth: str | None = None
    derive_masks: bool = False
    marker_from_camera: list[float] | None = Field(default=None, min_length=6, max_length=6)


class Cull(Section, CullSettings):
    sequences: dict[Name, Room] = Field(default_factory=dict)
    methods: tuple[Annotated[str, one_of(culling.METHODS)], ...] = ()


class Pairs(Sequence):
    command = "tiepoint.commands.match:match"


class Budgets(Settings):
    type: FeatureType = "orb"
    count: tuple[Count, ...] = Field(default=(50, 100, 200), min_length=1)


class Stereo(Section, StereoSettings):
    sequences: dict[Name, Pairs] = Field(default_factory=dict)
    methods: tuple[Annotated[str, one_of(matcher.METHODS)], ...] = ()
    features: Budgets = Budgets()  # type: ignore[assignment]


class Patches(Folder, PatchSetSettings):
    frames: str | None = None


class HardNetSection(Folder, HardNetTraining):
    pass


class Descriptor(DescriptorTraining):
    train: str = f"{NOTHING}/train"
    test: str = f"{NOTHING}/test"


class Scene(Sequence):
    command = "tiepoint.commands.stitch:stitch"
    inputs: list[str] = Field(min_length=2)
    methods: list[str] | None = Field(default=None, min_length=1)


class Stitch(Section, StitchSettings):
    cuts: dict[Name, Sequence] = Field(default_factory=dict)
    scenes: dict[Name, Scene] = Field(default_factory=dict)
    benchmarks: dict[Name, Folder] = Field(default_factory=dict)
    methods: tuple[Annotated[str, one_of(stitcher.METHODS)], ...] = ()
    patches: dict[Name, Patches] = Field(default_factory=dict)
    descriptor: Descriptor = Descriptor()
    hardnets: dict[Name, HardNetSection] = Field(default_factory=dict)
    validation: str = f"{NOTHING}/photos"

    @property
    def has_descriptor(self) -> bool:
        return not self.descriptor.train.startswith(NOTHING)

    @model_validator(mode="after")
    def _methods_can_run(self) -> Self:
        if "paper" in self.methods and not self.has_descriptor:
            raise ValueError("method paper needs a descriptor to train")
        for name, scene in self.scenes.items():
            if strays := sorted(set(scene.methods or ()) - set(self.methods)):
                raise ValueError(f"scene {name} has method {strays[0]}, so stitch.methods needs it too")
        return self


class Drive(Sequence):
    command = "tiepoint.commands.odometry:odometry"
    truth: str | None = None
    camera_height: PositiveFloat | None = None


class Clip(Sequence):
    truth: str
    split: Name
    use: Literal["train", "validate"]

    @property
    def span(self) -> tuple[float, float]:
        start, _, end = (self.frames or "").partition(":")
        return float(start or 0), float(end or "inf")


class Network(Settings):
    size: FrameSize = FrameSize()
    training: OdometryTraining = OdometryTraining()
    repeats: PositiveInt = 1
    """How often each variant is trained, with seeds that count up from the training's."""


class Test(Folder):
    split: Name


class Odometry(Section):
    sequences: dict[Name, Drive] = Field(default_factory=dict)
    geometric: OdometrySettings = OdometrySettings()
    variants: tuple[Annotated[str, one_of(VARIANTS)], ...] = ()
    splits: tuple[Name, ...] = ()
    """If it is given, the names under `networks`."""
    networks: dict[Name, Network] = Field(default_factory=dict)
    encoders: dict[Name, str] = Field(default_factory=dict)
    pretraining: dict[Name, FlowPretraining] = Field(default_factory=dict)
    clips: dict[Name, Clip] = Field(default_factory=dict)
    tests: dict[Name, Test] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _splits_are_whole(self) -> Self:
        members: list[Clip | Test] = [*self.clips.values(), *self.tests.values()]
        named = {*self.splits, *self.encoders, *self.pretraining, *(member.split for member in members)}
        if strays := sorted(named - set(self.networks)):
            raise ValueError(f"split {strays[0]} is not under networks")
        if both := sorted(self.encoders.keys() & self.pretraining.keys()):
            raise ValueError(f"split {both[0]} is under both encoders and pretraining: choose one")
        for split in self.networks:
            if not self.variants or len({c.use for c in self.clips.values() if c.split == split}) < 2:
                raise ValueError(f"split {split} needs variants, a clip to train on, and one to validate on")
        return self

    @model_validator(mode="after")
    def _tests_are_unseen(self) -> Self:
        for name, test in self.tests.items():
            if name not in self.sequences or self.sequences[name].path != test.path:
                raise ValueError(f"test {name} must be under sequences too, with the same path")
            if any((clip.path, clip.split) == (test.path, test.split) for clip in self.clips.values()):
                raise ValueError(f"{name} is scored, so it must not be under clips too")
        for (name, one), (other_name, other) in combinations(self.clips.items(), 2):
            (_, end), (start, _) = sorted((one.span, other.span))
            if (one.path, one.split) == (other.path, other.split) and end > start:
                raise ValueError(f"clips {name} and {other_name} share frames")
        return self


class Target(Sequence):
    command = "tiepoint.commands.track:track"
    truth: str | None = None
    box: Any = None
    season: Name | None = None
    """The glob under `seasons` that it was made from."""

    @property
    def is_prompted(self) -> bool:
        return self.box is not None or bool({"point", "find"} & set(self.model_extra or ()))


def is_glob(path: str) -> bool:
    return ("*" in path or "?" in path) and not Path(path).exists()


def _has_a_start(target: Target) -> Target:
    if not target.is_prompted and not target.truth:
        raise ValueError("needs a box, a point, a class to find, or a truth")
    if is_glob(target.path) and not target.season:
        raise ValueError("its path is a glob, which `make repro` or `make flow` must expand first")
    return target


class Track(Section, TrackSettings):
    sequences: dict[Name, Annotated[Target, AfterValidator(_has_a_start)]] = Field(default_factory=dict)
    seasons: dict[Name, Target] = Field(default_factory=dict)
    methods: tuple[Annotated[str, one_of(tracking.METHODS)], ...] = ()


class Profile(Settings):
    profile: Name
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    rendered: tuple[Name, ...] = ()
    models: dict[Name, str] = Field(default_factory=dict)
    downloads: dict[Name, Download] = Field(default_factory=dict)
    figures: Style = Style()
    cull: Cull = Cull()
    stereo: Stereo = Stereo()
    stitch: Stitch = Stitch()
    odometry: Odometry = Odometry()
    track: Track = Track()

    @model_validator(mode="after")
    def _jobs_have_methods(self) -> Self:
        footage: dict[str, dict] = {
            "cull": self.cull.sequences,
            "stereo": self.stereo.sequences,
            "stitch": {**self.stitch.scenes, **self.stitch.benchmarks},
            "track": self.track.sequences,
        }
        for job, sequences in footage.items():
            if sequences and not getattr(self, job).methods:
                raise ValueError(f"{job}.methods is empty, so nothing would run on {next(iter(sequences))}")
        return self
