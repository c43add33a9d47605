"""Pair by time. Every pairing of streams, and of a result with its truth, comes down to `nearest_in_time`."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
SAME_INSTANT_S = 0.02  # The TUM benchmark's tolerance.


def nearest_in_time(times: np.ndarray, others: np.ndarray, tolerance_s: float = SAME_INSTANT_S) -> np.ndarray:
    """For each of `times`, the index of the nearest of `others`, or -1 where none is close enough."""
    if not len(others):
        return np.full(len(times), -1)
    order = np.argsort(others, kind="stable")
    ordered = others[order]
    nearest = np.searchsorted((ordered[:-1] + ordered[1:]) / 2, times)
    return np.where(np.abs(ordered[nearest] - times) <= tolerance_s, order[nearest], -1)


def partner_at(time_s: float, stream: Sequence[tuple[float, Item]], tolerance_s: float) -> Item | None:
    """The nearest of some timed items, if it is close enough."""
    [place] = nearest_in_time(np.array([time_s]), np.array([each[0] for each in stream]), tolerance_s)
    return None if place < 0 else stream[place][1]
