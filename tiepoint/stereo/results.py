"""What every stereo method gives."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tiepoint.core.detections import Detections

BACKGROUND = -1


@dataclass(frozen=True, eq=False)
class StereoObjects:
    """The N objects of the left view. What was not measured is NaN.

    Attributes:
        boxes, scores, labels: As in `Detections`.
        right_boxes: (N, 4), the same objects in the right view. The default method moves each box by
            its disparity.
        support: (N,), how many samples or matches each disparity rests on.
        disparity, disparity_sigma: (N,) in pixels.
        position_m: (N, 3) in the left camera's frame. It needs a calibration.
        distance_sigma_m: (N,), one standard deviation of `distance_m`.
        tracks: (N,), each object's identity through the video, from 1; 0 with a method that gives none.
        closing_m_s: (N,), how fast its distance fell over the last second.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    right_boxes: np.ndarray
    support: np.ndarray
    disparity: np.ndarray
    disparity_sigma: np.ndarray
    position_m: np.ndarray
    distance_sigma_m: np.ndarray
    tracks: np.ndarray
    closing_m_s: np.ndarray

    @classmethod
    def unmeasured(cls, found: Detections) -> Self:
        def unknown(*shape: int) -> np.ndarray:
            return np.full((len(found), *shape), np.nan)

        return cls(
            boxes=found.boxes,
            scores=found.scores,
            labels=found.labels,
            right_boxes=unknown(4),
            support=np.zeros(len(found), int),
            disparity=unknown(),
            disparity_sigma=unknown(),
            position_m=unknown(3),
            distance_sigma_m=unknown(),
            tracks=np.zeros(len(found), int),
            closing_m_s=unknown(),
        )

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def distance_m(self) -> np.ndarray:
        return np.linalg.norm(self.position_m, axis=1)


@dataclass(frozen=True, eq=False)
class StereoMatches:
    """One pair's result.

    Attributes:
        left_xy, right_xy: Both ends (M, 2) of the matches, in the original images.
        owners: (M,), each match's row in `objects`, or -1 on the background.
        refusal: Why a pair in the middle of a sequence has no result, if it has none.
        disparity: With `dense`, (H, W) float32 at the left image's pixels, and 0 where it is unknown.
        depth_m: The same in metres along the left camera's axis, where the pair is calibrated.
        offset_px: What the rig's motion shows its disparities to lack. Distances are corrected by it.
    """

    left_xy: np.ndarray
    right_xy: np.ndarray
    owners: np.ndarray
    objects: StereoObjects
    refusal: str | None = None
    disparity: np.ndarray | None = None
    depth_m: np.ndarray | None = None
    offset_px: float = 0.0

    @classmethod
    def none(cls, refusal: str) -> Self:
        nowhere = np.empty((0, 2))
        return cls(nowhere, nowhere, np.empty(0, int), StereoObjects.unmeasured(Detections.none()), refusal)
