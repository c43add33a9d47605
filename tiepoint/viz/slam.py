"""A live picture of `Slam`."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.slam.level import level_from_world
from tiepoint.slam.results import PoseEstimate
from tiepoint.viz.cull import annotate
from tiepoint.viz.drawing import GREEN, ORANGE, SKY, WHITE, draw_path, draw_points, titled

POINTS_PER_FRAME = 30
MOST_POINTS = 20_000


class LivePicture:
    """Each frame with its landmarks and masks, and in its corner the map and the path, seen from above."""

    def __init__(self) -> None:
        self._path = np.empty((0, 2))
        self._points = np.empty((0, 2))

    def __call__(self, frame: Frame, result: PoseEstimate) -> np.ndarray:
        image = annotate(frame, result.culled) if result.culled else frame.image.copy()
        draw_points(image, result.landmarks_xy, GREEN)
        position = _from_above(result.world_from_camera[None, :3, 3], result.gravity)
        seen = _from_above(result.landmarks_xyz[np.isfinite(result.landmarks_xyz[:, 0])], result.gravity)
        self._path = _grown(self._path, position)
        self._points = _grown(self._points, seen[:: len(seen) // POINTS_PER_FRAME + 1])
        side = min(image.shape[:2]) // 2
        image[:side, :side] = self._plan(image[:side, :side] // 4, position)
        return titled(image, f"{result.state}, map {result.map}")

    def _plan(self, canvas: np.ndarray, position: np.ndarray) -> np.ndarray:
        bulk = np.quantile(self._points, [0.1, 0.9], axis=0) if len(self._points) else position
        shown = np.vstack([self._path, position, bulk])
        middle = (shown.min(axis=0) + shown.max(axis=0)) / 2
        zoom = 0.9 * len(canvas) / (np.ptp(shown, axis=0).max() or 1)
        points, path, here = (
            (xy - middle) * zoom + len(canvas) / 2 for xy in (self._points, self._path, position)
        )
        columns, rows = points[((points >= 0) & (points < len(canvas))).all(axis=1)].astype(int).T
        canvas[rows, columns] = WHITE
        draw_path(canvas, np.vstack([path, here]), SKY, 2)
        draw_points(canvas, here, ORANGE, 4)
        return canvas


def _from_above(points: np.ndarray, gravity: np.ndarray | None) -> np.ndarray:
    """Without gravity, the first camera is taken to be upright."""
    if gravity is None:
        return points[:, [0, 2]] * [1, -1]
    ahead, left = level_from_world(gravity)[:2, :3] @ points.T
    return -np.column_stack([left, ahead])


def _grown(points: np.ndarray, more: np.ndarray) -> np.ndarray:
    """Thinned out when they become too many, so that a long run draws as fast as a short one."""
    return np.vstack([points[:: 1 + (len(points) > MOST_POINTS)], more])
