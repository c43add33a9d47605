"""ROS's `CameraInfo`: as `camera_calibration` saves it, as `rostopic echo` prints it, or from a bag."""

import re
from pathlib import PurePath

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration.values import Document, Values, intrinsics, lens, pose

_PROJECTION = ("projection_matrix", "P")
_RECTIFICATION = ("rectification_matrix", "R")


def is_camera_info(file: Document) -> bool:
    return file.has("camera_matrix", "K") and file.has(*_PROJECTION)


def is_second(file: Document) -> bool:
    """Whether its projection holds a baseline."""
    return bool(_projection(file)[:2, 3].any())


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
    """Each R turns its camera into the rectified frame, in which P's last column is -focal * position."""
    projections = _projection(left), _projection(right)
    if not all(each[0, 0] and each[1, 1] for each in projections) or not (
        is_second(left) or is_second(right)
    ):
        raise TiepointError(
            f"{right.name}: its projection_matrix holds no baseline; calibrate both as a pair"
        )
    shifts_m = [np.append(each[:2, 3] / each.diagonal()[:2], 0) for each in projections]
    rectified_from_left, rectified_from_right = (
        np.eye(3) if is_rectified else _rectification(each) for each in (left, right)
    )
    return camera(right, is_rectified) | pose(
        rectified_from_right.T @ rectified_from_left, rectified_from_right.T @ (shifts_m[1] - shifts_m[0])
    )


def _projection(file: Document) -> np.ndarray:
    return file.numbers(*_PROJECTION, counts=(12,)).reshape(3, 4)


def _rectification(file: Document) -> np.ndarray:
    numbers = file.numbers(*_RECTIFICATION, counts=(0, 9))
    return numbers.reshape(3, 3) if numbers.any() else np.eye(3)
