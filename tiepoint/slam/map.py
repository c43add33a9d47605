"""The map: landmarks, and the keyframes that saw them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tiepoint.core.keypoints import Keypoints


@dataclass(frozen=True)
class Observations:
    """Landmarks `ids` (N,) seen at pixels `xy` (N, 2). `measured` (N, 3) is as `Sensor.measure` gives it."""

    ids: np.ndarray
    xy: np.ndarray
    measured: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(self.ids[chosen], self.xy[chosen], self.measured[chosen])

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.append(self.ids, other.ids),
            np.vstack([self.xy, other.xy]),
            np.vstack([self.measured, other.measured]),
        )

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, int), np.empty((0, 2), np.float32), np.empty((0, 3)))


@dataclass(eq=False)
class Keyframe:
    """`place` holds keypoints and their points in the camera's frame, which serve to find the place again.

    Only the keyframes in recent use keep that and their `image`, so memory does not grow with pixels.
    """

    world_from_camera: np.ndarray
    observations: Observations
    is_anchor: bool
    """The first of a map, which fixes where that map lies."""
    image: np.ndarray | None = None
    place: tuple[Keypoints, np.ndarray] | None = None


@dataclass
class Map:
    """Landmarks' positions (M, 3) in the world; NaN for those that have none yet."""

    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    count: int = 0
    keyframes: list[Keyframe] = field(default_factory=list)

    def add_landmarks(self, points: np.ndarray) -> np.ndarray:
        ids = np.arange(self.count, self.count + len(points))
        self.count += len(points)
        if self.count > len(self.points):  # Room to spare keeps a long run's time linear.
            self.points = np.pad(self.points, ((0, len(points) + self.count // 4), (0, 0)))
        self.points[ids] = points
        return ids
