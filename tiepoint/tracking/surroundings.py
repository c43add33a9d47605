"""Whether a speck moves against its own surroundings, which neither parallax nor a shaking camera fakes."""

import cv2
import numpy as np

RADIUS_PX = 24
SEARCH_PX = 3  # Round where the camera's motion should have left the background.
STEP_PX = 4.0
LOUDEST = 2.0  # Grey levels. Detail is clipped, so that a few other birds do not outweigh a plain sky.
FAINTEST = 0.7  # The root mean square of clipped detail that is texture, and no noise.
ALIKE = 0.4  # Normalised cross-correlation.
# What one step counts, if the surroundings are plain or stay behind, change as ripples do, or come along.
FREE, RESTLESS, ATTACHED = 1.0, 0.25, -2.0
ENOUGH = 2.0
MOST_EVIDENCE = 6.0


class Surroundings:
    """Compares them each time that the speck has moved its own length against the camera's background."""

    def __init__(self, grey: np.ndarray, xy: np.ndarray, travel_px: np.ndarray) -> None:
        self._evidence = 0.0
        self._detail = _detail(grey, xy, RADIUS_PX)
        self._travel_px = travel_px

    @property
    def are_left_behind(self) -> bool:
        return self._evidence >= ENOUGH

    @property
    def come_along(self) -> bool:
        return self._evidence <= -ENOUGH

    def step(self, grey: np.ndarray, xy: np.ndarray, travel_px: np.ndarray, length_px: float) -> None:
        """`travel_px` (2,) is the speck's whole way so far, against the background."""
        step = travel_px - self._travel_px
        if np.hypot(*step) < max(STEP_PX, 0.75 * length_px) or self._evidence >= MOST_EVIDENCE:
            return
        here = _detail(grey, xy, RADIUS_PX)
        behind = _detail(grey, xy - step, RADIUS_PX + SEARCH_PX)
        verdict = _verdict(self._detail, here, behind, step, length_px)
        self._evidence = max(self._evidence + verdict, -MOST_EVIDENCE)
        self._detail = here
        self._travel_px = travel_px


def _verdict(
    before: np.ndarray, here: np.ndarray, behind: np.ndarray, step: np.ndarray, length_px: float
) -> float:
    """From the patches round the speck before and now, and round where that background should be now."""
    is_around = np.ones(before.shape, np.float32)
    cv2.circle(is_around, (RADIUS_PX, RADIUS_PX), round(min(length_px + 4, 0.7 * RADIUS_PX)), 0, cv2.FILLED)
    texture = _slopes(before, step) * is_around
    if np.square(texture).sum() < FAINTEST**2 * is_around.sum():
        return FREE
    along = cv2.matchTemplate(_slopes(here, step) * is_around, texture, cv2.TM_CCORR_NORMED).item()
    scores = cv2.matchTemplate(_slopes(behind, step), texture, cv2.TM_CCORR_NORMED)
    _, stayed, _, (column, row) = cv2.minMaxLoc(scores)
    if max(along, stayed) < ALIKE:
        return RESTLESS
    if along > stayed or np.hypot(*(np.array([column, row]) - SEARCH_PX - step)) < STEP_PX / 2:
        return ATTACHED
    # A track that hops from one pebble to the next leaves the first where it was.
    contrast = before[RADIUS_PX, RADIUS_PX]
    is_still_there = behind[RADIUS_PX + row, RADIUS_PX + column] * contrast > contrast**2 / 2
    return ATTACHED if is_still_there else FREE


def _detail(grey: np.ndarray, xy: np.ndarray, radius: int) -> np.ndarray:
    patch = cv2.getRectSubPix(grey, (2 * radius + 1,) * 2, xy.tolist(), patchType=cv2.CV_32F)
    return cv2.GaussianBlur(patch, (3, 3), 0) - cv2.blur(patch, (9, 9))


def _slopes(detail: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Along the step only: a horizon or a wire that runs that way looks the same whether it moves or not."""
    across, down = step / np.hypot(*step)
    kernel = np.array([[0, -down, 0], [-across, 0, across], [0, down, 0]], np.float32)
    return cv2.filter2D(detail, -1, kernel).clip(-LOUDEST, LOUDEST)
