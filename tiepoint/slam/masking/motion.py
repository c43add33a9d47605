"""Geometric evidence of motion, which needs no detector."""

from collections.abc import Iterable

import cv2
import numpy as np

from tiepoint.runtime.compiled import compiled
from tiepoint.slam.masking.low_resolution import (
    LowResFrame,
    Reducer,
    count_by_label,
    grow,
    look_up,
    without_specks,
)
from tiepoint.slam.sensor import depth_tolerance_m

SAME_GREY = 18.0
SHADOW_SHARE = 0.35  # Of a surface's brightness.
NOT_STATIC_M = -9.0  # A depth that agrees with none.
BORDER_PX = 6
REACH_PX = 10
UNCOVERED_M = 0.3
LEAST_SURFACE_PX = 200
LEAST_FLOW_PX = 0.8
FLOW_PATCH_PX = 9


class BackgroundModel:
    """What a keyframe saw, where that was `static`, and what has come to light behind its movers since."""

    def __init__(self, frame: LowResFrame, static: np.ndarray) -> None:
        self.frame = frame
        self.static = static
        self._layers: dict[int, np.ndarray] = {}

    def layers(self, slack_px: int) -> np.ndarray:
        """(H, W, 3): how far space was empty all around, the depth where static, and the grey level."""
        if slack_px not in self._layers:
            seen = self.frame
            free_m = cv2.erode(seen.filled_m, np.ones((2 * slack_px + 1,) * 2, np.uint8)) * (seen.gap_px <= 3)
            self._layers.clear()
            self._layers[slack_px] = cv2.merge(
                [free_m, np.where(self.static, seen.filled_m, NOT_STATIC_M), seen.smooth]
            )
        return self._layers[slack_px]

    def uncover(self, later: "BackgroundModel", where: np.ndarray, depth_m: np.ndarray) -> None:
        """Take in static pixels that lie behind a mover. They lie at `where`, `depth_m` from this camera."""
        own = self.frame
        x, y = np.rint(where).astype(int).transpose(2, 0, 1)
        height, width = own.grey.shape
        sources = np.flatnonzero(later.static & (x >= 0) & (x < width) & (y >= 0) & (y < height))
        targets = (y * width + x).take(sources)
        depth_m = depth_m.take(sources)
        is_behind = depth_m > own.filled_m.take(targets) + depth_tolerance_m(depth_m)
        is_new = is_behind & ~self.static.take(targets)
        sources = sources[is_new]
        targets = targets[is_new]
        self.static.flat[targets] = True
        own.filled_m.flat[targets] = depth_m[is_new]
        own.gap_px.flat[targets] = later.frame.gap_px.take(sources)
        own.smooth.flat[targets] = later.frame.smooth.take(sources)
        self._layers.clear()


def against_backgrounds(
    frame: LowResFrame,
    reducer: Reducer,
    backgrounds: Iterable[tuple[BackgroundModel, np.ndarray]],
    slack_px: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the pixels that stand where a keyframe saw empty space, and that a keyframe saw just so.

    Each background comes with its `keyframe_from_camera`. `slack_px` is how far the poses may be off.
    """
    intrudes = np.zeros(frame.grey.shape, bool)
    confirmed = np.zeros(frame.grey.shape, bool)
    for background, keyframe_from_camera in backgrounds:
        where, depth_m = reducer.carry(frame, keyframe_from_camera)
        layers = background.layers(slack_px)
        tolerance_m = depth_tolerance_m(depth_m)
        _compare(layers, where, depth_m, tolerance_m, frame.smooth, intrudes, confirmed)
    intrudes = without_specks(intrudes & ~confirmed & (frame.depth_m > 0), 1, 30)
    # Edges never line up exactly, and edges are where keypoints lie: close the thin gaps that they leave.
    return intrudes, ~grow(~grow(confirmed, 2), 2) & ~intrudes


@compiled()
def _compare(
    layers: np.ndarray,
    where: np.ndarray,
    depth_m: np.ndarray,
    tolerance_m: np.ndarray,
    grey: np.ndarray,
    intrudes: np.ndarray,
    confirmed: np.ndarray,
) -> None:
    """Add to the two masks what one background model says.

    Grey levels are compared once exposure is taken out. A shadow may have come or gone in between.
    """
    height, width = grey.shape
    remembered = np.full(grey.shape, np.nan, np.float32)
    brightening = 0.0
    count = 1e-9
    for row in range(height):
        for column in range(width):
            x = where[row, column, 0]
            y = where[row, column, 1]
            if not (-0.5 < x < width - 0.5 and -0.5 < y < height - 0.5):
                continue
            own_m = depth_m[row, column]
            free_m = layers[int(y + 0.5), int(x + 0.5), 0]
            static_m = layers[int(y + 0.5), int(x + 0.5), 1]
            intrudes[row, column] |= own_m < free_m - 1.5 * tolerance_m[row, column]
            if abs(own_m - static_m) < tolerance_m[row, column]:
                left = min(int(x), width - 2)
                top = min(int(y), height - 2)
                upper = layers[top, left, 2] * (left + 1 - x) + layers[top, left + 1, 2] * (x - left)
                lower = layers[top + 1, left, 2] * (left + 1 - x) + layers[top + 1, left + 1, 2] * (x - left)
                remembered[row, column] = upper * (top + 1 - y) + lower * (y - top)
                brightening += grey[row, column] - remembered[row, column]
                count += 1
    for row in range(height):
        for column in range(width):
            expected = remembered[row, column] + brightening / count
            allowed = max(SAME_GREY, SHADOW_SHARE * max(expected, grey[row, column]))
            confirmed[row, column] |= abs(grey[row, column] - expected) < allowed


def against_previous(
    frame: LowResFrame, previous: LowResFrame, flowed: np.ndarray, rigid: np.ndarray, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels whose optical flow is not the camera's own, and those of them whose look proves it.

    `flowed` and `rigid` (H, W, 2) say where each pixel was in the previous frame, by either account.
    """
    stray_px, camera_px = (cv2.magnitude(*cv2.split(a - b)) for a, b in ((flowed, rigid), (rigid, grid)))
    flow_error, rigid_error = (
        cv2.blur(cv2.absdiff(frame.smooth, look_up(previous.smooth, where, exact=True)), (5, 5))
        for where in (flowed, rigid)
    )
    inner = np.pad(np.ones_like(frame.grey[BORDER_PX:-BORDER_PX, BORDER_PX:-BORDER_PX]), BORDER_PX)
    drifts = (stray_px > LEAST_FLOW_PX + 0.3 * camera_px) & (inner & look_up(inner, rigid)).view(bool)
    # What was just uncovered has no flow, and what lies beside a nearer thing takes on that thing's.
    nearest_m = cv2.min(frame.filled_m, look_up(previous.filled_m, rigid))
    drifts &= cv2.erode(nearest_m, np.ones((FLOW_PATCH_PX,) * 2, np.uint8)) > frame.filled_m - UNCOVERED_M
    return drifts, drifts & (rigid_error > 2 * flow_error + 4)


def whole_surfaces(
    frame: LowResFrame, proven: np.ndarray, likely: np.ndarray, confirmed: np.ndarray
) -> np.ndarray:
    """Spread motion over surfaces, which end at jumps in depth, because plain parts show none.

    Feet join a walker to the floor, and so to the room. So a surface that partly moves is taken only near
    the proof. One that mostly moves is taken whole, but for known background that does not move with it.
    """
    steps_m = cv2.morphologyEx(frame.filled_m, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    is_smooth = steps_m < depth_tolerance_m(frame.filled_m)
    count, labels = cv2.connectedComponents(is_smooth.view(np.uint8), connectivity=4)
    area, sure, moving, static, mistaken = (
        count_by_label(labels, mask & is_smooth, count)
        for mask in (is_smooth, proven, likely, confirmed, confirmed & likely)
    )
    mostly = (moving > 0.65 * area) & (sure > 0.25 * area) & (area > LEAST_SURFACE_PX)
    partly = (sure > 0.2 * area) & (sure > static)
    taken = mostly.take(labels) | (partly.take(labels) & grow(proven & ~confirmed, REACH_PX))
    return taken & (~confirmed | (mostly & (mistaken > static / 2)).take(labels))
