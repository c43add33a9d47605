"""Any Hugging Face object detector, in torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers

from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.detectors.base import DetectorSettings, NetworkDetector
from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.runtime.device import half_precision, torch_device


class TransformersDetector(NetworkDetector):
    def __init__(self, checkpoint: Checkpoint, settings: DetectorSettings, device: str) -> None:
        self.name = checkpoint.name
        self.classes = checkpoint.classes
        self.sure_score = checkpoint.sure_score
        self._checkpoint = checkpoint
        self._score = settings.score
        self._device = torch_device(device)
        self._model = load_network(checkpoint).to(self._device)
        with _refusing(checkpoint, "load this detector's image processor"):
            self._processor = transformers.AutoImageProcessor.from_pretrained(
                checkpoint.folder, trust_remote_code=False
            )
        self._options: dict[str, Any] = {"return_tensors": "pt", "input_data_format": "channels_last"}
        self._stretches: dict[tuple[int, ...], np.ndarray] = {}
        size = self._processor.size or {}
        # A model trained at one size has no shortest edge, or pads to that size, and keeps it.
        if settings.size and size.get("shortest_edge") and not getattr(self._processor, "pad_size", None):
            self._options["size"] = {"shortest_edge": settings.size, "longest_edge": size.get("longest_edge")}

    @torch.inference_mode()
    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        rgb = [np.ascontiguousarray(image[..., ::-1]) for image in images]
        with _refusing(self._checkpoint, f"prepare an image of {images[0].shape[1]}x{images[0].shape[0]}"):
            inputs = self._processor(rgb, **self._options)
            if (shape := rgb[0].shape) not in self._stretches:
                self._stretches[shape] = self._padded_over_filled(rgb[0], inputs["pixel_values"].shape[2:])
        stretch = self._stretches[shape]
        with half_precision(self._device):
            outputs = self._model(**inputs.to(self._device))
        outputs.logits = outputs.logits.float()
        outputs.pred_boxes = outputs.pred_boxes.float()
        results = self._processor.post_process_object_detection(
            outputs, threshold=self._score, target_sizes=[(1, 1)] * len(images)
        )
        return [self._decode(result, stretch, image) for result, image in zip(results, images, strict=True)]

    def _padded_over_filled(self, rgb: np.ndarray, padded: torch.Size) -> np.ndarray:
        """In x and y. A processor that pads has taught its model boxes as fractions of the padded image."""
        if not getattr(self._processor, "do_pad", False):
            return np.ones(2)
        filled = self._processor([rgb], do_pad=False, **self._options)["pixel_values"].shape[2:]
        return np.divide(padded, filled)[::-1]

    def _decode(self, result: dict[str, torch.Tensor], stretch: np.ndarray, image: np.ndarray) -> Detections:
        boxes = result["boxes"].cpu().numpy() * np.tile(stretch, 2)
        labels = [self._checkpoint.label(number) for number in result["labels"].tolist()]
        found = Detections.in_image(boxes, result["scores"].cpu().numpy(), labels, image)
        return found[(boxes[:, :2] < 1).all(axis=1)]  # The others lie wholly in the padding.


def load_network(checkpoint: Checkpoint, **options: Any) -> Any:
    """In float32, however it was saved."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    values = dict(checkpoint.config)
    if (
        values.get("use_timm_backbone")
        and values.get("backbone_kwargs")
        and not values.get("backbone_config")
    ):
        # As transformers 4 saved it. Left so, transformers 5 asks the hub whether this backbone is timm's.
        timm = {"model_type": "timm_backbone", "backbone": values["backbone"]}
        values["backbone_config"] = timm | values["backbone_kwargs"]
    if (kind := values.get("model_type")) not in transformers.CONFIG_MAPPING:
        raise TiepointError(f"{checkpoint.name}: transformers knows no model of type {kind}")
    with _refusing(checkpoint, "load this detector"):
        network, report = transformers.AutoModelForObjectDetection.from_pretrained(
            checkpoint.folder,
            config=transformers.CONFIG_MAPPING[kind].from_dict(values),
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
            **options,
        )
    if missing := sorted(key for key in report["missing_keys"] if not key.endswith("num_batches_tracked")):
        raise TiepointError(
            f"{checkpoint.name}: not a trained detector, for it lacks weights for {missing[0]}"
        )
    return network.eval()


@contextmanager
def _refusing(checkpoint: Checkpoint, action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # transformers lets the errors of its readers and validators through.
        raise TiepointError(f"{checkpoint.name}: cannot {action} ({first_line(error)})") from None
