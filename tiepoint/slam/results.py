"""What a front end makes of a frame, and what `Slam` returns."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.slam.map import Keyframe, Observations
from tiepoint.slam.saved import SavedMap
from tiepoint.slam.verdicts import Culled

TRACKED = "tracked"
"""Measured, and tied to the first map."""
DETACHED = "detached"
"""Measured in a later map, whose place in the first is a guess."""
LOST = "lost"
"""Not measured."""
ARBITRARY = "arbitrary"


@dataclass(frozen=True)
class TrackingResult:
    """A frame's pose in the map, with the landmarks that agree with it: none if it is lost.

    `twist` and `starts_scale` are as a keyframe's, and `keyframe` is the one that it became.
    """

    world_from_camera: np.ndarray
    observations: Observations
    twist: np.ndarray
    starts_scale: bool = False
    is_repeat: bool = False
    keyframe: Keyframe | None = None
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """For the masker: the observed landmarks' places, which may be NaN."""

    @property
    def is_measured(self) -> bool:
        return len(self.observations) > 0


@dataclass(frozen=True)
class PoseEstimate:
    """One frame's live result.

    Attributes:
        world_from_camera: (4, 4). The world is the first camera: x right, y down, z forward.
        state: `tracked`; `detached`, in a map that is not tied to the first; or `lost`, for a guess.
        is_metric: Whether its translation is in metres.
        map: The number of its map, from 0.
        landmarks_xy: (N, 2) pixels at which landmarks agree with the pose.
        landmarks_xyz: (N, 3) their places in the world; NaN for those that have none yet.
        culled: The masker's verdicts, if there is one.
    """

    world_from_camera: np.ndarray
    state: str
    is_metric: bool
    map: int = 0
    landmarks_xy: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    landmarks_xyz: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    culled: Culled | None = None

    @property
    def tracked(self) -> bool:
        return self.state == TRACKED


@dataclass(frozen=True)
class CameraPath:
    """Every frame's final pose, and the map.

    Attributes:
        world_from_camera: (N, 4, 4).
        times_s: (N,).
        states: (N,) as `PoseEstimate.state`, after any later map has been tied to the first.
        inliers: (N,) how many landmarks agree with each pose.
        maps: (N,) the number of each pose's map.
        scale: `arbitrary`, or `metres` and where they come from.
        sensor: `one camera`, `stereo` or `depth`.
        camera: The calibration that was used.
        points: (M, 3) the first map's static points, with their BGR `colours` (M, 3).
        map: Keyframes and landmarks, in which another `Slam` can find its camera.
        loops: How often a place was recognised, and the map corrected or two maps joined.
        disparity_offset_px: What a pair's disparities were found to lack, by its own motion.
    """

    world_from_camera: np.ndarray
    times_s: np.ndarray
    states: np.ndarray
    inliers: np.ndarray
    maps: np.ndarray
    scale: str
    sensor: str = "one camera"
    camera: Camera | None = None
    points: np.ndarray | None = None
    colours: np.ndarray | None = None
    map: SavedMap | None = None
    loops: int = 0
    disparity_offset_px: float = 0

    @classmethod
    def unchecked(cls, world_from_camera: np.ndarray, times_s: np.ndarray, scale: str) -> Self:
        """From a method that has no map, and gives a pose for every frame."""
        zeros = np.zeros(len(times_s), int)
        return cls(world_from_camera, times_s, np.full(len(times_s), TRACKED, object), zeros, zeros, scale)

    @property
    def tracked(self) -> np.ndarray:
        return self.states == TRACKED

    @property
    def counts(self) -> dict[str, int]:
        """Runs of lost frames, maps that were never joined, and loops."""
        is_lost = self.states == LOST
        gaps = np.count_nonzero(np.diff(is_lost.astype(int), prepend=0) > 0)
        return {"gaps": int(gaps), "maps": len(np.unique(self.maps[~is_lost])), "loops": self.loops}

    @property
    def about(self) -> dict[str, Any]:
        camera = {"camera": self.camera.model_dump(mode="json")} if self.camera else {}
        return {"sensor": self.sensor, "scale": self.scale, **camera}
