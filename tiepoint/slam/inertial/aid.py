"""What the front end and the mapper ask of an IMU. `Unaided` answers for a camera that has none."""

from collections.abc import Sequence

import numpy as np

from tiepoint.slam.backend.adjust import LensFit, LensPrior, adjust
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.trajectory import FramePose, FramePoses


class Unaided:
    """For each frame, the calls are `take`, `predict`, `fuse`, perhaps `attach`, and `advance`."""

    def __init__(self, world: Map, sensor: Sensor, frames: FramePoses) -> None:
        self._world = world
        self._sensor = sensor
        self._frames = frames

    @property
    def is_carrying(self) -> bool:
        """Whether the IMU has predicted this frame's pose, in metres."""
        return False

    @property
    def velocity_m_s(self) -> np.ndarray | None:
        """The camera's in its own frame, at the last frame, if the IMU has measured it."""
        return None

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def about(self) -> dict[str, object] | None:
        """What was found of the IMU, if it was used."""
        return None

    def take(self, samples: np.ndarray | None) -> None:
        """A frame's samples."""

    def predict(self, time_s: float) -> np.ndarray | None:
        return None

    def fuse(self, located: TrackingResult) -> TrackingResult:
        """The camera's result, with what the IMU knows."""
        return located

    def restart(self) -> None:
        """The pose cannot be carried on from here."""

    def attach(self, keyframe: Keyframe) -> None:
        """Give a new keyframe its motion and its link."""

    def advance(self, frame: FramePose) -> None:
        """The frame has been recorded."""

    def adjust(
        self,
        free: Sequence[Keyframe],
        held: Sequence[Keyframe],
        iterations: int,
        prior: LensPrior | None = None,
        is_local: bool = False,
    ) -> LensFit | None:
        """Bundle adjustment with every sensor's factors. A local one is around its first free keyframe."""
        return adjust(self._world, free, held, self._sensor, iterations, prior)

    def begin_finish(self) -> None:
        """Before the whole map is adjusted."""

    def finish(self) -> dict[int, np.ndarray]:
        """After it. Returns the velocities in the world that were measured, by frame number."""
        return {}
