"""Darknet's YOLOv3 family, the stereo paper's detector, from a .cfg and a .weights file."""

from pathlib import Path

import cv2
import numpy as np
import torch

from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.detectors.base import DetectorSettings, NetworkDetector, decode_scores
from tiepoint.detectors.class_names import class_names
from tiepoint.detectors.darknet_network import Darknet
from tiepoint.runtime.device import torch_device

COARSEST_STRIDE = 32


class DarknetDetector(NetworkDetector):
    """Stretches images to the cfg's size or, given `size`, scales them and keeps their shape."""

    def __init__(self, settings: DetectorSettings, device: str) -> None:
        path = Path(settings.model)
        cfg = _beside(path, ".cfg")
        weights = _beside(path, ".weights")
        self.name = cfg.stem
        self._settings = settings
        self._device = torch_device(device)
        self._network = Darknet(cfg, weights).to(self._device).eval()
        self.classes = class_names(cfg, [self._network.classes])

    @torch.inference_mode()
    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        size = self._input_size(images[0])
        batch = np.stack([cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images])
        boxes, scores = self._network(
            torch.from_numpy(batch).to(self._device).flip(3).permute(0, 3, 1, 2) / 255
        )
        return [
            decode_scores(candidates, class_scores, self.classes, self._settings.score, image)
            for candidates, class_scores, image in zip(
                boxes.cpu().numpy(), scores.cpu().numpy(), images, strict=True
            )
        ]

    def _input_size(self, image: np.ndarray) -> tuple[int, int]:
        if self._settings.size is None:
            return self._network.size
        cells = np.array(image.shape[1::-1]) * self._settings.size / min(image.shape[:2]) / COARSEST_STRIDE
        width, height = (round(count) * COARSEST_STRIDE for count in cells)
        return width, height


def _beside(path: Path, suffix: str) -> Path:
    """The model's file of one kind: its namesake, or the only such file in the folder."""
    if not path.exists():
        raise TiepointError(f"{path}: no such file")
    if path.is_file() and path.with_suffix(suffix).is_file():
        return path.with_suffix(suffix)
    folder = path if path.is_dir() else path.parent
    found = list(folder.glob(f"*{suffix}"))
    if len(found) != 1:
        raise TiepointError(f"{folder}: a Darknet model needs one {suffix} file here, not {len(found)}")
    return found[0]
