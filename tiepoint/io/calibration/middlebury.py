"""Middlebury's `calib.txt`."""

import re
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration.values import Values, intrinsics, labelled_lines

_COUNTS = {"cam0": 9, "cam1": 9, "baseline": 1, "width": 1, "height": 1}


def is_middlebury(text: str) -> bool:
    return bool(re.search(r"^\W*cam0\s*=", text, re.MULTILINE | re.IGNORECASE))


def cameras(text: str, path: Path) -> Values:
    found = labelled_lines(text, path, _COUNTS)
    if missing := [label for label in _COUNTS if label not in found]:
        raise TiepointError(f"{path}: has no line {missing[0]}")
    size = {"size": (found["width"][0], found["height"][0])}
    left, right = (intrinsics(found[name]) | size for name in ("cam0", "cam1"))
    return left | {"right": right | {"translation_m": (-found["baseline"][0] / 1000, 0, 0)}}
