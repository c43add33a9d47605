"""What the formats share: keyed documents, lens models, and poses."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.io.text import split_fields, to_number

Values = dict[str, Any]
"""A camera in the keys of `camera.yaml`."""

_FISHEYE = re.compile(r"(opencv|cv|pinhole)?(fisheye|equi|equidistant|equidistance|kannalabrandt|kb)[48]?")
_PINHOLE = re.compile(
    r"(pinhole)?(plumbbob|radtan[458]?|radialtangential|radial|(modified|inverse)?brown(conrady)?"
    r"|rational(polynomial)?|(full)?opencv|standard|perspective|rectified|none|)"
)


class Document:
    """Keys and values of YAML, JSON or XML. A key is found whatever its case and underscores."""

    def __init__(self, content: Mapping[Any, Any], name: object) -> None:
        self.content = content
        self.name = name
        self._by_key = {_plain(key): value for key, value in content.items() if value is not None}

    def has(self, *keys: str) -> bool:
        return any(_plain(key) in self._by_key for key in keys)

    def get(self, *keys: str) -> Any:
        """The value of the first of the keys that it has, or None."""
        return next((self._by_key[_plain(key)] for key in keys if self.has(key)), None)

    def part(self, key: str) -> "Document":
        content = self.get(key)
        return Document(content if isinstance(content, dict) else {}, f"{self.name}: {key}")

    def numbers(self, *keys: str, counts: tuple[int, ...] = ()) -> np.ndarray:
        """A number, list or matrix, flat. It must have one of `counts`, if any; absent, it has 0."""
        key = next(filter(self.has, keys), keys[0])
        try:
            numbers = np.array(_flat(self.get(key)), float)
        except (TypeError, ValueError):
            numbers = np.array([np.nan])
        if not np.isfinite(numbers).all():
            raise TiepointError(f"{self.name}: {key} holds something that is not a number")
        if counts and len(numbers) not in counts:
            fault = f"{key} has {len(numbers)} values, not {counts[-1]}" if len(numbers) else f"has no {key}"
            raise TiepointError(f"{self.name}: {fault}")
        return numbers

    def number(self, *keys: str) -> float | None:
        return next(iter(self.numbers(*keys, counts=(0, 1)).tolist()), None)

    def size(self, widths: Iterable[str], heights: Iterable[str]) -> list[float] | None:
        width = self.number(*widths)
        height = self.number(*heights)
        return [width, height] if width and height else None


def load_document(text: str, path: Path) -> Document:
    """OpenCV's own dialect of YAML is made standard first."""
    text = unicodedata.normalize("NFKC", text)  # Pasted text has no-break spaces.
    try:
        if text.lstrip().startswith("<"):
            content = _from_xml(ElementTree.fromstring(re.sub(r"<\?xml.*?\?>", "", text).strip()))
        else:
            text = re.sub(r"^\s*%YAML.*|!!opencv-[\w-]+", "", text.expandtabs(2), flags=re.MULTILINE)
            text = re.sub(r"^( *[A-Za-z][\w.]*):(?=\S)", r"\1: ", text, flags=re.MULTILINE)
            content = next(filter(None, yaml.safe_load_all(text)), None)
    except (yaml.YAMLError, ElementTree.ParseError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}" if mark else first_line(error)
        raise TiepointError(f"{path}: not valid YAML or XML ({where})") from None
    if not isinstance(content, dict):
        raise TiepointError(f"{path}: holds no calibration: expected keys with values, such as fx: 525")
    return Document(content, path)


def labelled_lines(text: str, path: Path, counts: Mapping[str, int]) -> dict[str, np.ndarray]:
    """The numbers on the lines that start with one of the labels, which are in lower case."""
    found = {}
    for line, content in enumerate(text.splitlines(), 1):
        label, rest = re.findall(r"^[^\w#]*(\w*)\"?\s*[:=]?\"?(.*)", content)[0]
        if count := counts.get(label.lower()):
            fields = re.split(r"[\s;,\[\]]", rest) if "[" in rest else split_fields(rest)
            numbers = [to_number(field, path, line) for field in fields if field]
            if len(numbers) != count:
                raise TiepointError(f"{path}: line {line} has {len(numbers)} values, not {count}")
            found[label.lower()] = np.array(numbers)
    return found


def intrinsics(matrix: np.ndarray) -> Values:
    """Of a 3x3 camera matrix or a 3x4 projection, flat or not."""
    matrix = matrix.reshape(3, -1)
    if matrix[2, :2].any():  # MATLAB keeps it transposed.
        matrix = matrix.T
    return {"fx": matrix[0, 0], "fy": matrix[1, 1], "cx": matrix[0, 2], "cy": matrix[1, 2]}


def lens(coefficients: np.ndarray, models: Iterable[object], source: object) -> Values:
    """`models` are all that the file calls its lens. Beside a fisheye, "pinhole" is only the projection."""
    names = {_plain(model): model for model in models if model not in (None, "")}
    for name, model in names.items():
        if not (_FISHEYE.fullmatch(name) or _PINHOLE.fullmatch(name)):
            raise TiepointError(
                f"{source}: unknown lens model {model!r}; known are pinhole with radial-tangential"
                " distortion (plumb_bob) and equidistant fisheye"
            )
    is_fisheye = any(_FISHEYE.fullmatch(name) for name in names)
    if is_fisheye and any(_PINHOLE.fullmatch(name) for name in names.keys() - {"pinhole"}):
        raise TiepointError(f"{source}: names both a pinhole and a fisheye lens model")
    if not names and len(coefficients) == 4 and coefficients.any():
        raise TiepointError(
            f"{source}: four distortion coefficients may be a pinhole's or a fisheye's; add"
            " distortion_model: plumb_bob or distortion_model: fisheye"
        )
    most = 4 if is_fisheye else 8
    if coefficients[most:].any():
        kind = "fisheye" if is_fisheye else "pinhole"
        raise TiepointError(f"{source}: has {len(coefficients)} coefficients; the {kind} model takes {most}")
    return {"distortion": coefficients[:most].tolist(), "fisheye": is_fisheye}


def pose(rotation: np.ndarray, translation_m: Iterable[float]) -> Values:
    """Of a second camera. `rotation` is a matrix or a vector."""
    vector = cv2.Rodrigues(rotation.reshape(3, 3).astype(float))[0] if rotation.size == 9 else rotation
    return {"rotation": vector.ravel().tolist(), "translation_m": list(translation_m)}


def relative_pose(body_from_left: np.ndarray, body_from_right: np.ndarray) -> Values:
    """Of a second camera, from both cameras' 3x4 or 4x4 poses in a common frame."""
    left = body_from_left.reshape(-1, 4)[:3]
    right = body_from_right.reshape(-1, 4)[:3]
    return pose(right[:, :3].T @ left[:, :3], right[:, :3].T @ (left[:, 3] - right[:, 3]))


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return _flat(value["data"] if "data" in value else [value.get("width"), value.get("height")])
    if isinstance(value, list | np.ndarray):
        return [number for each in value for number in _flat(each)]
    if isinstance(value, str):
        return re.findall(r"[^\s\[\]()]+", value.replace(", ", " "))
    return [] if value is None else [value]


def _from_xml(element: ElementTree.Element) -> Any:
    if not len(element):
        return (element.text or "").strip().strip('"')
    return {child.tag: _from_xml(child) for child in element}
