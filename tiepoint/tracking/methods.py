"""The table of tracking methods, and one pass of any of them over several targets."""

from dataclasses import dataclass

import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.papers.surf_meanshift import SurfMeanshift
from tiepoint.tracking.boxes import Tracked, check_box
from tiepoint.tracking.motion import FramePair
from tiepoint.tracking.settings import TrackSettings
from tiepoint.tracking.tracker import Tracker


@dataclass(frozen=True)
class Method:
    climbs: bool
    takes_keypoints: bool


METHODS = {
    "default": Method(climbs=False, takes_keypoints=False),
    "paper": Method(climbs=True, takes_keypoints=True),
    "meanshift": Method(climbs=True, takes_keypoints=False),
}


class Flock:
    """Follows the targets that `boxes` (N, 4) hold in `image`. `frames` has the camera's last motion."""

    def __init__(
        self,
        method: str,
        image: np.ndarray,
        keypoints: Keypoints | None,
        boxes: np.ndarray,
        settings: TrackSettings,
    ) -> None:
        self.frames, self._trackers = FramePair(), list[Tracker | SurfMeanshift]()
        self.frames.step(image)
        for box in boxes:
            check_box(box, image)
            climbs = METHODS[method].climbs
            self._trackers.append(
                SurfMeanshift(image, keypoints, box, settings) if climbs else Tracker(image, box, settings)
            )
        self.tracked = [Tracked(box, 1.0) for box in boxes]

    def step(self, image: np.ndarray, keypoints: Keypoints | None = None) -> list[Tracked]:
        self.frames.step(image)
        for number, tracker in enumerate(self._trackers):
            if isinstance(tracker, Tracker):
                taken = [
                    each.box for other, each in enumerate(self.tracked) if other != number and not each.lost
                ]
                self.tracked[number] = tracker.step(image, self.frames, np.reshape(taken, (-1, 4)))
            else:
                self.tracked[number] = tracker.step(image, keypoints)
        return list(self.tracked)
