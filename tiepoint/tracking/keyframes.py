"""Run the network on keyframes only. Between them optical flow carries the target, or else the filter."""

from dataclasses import replace

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.tracking.boxes import carried_along, centre_of, overlaps, visible_part
from tiepoint.tracking.flow import Carrier
from tiepoint.tracking.mask_tracker import MaskTracker
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.results import Estimate

WAITS_S = (0.06, 0.5)  # The shortest and the longest time between keyframes, while a cheap tracker is sure.
ALLOWED_DRIFT = 0.13  # The overlap that may be lost between two keyframes.
MOST_GROWTH = 3.0
LEAST_SURVIVAL = 0.4
FILTER_SURE = 0.6
KEYFRAME_SURE = 0.4


class KeyframeTracker:
    """Waits the longer for the next keyframe, the better the cheap trackers foretold the last one.

    Without `skips`, every frame is a keyframe. Targets share the network: each of N waits √N times as long.
    """

    def __init__(self, tracker: MaskTracker, image: np.ndarray, skips: bool) -> None:
        self._tracker = tracker
        self._skips = skips
        self._wait_s = WAITS_S[0]
        self._carrier: Carrier
        self._take_keyframe(image, Estimate(tracker.reported, 1.0))

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        tracker = self._tracker
        self._waited_s += motion.clock.elapsed_s
        is_followed = not (self._key.lost or motion.has_skipped)
        is_due = self._waited_s >= self._wait_s * np.sqrt(1 + len(taken))
        may_skip = self._skips and is_followed and not is_due and self._key.confidence >= KEYFRAME_SURE
        carried = self._by_flow(frame.image, motion) if is_followed else None
        if may_skip and carried is not None and self._carrier.survival >= LEAST_SURVIVAL:
            tracker.filter.skip(tracker.reported, carried, motion)
            return self._skip(frame.image, carried, motion)
        before = tracker.filter.box
        second = tracker.filter.step(frame, motion, taken)
        if is_followed and second.confidence >= FILTER_SURE and not (second.lost or second.has_jumped):
            carried = (
                carried_along(tracker.reported, before, tracker.filter.box) if carried is None else carried
            )
            if may_skip:
                self._carrier = Carrier(frame.image, carried)
                return self._skip(frame.image, carried, motion)
        estimate = tracker.step(frame, motion, taken, second, carried)
        if carried is not None:
            carried = visible_part(carried, frame.image)
            self._adapt(drift=1 - float(overlaps(carried, estimate.box)))
            estimate = replace(estimate, drift=estimate.box - carried)
        self._take_keyframe(frame.image, estimate)
        return estimate

    def shift(self, right_px: float) -> None:
        self._tracker.shift(right_px)
        self._carrier.shift(right_px)

    def _by_flow(self, image: np.ndarray, motion: CameraMotion) -> np.ndarray | None:
        expected_xy = motion.ahead(centre_of(self._carrier.box), self._tracker.velocity)
        return self._carrier.box if self._carrier.step(image, expected_xy) else None

    def _skip(self, image: np.ndarray, box: np.ndarray, motion: CameraMotion) -> Estimate:
        self._tracker.skip(box, motion)
        return Estimate(visible_part(box, image), self._key.confidence, is_carried=True)

    def _adapt(self, drift: float) -> None:
        fitting_s = self._waited_s * min(ALLOWED_DRIFT / max(drift, 1e-3), MOST_GROWTH)
        self._wait_s = float(np.clip(min(fitting_s, np.sqrt(fitting_s * self._wait_s)), *WAITS_S))

    def _take_keyframe(self, image: np.ndarray, estimate: Estimate) -> None:
        self._key = estimate
        self._waited_s = 0.0
        self._carrier = Carrier(image, estimate.box, self._tracker.own_xy)
