"""Find a chessboard's corners, and fit cameras to them."""

from collections.abc import Sequence

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.core.homography import Size
from tiepoint.core.keypoints import to_grey

SEARCH_SIDE_PX = 1600
LEAST_TILT_DEG = 10
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)

Views = Sequence[np.ndarray]
"""A board's corners (N, 2) in each view."""


def board_points(inner: Size, square_m: float) -> np.ndarray:
    return np.indices((1, *inner[::-1]), np.float32)[::-1].reshape(3, -1).T.copy() * np.float32(square_m)


def find_corners(image: np.ndarray, inner: Size) -> np.ndarray | None:
    grey, scale = to_grey(image), min(1, SEARCH_SIDE_PX / max(image.shape[:2]))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    is_found, corners, layout = cv2.findChessboardCornersSBWithMeta(small, inner, cv2.CALIB_CB_LARGER)
    if not is_found or layout.shape != inner[::-1]:  # Part of a larger board is no use: it may be any part.
        return None
    corners = (corners.reshape(-1, 2) + 0.5) / scale - 0.5
    grid = corners.reshape(*inner[::-1], 2)
    gap_px = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
    reach = max(2, round(gap_px / 3))
    return cv2.cornerSubPix(grey, corners, (reach, reach), (-1, -1), _STOP).reshape(-1, 2)


def in_same_order(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The right view's corners. A board may be read from either end."""
    return right if (left[-1] - left[0]) @ (right[-1] - right[0]) > 0 else right[::-1].copy()


def fit_camera(board: np.ndarray, views: Views, size: Size, fisheye: bool) -> tuple[Camera, float]:
    """The intrinsics, and the RMS reprojection error in pixels."""
    try:
        if fisheye:
            flags = cv2.CALIB_RECOMPUTE_EXTRINSIC | cv2.CALIB_FIX_SKEW
            boards, seen = (
                [board[None].astype(float)] * len(views),
                [view[None].astype(float) for view in views],
            )
            error_px, matrix, distortion, turns, _ = cv2.fisheye.calibrate(
                boards, seen, size, None, None, flags=flags, criteria=_STOP
            )
        else:
            error_px, matrix, distortion, turns, _ = cv2.calibrateCamera(
                [board] * len(views), views, size, None, None
            )
    except cv2.error as error:
        raise TiepointError(f"the views fit no camera ({first_line(error)})") from None
    normals = np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns])
    if np.abs(normals @ normals.T).min() > np.cos(np.radians(LEAST_TILT_DEG)):
        # Such views fit any focal length, and with a small error.
        raise TiepointError("the board faces the same way in every view; tilt it by 20° or more in several")
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    values = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": distortion.ravel().tolist()}
    return Camera.parse(values | {"fisheye": fisheye, "size": size}, "the fitted camera"), error_px


def fit_pair(board: np.ndarray, cameras: Sequence[Camera], views: Sequence[Views]) -> tuple[Camera, float]:
    """The right camera's place, from the views that both had, and the reprojection error."""
    ideal = [
        [c.undistort(view).astype(np.float32) for view in own] for c, own in zip(cameras, views, strict=True)
    ]
    lenses = [each for camera in cameras for each in (camera.matrix, np.zeros(5))]
    error_px, *_, rotation, translation, _, _ = cv2.stereoCalibrate(
        [board] * len(ideal[0]),
        *ideal,
        *lenses,
        cameras[0].size,
        criteria=_STOP,
        flags=cv2.CALIB_FIX_INTRINSIC,
    )
    place = {
        "rotation": cv2.Rodrigues(rotation)[0].ravel().tolist(),
        "translation_m": translation.ravel().tolist(),
    }
    return Camera.parse(cameras[1].model_dump() | place, "the fitted pair"), error_px
