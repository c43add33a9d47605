"""What a tracker returns: for one target, for one frame, and for all frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from tiepoint.core.frame import Frame


@dataclass(frozen=True)
class Estimate:
    """One target in one frame. A lost one's box is a guess.

    `has_jumped` says that it was found afresh, not followed there. `iterations` counts Meanshift's steps.
    `mask` is as large as the image. A box that `is_carried` comes from a cheap tracker, and the
    `drift` (4,) of the next measured box is what that had missed by then.
    """

    box: np.ndarray
    confidence: float
    lost: bool = False
    has_jumped: bool = False
    label: str | None = None
    iterations: float = np.nan
    matches: float = np.nan
    mask: np.ndarray | None = None
    is_carried: bool = False
    drift: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Tracks:
    """The targets in one frame.

    Attributes:
        ids: (N,) from 1.
        boxes: (N, 4) x, y, w, h in pixels. A lost target's is a guess. Across a full turn's cut, a
            box overhangs the edge nearer to its centre.
        lost: (N,) True where the target was not seen in this frame.
        confidence: (N,) from 0 to 1.
        labels: (N,) the class of a target that the tracker found itself, and None for a given one.
        has_jumped: (N,) True where it was found afresh, so that the step there is no measure of speed.
        iterations: (N,) Meanshift's steps; NaN in the other methods.
        matches: (N,) the keypoint matches that predicted Meanshift's start.
        path_xy: (N, 2) the centre in the first frame's pixels, so without the camera's motion. NaN if lost.
        speed_px_s: (N,) along the smoothed path. NaN where it was not followed from a neighbouring frame.
        masks: By id, (H, W) bool, where the tracker was asked for masks and the target is not lost.
    """

    ids: np.ndarray
    boxes: np.ndarray
    lost: np.ndarray
    confidence: np.ndarray
    labels: np.ndarray
    has_jumped: np.ndarray
    iterations: np.ndarray
    matches: np.ndarray
    path_xy: np.ndarray
    speed_px_s: np.ndarray
    masks: Mapping[int, np.ndarray] = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        """Some of the rows, without masks."""
        return type(self)(**{name: column[chosen] for name, column in self.columns().items()})

    def held(self) -> np.ndarray:
        """The boxes of those that are not lost."""
        return self.boxes[~self.lost]

    def columns(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "masks"}

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        names = parts[0].columns()
        rows: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in parts]) for name in names}
        return cls(**rows)


def tracks_of(estimates: Mapping[int, Estimate]) -> Tracks:
    """With no paths or speeds yet."""
    each = list(estimates.values())
    return Tracks(
        ids=np.array(list(estimates), int),
        boxes=np.array([one.box for one in each], float).reshape(-1, 4),
        lost=np.array([one.lost for one in each], bool),
        confidence=np.array([one.confidence for one in each], float),
        labels=np.array([one.label for one in each], object),
        has_jumped=np.array([one.has_jumped for one in each], bool),
        iterations=np.array([one.iterations for one in each], float),
        matches=np.array([one.matches for one in each], float),
        path_xy=np.full((len(each), 2), np.nan),
        speed_px_s=np.full(len(each), np.nan),
        masks={target: one.mask for target, one in estimates.items() if one.mask is not None},
    )


@dataclass(frozen=True, eq=False)
class Paths(Tracks):
    """A row for each target in each frame of its life, in order of frame and then id.

    Attributes:
        frames: (N,) the frame's number.
        times_s: (N,) its time.
        filled: (N,) True where a short gap was interpolated.
    """

    frames: np.ndarray
    times_s: np.ndarray
    filled: np.ndarray

    @classmethod
    def of(cls, frame: Frame, tracks: Tracks) -> Self:
        """One step's rows, as they were known then."""
        return cls(
            **tracks[np.argsort(tracks.ids)].columns(),
            frames=np.full(len(tracks), frame.index),
            times_s=np.full(len(tracks), float(frame.time_s)),
            filled=np.zeros(len(tracks), bool),
        )

    def most_at_once(self, label: str | None = None) -> int:
        """The most targets in one frame that are not lost; with a `label`, only those of that class."""
        is_counted = ~self.lost if label is None else ~self.lost & (self.labels == label)
        return int(np.unique(self.frames[is_counted], return_counts=True)[1].max(initial=0))

    def by_target(self) -> Iterator[tuple[int, Self]]:
        order = np.argsort(self.ids, kind="stable")
        targets, starts = np.unique(self.ids[order], return_index=True)
        for target, rows in zip(targets.tolist(), np.split(order, starts[1:]), strict=False):
            yield target, self[rows]

    def between(self, first: int, last: int) -> Self:
        """The rows of these frames, both included."""
        return self[slice(*np.searchsorted(self.frames, [first, last + 1]))]

    def flown(self) -> tuple[float, float]:
        """For one target's rows: the pixels along its smoothed path, and the seconds that they took."""
        speeds = (self.speed_px_s[1:] + self.speed_px_s[:-1]) / 2
        is_measured = np.isfinite(speeds) & ~self.has_jumped[1:]
        intervals_s = np.diff(self.times_s)[is_measured]
        return float(speeds[is_measured] @ intervals_s), float(intervals_s.sum())
