"""Score stereo matches and objects against true disparity, where there is any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tiepoint.evaluation.matches import judge_stereo
from tiepoint.io.detections import to_detections
from tiepoint.io.outputs import Scores
from tiepoint.io.tables import Columns, FrameReader, read_table, stack
from tiepoint.sources.footage import Footage
from tiepoint.sources.kitti import find_disparity
from tiepoint.stereo.results import distinct

VEHICLES = ("car", "truck", "bus", "train", "motorcycle", "bicycle")
LEAST_TRUE_PIXELS = 200


@dataclass(frozen=True)
class JudgedPair:
    """`errors_px` and `correct` cover the matches, and `ranged` the vehicles, that have a true disparity."""

    frame: int
    objects: int
    matches: int
    errors_px: np.ndarray
    correct: np.ndarray
    ranged: list[bool]


def judge_run(run: Path, footage: Footage) -> Iterator[JudgedPair]:
    matches = FrameReader(run / "matches.parquet", "matches")
    objects = FrameReader(run / "objects.parquet", "objects")
    first = footage.span[0]
    count = (
        footage.count
        or read_table(run / "matches.parquet", "matches", ["frame"])["frame"].max(initial=first) + 1 - first
    )
    for frame in range(first, first + count):
        rows, found = matches.take(frame), objects.take(frame)
        errors_px, correct, ranged = np.empty(0), np.empty(0, bool), []
        if footage.shots and (disparity := find_disparity(footage.shots[frame].image)) is not None:
            errors_px, correct = judge_stereo(stack(rows, "x0", "y0"), stack(rows, "x1", "y1"), disparity)
            ranged = list(_judge_vehicles(found, disparity))
        distinct_objects = len(distinct(to_detections(found)).boxes)
        yield JudgedPair(frame, distinct_objects, len(rows["x0"]), errors_px, correct, ranged)


def score_pairs(pairs: Sequence[JudgedPair]) -> Scores:
    scores: Scores = {
        "pairs": len(pairs),
        "objects": sum(pair.objects for pair in pairs),
        "matches": sum(pair.matches for pair in pairs),
    }
    correct = np.concatenate([pair.correct for pair in pairs])
    if len(correct):
        errors_px = np.concatenate([pair.errors_px for pair in pairs])
        scores |= {
            "judged": len(correct),
            "accuracy": correct.mean(),
            "median_error_px": np.median(errors_px),
        }
    if ranged := [each for pair in pairs for each in pair.ranged]:
        scores |= {"vehicles": len(ranged), "vehicles_ranged": sum(ranged) / len(ranged)}
    return scores


def _judge_vehicles(objects: Columns, disparity: np.ndarray) -> Iterator[bool]:
    """Whether each is within 5% or a pixel of the true median in the central half of its box."""
    vehicles = np.isin(objects["label"], VEHICLES)
    for box, own in zip(
        stack(objects, "x0", "y0", "x1", "y1")[vehicles], objects["disparity"][vehicles], strict=True
    ):
        (x0, y0), (x1, y1) = np.rint(box[:2] + np.outer([0.25, 0.75], box[2:] - box[:2])).astype(int)
        true = disparity[y0:y1, x0:x1][disparity[y0:y1, x0:x1] > 0]
        if len(true) >= LEAST_TRUE_PIXELS:
            yield bool(abs(own - np.median(true)) <= max(0.05 * np.median(true), 1))
