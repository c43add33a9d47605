"""Score stereo matches and objects against true disparity, where there is any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.core.scores import Scores
from tiepoint.evaluation.matches import judge_stereo
from tiepoint.io.images import read_16bit
from tiepoint.sources.base import Source
from tiepoint.stereo.results import StereoMatches, StereoObjects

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
    is_refused: bool
    offset_px: float


def find_disparity(source: Source, frame: Frame) -> np.ndarray | None:
    """The true disparity where KITTI's stereo benchmark keeps it: in pixels, and 0 where unknown."""
    if not (source.paths and frame.name):
        return None
    given = source.paths[0].absolute()
    left = given.parent if given.is_file() else given
    # The source is the benchmark's own folder, or else its left images.
    root = left.parent if len(source.paths) > 1 else left
    path = root / "disp_noc_0" / f"{Path(frame.name).stem}.png"
    return read_16bit(path, "disparity") / 256 if path.is_file() else None


def judge_pair(frame: Frame, found: StereoMatches, disparity: np.ndarray | None) -> JudgedPair:
    errors_px = np.empty(0)
    correct = np.empty(0, bool)
    ranged = []
    if disparity is not None:
        errors_px, correct = judge_stereo(found.left_xy, found.right_xy, disparity)
        ranged = list(_judge_vehicles(found.objects, disparity))
    objects = Detections(found.objects.boxes, found.objects.scores, found.objects.labels).distinct()
    return JudgedPair(
        frame.index,
        len(objects),
        len(found.owners),
        errors_px,
        correct,
        ranged,
        found.refusal is not None,
        found.offset_px,
    )


class PairTally:
    """Totals over pairs. It grows only with those that have a true disparity."""

    def __init__(self) -> None:
        self.counts = {"pairs": 0, "objects": 0, "matches": 0}
        self.refused = 0
        self.offset_px = 0.0
        self.first_refused: int | None = None
        self._judged: list[JudgedPair] = []

    def add(self, pair: JudgedPair) -> None:
        self.counts["pairs"] += 1
        self.counts["objects"] += pair.objects
        self.counts["matches"] += pair.matches
        self.offset_px = pair.offset_px or self.offset_px
        self.refused += pair.is_refused
        if pair.is_refused and self.first_refused is None:
            self.first_refused = pair.frame
        if len(pair.correct) or pair.ranged:
            self._judged.append(pair)

    @property
    def scores(self) -> Scores:
        scores: Scores = {**self.counts}
        if any(len(pair.correct) for pair in self._judged):
            correct = np.concatenate([pair.correct for pair in self._judged])
            errors_px = np.concatenate([pair.errors_px for pair in self._judged])
            scores |= {
                "judged": len(correct),
                "accuracy": correct.mean(),
                "median_error_px": np.median(errors_px),
            }
        if ranged := [each for pair in self._judged for each in pair.ranged]:
            scores |= {"vehicles": len(ranged), "vehicles_ranged": sum(ranged) / len(ranged)}
        return scores


def score_pairs(pairs: Sequence[JudgedPair]) -> Scores:
    tally = PairTally()
    for pair in pairs:
        tally.add(pair)
    return tally.scores


def _judge_vehicles(objects: StereoObjects, disparity: np.ndarray) -> Iterator[bool]:
    """Whether each is within 5% or a pixel of the true median in the central half of its box."""
    vehicles = np.isin(objects.labels, VEHICLES)
    for box, own in zip(objects.boxes[vehicles], objects.disparity[vehicles], strict=True):
        (x0, y0), (x1, y1) = np.rint(box[:2] + np.outer([0.25, 0.75], box[2:] - box[:2])).astype(int)
        true = disparity[y0:y1, x0:x1][disparity[y0:y1, x0:x1] > 0]
        if len(true) >= LEAST_TRUE_PIXELS:
            yield bool(abs(own - np.median(true)) <= max(0.05 * np.median(true), 1))
