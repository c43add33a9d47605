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
"""Measured, but its place in the first map is a guess: it lies in a later map, or in a new unit of length."""
LOST = "lost"
"""Not measured."""
ARBITRARY = "arbitrary"


@dataclass(frozen=True)
class TrackingResult:
    """A frame's pose in the map, with the landmarks that agree with it: none if it is lost.

    `twist` and `starts_scale` are as a keyframe's, and `keyframe` is the one that it became. `is_located`
    says that landmarks fixed its position, and `is_first_step` that two views did, since there were none.
    """

    world_from_camera: np.ndarray
    observations: Observations
    twist: np.ndarray
    is_located: bool = False
    is_first_step: bool = False
    starts_scale: bool = False
    is_repeat: bool = False
    is_relocalised: bool = False
    covariance: np.ndarray = field(default_factory=lambda: np.zeros((6, 6)))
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
        odom_from_camera: (4, 4). It is continuous and may drift, while `world_from_camera` jumps at a loop.
        velocity_m_s: (3,) in the world. Like every length here, it is in metres only if `is_metric`.
        covariance: (6, 6) of the position and of a small rotation in radians, along the world's axes.
        gravity: (3,) the unit vector that points down in the world, once an IMU has measured it.
    """

    world_from_camera: np.ndarray
    state: str
    is_metric: bool
    map: int = 0
    landmarks_xy: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    landmarks_xyz: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    culled: Culled | None = None
    odom_from_camera: np.ndarray = field(kw_only=True)
    velocity_m_s: np.ndarray = field(kw_only=True)
    covariance: np.ndarray | None = field(default=None, kw_only=True)
    gravity: np.ndarray | None = field(default=None, kw_only=True)

    @property
    def inliers(self) -> int:
        return 0 if self.state == LOST else len(self.landmarks_xy)

    @property
    def tracked(self) -> bool:
        return self.state == TRACKED


@dataclass(frozen=True)
class CameraPath:
    """Every frame's final pose, and the map. A `Slam` without a history has no poses here: N is 0.

    Attributes:
        world_from_camera: (N, 4, 4).
        times_s: (N,).
        states: (N,) as `PoseEstimate.state`, after any later map has been tied to the first.
        inliers: (N,) how many landmarks agree with each pose.
        maps: (N,) the number of each pose's map.
        scale: `arbitrary`, or `metres` and where they come from.
        sensor: `one camera`, `stereo` or `depth`.
        camera: The calibration that was used. None if it was not given, and the camera never moved.
        points: (M, 3) the first map's static points, with their BGR `colours` (M, 3).
        map: Keyframes and landmarks, in which another `Slam` can find its camera.
        loops: How often a place was recognised, and the map corrected or two maps joined.
        disparity_offset_px: What a pair's disparities were found to lack, by its own motion.
        velocities_m_s: (N, 3), and `covariances` (N, 6, 6) and `gravity` (3,), as in `PoseEstimate`.
        imu: Its biases and time offset as they were last estimated, if it was used.
        notes: What could not be used or measured, and why.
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
    velocities_m_s: np.ndarray | None = None
    covariances: np.ndarray | None = None
    gravity: np.ndarray | None = None
    imu: dict[str, object] | None = None
    notes: tuple[str, ...] = ()
    is_anchored: bool = True
    """Whether any pose was `tracked`. With a saved map, that means that it was recognised."""
    tally: dict[str, int] | None = None
    """`gaps` and `maps`, counted as the run went, where there are no poses to count them from."""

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
        if self.tally:
            return self.tally | {"loops": self.loops}
        is_lost = self.states == LOST
        gaps = np.count_nonzero(np.diff(is_lost.astype(int), prepend=0) > 0)
        return {"gaps": int(gaps), "maps": len(np.unique(self.maps[~is_lost])), "loops": self.loops}

    @property
    def about(self) -> dict[str, Any]:
        camera = {"camera": self.camera.model_dump(mode="json")} if self.camera else {}
        gravity = {} if self.gravity is None else {"gravity": self.gravity.tolist()}
        return {
            "sensor": self.sensor,
            "scale": self.scale,
            **camera,
            **gravity,
            **({"imu": self.imu} if self.imu else {}),
        }
