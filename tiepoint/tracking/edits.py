"""A person's corrections of tracks. Each turns paths into new ones, so a list of them can be played again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, StringConstraints

from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import Settings
from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.paths import with_speeds
from tiepoint.tracking.results import Estimate, Paths, tracks_of

Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Box = tuple[float, float, float, float]


class Delete(Settings):
    edit: Literal["delete"] = "delete"
    target: int

    def apply(self, paths: Paths) -> Paths:
        return paths[~_rows_of(paths, self.target)]


class Relabel(Settings):
    edit: Literal["relabel"] = "relabel"
    target: int
    label: Label

    def apply(self, paths: Paths) -> Paths:
        return replace(paths, labels=np.where(_rows_of(paths, self.target), self.label, paths.labels))


class Split(Settings):
    """From `frame` on, the target is another one, with the id `into`."""

    edit: Literal["split"] = "split"
    target: int
    frame: int
    into: int

    def apply(self, paths: Paths) -> Paths:
        held = paths.frames[_rows_of(paths, self.target) & ~paths.lost]
        if not held[0] < self.frame <= held[-1]:
            raise TiepointError(
                f"Target {self.target} is not seen both before frame {self.frame} and from it on."
            )
        is_later = (paths.ids == self.target) & (paths.frames >= self.frame)
        return replace(paths, ids=np.where(is_later, self.into, paths.ids))


class Merge(Settings):
    """The target is the same as `into`, whose id and label it takes. Where both are held, `into` counts."""

    edit: Literal["merge"] = "merge"
    target: int
    into: int

    def apply(self, paths: Paths) -> Paths:
        if self.target == self.into:
            raise TiepointError("Choose two different targets to merge.")
        is_kept = _rows_of(paths, self.into)
        is_either = _rows_of(paths, self.target) | is_kept
        both = paths[is_either]
        both = both[np.lexsort((both.ids != self.into, both.lost, both.frames))]
        one = both[np.unique(both.frames, return_index=True)[1]]
        is_handed_over = np.diff(one.ids, prepend=one.ids[0]) != 0
        labels = np.full(len(one), paths.labels[is_kept][-1], object)
        one = replace(
            one, ids=np.full(len(one), self.into), labels=labels, has_jumped=one.has_jumped | is_handed_over
        )
        return Paths.joined([paths[~is_either], one])


class Redraw(Settings):
    """A box drawn in the first of `frames`, and what the tracker made of it. They replace the target's rows
    from there on. The rows are kept here, so that playing the edit again needs no footage.

    `moved_px` is how far the target had gone against the background since that frame.
    """

    edit: Literal["redraw"] = "redraw"
    target: int
    frames: tuple[int, ...] = Field(min_length=1)
    times_s: tuple[float, ...]
    boxes: tuple[Box, ...]
    confidence: tuple[float, ...]
    lost: tuple[bool, ...]
    moved_px: tuple[tuple[float, float], ...]

    def apply(self, paths: Paths) -> Paths:
        is_own = paths.ids == self.target
        label = paths.labels[is_own][-1] if is_own.any() else None
        estimates = (
            Estimate(np.array(box), sure, lost, label=label)
            for box, sure, lost in zip(self.boxes, self.confidence, self.lost, strict=True)
        )
        count = len(self.frames)
        rows = Paths(
            **tracks_of(dict(enumerate(estimates))).columns(),
            frames=np.array(self.frames),
            times_s=np.array(self.times_s),
            filled=np.zeros(count, bool),
        )
        path_xy = centre_of(rows.boxes[0]) + _camera_shift(paths, self.frames[0]) + np.array(self.moved_px)
        rows = replace(
            rows,
            ids=np.full(count, self.target),
            path_xy=np.where(rows.lost[:, None], np.nan, path_xy),
            has_jumped=np.arange(count) == 0,
        )
        return Paths.joined([paths[~is_own | (paths.frames < self.frames[0])], rows])


Edit = Annotated[Delete | Relabel | Split | Merge | Redraw, Field(discriminator="edit")]


def edited(paths: Paths, edits: Iterable[Edit]) -> Paths:
    """With the speeds measured again."""
    for edit in edits:
        paths = edit.apply(_by_target(paths))
    intervals_s = np.diff(np.unique(paths.times_s))
    return with_speeds(_by_target(paths), float(np.median(intervals_s)) if len(intervals_s) else 0.0)


def _by_target(paths: Paths) -> Paths:
    return paths[np.lexsort((paths.frames, paths.ids))]


def _rows_of(paths: Paths, target: int) -> np.ndarray:
    if not (paths.ids == target).any():
        raise TiepointError(f"There is no target {target}.")
    return paths.ids == target


def _camera_shift(paths: Paths, frame: int) -> np.ndarray:
    """From that frame's pixels to the first one's, as the row nearest in time has it."""
    held = paths[~paths.lost]
    if not len(held):
        return np.zeros(2)
    row = np.abs(held.frames - frame).argmin()
    return held.path_xy[row] - centre_of(held.boxes[row])
