"""Choose, cell by cell, the part of an image that best continues it into a hole."""

import heapq

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.runtime.compiled import compiled

CELL = 8
RIM = 4  # A cell is compared together with this many pixels around it.
SIDE = CELL + 2 * RIM
SEARCH_PX = 48
GRADIENT_WEIGHT = 2.0
DETAIL_COST = 0.5
Pixels = tuple[np.ndarray, np.ndarray]


def find_sources(
    image: np.ndarray, along_x: np.ndarray, along_y: np.ndarray, hole: np.ndarray, covered: np.ndarray
) -> tuple[Pixels, Pixels]:
    """The hole's pixels as (rows, columns), and the pixel that each is to be filled from.

    Patches are compared by colour and gradient. The hole closes from its rim inwards, and of patches
    that fit alike the plainest wins, so that a sign beside the hole is not copied into it.
    """
    margin = ((SIDE, SIDE), (SIDE, SIDE))
    slopes = [GRADIENT_WEIGHT * cv2.cvtColor(field, cv2.COLOR_BGR2GRAY) for field in (along_x, along_y)]
    look = np.pad(np.dstack([image, *slopes]), (*margin, (0, 0)))
    known = np.pad(covered & ~hole, margin)
    open_ = np.pad(hole, margin)
    usable = cv2.erode(known.view(np.uint8), np.ones((SIDE + 1, SIDE + 1), np.uint8), anchor=(0, 0)).view(
        bool
    )
    if not usable.any():
        raise TiepointError("the views differ nearly everywhere, so nothing is left to paint ghosts out with")
    detail = sum(cv2.split(np.square(along_x) + np.square(along_y)))
    detail = DETAIL_COST * cv2.boxFilter(
        np.pad(detail, margin), -1, (SIDE, SIDE), anchor=(0, 0), normalize=False
    )
    offsets = np.zeros((*known.shape, 2), np.int32)

    def urgency(y: int, x: int) -> int:
        return int(np.count_nonzero(known[y : y + SIDE, x : x + SIDE]))

    rows, columns = np.nonzero(open_)
    cells = np.unique(rows // CELL * known.shape[1] + columns // CELL)
    waiting = {(y * CELL - RIM, x * CELL - RIM) for y, x in (divmod(int(c), known.shape[1]) for c in cells)}
    queue = sorted((-urgency(*corner), corner) for corner in waiting)
    while queue:
        _, (y, x) = heapq.heappop(queue)
        if (y, x) not in waiting:
            continue
        waiting.remove((y, x))
        source_y, source_x = _best_patch(look, known, usable, detail, y, x)
        cell = _cell(y, x)
        source = _cell(source_y, source_x)
        look[cell][open_[cell]] = look[source][open_[cell]]
        known[cell] |= open_[cell]
        offsets[cell] = source_y - y, source_x - x
        for corner in waiting & {(y + dy, x + dx) for dy in (-CELL, 0, CELL) for dx in (-CELL, 0, CELL)}:
            heapq.heappush(queue, (-urgency(*corner), corner))
    down, across = offsets[rows, columns].T
    return (rows - SIDE, columns - SIDE), (rows - SIDE + down, columns - SIDE + across)


def _cell(y: int, x: int) -> tuple[slice, slice]:
    """The cell in the middle of the patch whose top left corner is given."""
    return np.s_[y + RIM : y + RIM + CELL, x + RIM : x + RIM + CELL]


@compiled()
def _best_patch(
    look: np.ndarray, known: np.ndarray, usable: np.ndarray, detail: np.ndarray, y: int, x: int
) -> tuple[int, int]:
    """The top left corner of the usable patch nearest in look; the search widens until there is one."""
    rows, columns = np.nonzero(known[y : y + SIDE, x : x + SIDE])
    wanted = look[y : y + SIDE, x : x + SIDE].copy()
    best = (y, x)
    least = np.inf
    reach = SEARCH_PX
    while least == np.inf:
        for top in range(max(0, y - reach), min(usable.shape[0], y + reach + 1)):
            for left in range(max(0, x - reach), min(usable.shape[1], x + reach + 1)):
                if not usable[top, left]:
                    continue
                cost = float(detail[top, left])
                for index in range(len(rows)):
                    row = rows[index]
                    column = columns[index]
                    for channel in range(5):
                        cost += (look[top + row, left + column, channel] - wanted[row, column, channel]) ** 2
                    if cost >= least:
                        break
                if cost < least:
                    best = (top, left)
                    least = cost
        reach *= 2
    return best
