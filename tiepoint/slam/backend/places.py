"""Recognise places by their ORB descriptors, in hash tables that need no trained vocabulary."""

import cv2
import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.runtime.compiled import compiled

TABLES = 16  # Each is keyed by 16 of a descriptor's 256 bits.
MOST_DISTANCE = 45  # Bits.
LONGEST_CHAIN = 40  # Of one key's entries, only the newest are compared, so a query's time is bounded.
BORDER_PX = 19
_END = -1


def describe(grey: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the points that are clear of the border, and their descriptors (N, 32)."""
    smooth = cv2.blur(grey, (15, 15))
    across, down = (
        sample(smooth, xy + step).astype(float) - sample(smooth, xy - step) for step in 6 * np.eye(2)
    )
    angles_deg = np.degrees(np.arctan2(down, across)) % 360
    points = [
        cv2.KeyPoint(x, y, 31, angle, class_id=row)
        for row, ((x, y), angle) in enumerate(zip(xy.tolist(), angles_deg.tolist(), strict=True))
    ]
    kept, descriptors = cv2.ORB_create(nlevels=1, edgeThreshold=BORDER_PX).compute(grey, points)
    if not kept:
        return np.empty(0, int), np.empty((0, 32), np.uint8)
    return np.array([point.class_id for point in kept]), descriptors


class PlaceIndex:
    """Two descriptors of one corner differ in few bits, so they most likely agree in one table's key."""

    def __init__(self) -> None:
        self._count = 0
        self._newest = np.full((TABLES, 1 << 16), _END, np.int32)
        self._older = np.empty((0, TABLES), np.int32)
        self._descriptors = np.empty((0, 32), np.uint8)
        self._places = np.empty(0, np.int32)

    def add(self, place: int, descriptors: np.ndarray) -> None:
        """Places come in rising order."""
        start = self._count
        self._count += len(descriptors)
        if self._count > len(self._places):
            self._older = np.resize(self._older, (2 * self._count, TABLES))
            self._descriptors = np.resize(self._descriptors, (2 * self._count, 32))
            self._places = np.resize(self._places, 2 * self._count)
        self._descriptors[start : self._count] = descriptors
        self._places[start : self._count] = place
        _link(descriptors.view(np.uint16), start, self._newest, self._older)

    def forget(self, first: int) -> None:
        """Remove the places from number `first` on."""
        start = int(np.searchsorted(self._places[: self._count], first))
        keys = self._descriptors.view(np.uint16)
        for entry in reversed(range(start, self._count)):
            self._newest[np.arange(TABLES), keys[entry]] = self._older[entry]
        self._count = start

    def votes(self, descriptors: np.ndarray, places: int) -> np.ndarray:
        """For each of so many places, how many of the descriptors have a near one in it."""
        words = descriptors.view(np.uint64), self._descriptors.view(np.uint64)
        return _vote(descriptors.view(np.uint16), *words, self._newest, self._older, self._places, places)


@compiled()
def _link(keys: np.ndarray, start: int, newest: np.ndarray, older: np.ndarray) -> None:
    for row in range(len(keys)):
        for table in range(TABLES):
            older[start + row, table] = newest[table, keys[row, table]]
            newest[table, keys[row, table]] = start + row


@compiled()
def _vote(
    keys: np.ndarray,
    words: np.ndarray,
    known: np.ndarray,
    newest: np.ndarray,
    older: np.ndarray,
    places: np.ndarray,
    count: int,
) -> np.ndarray:
    votes = np.zeros(count, np.int64)
    last_voter = np.full(count, -1)
    for row in range(len(keys)):
        for table in range(TABLES):
            entry = newest[table, keys[row, table]]
            for _ in range(LONGEST_CHAIN):
                if entry == _END:
                    break
                distance = 0
                for word in range(4):
                    distance += _count_bits(words[row, word] ^ known[entry, word])
                if distance <= MOST_DISTANCE and last_voter[places[entry]] != row:
                    last_voter[places[entry]] = row
                    votes[places[entry]] += 1
                entry = older[entry, table]
    return votes


@compiled()
def _count_bits(word: np.uint64) -> int:
    """The compiler knows this loop, and makes one instruction of it."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
