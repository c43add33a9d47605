"""A live picture of `Slam`."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.slam.results import PoseEstimate
from tiepoint.viz.cull import annotate
from tiepoint.viz.drawing import GREEN, ORANGE, SKY, draw_path, draw_points, titled


class LivePicture:
    """Each frame with its landmarks and masks, and in its corner the path so far, seen from above."""

    def __init__(self) -> None:
        self._positions: list[np.ndarray] = []

    def __call__(self, frame: Frame, result: PoseEstimate) -> np.ndarray:
        image = annotate(frame, result.culled) if result.culled else frame.image.copy()
        draw_points(image, result.landmarks_xy, GREEN)
        self._positions.append(result.world_from_camera[:3, 3])
        plan = np.array(self._positions)[:, [0, 2]] * [1, -1]
        side = min(image.shape[:2]) // 2
        path = side * (0.05 + 0.9 * (plan - plan.min(axis=0)) / (np.ptp(plan, axis=0).max() or 1))
        image[:side, :side] //= 4
        draw_path(image, path, SKY, 2)
        draw_points(image, path[-1:], ORANGE, 4)
        return titled(image, f"{result.state}, map {result.map}")
