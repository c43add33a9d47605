"""Every frame's pose, kept relative to a keyframe so that later corrections reach it."""

from dataclasses import dataclass, field

import numpy as np

from tiepoint.core.poses import relative
from tiepoint.slam.ground import smooth_scales
from tiepoint.slam.map import Keyframe

LEAST_ROAD_SHARE = 0.8
MOST_DRIFT = 0.003  # Of the scale, from one keyframe to the next.


@dataclass
class Segment:
    """A keyframe, and `keyframe_from_camera` for it and the frames up to the next. Lengths are the map's.

    `metres` is what the road made of the map's unit on the way here.
    """

    keyframe: Keyframe
    starts_scale: bool
    metres: float = np.nan
    frames: list[np.ndarray] = field(default_factory=list)


class KeyframeTrajectory:
    """Unless it `trusts_road`, the camera's height is the unit, and may not even be constant."""

    def __init__(self, reach: int, trusts_road: bool) -> None:
        self.trusts_road = trusts_road
        self.segments: list[Segment] = []
        self.metres: float | None = None
        """The latest estimate of the map's unit."""
        self._reach, self._live = reach, np.eye(4)
        self._recent: list[float] = []

    def add(self, segment: Segment) -> None:
        self._recent = [] if segment.starts_scale else self._recent[-self._reach :]
        if np.isfinite(segment.metres):
            self._recent.append(segment.metres)
        self.metres = float(np.median(self._recent)) if self._recent else None
        if self.segments:
            self._live = self.live(segment.keyframe.world_from_camera)
        self.segments.append(segment)

    def live(self, map_from_camera: np.ndarray) -> np.ndarray:
        step = relative(self.segments[-1].keyframe.world_from_camera, map_from_camera)
        return self._live @ _scaled(step, self.metres if self.metres and self.trusts_road else 1)

    def finish(self) -> np.ndarray:
        """`world_from_camera` (N, 4, 4). A map that never saw the road takes its neighbours' scale."""
        starts = [number for number, segment in enumerate(self.segments) if segment.starts_scale]
        scales = np.concatenate(
            [self._scales(part) for part in np.split([s.metres for s in self.segments], starts)]
        )
        known = np.flatnonzero(np.isfinite(scales))
        # Each segment is scaled as the step that ends it was.
        scales = (
            np.interp(np.arange(len(scales)) + 1, known, scales[known])
            if len(known)
            else np.ones(len(scales))
        )
        poses, pose = [], np.eye(4)
        for segment, following, scale in zip(self.segments, [*self.segments[1:], None], scales, strict=True):
            poses += [pose @ _scaled(step, scale) for step in segment.frames]
            if following:
                step = relative(segment.keyframe.world_from_camera, following.keyframe.world_from_camera)
                pose = pose @ _scaled(step, scale)
        return np.array(poses)

    def _scales(self, measured: np.ndarray) -> np.ndarray:
        smooth = smooth_scales(measured, self._reach)
        if smooth is None or not (self.trusts_road or _is_drive(measured, smooth)):
            return np.full(len(measured), np.nan)
        return smooth


def _is_drive(measured: np.ndarray, smooth: np.ndarray) -> bool:
    """The road is nearly always seen, and asks for no more than drift explains. A climbing drone's does."""
    asked = np.abs(np.diff(np.log(smooth))).sum()
    return bool(np.isfinite(measured).mean() >= LEAST_ROAD_SHARE and asked <= MOST_DRIFT * len(smooth))


def _scaled(pose: np.ndarray, scale: float) -> np.ndarray:
    scaled = pose.copy()
    scaled[:3, 3] *= scale
    return scaled
