"""torchvision's SSD300 with a VGG16 backbone, the culling paper's detector."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torchvision.models.detection import SSD300_VGG16_Weights, ssd300_vgg16

from tiepoint.core.detections import Detections
from tiepoint.core.device import torch_device
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.detectors.base import DetectorSettings

_PUBLISHED = SSD300_VGG16_Weights.COCO_V1


class Ssd300Detector:
    """From a checkpoint file, or by name through torchvision's own download."""

    def __init__(self, settings: DetectorSettings, device: str) -> None:
        path = Path(settings.model)
        self.name, self._device = path.stem, torch_device(device)
        self._model = ssd300_vgg16(weights=None, weights_backbone=None, score_thresh=settings.score)
        try:
            if path.suffix:
                state = torch.load(path, map_location="cpu", weights_only=True)
            else:
                state = _PUBLISHED.get_state_dict(progress=False, check_hash=True, weights_only=True)
            self._model.load_state_dict(state)
        except (OSError, EOFError, RuntimeError, TypeError, pickle.UnpicklingError) as error:
            raise TiepointError(f"{path}: cannot load SSD300-VGG16 weights ({first_line(error)})") from None
        self._model.to(self._device).eval()

    @torch.inference_mode()
    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        rgb = [torch.from_numpy(image).to(self._device).flip(2).permute(2, 0, 1) / 255 for image in images]
        return [
            Detections.in_image(
                result["boxes"].cpu().numpy() / np.tile(image.shape[1::-1], 2),
                result["scores"].cpu().numpy(),
                [_PUBLISHED.meta["categories"][label] for label in result["labels"].tolist()],
                image,
            )
            for image, result in zip(images, self._model(rgb), strict=True)
        ]
