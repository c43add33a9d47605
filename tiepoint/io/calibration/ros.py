"""ROS's `CameraInfo`: as `camera_calibration` saves it, as `rostopic echo` prints it, or from a bag."""

import re
from pathlib import PurePath

import numpy as np

from tiepoint.core.camera import RESIZED_LOG
from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size
from tiepoint.io.calibration.values import Document, Values, intrinsics, lens, pose

_PROJECTION = ("projection_matrix", "P")
_RECTIFICATION = ("rectification_matrix", "R")


def is_camera_info(file: Document) -> bool:
    return file.has("camera_matrix", "K") and file.has(*_PROJECTION)


def hold_a_baseline(left: Document, right: Document) -> bool:
    """Both projections have an offset where they count from a third camera, as KITTI's colour pair does."""
    first, second = _projection(left), _projection(right)
    has_offsets = first[:2, 3].any(), second[:2, 3].any()
    if all(has_offsets):
        return np.allclose(first[1, :3], second[1, :3]) and not np.allclose(first[:2, 3], second[:2, 3])
    return any(has_offsets)


def likely_size(file: Document, picture: Size) -> Size:
    """The size that it states, unless its pictures have another shape."""
    width, height = file.size(("image_width", "width"), ("image_height", "height")) or picture
    return (
        (int(width), int(height)) if abs(width * picture[1] / (height * picture[0]) - 1) <= 0.01 else picture
    )


def only_projection_fits(file: Document, picture: Size) -> bool:
    """Whether K is missing, or its principal point is that of a larger picture while P's is this one's.

    kitti2bag publishes rectified and cropped pictures as `image_raw`, with the raw cameras' K and D.
    """
    if not _projection(file)[0, 0] or file.part("roi").size(["width"], ["height"]):
        return False
    matrix = file.numbers("camera_matrix", "K", counts=(9,)).reshape(3, 3)
    raw, rectified = (
        2 * each[:2, 2] / likely_size(file, picture) - 1 for each in (matrix, _projection(file))
    )
    return not matrix.any() or (raw.min() > RESIZED_LOG and np.hypot(*rectified) < np.hypot(*raw) / 2)


def shows_rectified(view: str) -> bool:
    """Whether a topic's or a folder's name says so, as `image_rect_color` does."""
    return bool(re.search(r"(?<![a-z])rect(ified)?(?![a-z])", " ".join(PurePath(view.lower()).parts[-2:])))


def camera(file: Document, is_rectified: bool = False) -> Values:
    """Of the raw images, or of those that `image_proc` has rectified."""
    if is_rectified and _projection(file).any():
        values = intrinsics(_projection(file))
    else:
        values = intrinsics(file.numbers("camera_matrix", "K", counts=(9,)))
        values |= lens(
            file.numbers("distortion_coefficients", "D"), [file.get("distortion_model")], file.name
        )
    values["size"] = file.size(("image_width", "width"), ("image_height", "height"))
    window = file.part("roi")
    if size := window.size(["width"], ["height"]):
        values["size"] = size
        values["cx"] -= window.number("x_offset") or 0
        values["cy"] -= window.number("y_offset") or 0
    return values


def second_camera(left: Document, right: Document, is_rectified: bool = False) -> Values:
    return camera(right, is_rectified) | second_pose(left, right, is_rectified)


def second_pose(left: Document, right: Document, is_rectified: bool) -> Values:
    """Each R turns its camera into the rectified frame, in which P's last column is -focal * position."""
    projections = _projection(left), _projection(right)
    if not all(each[0, 0] and each[1, 1] for each in projections) or not hold_a_baseline(left, right):
        raise TiepointError(
            f"{right.name}: its projection_matrix holds no baseline; calibrate both as a pair"
        )
    shifts_m = [np.append(each[:2, 3] / each.diagonal()[:2], 0) for each in projections]
    baseline_m = shifts_m[1] - shifts_m[0]
    baseline_m[np.abs(baseline_m) < np.abs(baseline_m).max()] = 0  # Rectified rows are level.
    rectified_from_left, rectified_from_right = (
        np.eye(3) if is_rectified else _rectification(each) for each in (left, right)
    )
    return pose(rectified_from_right.T @ rectified_from_left, rectified_from_right.T @ baseline_m)


def _projection(file: Document) -> np.ndarray:
    return file.numbers(*_PROJECTION, counts=(12,)).reshape(3, 4)


def _rectification(file: Document) -> np.ndarray:
    numbers = file.numbers(*_RECTIFICATION, counts=(0, 9))
    return numbers.reshape(3, 3) if numbers.any() else np.eye(3)
