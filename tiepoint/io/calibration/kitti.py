"""KITTI's `calib.txt` and `calib_cam_to_cam.txt`."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration.values import Values, intrinsics, labelled_lines, relative_pose

_COUNTS = {"p": 12, "p_rect_0": 12, "s_rect_0": 2, "s_0": 2, "k_0": 9, "d_0": 5, "r_0": 9, "t_0": 3}
_COLOUR_LEFT = 2


def is_kitti(text: str) -> bool:
    """OpenCV's P1 and P2 have no numbers on their first lines."""
    return bool(re.search(r"^\W*P(_rect_0)?[0-3]\b[^\w\n\[<>]*\d", text, re.MULTILINE | re.IGNORECASE))


def cameras(text: str, path: Path, views: Sequence[str]) -> Values:
    """The cameras whose folders the views are in, or else 2 and 3. Only `_extract` drives are unrectified."""
    counts = {f"{label}{number}": count for label, count in _COUNTS.items() for number in range(4)}
    found = labelled_lines(text, path, counts)
    numbers = [int(n) for view in views for n in re.findall(r"\bimage_0?([0-3])\b", _last_folders(view))[-1:]]
    left = numbers[0] if numbers else _COLOUR_LEFT
    right = numbers[1] if len(set(numbers)) == 2 else left + 1
    is_raw = any("_extract" in _last_folders(view) for view in views)
    first, second = (_camera(found, number, is_raw) for number in (left, right))
    if first is None:
        raise TiepointError(f"{path}: has no line {'K_0' if is_raw else 'P'}{left}")
    return first[0] | ({"right": second[0] | relative_pose(first[1], second[1])} if second else {})


def _camera(found: dict[str, np.ndarray], number: int, is_raw: bool) -> tuple[Values, np.ndarray] | None:
    """Its values, and its 3x4 pose in camera 0's frame."""
    if is_raw:
        if not all(f"{label}_0{number}" in found for label in "skdrt"):
            return None
        size, matrix, distortion, rotation, translation = (found[f"{label}_0{number}"] for label in "skdrt")
        values = intrinsics(matrix) | {"distortion": distortion.tolist(), "size": size.tolist()}
        return values, rotation.reshape(3, 3).T @ np.column_stack([np.eye(3), -translation])
    projection = found.get(f"p_rect_0{number}", found.get(f"p{number}"))
    if projection is None or not projection[0]:
        return None
    values = intrinsics(projection) | {"size": found.get(f"s_rect_0{number}", np.empty(0)).tolist() or None}
    return values, np.column_stack([np.eye(3), [-projection[3] / projection[0], 0, 0]])


def _last_folders(view: str) -> str:
    return " ".join(PurePath(view).parts[-3:])
