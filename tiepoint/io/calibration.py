"""What `--camera` accepts: four numbers, or a file of ours, OpenCV's, KITTI's or Middlebury's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from pydantic import PositiveFloat

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.io.text import read_text, split_fields, to_number

Values = dict[str, Any]

# What OpenCV's samples and tutorials call things, in lower case and without underscores.
_MATRIX = ("cameramatrix", "intrinsicmatrix", "m", "k")
_DISTORTION = (
    "distortioncoefficients",
    "distortioncoeffs",
    "distortioncoeff",
    "distortion",
    "distcoeffs",
    "distcoeff",
    "distcoefs",
    "dist",
    "d",
)


@dataclass(frozen=True)
class Calibration:
    """`depth_scale` is the depth images' units per metre."""

    camera: Camera
    right: Camera | None = None
    depth_scale: float | None = None


class _CameraFile(Camera):
    depth_scale: PositiveFloat | None = None


def read_calibration(source: str | Path, kitti_camera: int = 2) -> Calibration:
    """`kitti_camera` says which of KITTI's four is the left one: 0 is grey, and 2 is colour."""
    path = Path(source)
    if not path.is_file():
        fields = split_fields(str(source))
        if len(fields) != 4:
            raise TiepointError(f"camera {source}: neither a file nor four numbers FX,FY,CX,CY")
        return Calibration(Camera.parse(dict(zip(("fx", "fy", "cx", "cy"), fields, strict=True)), "camera"))
    text = read_text(path).strip()
    if text.startswith(("%YAML", "<?xml")):
        values = _from_opencv(text, path)
    elif re.search(r"^\W*cam0\s*=", text, re.MULTILINE | re.IGNORECASE):
        values = _from_middlebury(path)
    elif re.search(r"^\W*P(_rect_0)?[0-3]\b", text, re.MULTILINE | re.IGNORECASE):
        values = _from_kitti(path, kitti_camera)
    else:
        values = _from_yaml(text, path)
    file = _CameraFile.parse(values, source)
    return Calibration(
        Camera(**file.model_dump(exclude={"depth_scale", "right"})), file.right, file.depth_scale
    )


def write_calibration(path: Path, calibration: Calibration) -> None:
    values = calibration.camera.model_dump(mode="json", exclude_defaults=True)
    if calibration.right:
        values["right"] = calibration.right.model_dump(mode="json", exclude_defaults=True)
    if calibration.depth_scale:
        values["depth_scale"] = calibration.depth_scale
    path.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None), "utf-8")


def calibration_beside(left: Path) -> Calibration | None:
    """A stereo benchmark's own calibration of one left image."""
    folder = left.absolute().parent
    places = [folder.parent / "calib_cam_to_cam" / f"{left.stem.partition('_')[0]}.txt"]
    places += [folder / "calib.txt"] if left.stem == "im0" else []
    return next((read_calibration(place) for place in places if place.is_file()), None)


def _intrinsics(matrix: Any) -> Values:
    return {"fx": matrix[0][0], "fy": matrix[1][1], "cx": matrix[0][2], "cy": matrix[1][2]}


def _from_yaml(text: str, path: Path) -> Any:
    def lowered(values: Any) -> Any:
        return {str(k).lower(): lowered(v) for k, v in values.items()} if isinstance(values, dict) else values

    try:
        return lowered(yaml.safe_load(text))
    except yaml.YAMLError as error:
        raise TiepointError(f"{path}: not valid YAML ({first_line(error)})") from None


def _labelled(path: Path, counts: Mapping[str, int]) -> dict[str, np.ndarray]:
    """The numbers on the lines that start with one of the labels."""
    found = {}
    for line, text in enumerate(read_text(path).splitlines(), 1):
        label, rest = re.findall(r"^\W*(\w*)\"?\s*[:=]?\"?(.*)", text)[0]
        if count := counts.get(label.lower()):
            fields = rest.strip(" []").replace(";", " ").split() if "[" in rest else split_fields(rest)
            numbers = [to_number(field, path, line) for field in fields if field]
            if len(numbers) != count:
                raise TiepointError(f"{path}: line {line} has {len(numbers)} values, not {count}")
            found[label.lower()] = np.array(numbers)
    return found


def _from_kitti(path: Path, camera: int) -> Values:
    found = _labelled(path, {f"{prefix}{number}": 12 for prefix in ("p", "p_rect_0") for number in range(4)})
    projections = {int(label[-1]): numbers.reshape(3, 4) for label, numbers in found.items()}
    if camera not in projections:
        raise TiepointError(f"{path}: has no line P{camera}")
    left, right = projections[camera], projections.get(camera + 1)
    if right is None or not left[0, 0]:
        return _intrinsics(left)
    translation_m = (right[0, 3] - left[0, 3]) / left[0, 0], 0, 0
    return _intrinsics(left) | {"right": _intrinsics(right) | {"translation_m": translation_m}}


def _from_middlebury(path: Path) -> Values:
    counts = {"cam0": 9, "cam1": 9, "baseline": 1, "width": 1, "height": 1}
    found = _labelled(path, counts)
    if missing := [label for label in counts if label not in found]:
        raise TiepointError(f"{path}: has no line {missing[0]}")
    size = {"size": (found["width"][0], found["height"][0])}
    left, right = (_intrinsics(found[name].reshape(3, 3)) | size for name in ("cam0", "cam1"))
    return left | {"right": right | {"translation_m": (-found["baseline"][0] / 1000, 0, 0)}}


def _from_opencv(text: str, path: Path) -> Values:
    """Unless the file names its model, four coefficients mean a fisheye: a pinhole's fit writes five."""
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        names = storage.root().keys()
        found = {name.lower().replace("_", ""): _numbers(storage.getNode(name)) for name in names}
        model = storage.getNode("distortion_model").string()
    except (cv2.error, SystemError):
        raise TiepointError(f"{path}: not a file that OpenCV can read") from None
    size = found.get("imagesize", np.append(found.get("imagewidth", []), found.get("imageheight", [])))

    stated = (
        [model in ("equidistant", "fisheye")] if model else [bool(n) for n in found.get("fisheyemodel", ())]
    )

    def camera(*endings: str) -> Values | None:
        matrix, distortion = (
            next((found[name + end] for name in names for end in endings if name + end in found), np.empty(0))
            for names in (_MATRIX, _DISTORTION)
        )
        if len(matrix) == 9 and not len(distortion):
            raise TiepointError(f"{path}: has no distortion_coefficients, D1 or D2 for its camera")
        lens = {"distortion": (distortion if distortion[8:].any() else distortion[:8]).tolist()}
        lens |= {
            "fisheye": len(distortion) == 4 and (stated[0] if stated else bool(distortion.any())),
            "size": size.tolist() or None,
        }
        return _intrinsics(matrix.reshape(3, 3)) | lens if len(matrix) == 9 else None

    left, right = camera("", "1", "left"), camera("2", "right")
    if left is None:
        raise TiepointError(f"{path}: has no 3x3 camera_matrix, M1 or K1")
    if right is None:
        return left
    if len(found.get("r", ())) not in (3, 9) or "t" not in found:
        raise TiepointError(f"{path}: has two cameras, but no R and T; put them into the same file")
    rotation = cv2.Rodrigues(found["r"].reshape(3, 3))[0].ravel() if len(found["r"]) == 9 else found["r"]
    return left | {"right": right | {"rotation": rotation.tolist(), "translation_m": found["t"].tolist()}}


def _numbers(node: cv2.FileNode) -> np.ndarray:
    if node.isMap():
        return _numbers(node.getNode("data"))
    nodes = [node.at(index) for index in range(node.size())] if node.isSeq() else [node]
    return np.array([each.real() for each in nodes if each.isReal() or each.isInt()])
