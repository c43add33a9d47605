"""The targets that a caller gave, each with its follower."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from tiepoint.core.frame import Frame
from tiepoint.core.turn import to_middle
from tiepoint.runtime.threads import in_parallel
from tiepoint.tracking.boxes import centre_of, moved, overlaps, with_copies
from tiepoint.tracking.methods import Follower, TrackingMethod
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.results import Estimate

SAME_OBJECT = 0.75  # The overlap of two boxes that hold one object.

# BLAS rounds differently on each number of threads, and its idle ones would slow the network.
_on_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class GivenTargets:
    """In a full turn, it takes the widened frames and keeps every follower in their middle."""

    def __init__(self, method: TrackingMethod) -> None:
        self._method = method
        self._followers: dict[int, Follower] = {}
        self._estimates: dict[int, Estimate] = {}

    def __contains__(self, target: int) -> bool:
        return target in self._followers

    @_on_one_thread
    def start(self, target: int, frame: Frame, prompt: np.ndarray, turn_px: int | None) -> None:
        centre = centre_of(prompt) if len(prompt) == 4 else prompt
        self._followers[target], first = self._method.start(
            frame, moved(prompt, to_middle(centre[0], turn_px))
        )
        self._keep(target, replace(first, has_jumped=True), turn_px)

    @_on_one_thread
    def step(self, frame: Frame, motion: CameraMotion) -> None:
        """The followers step side by side, and each knows where the others were in the frame before."""

        def follow(target: int) -> Estimate:
            taken = with_copies(self.held(but=target), motion.turn_px)
            return self._followers[target].step(frame, motion, taken)

        before = dict(self._estimates)
        for target, estimate in zip(self._followers, in_parallel(follow, self._followers), strict=True):
            self._keep(target, estimate, motion.turn_px)
        if self._method.reports_loss:
            self._settle_shared(before, motion)

    def held(self, but: int | None = None) -> np.ndarray:
        """The boxes (N, 4) of those that are not lost."""
        boxes = [one.box for target, one in self._estimates.items() if target != but and not one.lost]
        return np.reshape(boxes, (-1, 4))

    @property
    def estimates(self) -> Mapping[int, Estimate]:
        return self._estimates

    def _settle_shared(self, before: Mapping[int, Estimate], motion: CameraMotion) -> None:
        """Of two targets on one object, that one is lost which was lost before, or else came farther."""

        def claim(target: int) -> tuple[bool, float]:
            step = centre_of(self._estimates[target].box) - motion.carried(centre_of(before[target].box))
            return before[target].lost, float(np.linalg.norm(step))

        owned: list[np.ndarray] = []
        for target in sorted((key for key, one in self._estimates.items() if not one.lost), key=claim):
            estimate = self._estimates[target]
            if any(overlaps(estimate.box, box) > SAME_OBJECT for box in owned):
                self._estimates[target] = Estimate(estimate.box, 0.0, lost=True)
            else:
                owned.append(estimate.box)

    def _keep(self, target: int, estimate: Estimate, turn_px: int | None) -> None:
        if shift_px := float(to_middle(centre_of(estimate.box)[0], turn_px)):
            self._followers[target].shift(shift_px)
        if turn_px and estimate.mask is not None:
            mask, copy = np.hsplit(estimate.mask.copy(), [turn_px])
            mask[:, : copy.shape[1]] |= copy
            estimate = replace(estimate, mask=mask)
        self._estimates[target] = estimate
