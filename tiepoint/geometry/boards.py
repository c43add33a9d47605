"""Find a chessboard's corners, and fit cameras to them."""

from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import Size, sample
from tiepoint.core.poses import from_vector, rigid, to_vector, transform

SEARCH_SIDE_PX = 1600
LEAST_TILT_DEG = 10
FISHEYE_FIELDS_DEG = (90, 130, 170, 210, 260)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)

Views = Sequence[np.ndarray]
"""A board's corners (N, 2) in each view."""


def board_points(inner: Size, square_m: float) -> np.ndarray:
    return np.indices((1, *inner[::-1]), np.float32)[::-1].reshape(3, -1).T.copy() * np.float32(square_m)


def find_corners(image: np.ndarray, inner: Size) -> np.ndarray | None:
    grey = to_grey(image)
    scale = min(1, SEARCH_SIDE_PX / max(image.shape[:2]))
    small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    if (found := _find_whole_board(small, inner)) is None:
        return None
    corners = (found.reshape(-1, 2) + 0.5) / scale - 0.5
    grid = corners.reshape(*inner[::-1], 2)
    gap_px = min(np.linalg.norm(np.diff(grid, axis=axis), axis=2).min() for axis in (0, 1))
    reach = max(2, round(gap_px / 3))
    return cv2.cornerSubPix(grey, corners, (reach, reach), (-1, -1), _STOP).reshape(-1, 2)


def _find_whole_board(grey: np.ndarray, inner: Size) -> np.ndarray | None:
    """By OpenCV's two finders, the faster first. Each misses boards that the other finds."""
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    is_found, corners = cv2.findChessboardCorners(grey, inner, flags=flags)
    if is_found and not _goes_on(grey, corners.reshape(*inner[::-1], 2)):
        return corners
    is_found, corners, layout = cv2.findChessboardCornersSBWithMeta(grey, inner, cv2.CALIB_CB_LARGER)
    return corners if is_found and layout.shape == inner[::-1] else None


def _goes_on(grey: np.ndarray, grid: np.ndarray) -> bool:
    """Whether there is another row of corners past a side. Part of a larger board may be any part."""
    for turns in range(4):
        inner, edge = np.rot90(grid, turns)[-2:]
        # The middles of the last squares, and of those that a larger board would have past them.
        last, past = (edge + reach * (edge - inner) for reach in (0.4, 1.4))
        steps = [np.diff(sample(grey, (xy[:-1] + xy[1:]) / 2).astype(float)) for xy in (last, past)]
        if (-steps[0] * steps[1] > steps[0] ** 2 / 2).mean() > 0.7:
            return True
    return False


def in_same_order(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The right view's corners. A board may be read from either end."""
    return right if (left[-1] - left[0]) @ (right[-1] - right[0]) > 0 else right[::-1].copy()


def fit_camera(board: np.ndarray, views: Views, size: Size, fisheye: bool) -> tuple[Camera, float]:
    """The intrinsics, and the RMS reprojection error in pixels."""
    try:
        if fisheye:
            error_px, matrix, distortion, turns = _fit_fisheye(board, views, size)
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


def _fit_fisheye(board: np.ndarray, views: Views, size: Size) -> tuple[float, np.ndarray, np.ndarray, Views]:
    """OpenCV's fit converges only from near the focal length, so it is started from several."""
    flags = cv2.CALIB_RECOMPUTE_EXTRINSIC | cv2.CALIB_FIX_SKEW | cv2.CALIB_USE_INTRINSIC_GUESS
    boards = [board[None].astype(float)] * len(views)
    seen = [view[None].astype(float) for view in views]
    fits = []
    for field_deg in FISHEYE_FIELDS_DEG:
        focal_px = max(size) / np.radians(field_deg)
        guess = Camera(fx=focal_px, fy=focal_px, cx=size[0] / 2, cy=size[1] / 2).matrix
        with suppress(cv2.error):
            fit = cv2.fisheye.calibrate(boards, seen, size, guess, np.zeros(4), flags=flags, criteria=_STOP)
            fits += [fit[:4]] if np.isfinite(fit[0]) else []
    if not fits:
        raise TiepointError("the views fit no fisheye")
    return min(fits, key=lambda fit: fit[0])


def fit_pair(board: np.ndarray, cameras: Sequence[Camera], views: Sequence[Views]) -> tuple[Camera, float]:
    """The pair, from the views that both cameras had, and the RMS reprojection error in pixels."""
    from scipy.optimize import least_squares

    poses = [[_board_pose(board, c, view) for view in own] for c, own in zip(cameras, views, strict=True)]
    left_from_board, right_from_board = np.array(poses)
    guess = np.median(to_vector(right_from_board @ np.linalg.inv(left_from_board)), axis=0)

    def misses_px(values: np.ndarray) -> np.ndarray:
        right_from_left, *boards = from_vector(values.reshape(-1, 6))
        in_left = np.array([transform(pose, board) for pose in boards])
        expected = cameras[0].project(in_left), cameras[1].project(transform(right_from_left, in_left))
        return np.subtract(expected, np.array(views)).ravel()

    fit = least_squares(misses_px, np.append(guess, to_vector(left_from_board)), x_scale="jac", max_nfev=30)
    right = cameras[1].changed(translation_m=fit.x[:3].tolist(), rotation=fit.x[3:6].tolist())
    return cameras[0].changed(right=right), float(np.sqrt(2 * np.square(fit.fun).mean()))


def _board_pose(board: np.ndarray, camera: Camera, corners: np.ndarray) -> np.ndarray:
    """`camera_from_board`, found in a pinhole that is turned to face the board."""
    from scipy.spatial.transform import Rotation

    rays = camera.bearings(corners)
    facing_from_camera = Rotation.align_vectors([[0, 0, 1]], [rays.mean(axis=0)])[0].as_matrix()
    rays = rays @ facing_from_camera.T
    _, rotation, translation = cv2.solvePnP(board.astype(float), rays[:, :2] / rays[:, 2:], np.eye(3), None)
    return rigid(facing_from_camera.T, np.zeros(3)) @ from_vector(np.append(translation, rotation))
