"""Any Hugging Face object detector; DETR is the default."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
import transformers

from tiepoint.core.detections import Detections
from tiepoint.core.device import half_precision, torch_device
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.coco import coco_name


class HubDetector:
    def __init__(self, settings: DetectorSettings, device: str) -> None:
        self.name = Path(settings.model).resolve().name if Path(settings.model).exists() else settings.model
        self._score, self._device = settings.score, torch_device(device)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                settings.model, trust_remote_code=False
            )
            model = transformers.AutoModelForObjectDetection.from_pretrained(
                settings.model, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            raise TiepointError(
                f"{settings.model}: cannot load this detector ({first_line(error)})"
            ) from None
        self._model = model.to(self._device).eval()
        # A model trained at one fixed size has no shortest edge, and keeps its size.
        size = self._processor.size
        if settings.size and size.get("shortest_edge"):
            self._resize = {
                "size": {"shortest_edge": settings.size, "longest_edge": size.get("longest_edge")}
            }
        else:
            self._resize = {}

    def save(self, folder: Path) -> None:
        self._processor.save_pretrained(folder)
        self._model.save_pretrained(folder)

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        # Padding to a common size would let one image's result depend on its neighbours in the batch.
        return [found for _, alike in groupby(images, np.shape) for found in self._detect(list(alike))]

    @torch.inference_mode()
    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        rgb = [np.ascontiguousarray(image[..., ::-1]) for image in images]
        inputs = self._processor(rgb, return_tensors="pt", input_data_format="channels_last", **self._resize)
        with half_precision(self._device):
            outputs = self._model(**inputs.to(self._device))
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        results = self._processor.post_process_object_detection(outputs, self._score, [(1, 1)] * len(images))
        return [
            Detections.in_image(
                result["boxes"].cpu().numpy(),
                result["scores"].cpu().numpy(),
                [coco_name(self._model.config.id2label[label]) for label in result["labels"].tolist()],
                image,
            )
            for image, result in zip(images, results, strict=True)
        ]
