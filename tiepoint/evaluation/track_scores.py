"""Score a tracking run, or a tracker's file, against true boxes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.scores import Scores
from tiepoint.evaluation.mot import score_mot
from tiepoint.evaluation.tracking import score_boxes
from tiepoint.evaluation.true_boxes import BoxTruth, find_box_truth, is_otb_file, read_box_truth
from tiepoint.io.boxes import BoxRows, read_boxes, read_mot
from tiepoint.io.paths import box_rows
from tiepoint.tracking.boxes import overlaps
from tiepoint.tracking.results import Paths
from tiepoint.tracking.tracklets import BIRD, UNKNOWN

LEAST_START_OVERLAP = 0.1


def score_paths(paths: Paths, frames: Sequence[int], truth: BoxTruth | None, was_found: bool) -> Scores:
    """Given targets get OTB's measures, and targets that the tracker found itself get MOTChallenge's."""
    scores: Scores = {
        "frames": len(frames),
        "targets": len(np.unique(paths.ids)),
        "lost_frames": int(paths.lost.sum()),
    }
    if was_found:
        scores["most_at_once"] = paths.most_at_once()
        if np.isin(paths.labels, [BIRD, UNKNOWN]).any():
            scores["birds"] = len(np.unique(paths.ids[paths.labels == BIRD]))
            scores["most_birds_at_once"] = paths.most_at_once(BIRD)
    if np.isfinite(paths.iterations).any():
        scores["iterations"] = int(np.nansum(paths.iterations))
        scores["predicted_frames"] = int((paths.matches > 0).sum())
    if truth and was_found and (objects := truth.objects[np.isin(truth.objects.frames, frames)]):
        return scores | score_mot(box_rows(paths[~paths.lost]), objects, truth.distractors)
    compared = beside_truth(box_rows(paths), truth)
    return scores | score_boxes(*compared) if compared else scores


def beside_truth(found: BoxRows, truth: BoxTruth | None) -> tuple[np.ndarray, np.ndarray] | None:
    """All targets' boxes (N, 4) and the true ones, in the frames where those are in view.

    A target is compared with the object that it overlaps most in the first frame that both have.
    """
    readings = [rows for rows in (truth.objects, truth.late) if rows] if truth else []
    pairs = []
    for target in np.unique(found.ids) if readings else ():
        own = found[found.ids == target]
        boxes = np.nan_to_num(own.boxes)
        candidates = [rows.boxes_at(own.frames, each) for rows in readings for each in np.unique(rows.ids)]
        fits = [_first_overlap(boxes, candidate) for candidate in candidates]
        if max(fits) >= LEAST_START_OVERLAP:
            partner = candidates[np.argmax(fits)]
            pairs.append(np.stack([boxes, partner])[:, np.isfinite(partner[:, 0])])
    if not pairs:
        return None
    boxes, partners = np.concatenate(pairs, axis=1)
    return boxes, partners


def _first_overlap(boxes: np.ndarray, true: np.ndarray) -> float:
    shared = np.flatnonzero(np.isfinite(true[:, 0]) & (boxes[:, 2] > 0))
    return float(overlaps(boxes[shared[0]], true[shared[0]])) if len(shared) else 0.0


def score_box_files(estimate: Path, truth: Path) -> Scores:
    """A tracker's OTB or MOTChallenge file against a true file, or against a sequence's folder."""
    true = read_box_truth((truth.is_dir() and find_box_truth(truth)) or truth)
    if not true.objects:
        raise TiepointError(f"{truth}: holds no true boxes")
    if not is_otb_file(estimate):
        return score_mot(read_mot(estimate), true.objects, true.distractors)
    boxes = read_boxes(estimate)
    first = true.objects.frames.min()
    last = true.objects.frames.max()
    start = first if len(boxes) == last - first + 1 else 0
    if start + len(boxes) <= last:
        counts = f"has {len(boxes)} rows and {truth} has {last - first + 1}"
        raise TiepointError(f"{estimate}: {counts}; OTB files have no frame numbers, so they must agree")
    compared = beside_truth(BoxRows(start + np.arange(len(boxes)), np.ones(len(boxes), int), boxes), true)
    if compared is None:
        raise TiepointError(f"{estimate}: its first box is on none of the objects in {truth}")
    return {"frames": len(compared[0]), **score_boxes(*compared)}
