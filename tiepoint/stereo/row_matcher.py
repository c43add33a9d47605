"""The default method: search along the epipolar lines, and range each object."""

import cv2
import numpy as np

from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import inside
from tiepoint.core.rectification import Rectifier
from tiepoint.features.disparity import REACH, RowMatcher
from tiepoint.stereo.alignment import check_alignment
from tiepoint.stereo.objects import Ranged, range_objects
from tiepoint.stereo.results import StereoMatches, View, distinct
from tiepoint.stereo.settings import StereoSettings
from tiepoint.stereo.surface import is_near

CELLS_PER_KEYPOINT = 1.2
LEAST_TEXTURE = 3
OBJECT_DEPTH = 0.25


def match_rows(
    left: View, right: View, rectifier: Rectifier | None, settings: StereoSettings
) -> StereoMatches:
    greys, objects = (
        [to_grey(left.image), to_grey(right.image)],
        [distinct(v.detections) for v in (left, right)],
    )
    boxes = [each.boxes for each in objects]
    if rectifier:
        greys = [rectifier.rectify(grey, view) for view, grey in enumerate(greys)]
        boxes = [_rectified(own, rectifier, view) for view, own in enumerate(boxes)]
    rows, most_px = RowMatcher(*greys), round(settings.nearest_share * greys[0].shape[1])

    xy = _textured_points(rows.left_slopes, settings.features.count)
    disparities = rows.disparities(xy, 0, most_px)
    check_alignment(greys, xy, disparities)
    xy, disparities = xy[np.isfinite(disparities)], disparities[np.isfinite(disparities)]

    same_class = objects[0].labels[:, None] == objects[1].labels
    ranged = range_objects(rows, (boxes[0], boxes[1]), same_class, most_px)
    measures = _measures(ranged, objects[1].boxes)
    owners = _owners(xy, disparities, boxes[0], measures["disparity"])
    ends = [xy, xy - disparities[:, None] * [1, 0]]
    if rectifier:
        ends = [rectifier.to_raw(own, view) for view, own in enumerate(ends)]
        measures |= _positions(boxes[0], measures, rectifier)
    frame = np.array([[0, 0, *np.subtract(greys[0].shape[::-1], 1)]])
    seen = (inside(ends[0], frame) & inside(ends[1], frame))[:, 0]
    return StereoMatches(ends[0][seen], ends[1][seen], owners[seen], objects[0], measures)


def _textured_points(slopes: np.ndarray, count: int) -> np.ndarray:
    """The pixel with most horizontal texture in each cell of a grid, and the best `count` of those."""
    texture = cv2.blur(cv2.convertScaleAbs(slopes, alpha=8), (5, 5))[REACH:-REACH, REACH:-REACH]
    cell = max(3, int((texture.size / (CELLS_PER_KEYPOINT * count)) ** 0.5))
    down, across = np.array(texture.shape) // cell
    cells = texture[: down * cell, : across * cell].reshape(down, cell, across, cell).swapaxes(1, 2)
    cells = cells.reshape(-1, cell * cell)
    places = cells.argmax(axis=1)
    strengths = cells[np.arange(len(cells)), places].astype(int)
    best = np.sort(np.argsort(-strengths, kind="stable")[:count])
    best = best[strengths[best] > 8 * LEAST_TEXTURE]
    corners, within = np.divmod(best, max(across, 1)), np.divmod(places[best], cell)
    return (np.column_stack(corners) * cell + np.column_stack(within) + REACH)[:, ::-1].astype(float)


def _rectified(boxes: np.ndarray, rectifier: Rectifier, view: int) -> np.ndarray:
    corners = rectifier.from_raw(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2), view).reshape(-1, 4, 2)
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _measures(ranged: list[Ranged], right_boxes: np.ndarray) -> dict[str, np.ndarray]:
    partners = np.vstack([right_boxes, np.full(4, np.nan)])[[each.partner for each in ranged]]
    return {
        **{f"right_{name}": partners[:, place] for place, name in enumerate(("x0", "y0", "x1", "y1"))},
        "support": np.array([each.support for each in ranged], int),
        "disparity": np.array([each.disparity for each in ranged]),
        "disparity_sigma": np.array([each.sigma_px for each in ranged]),
    }


def _owners(xy: np.ndarray, disparities: np.ndarray, boxes: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Of the objects whose box holds a match, the one nearest to it in depth, if that is near."""
    fits = inside(xy, boxes) & is_near(disparities[:, None], own, OBJECT_DEPTH)
    misfits = np.where(fits, np.abs(disparities[:, None] - own), np.inf)
    return np.column_stack([np.full(len(xy), 1e9), misfits]).argmin(axis=1) - 1


def _positions(
    boxes: np.ndarray, measures: dict[str, np.ndarray], rectifier: Rectifier
) -> dict[str, np.ndarray]:
    """Of the surface seen at each box's centre, in the left camera's frame."""
    depths_m = rectifier.depths_m(measures["disparity"])
    points = (
        rectifier.camera.lift((boxes[:, :2] + boxes[:, 2:]) / 2, depths_m) @ rectifier.left_from_rectified.T
    )
    distances_m = np.linalg.norm(points, axis=1)
    sigmas_m = (
        distances_m * depths_m * measures["disparity_sigma"] / (rectifier.camera.fx * rectifier.baseline_m)
    )
    position = dict(zip(("x_m", "y_m", "z_m"), points.T, strict=True))
    return {"distance_m": distances_m, "distance_sigma_m": sigmas_m, **position}
