"""Which tracks speak for the world, when they do not all agree on the camera's pose.

A majority is no proof: a train that slides into view soon holds most of the landmarks. So landmarks that have
stood still for a while outrank newcomers, and newcomers that have just been seen to move have no vote at all.
"""

import numpy as np

from tiepoint.slam.map import UNPLACED, Map, Observations
from tiepoint.slam.sensor import Sensor

PROOF_S = 0.2  # A landmark that has agreed with the poses for so long is proven.
DOUBT_S = 3.0  # Unless newcomers are seen to stand still before then.
CLEAR_LEAD = 1.4
CLEAR_RATIO = 2.5
LEAST_MISFIT = 0.7  # Standard deviations.
EASY_SHARE = 0.8  # Where so many agree with the refined guess, RANSAC is not needed.
LEAST_SHARE = 0.3  # A group of which fewer agree contradicts the pose.


class Consensus:
    def __init__(self, world: Map, sensor: Sensor, random: np.random.Generator) -> None:
        self._world = world
        self._sensor = sensor
        self._random = random
        self._least = sensor.settings.least_inliers
        self._doubts_until_s = -np.inf

    def doubts(self, time_s: float) -> bool:
        """Whether whatever is new in the view is likely to move."""
        return time_s < self._doubts_until_s

    def find(
        self, guess: np.ndarray, twist: np.ndarray, seen: Observations, last_s: float
    ) -> tuple[np.ndarray, Observations] | None:
        """The pose, and the tracks without outvoted newcomers. `last_s` is when they were last checked."""
        world = self._world
        placed = world.placed(seen)
        is_proven = world.born_s[placed.ids] < last_s - PROOF_S
        pose, agree = self._fit(guess, twist, placed)
        has_majority = agree.sum() >= max(self._least, LEAST_SHARE * len(placed))
        if min(is_proven.sum(), (~is_proven).sum()) >= self._least:
            own_pose = self._overruled(guess, twist, placed[is_proven], pose, agree[is_proven])
            if own_pose is not None:
                pose, has_majority = own_pose, True
                agree = self._sensor.agree(pose, twist, world.points[placed.ids], placed.measured, is_proven)
        if self.doubts(last_s) and agree[is_proven].sum() < max(self._least, is_proven.sum() / 2):
            self._withdraw(last_s, placed.ids[:0])
            return None
        if not has_majority:
            return None
        if (~is_proven).sum() >= 2 * self._least:
            if agree[~is_proven].mean() < LEAST_SHARE:
                self._doubts_until_s = last_s + DOUBT_S
                self._withdraw(last_s, placed.ids[agree])
                return pose, seen[~np.isin(seen.ids, placed.ids[~is_proven & ~agree])]
            self.trust_again()
        return pose, seen

    def trust_again(self) -> None:
        self._doubts_until_s = -np.inf

    def _overruled(
        self, guess: np.ndarray, twist: np.ndarray, proven: Observations, joint: np.ndarray, agree: np.ndarray
    ) -> np.ndarray | None:
        """The proven landmarks' own pose, if clearly more of them fit it, or they fit it far better.

        A turn and a step sideways can nearly fit both a far wall and a near mover.
        """
        points = self._world.points[proven.ids]
        joint_misfit = self._sensor.misfit(joint, twist, points, proven.measured)
        if agree.mean() >= EASY_SHARE and joint_misfit < LEAST_MISFIT:
            return None
        pose, own_agree = self._fit(guess, twist, proven)
        is_closer = joint_misfit > max(
            CLEAR_RATIO * self._sensor.misfit(pose, twist, points, proven.measured), LEAST_MISFIT
        )
        has_lead = is_closer or own_agree.sum() >= CLEAR_LEAD * agree.sum()
        return pose if has_lead and own_agree.sum() >= max(self._least, len(proven) / 2) else None

    def _withdraw(self, last_s: float, confirmed: np.ndarray) -> None:
        """Take the other newcomers' places away, so that no camera is ever found again on a mover."""
        world = self._world
        first = np.searchsorted(world.born_s[: world.count], last_s - PROOF_S)
        world.points[np.setdiff1d(np.arange(first, world.count), confirmed)] = UNPLACED

    def _fit(
        self, guess: np.ndarray, twist: np.ndarray, placed: Observations
    ) -> tuple[np.ndarray, np.ndarray]:
        """The guess is refined, and where that leaves many outliers RANSAC may do better."""
        points = self._world.points[placed.ids]
        pose, agree = self._sensor.refine(guess, twist, points, placed.measured)
        if agree.sum() < EASY_SHARE * len(placed):
            found = self._sensor.search(twist, points, placed.measured, self._random)
            if found and found[1].sum() > agree.sum():
                return found
        return pose, agree
