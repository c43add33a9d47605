"""The map: landmarks, and the keyframes that saw them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from tiepoint.slam.worker import Worker

PATCH_PX = 17
MOST_COVISIBLE = 30
FARTHEST = 10  # Times a keyframe's depth. Beyond it, a landmark is little more than a direction.
UNPLACED = np.nan
NO_FRAME = -1
NO_MAP = -1  # In place of a map's number.
FREED = -1  # In place of a landmark's id.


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

    def renumbered(self, new_ids: np.ndarray) -> Self:
        """With the ids that `Map.free_landmarks` gave."""
        ids = new_ids[self.ids]
        return type(self)(ids, self.xy, self.measured)[ids != FREED]

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.xy, other.xy]),
            np.concatenate([self.measured, other.measured]),
        )

    def shared_with(self, other: Self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of both that hold the same landmarks."""
        return np.intersect1d(self.ids, other.ids, assume_unique=True, return_indices=True)[1:]

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int32), np.empty((0, 2), np.float32), np.empty((0, 3), np.float32))


@dataclass(eq=False)
class Keyframe:
    """Lengths are in the map's unit, which for one camera is arbitrary until `finish`."""

    number: int
    frame: int
    """Its row in the trajectory, or `NO_FRAME` in a saved map."""
    map: int
    world_from_camera: np.ndarray
    twist: np.ndarray
    """(6,): linear and angular velocity per second, in the camera's own frame."""
    observations: Observations
    depth: float
    """How far away its landmarks typically are."""
    is_anchor: bool = False
    """The first of a map, which fixes where that map lies."""
    starts_scale: bool = False
    """Nothing ties the length of the step that led here to earlier lengths."""
    unit: float = 1.0
    """By how much corrections have stretched the map around it."""
    covisible: dict[int, int] = field(default_factory=dict)
    """How many landmarks it shares with other keyframes, by their numbers."""
    place: tuple[np.ndarray, np.ndarray] | None = None
    """Landmarks' ids and descriptors, in the keyframes that serve to recognise a place."""
    time_s: float = -np.inf
    leg: int = 0
    """Keyframes of one leg share a unit of length. It is named by its first keyframe's number."""
    scatter: np.ndarray = field(default_factory=lambda: np.zeros((6, 6)))
    """The covariance of its pose against its own landmarks, as `Sensor.covariance` gives it."""
    drift: np.ndarray = field(default_factory=lambda: np.zeros((6, 6)))
    """The same against its map's anchor."""
    motion: np.ndarray | None = None
    """(9,): the IMU's velocity in the camera's frame, and the biases of gyroscope and accelerometer."""
    link: np.ndarray | None = None
    """What the IMU measured since the keyframe before, as `preintegrate` gives it."""

    @property
    def is_fixed(self) -> bool:
        return self.is_anchor or self.frame == NO_FRAME

    @property
    def position(self) -> np.ndarray:
        return self.world_from_camera[:3, 3]


class Map:
    """A landmark's id is its row in each array. Older landmarks have lower ids.

    `points` (M, 3) lie in the world, and are `UNPLACED` until depth or parallax places them. `patches` are
    what the keyframes `hosts` saw around them, `latest` are the last keyframes that saw them, and `born_s`
    is when they were first seen.
    """

    LANDMARK_ARRAYS = ("points", "colours", "patches", "hosts", "latest", "born_s")

    def __init__(self, worker: Worker | None = None) -> None:
        self.worker = worker or Worker()
        self.count = 0
        self.points = np.empty((0, 3))
        self.colours = np.empty((0, 3), np.uint8)
        self.patches = np.empty((0, PATCH_PX, PATCH_PX), np.uint8)
        self.hosts = np.empty(0, np.int32)
        self.latest = np.empty(0, np.int32)
        self.born_s = np.empty(0)
        self.keyframes: list[Keyframe] = []
        self.loops: list[tuple[int, int]] = []
        self.metric_legs: set[int] = set()
        """The legs that an IMU or a saved map has given metres."""
        self.gravity: dict[int, np.ndarray] = {}
        """In m/s², for each map in which it was measured."""
        self.version = 0
        """Rises when the map changes under an optimisation that is running, whose result is then void."""

    def add_landmarks(self, host: Keyframe, patches: np.ndarray, colours: np.ndarray) -> np.ndarray:
        ids = np.arange(self.count, self.count + len(patches), dtype=np.int32)
        if self.count + len(ids) > len(self.points):
            for name in self.LANDMARK_ARRAYS:  # Room to spare keeps a long run's time linear.
                old = getattr(self, name)
                grown = np.zeros((2 * self.count + len(ids), *old.shape[1:]), old.dtype)
                grown[: self.count] = old[: self.count]
                setattr(self, name, grown)
        self.count += len(ids)
        self.points[ids] = UNPLACED
        self.colours[ids] = colours
        self.patches[ids] = patches
        self.hosts[ids] = self.latest[ids] = host.number
        self.born_s[ids] = host.time_s
        return ids

    def free_landmarks(self, tracked: np.ndarray) -> np.ndarray:
        """Free those that no keyframe sees, or that were never placed, unless they are `tracked`.

        Returns each old id's new one, or `FREED`.
        """
        is_kept = np.zeros(self.count, bool)
        for keyframe in self.keyframes:
            is_kept[keyframe.observations.ids] = True
        is_kept &= np.isfinite(self.points[: self.count, 0])
        is_kept[tracked] = True
        rows = np.flatnonzero(is_kept)
        new_ids = np.full(self.count, FREED, np.int32)
        new_ids[rows] = np.arange(len(rows))
        self.count = len(rows)
        for name in self.LANDMARK_ARRAYS:
            array = getattr(self, name)
            array[: self.count] = array[rows]
        for keyframe in self.keyframes:
            keyframe.observations = keyframe.observations.renumbered(new_ids)
            if keyframe.place:
                ids = new_ids[keyframe.place[0]]
                keyframe.place = ids[ids != FREED], keyframe.place[1][ids != FREED]
        return new_ids

    def drop_keyframes(self, first: int, heir: int) -> None:
        """Remove the keyframes from number `first` on. Landmarks that name them name `heir` instead."""
        for keyframe in self.keyframes[first:]:
            for earlier in self.keyframes[:first]:
                earlier.covisible.pop(keyframe.number, None)
        del self.keyframes[first:]
        for numbers in (self.hosts[: self.count], self.latest[: self.count]):
            numbers[numbers >= first] = heir
        self.loops = [loop for loop in self.loops if max(loop) < first]
        self.metric_legs = {leg for leg in self.metric_legs if leg < first}
        maps = {keyframe.map for keyframe in self.keyframes}
        self.gravity = {number: gravity for number, gravity in self.gravity.items() if number in maps}

    def is_placed(self, ids: np.ndarray) -> np.ndarray:
        return np.isfinite(self.points[ids, 0])

    def placed(self, seen: Observations) -> Observations:
        return seen[self.is_placed(seen.ids)]

    def well_placed(self, keyframes: list[Keyframe]) -> np.ndarray:
        """The landmarks that three of the keyframes saw, or all if fewer, and not from afar."""
        seen = [keyframe.observations.ids for keyframe in keyframes]
        counts = np.bincount(np.concatenate([Observations.none().ids, *seen]))
        ids = np.flatnonzero(counts >= min(3, len(seen)))
        hosts = self.hosts[ids]
        distances = np.linalg.norm(self.points[ids] - self.poses()[hosts, :3, 3], axis=1)
        return ids[distances < FARTHEST * np.array([keyframe.depth for keyframe in self.keyframes])[hosts]]

    def poses(self, numbers: Iterable[int] | None = None) -> np.ndarray:
        keyframes = self.keyframes if numbers is None else [self.keyframes[number] for number in numbers]
        return np.array([keyframe.world_from_camera for keyframe in keyframes]).reshape(-1, 4, 4)

    def sharing(self, ids: np.ndarray, near: Iterable[int]) -> dict[int, int]:
        """How many of the landmarks each keyframe sees, the most first: `near` ones, and their own."""
        is_given = np.zeros(self.count, bool)
        is_given[ids] = True
        candidates = {*near, *np.unique(self.hosts[ids]).tolist(), *np.unique(self.latest[ids]).tolist()}
        counts = {
            n: int(np.count_nonzero(is_given.take(self.keyframes[n].observations.ids))) for n in candidates
        }
        return dict(sorted(counts.items(), key=lambda each: (-each[1], each[0])))

    def connect(self, keyframe: Keyframe, near: Iterable[int]) -> None:
        """Enter it into the covisibility graph."""
        shared = self.sharing(keyframe.observations.ids, near)
        others = [(number, count) for number, count in shared.items() if count and number != keyframe.number]
        keyframe.covisible = dict(others[:MOST_COVISIBLE])
        for number, count in keyframe.covisible.items():
            self.keyframes[number].covisible[keyframe.number] = count
        self.latest[keyframe.observations.ids] = keyframe.number

    def move(self, similarities: np.ndarray) -> None:
        """Give the keyframes new poses (K, 4, 4) that may hold a scale. Landmarks go with their hosts."""
        changes = (similarities @ np.linalg.inv(self.poses()))[self.hosts[: self.count], :3]
        points = self.points[: self.count]
        points[:] = np.einsum("nij,nj->ni", changes[:, :, :3], points) + changes[:, :, 3]
        scales = np.cbrt(np.linalg.det(similarities))
        for keyframe, similarity, scale in zip(self.keyframes, similarities, scales, strict=True):
            keyframe.world_from_camera = similarity / [scale, scale, scale, 1]
            keyframe.twist = keyframe.twist * np.repeat([scale, 1], 3)
            keyframe.unit *= scale
            keyframe.depth *= scale
            stretch = np.repeat([scale, 1], 3)
            keyframe.scatter = keyframe.scatter * np.outer(stretch, stretch)
            keyframe.drift = keyframe.drift * np.outer(stretch, stretch)
        self.version += 1

    def stretch(self, leg: int, scale: float) -> None:
        """Multiply a leg's lengths, around its first keyframe."""
        poses = self.poses()
        is_own = np.array([keyframe.leg == leg for keyframe in self.keyframes])
        centre = poses[is_own.argmax(), :3, 3].copy()
        poses[is_own, :3, :3] *= scale
        poses[is_own, :3, 3] = centre + scale * (poses[is_own, :3, 3] - centre)
        self.move(poses)
