"""The targets that a caller gave, each with its follower."""

from dataclasses import replace

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.turn import to_middle
from tiepoint.tracking.boxes import centre_of, moved, with_copies
from tiepoint.tracking.methods import Follower, TrackingMethod
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.results import Estimate, Tracks, tracks_of


class GivenTargets:
    """In a full turn, it takes the widened frames and keeps every follower in their middle."""

    def __init__(self, method: TrackingMethod) -> None:
        self._method = method
        self._followers: dict[int, Follower] = {}
        self._estimates: dict[int, Estimate] = {}

    def __contains__(self, target: int) -> bool:
        return target in self._followers

    def start(self, target: int, frame: Frame, prompt: np.ndarray, turn_px: int | None) -> None:
        centre = centre_of(prompt) if len(prompt) == 4 else prompt
        self._followers[target], first = self._method.start(
            frame, moved(prompt, to_middle(centre[0], turn_px))
        )
        self._keep(target, replace(first, has_jumped=True), turn_px)

    def step(self, frame: Frame, motion: CameraMotion) -> None:
        for target, follower in self._followers.items():
            taken = with_copies(self.held(but=target), motion.turn_px)
            self._keep(target, follower.step(frame, motion, taken), motion.turn_px)

    def held(self, but: int | None = None) -> np.ndarray:
        """The boxes (N, 4) of those that are not lost."""
        boxes = [one.box for target, one in self._estimates.items() if target != but and not one.lost]
        return np.reshape(boxes, (-1, 4))

    def tracks(self) -> Tracks:
        return tracks_of(self._estimates)

    def _keep(self, target: int, estimate: Estimate, turn_px: int | None) -> None:
        if shift_px := float(to_middle(centre_of(estimate.box)[0], turn_px)):
            self._followers[target].shift(shift_px)
        if turn_px and estimate.mask is not None:
            mask, copy = np.hsplit(estimate.mask.copy(), [turn_px])
            mask[:, : copy.shape[1]] |= copy
            estimate = replace(estimate, mask=mask)
        self._estimates[target] = estimate
