"""Follow points from one grey image into another, by pyramidal Lucas-Kanade (KLT)."""

from dataclasses import dataclass, replace

import cv2
import numpy as np


@dataclass(frozen=True)
class Klt:
    """`levels` counts the pyramid's halvings. A search ends after `steps`, or at a short step."""

    window_px: int
    levels: int
    steps: int = 30
    least_step_px: float = 0.01

    def follow(
        self, old: np.ndarray, new: np.ndarray, xy: np.ndarray, guesses: np.ndarray | None = None
    ) -> np.ndarray:
        """Where the points (N, 2) lie in `new`, as float32, or NaN. The search starts at `guesses`."""
        if not len(xy):
            return np.empty((0, 2), np.float32)
        went, is_found, _ = cv2.calcOpticalFlowPyrLK(
            old,
            new,
            xy.astype(np.float32, order="C"),
            (xy if guesses is None else guesses).astype(np.float32, order="C"),
            winSize=(self.window_px, self.window_px),
            maxLevel=self.levels,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, self.steps, self.least_step_px),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        return np.where(is_found.reshape(-1, 1), went.reshape(-1, 2), np.float32("nan"))

    def there_and_back(
        self,
        old: np.ndarray,
        new: np.ndarray,
        xy: np.ndarray,
        within_px: float,
        guesses: np.ndarray | None = None,
    ) -> np.ndarray:
        """As `follow`, and NaN also where the flow back misses its start: the forward-backward check.

        With `guesses` the way back is guessed too, so it needs only one halving.
        """
        there = self.follow(old, new, xy, guesses)
        if guesses is None:
            back = self.follow(new, old, np.nan_to_num(there))
        else:
            back = replace(self, levels=1).follow(new, old, np.nan_to_num(there), xy)
        there[~(np.linalg.norm(back - xy, axis=1) < within_px)] = np.nan
        return there
