"""Every frame's pose, kept relative to a keyframe so that later corrections reach it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tiepoint.core.poses import from_vector, relative, to_vector
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.sensor import Sensor

# The first frames keep their observations, since the map changes most while it is young. Later only so many
# near each keyframe do, so that memory grows with the ground covered, not with time.
REFINED_AT_FIRST = 900
REFINED_PER_KEYFRAME = 20


@dataclass(slots=True)
class FramePose:
    """`inliers` is 0 for a guess. The translation of `keyframe_from_camera` is in the keyframe's unit."""

    time_s: float
    keyframe: Keyframe
    keyframe_from_camera: np.ndarray
    inliers: int
    observations: Observations | None

    @property
    def world_from_camera(self) -> np.ndarray:
        step = self.keyframe_from_camera.copy()
        step[:3, 3] *= self.keyframe.unit
        return self.keyframe.world_from_camera @ step

    def place(self, world_from_camera: np.ndarray) -> None:
        self.keyframe_from_camera = relative(self.keyframe.world_from_camera, world_from_camera)
        self.keyframe_from_camera[:3, 3] /= self.keyframe.unit


class FramePoses:
    def __init__(self, world: Map, sensor: Sensor) -> None:
        self.frames: list[FramePose] = []
        self._world = world
        self._sensor = sensor
        self._refined: Counter[int] = Counter()

    def add(
        self, time_s: float, keyframe: Keyframe, world_from_camera: np.ndarray, seen: Observations
    ) -> FramePose:
        is_keyframe = keyframe.frame == len(self.frames)
        has_room = (
            len(self.frames) < REFINED_AT_FIRST or self._refined[keyframe.number] < REFINED_PER_KEYFRAME
        )
        keeps = len(seen) and has_room and not is_keyframe
        self._refined[keyframe.number] += bool(keeps)
        self.frames.append(FramePose(time_s, keyframe, np.eye(4), len(seen), seen if keeps else None))
        self.frames[-1].place(world_from_camera)
        return self.frames[-1]

    def refine(self) -> None:
        """Locate the frames again, in the map as it is now. Their keyframes get new twists."""
        frames = self.frames
        for frame, twist in zip(frames, _twists(frames), strict=True):
            if frame.observations is not None:
                seen = self._world.placed(frame.observations)
                pose, agree = self._sensor.refine(
                    frame.world_from_camera, twist, self._world.points[seen.ids], seen.measured
                )
                if agree.sum() >= max(self._sensor.settings.least_inliers, len(seen) / 2):
                    frame.place(pose)
        for row, (frame, twist) in enumerate(zip(frames, _twists(frames), strict=True)):
            if frame.keyframe.frame == row:
                frame.keyframe.twist = twist

    def poses(self) -> np.ndarray:
        """`world_from_camera` (N, 4, 4). Lost frames are placed between the measured ones around them."""
        poses = np.array([frame.world_from_camera for frame in self.frames])
        times_s = np.array([frame.time_s for frame in self.frames])
        measured = np.flatnonzero([frame.inliers for frame in self.frames])
        for gap in np.flatnonzero(np.diff(measured) > 1):
            before, after = measured[gap : gap + 2]
            shares = (times_s[before + 1 : after] - times_s[before]) / (times_s[after] - times_s[before] or 1)
            motion = to_vector(relative(poses[before], poses[after]))
            poses[before + 1 : after] = poses[before] @ from_vector(shares[:, None] * motion)
        return poses


def _twists(frames: list[FramePose]) -> np.ndarray:
    """(N, 6): the mean of the steps before and after each frame, of those that were measured."""
    if len(frames) < 2:
        return np.zeros((len(frames), 6))
    poses = np.array([frame.world_from_camera for frame in frames])
    spans_s = np.diff([frame.time_s for frame in frames])
    maps = np.array([frame.keyframe.map if frame.inliers else np.nan for frame in frames])
    counts = np.diff(maps) == 0
    steps = np.pad(to_vector(relative(poses[:-1], poses[1:])) * counts[:, None], ((1, 1), (0, 0)))
    spans_s = np.pad(spans_s * counts, 1)
    totals_s = spans_s[:-1] + spans_s[1:]
    return (steps[:-1] + steps[1:]) / np.where(totals_s > 0, totals_s, np.inf)[:, None]
