"""The default method: search along the epipolar lines, and range each object."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.core.perception import AnyExtractor
from tiepoint.core.pixels import Size, inside, sample
from tiepoint.features.pair_check import MisalignedPairError, SynchronyCheck, check_alignment
from tiepoint.geometry.dense_stereo import dense_disparity
from tiepoint.geometry.disparity import REACH, RowMatcher, repeats
from tiepoint.geometry.pair_drift import PairDrift
from tiepoint.geometry.rectification import Rectifier
from tiepoint.stereo.identities import ObjectTracks
from tiepoint.stereo.objects import range_objects
from tiepoint.stereo.results import StereoMatches, StereoObjects
from tiepoint.stereo.settings import EpipolarSettings
from tiepoint.stereo.surface import is_near

CELLS_PER_KEYPOINT = 1.2
LEAST_TEXTURE = 3
OBJECT_DEPTH = 0.25
AGREEMENT_PX = 2.0
SUSPECT_FALL = 0.95

_rectifier_for = lru_cache(4)(Rectifier)  # Outside the matcher, which can then be pickled.


class EpipolarMatcher:
    extractor: AnyExtractor | None = None
    views: int | None = 1

    def __init__(self, settings: EpipolarSettings, is_timed: bool, dense: bool = False) -> None:
        self._tracks = ObjectTracks(is_timed)
        self._settings = settings
        self._is_dense = dense
        self._share = 0.0
        self._synchrony = SynchronyCheck()
        self._drift: tuple[Camera, PairDrift] | None = None

    def look_ahead(self, frames: Iterable[Frame]) -> None:
        drift = None
        for frame in frames:
            rectifier, rows = self._rectified(frame)
            if drift := self._drift_of(rectifier):
                drift.step(rows.greys[0], *_found(*self._search(rows)))
        if drift:
            drift.restart()

    def step(self, frame: Frame) -> StereoMatches:
        assert frame.detections
        rectifier, rows = self._rectified(frame)
        left = self._tracks.carry(to_grey(frame.image), frame.detections[0].distinct())
        boxes = _bounds(left.boxes, partial(rectifier.from_raw, view=0)) if rectifier else left.boxes
        xy, disparities = self._search(rows)
        self._check_pair(rows, xy, disparities)
        dense = np.zeros(rows.greys[0].shape, np.float32)
        if self._is_dense or len(boxes) or repeats(rows.left_slopes):
            dense = dense_disparity(*rows.greys, self._most_px(rows))
            disparities[~_agrees(disparities, sample(dense, xy))] = np.nan
        xy, disparities = _found(xy, disparities)
        if drift := self._drift_of(rectifier):
            drift.step(rows.greys[0], xy, disparities)

        ranged = range_objects(rows.greys, dense, boxes, left.labels)
        objects = replace(
            StereoObjects.unmeasured(left),
            support=np.array([each.support for each in ranged], int),
            disparity=np.array([each.disparity for each in ranged]),
            disparity_sigma=np.array([each.sigma_px for each in ranged]),
        )
        owners = _owners(xy, disparities, boxes, objects.disparity)
        ends = [xy, xy - disparities[:, None] * [1, 0]]
        if rectifier and drift:
            ends = [rectifier.to_raw(own, view) for view, own in enumerate(ends)]
            objects = _with_positions(objects, boxes, rectifier, drift)
        objects = replace(objects, right_boxes=_right_boxes(boxes, objects.disparity, rectifier, frame.size))
        whole_image = np.array([[0, 0, *np.subtract(frame.size, 1)]])
        seen = (inside(ends[0], whole_image) & inside(ends[1], whole_image))[:, 0]
        found = StereoMatches(
            ends[0][seen],
            ends[1][seen],
            owners[seen],
            self._tracks.identify(frame.time_s, objects),
            offset_px=drift.offset_px if drift else 0.0,
        )
        if self._is_dense and rectifier and drift:
            depth_m = _depths_m(dense, rectifier, drift)
            return replace(found, disparity=rectifier.unrectify(dense), depth_m=rectifier.unrectify(depth_m))
        return replace(found, disparity=dense) if self._is_dense else found

    def _check_pair(self, rows: RowMatcher, xy: np.ndarray, disparities: np.ndarray) -> None:
        """A camera that slips by a frame shows first as a fall in the share of points that match."""
        last_share, self._share = self._share, np.isfinite(disparities).sum() / max(len(xy), 1)
        if self._synchrony.step(*rows.greys, is_suspect=self._share < SUSPECT_FALL * last_share):
            raise MisalignedPairError("the views are out of step")
        check_alignment(list(rows.greys), xy, disparities)

    def _rectified(self, frame: Frame) -> tuple[Rectifier | None, RowMatcher]:
        rectifier = _rectifier_for(frame.camera, frame.size, "the pair") if frame.camera else None
        greys = [to_grey(image) for image in frame.views]
        if rectifier:
            greys = [rectifier.rectify(grey, view) for view, grey in enumerate(greys)]
        return rectifier, RowMatcher(*greys)

    def _search(self, rows: RowMatcher) -> tuple[np.ndarray, np.ndarray]:
        """Points (M, 2) of the rectified left view, and their disparities or NaN."""
        xy = _textured_points(rows.left_slopes, self._settings.features.count)
        return xy, rows.disparities(xy, 0, self._most_px(rows))

    def _most_px(self, rows: RowMatcher) -> int:
        return round(self._settings.nearest_share * rows.greys[0].shape[1])

    def _drift_of(self, rectifier: Rectifier | None) -> PairDrift | None:
        """It starts anew with each calibration."""
        if rectifier is None:
            return None
        if self._drift is None or self._drift[0] != rectifier.camera:
            self._drift = rectifier.camera, PairDrift(rectifier.camera, rectifier.offset_px)
        return self._drift[1]


def _found(xy: np.ndarray, disparities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return xy[np.isfinite(disparities)], disparities[np.isfinite(disparities)]


def _agrees(sparse: np.ndarray, dense: np.ndarray) -> np.ndarray:
    """A window alone cannot tell one railing from the next, but its neighbours together can."""
    return np.abs(sparse - dense) < AGREEMENT_PX


def _depths_m(dense: np.ndarray, rectifier: Rectifier, drift: PairDrift) -> np.ndarray:
    """Along the raw left camera's axis, and 0 where unknown."""
    rows, columns = np.ogrid[: dense.shape[0], : dense.shape[1]]
    camera = rectifier.camera
    across, down, ahead = rectifier.left_from_rectified[2]
    slant = across * (columns - camera.cx) / camera.fx + down * (rows - camera.cy) / camera.fy + ahead
    depths_m = rectifier.depths_m(drift.corrected(columns, dense)) * slant
    return np.where((dense > 0) & (depths_m > 0), depths_m, 0).astype(np.float32)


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
    corners = np.divmod(best, max(across, 1))
    within = np.divmod(places[best], cell)
    return (np.column_stack(corners) * cell + np.column_stack(within) + REACH)[:, ::-1].astype(float)


def _right_boxes(
    boxes: np.ndarray, disparities: np.ndarray, rectifier: Rectifier | None, size: Size
) -> np.ndarray:
    """Where the rectified left boxes lie in the original right image; NaN without a disparity."""
    moved = boxes - disparities[:, None] * [1, 0, 1, 0]
    is_known = np.isfinite(disparities)
    if rectifier:
        moved[is_known] = _bounds(moved[is_known], partial(rectifier.to_raw, view=1))
    return np.where(is_known[:, None], moved.clip(-0.5, np.tile(size, 2) - 0.5), np.nan)


def _bounds(boxes: np.ndarray, move: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    corners = move(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2)).reshape(-1, 4, 2)
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _owners(xy: np.ndarray, disparities: np.ndarray, boxes: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Of the objects whose box holds a match, the one nearest to it in depth, if that is near."""
    fits = inside(xy, boxes) & is_near(disparities[:, None], own, OBJECT_DEPTH)
    misfits = np.where(fits, np.abs(disparities[:, None] - own), np.inf)
    return np.column_stack([np.full(len(xy), 1e9), misfits]).argmin(axis=1) - 1


def _with_positions(
    objects: StereoObjects, boxes: np.ndarray, rectifier: Rectifier, drift: PairDrift
) -> StereoObjects:
    """Of the surface seen at each rectified box's centre. Depth errs more on the far side, so its sigma is
    half of the way to where two sigmas of disparity would put it.
    """
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    depths_m = rectifier.depths_m(drift.corrected(centres[:, 0], objects.disparity))
    points = rectifier.camera.lift(centres, depths_m) @ rectifier.left_from_rectified.T
    share = (
        depths_m
        * np.hypot(objects.disparity_sigma, drift.sigma_px)
        / (rectifier.camera.fx * rectifier.baseline_m)
    )
    share = share / np.maximum(1 - 2 * share, 0.1)
    return replace(objects, position_m=points, distance_sigma_m=np.linalg.norm(points, axis=1) * share)
