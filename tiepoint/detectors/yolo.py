"""The YOLO family's ONNX exports. A file does not say which it is, so its answer to a test card does.

| Family | Table | Columns after the box | Pixels |
| --- | --- | --- | --- |
| YOLOX | a row per cell; boxes raw or decoded | objectness, classes | BGR, 0 to 255 |
| YOLOv6 | a row per cell | ones, classes | RGB, 0 to 1 |
| YOLOv5, v7 | three rows per cell | objectness, classes | RGB, 0 to 1 |
| YOLOv8, v9, 11 | a column per cell | classes | RGB, 0 to 1 |
| YOLOv10, 26, or with suppression | a row per object; corners | score, class number | RGB, 0 to 1 |
"""

import cv2
import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.detectors.base import NetworkDetector, decode_scores, to_corners
from tiepoint.detectors.class_names import class_names
from tiepoint.detectors.onnx_network import OnnxNetwork

STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
ANCHORS_PER_CELL = 3
PADDING = 114
MASK_COLUMNS = 32


class YoloDetector(NetworkDetector):
    def __init__(self, network: OnnxNetwork, score: float) -> None:
        self.name = network.path.stem
        self._network = network
        self._score = score
        if (task := network.metadata.get("task", "detect")) not in ("detect", "segment"):
            raise TiepointError(f"{network.path}: its task is {task}, where a detector's is detect")
        blocks = np.random.default_rng(0).random((13, 13, 3), np.float32)
        card = cv2.resize(blocks, network.size.tolist(), interpolation=cv2.INTER_NEAREST)
        dim, bright = network([card, card * 255])
        has_masks = any(output.ndim == 3 and len(output) == MASK_COLUMNS for output in dim)
        self._read_layout(_table(dim), _table(bright), MASK_COLUMNS * has_masks)

    def _read_layout(self, dim: np.ndarray, bright: np.ndarray, spare_columns: int) -> None:
        """From the tables for a card of values up to 1, and up to 255."""
        network = self._network
        grids = {len(cells): cells for cells in (_cells(network.size, strides) for strides in STRIDES)}
        self._is_transposed = dim.shape[1] in grids and len(dim) not in grids
        if self._is_transposed:
            dim = dim.T
            bright = bright.T
        dim = dim[:, : dim.shape[1] - spare_columns]
        rows, columns = dim.shape
        has_anchors = rows / ANCHORS_PER_CELL in grids
        self._lists_objects = rows not in grids and not has_anchors
        if columns < 5 or (self._lists_objects and (columns != 6 or (dim[:, 5] % 1).any())):
            raise network.unknown_outputs([dim.shape])
        scores = dim[:, 4:5] if self._lists_objects else dim[:, 4:]
        if not (np.abs(scores - 0.5) < 0.51).all():
            raise TiepointError(f"{network.path}: its scores are not from 0 to 1; export it with the sigmoid")

        boxes = dim[:, :4]
        if self._lists_objects and 0 < np.abs(boxes).max(initial=0) < 2:
            raise TiepointError(f"{network.path}: lists boxes that are not in pixels, as no YOLO does")
        has_small_numbers = not self._lists_objects and np.abs(boxes).max() < network.size.min() / 4
        are_fractions = has_small_numbers and _spans_unit_square(boxes[:, :2])
        is_raw = has_small_numbers and not are_fractions and not self._is_transposed and bool(boxes.any())
        if is_raw and has_anchors:
            raise TiepointError(f"{network.path}: its boxes are raw, and need anchors; export them decoded")
        self._raw_cells = grids[rows] if is_raw else None
        self._box_unit = np.tile(network.size, 2) if are_fractions else 1
        self._has_corners = self._lists_objects or (not is_raw and (boxes[:, 2:] > boxes[:, :2]).all())

        self.classes = self._find_names(columns, has_objectness=is_raw or has_anchors)
        self._has_objectness = not self._lists_objects and columns == len(self.classes) + 5
        may_be_yolox = self._has_objectness and not has_anchors and "stride" not in network.metadata
        self._takes_bytes = may_be_yolox and (is_raw or _is_decoded_yolox(dim, bright[:, :columns]))

    def _find_names(self, columns: int, has_objectness: bool) -> list[str]:
        if self._lists_objects:
            counts = list(range(1, 10_000))
        elif has_objectness:
            counts = [columns - 5]
        else:
            counts = [columns - 4] if self._is_transposed or columns == 5 else [columns - 5, columns - 4]
        return class_names(self._network.path, counts, self._network.metadata.get("names"))

    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        size = np.array(images[0].shape[1::-1])
        fitted = np.maximum(1, (size * (self._network.size / size).min()).astype(int))
        outputs = self._network([self._letterbox(image, fitted) for image in images])
        return [self._decode(_table(own), fitted, image) for own, image in zip(outputs, images, strict=True)]

    def _letterbox(self, image: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        canvas = np.full((*self._network.size[::-1], 3), PADDING, np.uint8)
        canvas[: fitted[1], : fitted[0]] = cv2.resize(image, fitted.tolist())
        if self._takes_bytes:
            return canvas
        rgb = cv2.cvtColor(canvas, cv2.COLOR_BGR2RGB)
        return rgb if self._network.dtype == np.uint8 else rgb / np.float32(255)

    def _decode(self, table: np.ndarray, fitted: np.ndarray, image: np.ndarray) -> Detections:
        table = table.T if self._is_transposed else table
        boxes = table[:, :4] * self._box_unit
        if self._raw_cells is not None:
            strides = self._raw_cells[:, 2:]
            boxes = np.hstack([boxes[:, :2] + self._raw_cells[:, :2], np.exp(boxes[:, 2:])]) * strides
        boxes = (boxes if self._has_corners else to_corners(boxes)) / np.tile(fitted, 2)
        if self._lists_objects:
            return self._listed(boxes, table, image)
        scores = table[:, 4 + self._has_objectness :][:, : len(self.classes)]
        scores = scores * table[:, 4:5] if self._has_objectness else scores
        return decode_scores(boxes, scores, self.classes, self._score, image)

    def _listed(self, boxes: np.ndarray, table: np.ndarray, image: np.ndarray) -> Detections:
        kept = table[:, 4] > self._score
        classes = table[kept, 5].astype(int)
        if (unnamed := classes[(classes < 0) | (classes >= len(self.classes))]).size:
            raise TiepointError(f"{self._network.path}: finds class {unnamed[0]}, which has no name")
        return Detections.in_image(boxes[kept], table[kept, 4], [self.classes[n] for n in classes], image)


def _table(outputs: list[np.ndarray]) -> np.ndarray:
    """Other outputs are masks, or the heads before they are decoded."""
    return next(output for output in outputs if output.ndim == 2)


def _cells(size: np.ndarray, strides: tuple[int, ...]) -> np.ndarray:
    """(N, 3): each cell's column, row and stride, in the order of the output."""
    width, height = size.tolist()
    grids = [np.mgrid[s : s + 1, : -(-height // s), : -(-width // s)].reshape(3, -1) for s in strides]
    return np.hstack(grids)[::-1].T


def _spans_unit_square(centres: np.ndarray) -> bool:
    return np.allclose([centres.min(axis=0), centres.max(axis=0)], [[0], [1]], atol=0.15)


def _is_decoded_yolox(dim: np.ndarray, bright: np.ndarray) -> bool:
    """Others have the same table. YOLOv6's objectness is always 1, and any network that is given values 255
    times too large is sure of objects in the card.
    """
    best_dim, best_bright = ((table[:, 4:5] * table[:, 5:]).max() for table in (dim, bright))
    is_overdriven = best_dim < 0.5 and not best_bright < 0.9
    return not is_overdriven and not (dim[:, 4] == 1).all()
