"""Pair up two clocks."""

import numpy as np

SAME_INSTANT_S = 0.02  # The TUM benchmark's tolerance.


def nearest_in_time(times: np.ndarray, others: np.ndarray, tolerance_s: float = SAME_INSTANT_S) -> np.ndarray:
    """For each of `times`, the index of the nearest of `others`, or -1 where none is close enough."""
    if not len(others):
        return np.full(len(times), -1)
    order = np.argsort(others, kind="stable")
    ordered = others[order]
    nearest = np.searchsorted((ordered[:-1] + ordered[1:]) / 2, times)
    return np.where(np.abs(ordered[nearest] - times) <= tolerance_s, order[nearest], -1)
