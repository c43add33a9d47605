"""MOTChallenge's measures: HOTA (Luiten and others), MOTA (CLEAR) and IDF1 (Ristani and others)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tiepoint.core.scores import Scores
from tiepoint.detectors.association import cheapest_pairs
from tiepoint.io.boxes import BoxRows
from tiepoint.tracking.boxes import overlaps

LEAST_OVERLAP = 0.5
HOTA_OVERLAPS = np.arange(1, 20) / 20
ROUNDING = np.finfo(float).eps
NO_PARTNER = -1


class _Meeting(NamedTuple):
    """One frame: its true identities (T,), its found ones (F,), and their overlaps (T, F)."""

    true: np.ndarray
    found: np.ndarray
    overlap: np.ndarray


def score_mot(found: BoxRows, truth: BoxRows, distractors: BoxRows | None = None) -> Scores:
    """`truth` has at least one row."""
    if distractors:
        found = _without_distractors(found, truth, distractors)
    _, true_ids, true_counts = np.unique(truth.ids, return_inverse=True, return_counts=True)
    _, found_ids, found_counts = np.unique(found.ids, return_inverse=True, return_counts=True)
    meetings = [_Meeting(true_ids[t], found_ids[f], overlap) for t, f, overlap in _by_frame(truth, found)]
    lengths = true_counts[:, None] + found_counts
    hits, switches = _clear_counts(meetings, len(true_counts))
    total = len(truth) + len(found)
    return {
        "hota": _hota(meetings, lengths, total),
        "mota": 1 - (total - 2 * hits + switches) / len(truth),
        "idf1": 2 * _identity_hits(meetings, lengths.shape) / total,
        "identity_switches": switches,
    }


def _by_frame(truth: BoxRows, found: BoxRows) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each frame that both have: its rows in each, and their overlaps."""
    for frame in np.intersect1d(truth.frames, found.frames):
        true_rows, found_rows = (np.flatnonzero(rows.frames == frame) for rows in (truth, found))
        yield true_rows, found_rows, overlaps(truth.boxes[true_rows, None], found.boxes[found_rows])


def _best_pairs(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cheapest_pairs(-gains, 0)


def _without_distractors(found: BoxRows, truth: BoxRows, distractors: BoxRows) -> BoxRows:
    labelled = BoxRows(*(np.concatenate([vars(truth)[n], vars(distractors)[n]]) for n in vars(truth)))
    is_kept = np.ones(len(found), bool)
    for true_rows, found_rows, overlap in _by_frame(labelled, found):
        rows, columns = _best_pairs(overlap * (overlap >= LEAST_OVERLAP - ROUNDING))
        is_kept[found_rows[columns[true_rows[rows] >= len(truth)]]] = False
    return found[is_kept]


def _clear_counts(meetings: list[_Meeting], identities: int) -> tuple[int, int]:
    """Matches and identity switches. A pair of the frame before stays while it overlaps enough."""
    last_partner = np.full(identities, NO_PARTNER)
    previous_partner = last_partner.copy()
    hits = switches = 0
    for true, found, overlap in meetings:
        gains = overlap + len(true) * (previous_partner[true, None] == found)
        rows, columns = _best_pairs(gains * (overlap >= LEAST_OVERLAP - ROUNDING))
        before = last_partner[true[rows]]
        switches += int(((before != NO_PARTNER) & (before != found[columns])).sum())
        hits += len(rows)
        previous_partner[:] = NO_PARTNER
        previous_partner[true[rows]] = last_partner[true[rows]] = found[columns]
    return hits, switches


def _identity_hits(meetings: list[_Meeting], shape: tuple[int, ...]) -> float:
    """The frames shared under the best one-to-one pairing of whole tracks."""
    shared = np.zeros(shape)
    for true, found, overlap in meetings:
        shared[np.ix_(true, found)] += overlap >= LEAST_OVERLAP
    return float(shared[_best_pairs(shared)].sum())


def _hota(meetings: list[_Meeting], lengths: np.ndarray, total: int) -> float:
    """The mean over thresholds of the geometric mean of detection accuracy and association accuracy."""
    shared = np.zeros(lengths.shape)
    for true, found, overlap in meetings:
        rivals = overlap.sum(axis=0) + overlap.sum(axis=1, keepdims=True) - overlap
        shared[np.ix_(true, found)] += overlap / np.maximum(rivals, ROUNDING)
    alignment = shared / (lengths - shared)
    matches = np.zeros((*lengths.shape, len(HOTA_OVERLAPS)))
    for true, found, overlap in meetings:
        rows, columns = _best_pairs(alignment[np.ix_(true, found)] * overlap)
        matches[true[rows], found[columns]] += overlap[rows, columns, None] >= HOTA_OVERLAPS - ROUNDING
    association = (matches**2 / np.maximum(lengths[..., None] - matches, 1)).sum(axis=(0, 1))
    return float(np.sqrt(association / (total - matches.sum(axis=(0, 1)))).mean())
