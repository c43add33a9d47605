"""Files of OpenCV's samples and tutorials. A pair's R and T may be in a second file."""

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration.values import Document, Values, intrinsics, lens, pose

_MATRIX = ("camera_matrix", "intrinsic_matrix", "M", "K", "mtx")
_DISTORTION = (
    *("distortion_coefficients", "distortion_coeffs", "distortion_coeff", "distortion"),
    *("dist_coeffs", "dist_coeff", "dist_coefs", "dist", "D"),
)
_MODEL = ("distortion_model", "distortion_type", "camera_model", "lens_model", "model_type", "model")
_IS_FISHEYE = ("fisheye_model", "fisheye", "is_fisheye", "use_fisheye")
_SIZE = ("image_size", "cameraResolution", "resolution", "img_size", "frame_size", "size")
_LEFT = ("{}", "{}1", "{}_left", "left_{}", "{}_l")
_RIGHT = ("{}2", "{}_right", "right_{}", "{}_r")


def has_intrinsics(file: Document) -> bool:
    return file.has(*_keys(_MATRIX, _LEFT))


def has_extrinsics(file: Document) -> bool:
    return file.has("R") and file.has("T")


def first_camera(file: Document) -> Values:
    return _camera(file, _LEFT)


def second_camera(file: Document, extrinsics: Document) -> Values | None:
    if not file.has(*_keys(_MATRIX, _RIGHT)):
        return None
    if not has_extrinsics(extrinsics):
        raise TiepointError(
            f"{file.name}: has two cameras, but no R and T; give the extrinsics file too, after a comma"
        )
    rotation = extrinsics.numbers("R", counts=(3, 9))
    return _camera(file, _RIGHT) | pose(rotation, extrinsics.numbers("T", counts=(3,)))


def _camera(file: Document, spellings: tuple[str, ...]) -> Values:
    matrix = file.numbers(*_keys(_MATRIX, spellings), counts=(9,))
    coefficients = file.numbers(*_keys(_DISTORTION, spellings))
    if not file.has(*_keys(_DISTORTION, spellings)):
        raise TiepointError(f"{file.name}: has no distortion_coefficients, D1 or D2 for its camera")
    models = [file.get(key) for key in _MODEL]
    if file.has(*_IS_FISHEYE):
        models.append(
            "fisheye" if str(file.get(*_IS_FISHEYE)).lower() in ("1", "1.0", "true", "yes") else "plumb_bob"
        )
    if np.any(file.numbers(*_keys(("xi",), spellings))):
        models.append("omnidirectional")
    size = file.size(("image_width", "width"), ("image_height", "height"))
    size = size or file.numbers(*_SIZE, counts=(0, 2)).tolist() or None
    return intrinsics(matrix) | lens(coefficients, models, file.name) | {"size": size}


def _keys(names: tuple[str, ...], spellings: tuple[str, ...]) -> list[str]:
    return [spelling.format(name) for name in names for spelling in spellings]
