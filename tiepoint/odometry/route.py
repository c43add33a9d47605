"""Every frame's pose, kept relative to a keyframe so that later corrections reach it."""

from dataclasses import dataclass, field

import numpy as np

from tiepoint.geometry.poses import relative
from tiepoint.mapping.map import Keyframe
from tiepoint.odometry.ground import smooth_scales


@dataclass
class Stretch:
    """A keyframe, and `keyframe_from_camera` for it and the frames up to the next. Lengths are the map's.

    `metres` is what the road made of the map's unit on the way here.
    """

    keyframe: Keyframe
    starts_scale: bool
    metres: float = np.nan
    frames: list[np.ndarray] = field(default_factory=list)


class Route:
    def __init__(self, reach: int) -> None:
        self.stretches: list[Stretch] = []
        self.metres: float | None = None
        """The latest estimate of the map's unit."""
        self._reach, self._live = reach, np.eye(4)
        self._recent: list[float] = []

    def add(self, stretch: Stretch) -> None:
        self._recent = [] if stretch.starts_scale else self._recent[-self._reach :]
        if np.isfinite(stretch.metres):
            self._recent.append(stretch.metres)
        self.metres = float(np.median(self._recent)) if self._recent else None
        if self.stretches:
            self._live = self.live(stretch.keyframe.world_from_camera)
        self.stretches.append(stretch)

    def live(self, map_from_camera: np.ndarray) -> np.ndarray:
        step = relative(self.stretches[-1].keyframe.world_from_camera, map_from_camera)
        return self._live @ _scaled(step, self.metres or 1)

    def finish(self) -> np.ndarray:
        """`world_from_camera` (N, 4, 4). A map that never saw the road takes its neighbours' scale."""
        starts = [number for number, stretch in enumerate(self.stretches) if stretch.starts_scale]
        scales = np.concatenate(
            [self._scales(part) for part in np.split([s.metres for s in self.stretches], starts)]
        )
        known = np.flatnonzero(np.isfinite(scales))
        # Each stretch is scaled as the step that ends it was.
        scales = (
            np.interp(np.arange(len(scales)) + 1, known, scales[known])
            if len(known)
            else np.ones(len(scales))
        )
        poses, pose = [], np.eye(4)
        for stretch, following, scale in zip(
            self.stretches, [*self.stretches[1:], None], scales, strict=True
        ):
            poses += [pose @ _scaled(step, scale) for step in stretch.frames]
            if following:
                step = relative(stretch.keyframe.world_from_camera, following.keyframe.world_from_camera)
                pose = pose @ _scaled(step, scale)
        return np.array(poses)

    def _scales(self, measured: np.ndarray) -> np.ndarray:
        smooth = smooth_scales(measured, self._reach)
        return measured if smooth is None else smooth


def _scaled(pose: np.ndarray, scale: float) -> np.ndarray:
    scaled = pose.copy()
    scaled[:3, 3] *= scale
    return scaled
