"""Which tracks speak for the world, when they do not all agree on the camera's pose.

A majority is no proof: a train that slides into view soon holds most of the landmarks. So landmarks that have
stood still for a while outrank newcomers, and newcomers that have just been seen to move have no vote at all.
"""

import numpy as np

from tiepoint.slam.map import Map, Observations
from tiepoint.slam.sensor import Sensor

PROOF_S = 0.2  # A landmark that has agreed with the poses for so long is proven.
DOUBT_S = 1.0
EASY_SHARE = 0.8  # Where so many agree with the refined guess, RANSAC is not needed.
LEAST_SHARE = 0.3  # A group of which fewer agree contradicts the pose.


class Consensus:
    def __init__(self, world: Map, sensor: Sensor, random: np.random.Generator) -> None:
        self._world = world
        self._sensor = sensor
        self._random = random
        self._least = sensor.settings.least_inliers
        self._doubts_until_s = -np.inf

    def find(
        self, guess: np.ndarray, twist: np.ndarray, seen: Observations, last_s: float
    ) -> tuple[np.ndarray, Observations] | None:
        """The pose, and the tracks without outvoted newcomers. `last_s` is when they were last checked."""
        placed = self._world.placed(seen)
        is_proven = self._world.born_s[placed.ids] < last_s - PROOF_S
        pose, agree = self._fit(guess, twist, placed)
        if is_proven.sum() >= self._least and agree[is_proven].mean() < LEAST_SHARE:
            elders_pose, elders_agree = self._fit(guess, twist, placed[is_proven])
            if elders_agree.sum() >= max(self._least, is_proven.sum() / 2):
                self._doubts_until_s = last_s + DOUBT_S
                return elders_pose, seen[~np.isin(seen.ids, placed.ids[~is_proven])]
        if agree.sum() < max(self._least, LEAST_SHARE * len(placed)):
            return None
        if last_s < self._doubts_until_s and agree[is_proven].sum() < self._least / 2:
            return None
        if (~is_proven).sum() >= 2 * self._least and agree[~is_proven].mean() < LEAST_SHARE:
            self._doubts_until_s = last_s + DOUBT_S
        return pose, seen

    def trust_again(self) -> None:
        """A new map has only newcomers."""
        self._doubts_until_s = -np.inf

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
