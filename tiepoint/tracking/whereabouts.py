"""Where a target can be once it has left the picture, so that no look-alike is taken for it."""

from collections import deque

import numpy as np

from tiepoint.tracking.boxes import centre_of, moved, to_corners
from tiepoint.tracking.motion import CameraMotion

EDGE_PX = 3
VELOCITY_S = 0.3  # The time constant of its velocity.
WANDER = 0.5  # How far an unseen target may stray in a second, in its own lengths, besides its own speed.
CAMERA_DOUBT = 0.1  # The error of the camera's motion, as a share of it.
MOST_RIVALS = 16


class Whereabouts:
    """Keeps the last place at which the target was seen, against the background.

    A candidate that turns up where the target cannot have got to is a rival. It stays one when more time
    has passed, and the target could have.
    """

    def __init__(self, box: np.ndarray, size: tuple[int, int]) -> None:
        self._image_size = np.array(size)
        self._xy = centre_of(box)
        self._length = box[2:].max()
        self._velocity = np.zeros(2)
        self._rivals: deque[np.ndarray] = deque(maxlen=MOST_RIVALS)
        self._unseen_s = 0.0
        self._reach_px = 0.0
        self._has_left = self._is_cut_off(box)

    @property
    def is_out_of_view(self) -> bool:
        """Whether it cannot be in the picture, however it has moved."""
        beyond_px = np.linalg.norm(self._xy - self._xy.clip(0, self._image_size))
        return bool(beyond_px > self._length / 2 + self._reach_px)

    def step(self, motion: CameraMotion) -> None:
        """Once in every frame, before the rest."""
        carried = motion.carried(self._xy)
        self._reach_px += CAMERA_DOUBT * np.linalg.norm(carried - self._xy)
        self._reach_px += motion.clock.elapsed_s * (WANDER * self._length + np.linalg.norm(self._velocity))
        self._unseen_s += motion.clock.elapsed_s
        self._xy = carried
        self._rivals = deque(map(motion.carried, self._rivals), MOST_RIVALS)
        self._has_left |= self.is_out_of_view

    def admits(self, xy: np.ndarray) -> bool:
        """Whether a candidate at this place can be the target."""
        distance = np.linalg.norm(xy - self._xy)
        if not self._has_left or distance < self._length:
            return True
        others = [rival for rival in self._rivals if np.linalg.norm(xy - rival) > self._length]
        if len(others) == len(self._rivals) and distance < self._length + self._reach_px:
            return True
        self._rivals = deque([*others, xy], MOST_RIVALS)
        return False

    def seen(self, box: np.ndarray) -> None:
        """A box that the picture's edge cuts off tells neither the target's length nor its velocity."""
        self._has_left = self._is_cut_off(box)
        if not self._has_left:
            latest = (centre_of(box) - self._xy) / (self._unseen_s or np.inf)
            self._velocity = latest + np.exp(-self._unseen_s / VELOCITY_S) * (self._velocity - latest)
            self._length = box[2:].max()
        self._xy = centre_of(box)
        self._rivals.clear()
        self._unseen_s = self._reach_px = 0.0

    def shift(self, right_px: float) -> None:
        self._xy = moved(self._xy, right_px)

    def _is_cut_off(self, box: np.ndarray) -> bool:
        corners = to_corners(box)
        return bool((corners[:2] < EDGE_PX).any() or (corners[2:] > self._image_size - EDGE_PX).any())
