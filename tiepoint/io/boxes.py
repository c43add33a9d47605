"""Boxes in OTB's and MOTChallenge's text files. Those count from 1; in memory, all counts from 0."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.text import read_numbers, read_text

_FIRST_PIXEL = np.array([1, 1, 0, 0])
_MOT16_COLUMNS = 9
_PEDESTRIAN = 1
_DISTRACTORS = (2, 7, 8, 12)  # A rider, a person at rest, a picture of one and a reflection.
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)  # There TrackEval also lets a pram or a trolley pass.


@dataclass(frozen=True)
class BoxRows:
    """A row for each object in each frame that shows it: (N,) frames and ids, and (N, 4) x, y, w, h."""

    frames: np.ndarray
    ids: np.ndarray
    boxes: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(self.frames[chosen], self.ids[chosen], self.boxes[chosen])

    @classmethod
    def of_objects(cls, objects: dict[int, np.ndarray]) -> Self:
        """From each id's box in every frame, (F, 4). One that is empty or NaN is out of view."""
        frames = np.concatenate([np.arange(len(boxes)) for boxes in objects.values()])
        ids = np.repeat(list(objects), [len(boxes) for boxes in objects.values()])
        boxes = np.vstack(list(objects.values()))
        return cls(frames, ids, boxes)[(boxes[:, 2:] > 0).all(axis=1) & np.isfinite(boxes).all(axis=1)]

    def boxes_at(self, frames: np.ndarray, identity: int) -> np.ndarray:
        """(F, 4): one object's boxes in these rising frames, NaN where it has none."""
        own = self[(self.ids == identity) & np.isin(self.frames, frames)]
        boxes = np.full((len(frames), 4), np.nan)
        boxes[np.searchsorted(frames, own.frames)] = own.boxes
        return boxes


def read_boxes(path: Path) -> np.ndarray:
    """An OTB file: (F, 4), a box for each frame."""
    return read_numbers(path, [4]) - _FIRST_PIXEL


def write_boxes(path: Path | TextIO, boxes: np.ndarray) -> None:
    np.savetxt(path, boxes + _FIRST_PIXEL, "%.2f", ",")


def read_mot(path: Path) -> BoxRows:
    """A tracker's result, which may be empty."""
    return _box_rows(_mot_table(path))


def read_mot_truth(path: Path) -> tuple[BoxRows, BoxRows]:
    """The objects to find, and the look-alikes that it is no fault to report."""
    table = _mot_table(path)
    counts = table[:, 6] != 0 if table.shape[1] > 6 else np.ones(len(table), bool)
    classes = table[:, 7] if table.shape[1] == _MOT16_COLUMNS else np.full(len(table), _PEDESTRIAN)
    distractors = _MOT20_DISTRACTORS if _is_of_mot20(path) else _DISTRACTORS
    return _box_rows(table[counts]), _box_rows(table[~counts & np.isin(classes, distractors)])


def _is_of_mot20(path: Path) -> bool:
    """By the name of its sequence: in `seqinfo.ini`, of the folder, or of the file itself."""
    info = path.resolve().parent.parent / "seqinfo.ini"
    names = [*path.resolve().parts[-3:], read_text(info) if info.is_file() else ""]
    return any("mot20-" in name.lower() for name in names)


def write_mot(path: Path | TextIO, rows: BoxRows, confidence: np.ndarray) -> None:
    table = np.column_stack([rows.frames + 1, rows.ids, rows.boxes + _FIRST_PIXEL, confidence])
    np.savetxt(path, table, "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1")


def _mot_table(path: Path) -> np.ndarray:
    table = read_numbers(path, range(6, 11)) if read_text(path).strip() else np.empty((0, 6))
    if not np.isfinite(table[:, :6]).all() or (table[:, :2] % 1).any() or (table[:, 0] < 1).any():
        raise TiepointError(f"{path}: each row must start with a frame from 1, an identity and a box")
    if len(np.unique(table[:, :2], axis=0)) < len(table):
        raise TiepointError(f"{path}: an identity has two boxes in one frame")
    return table


def _box_rows(table: np.ndarray) -> BoxRows:
    return BoxRows(table[:, 0].astype(int) - 1, table[:, 1].astype(int), table[:, 2:6] - _FIRST_PIXEL)
