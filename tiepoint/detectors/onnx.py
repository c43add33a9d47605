"""Detectors from ONNX files, told apart by their outputs. None needs torch."""

from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.detectors.base import DetectorSettings, NetworkDetector, decode_scores
from tiepoint.detectors.class_names import class_names
from tiepoint.detectors.onnx_network import OnnxNetwork
from tiepoint.detectors.yolo import YoloDetector


def load_onnx_detector(settings: DetectorSettings, device: str) -> NetworkDetector:
    network = OnnxNetwork(Path(settings.model), device)
    [outputs] = network([np.zeros((*network.size[::-1], 3))])
    shapes = [output.shape for output in outputs]
    tables = [output for output in outputs if output.ndim == 2]
    if len(tables) == 1:
        return YoloDetector(network, settings.score)
    widths = [table.shape[1] for table in tables]
    if network.dtype == np.uint8 and len(widths) == len(outputs) == 3 and widths.count(4) >= 2:
        return SsdDetector(network, settings.score, widths)
    raise network.unknown_outputs(shapes)


class SsdDetector(NetworkDetector):
    """uint8 RGB in. Out come scores, the background's first, and the corners' offsets before the anchors."""

    def __init__(self, network: OnnxNetwork, score: float, widths: list[int]) -> None:
        self.name = network.path.stem
        self._network = network
        self._score = score
        self._scores_at = next((index for index, width in enumerate(widths) if width != 4), 0)
        self.classes = class_names(network.path, [widths[self._scores_at] - 1], network.metadata.get("names"))

    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        size = self._network.size.tolist()
        rgb = [cv2.resize(image, size, interpolation=cv2.INTER_AREA)[..., ::-1] for image in images]
        return [self._decode(*pair) for pair in zip(self._network(rgb), images, strict=True)]

    def _decode(self, outputs: list[np.ndarray], image: np.ndarray) -> Detections:
        scores = outputs.pop(self._scores_at)
        offsets, anchors = outputs
        boxes = anchors + offsets * np.tile(anchors[:, 2:] - anchors[:, :2], 2)
        return decode_scores(boxes, scores[:, 1:], self.classes, self._score, image)
