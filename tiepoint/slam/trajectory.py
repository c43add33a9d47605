"""Every frame's pose, kept relative to a keyframe so that later corrections reach it."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tiepoint.core.poses import from_vector, relative, to_vector, view_change_rad
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.sensor import Sensor

# The first frames keep their observations, since the map changes most while it is young. Later only so many
# near each keyframe do, so that memory grows with the ground covered, not with time.
REFINED_AT_FIRST = 900
REFINED_PER_KEYFRAME = 20
JUMP_RATIO = 2.5  # A step that is so much faster than both its neighbours is a cut in the footage.
RECENT = 150  # Frames that are kept without a history. The lens and the IMU are fitted to them.


@dataclass(slots=True, eq=False)
class FramePose:
    """`inliers` is 0 for a guess. `keyframe_from_camera` and `scatter` are in the keyframe's unit.

    `scatter` is as `Sensor.covariance` gives it. `is_located` says that landmarks fixed the position too.
    """

    number: int
    time_s: float
    keyframe: Keyframe
    keyframe_from_camera: np.ndarray
    inliers: int
    observations: Observations | None
    scatter: np.ndarray
    is_located: bool

    @property
    def world_from_camera(self) -> np.ndarray:
        step = self.keyframe_from_camera.copy()
        step[:3, 3] *= self.keyframe.unit
        return self.keyframe.world_from_camera @ step

    @property
    def covariance(self) -> np.ndarray:
        """`scatter` in the map's present unit."""
        stretch = np.repeat([self.keyframe.unit, 1], 3)
        return self.scatter * np.outer(stretch, stretch)

    def place(self, world_from_camera: np.ndarray, covariance: np.ndarray | None = None) -> None:
        self.keyframe_from_camera = relative(self.keyframe.world_from_camera, world_from_camera)
        self.keyframe_from_camera[:3, 3] /= self.keyframe.unit
        if covariance is not None:
            stretch = np.repeat([self.keyframe.unit, 1], 3)
            self.scatter = (covariance / np.outer(stretch, stretch)).astype(np.float32)

    def refer_to(self, keyframe: Keyframe) -> None:
        """Keep the pose, relative to another keyframe."""
        pose, covariance = self.world_from_camera, self.covariance
        self.keyframe = keyframe
        self.place(pose, covariance)


class FramePoses:
    """`count` frames have been added. `measured` is the last that was not lost, and `tracks` what it saw."""

    def __init__(self, world: Map, sensor: Sensor, history: bool = True) -> None:
        self.frames: deque[FramePose] = deque(maxlen=None if history else RECENT)
        self.has_history = history
        self.count = 0
        self.measured: FramePose | None = None
        self.tracks = Observations.none()
        self._world = world
        self._sensor = sensor
        self._refined: Counter[int] = Counter()

    def add(
        self,
        time_s: float,
        keyframe: Keyframe,
        world_from_camera: np.ndarray,
        seen: Observations,
        covariance: np.ndarray,
        is_located: bool,
    ) -> FramePose:
        has_room = self.count < REFINED_AT_FIRST or self._refined[keyframe.number] < REFINED_PER_KEYFRAME
        keeps = len(seen) > 0 and has_room and keyframe.frame != self.count
        self._refined[keyframe.number] += keeps
        frame = FramePose(
            self.count,
            time_s,
            keyframe,
            np.eye(4),
            len(seen),
            seen if keeps else None,
            covariance,
            is_located,
        )
        frame.place(world_from_camera, covariance)
        self.frames.append(frame)
        self.count += 1
        return frame

    def since(self, number: int) -> list[FramePose]:
        """Those that are still kept, from frame `number` on."""
        return [self.frames[-back] for back in range(min(self.count - number, len(self.frames)), 0, -1)]

    def renumber(self, new_ids: np.ndarray) -> None:
        """After `Map.free_landmarks`."""
        self.tracks = self.tracks.renumbered(new_ids)
        for frame in self.frames:
            if frame.observations:
                frame.observations = frame.observations.renumbered(new_ids)

    def refine(self, frames: Sequence[FramePose] | None = None) -> None:
        """Locate the frames again, in the map as it is now. Their keyframes get new twists."""
        frames = list(self.frames if frames is None else frames)
        for frame, twist in zip(frames, twists(frames), strict=True):
            if frame.observations is not None:
                self._locate(frame, self._world.placed(frame.observations), twist)
                self._world.worker.pause()
        for frame, twist in zip(frames, twists(frames), strict=True):
            if frame.keyframe.frame == frame.number:
                frame.keyframe.twist = twist

    def interpolate_lost(self) -> None:
        """Place lost frames between the measured ones around them."""
        frames = list(self.frames)
        measured = np.flatnonzero([frame.inliers for frame in frames])
        for gap in np.flatnonzero(np.diff(measured) > 1):
            before, *lost, after = frames[measured[gap] : measured[gap + 1] + 1]
            shares = np.array([each.time_s - before.time_s for each in lost]) / (
                after.time_s - before.time_s or 1
            )
            motion = to_vector(relative(before.world_from_camera, after.world_from_camera))
            for frame, step in zip(lost, from_vector(shares[:, None] * motion), strict=True):
                frame.place(before.world_from_camera @ step)

    def _locate(self, frame: FramePose, seen: Observations, twist: np.ndarray) -> None:
        points = self._world.points[seen.ids]
        pose, agree = self._sensor.refine(frame.world_from_camera, twist, points, seen.measured)
        if agree.sum() >= max(self._sensor.settings.least_inliers, len(seen) / 2):
            frame.place(
                pose,
                None if frame.is_located else self._sensor.covariance(pose, twist, points, seen.measured),
            )
            frame.is_located = True


def twists(frames: Sequence[FramePose]) -> np.ndarray:
    """(N, 6): the mean of the steps before and after each frame, of those that were measured and no jump."""
    if len(frames) < 2:
        return np.zeros((len(frames), 6))
    poses = np.array([frame.world_from_camera for frame in frames])
    spans_s = np.diff([frame.time_s for frame in frames])
    maps = np.array([frame.keyframe.map if frame.inliers else np.nan for frame in frames])
    counts = np.diff(maps) == 0
    steps = relative(poses[:-1], poses[1:])
    rates = view_change_rad(steps, np.array([frame.keyframe.depth for frame in frames[1:]])) / spans_s.clip(
        1e-6
    )
    around = np.pad(rates, 1, "edge")
    counts &= rates <= JUMP_RATIO * np.maximum(around[:-2], around[2:])
    steps = np.pad(to_vector(steps) * counts[:, None], ((1, 1), (0, 0)))
    spans_s = np.pad(spans_s * counts, 1)
    totals_s = spans_s[:-1] + spans_s[1:]
    return (steps[:-1] + steps[1:]) / np.where(totals_s > 0, totals_s, np.inf)[:, None]
