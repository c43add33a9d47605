"""Score stereo matches against true disparity, where there is any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tiepoint.datasets.footage import Footage
from tiepoint.datasets.kitti import find_disparity
from tiepoint.detectors.table import to_detections
from tiepoint.metrics.matches import judge_stereo
from tiepoint.outputs import Scores
from tiepoint.tables import FrameReader, stack

SAME_OBJECT_OVERLAP = 0.7


@dataclass(frozen=True)
class JudgedPair:
    """`errors_px` and `correct` cover only the matches that have a true disparity."""

    frame: int
    objects: int
    matches: int
    errors_px: np.ndarray
    correct: np.ndarray


def judge_run(run: Path, footage: Footage) -> Iterator[JudgedPair]:
    matches = FrameReader(run / "matches.parquet", "matches")
    objects = FrameReader(run / "objects.parquet", "objects")
    for frame, shot in list(enumerate(footage.shots or ()))[slice(*footage.span)]:
        rows, disparity = matches.take(frame), find_disparity(shot.image)
        errors_px, correct = np.empty(0), np.empty(0, bool)
        if disparity is not None:
            errors_px, correct = judge_stereo(stack(rows, "x0", "y0"), stack(rows, "x1", "y1"), disparity)
        count = _count_objects(to_detections(objects.take(frame)).boxes)
        yield JudgedPair(frame, count, len(rows["x0"]), errors_px, correct)


def score_pairs(pairs: Sequence[JudgedPair]) -> Scores:
    scores: Scores = {"pairs": len(pairs), "matches": sum(pair.matches for pair in pairs)}
    correct = np.concatenate([pair.correct for pair in pairs])
    if len(correct):
        errors_px = np.concatenate([pair.errors_px for pair in pairs])
        scores |= {
            "judged": len(correct),
            "accuracy": correct.mean(),
            "median_error_px": np.median(errors_px),
        }
    return scores


def _count_objects(boxes: np.ndarray) -> int:
    """A box with several labels is one object."""
    xywh = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    return len(cv2.dnn.NMSBoxes(xywh, [1.0] * len(xywh), 0, SAME_OBJECT_OVERLAP))
