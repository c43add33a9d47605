"""DETR from one cached export for all image sizes. On the CPU, only the first run imports torch."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from tiepoint.core.detections import Detections
from tiepoint.detectors.base import DetectorSettings, NetworkDetector, to_corners
from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.runtime.exported import digest, open_exported
from tiepoint.runtime.placement import DeviceChoice

INT8_CHECKED_WEIGHTS = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
"""The default model's. What int8 costs other weights has not been measured, so they stay in float32."""
MEAN = [0.485, 0.456, 0.406]
DEVIATION = [0.229, 0.224, 0.225]
PLAIN_PROCESSOR = {
    "do_resize": True,
    "do_rescale": True,
    "do_normalize": True,
    "rescale_factor": 1 / 255,
    "resample": Image.Resampling.BILINEAR,
    "image_mean": MEAN,
    "image_std": DEVIATION,
    "pad_size": None,
}
EXPORTERS = [Path(__file__).with_name(name) for name in ("detr.py", "detr_export.py", "int8.py")]
GPU_IMAGE_S = 1 / 36

Network = Callable[[list[np.ndarray]], Sequence[np.ndarray]]
"""From BGR images of one size to their queries' class probabilities (N, Q, C + 1) and boxes (N, Q, 4)."""


def is_plain_detr(checkpoint: Checkpoint) -> bool:
    """Whether it is built, and prepares its images, as the default does. Its classes may be any."""
    config = checkpoint.config
    backbone = config.get("backbone_config") or config
    size = checkpoint.processor.get("size")
    return (
        config.get("model_type") == "detr"
        and config.get("position_embedding_type", "sine") == "sine"
        and (backbone.get("backbone") or backbone["model_type"]).startswith("resnet")
        and isinstance(size, dict)
        and {key for key in size if size[key]} == {"shortest_edge", "longest_edge"}
        and all(checkpoint.processor.get(key, plain) == plain for key, plain in PLAIN_PROCESSOR.items())
        and (checkpoint.folder / "model.safetensors").is_file()
    )


class ExportedDetr(NetworkDetector):
    def __init__(self, checkpoint: Checkpoint, settings: DetectorSettings, device: str) -> None:
        self.name = checkpoint.name
        self.classes = checkpoint.classes
        self.sure_score = checkpoint.sure_score
        self._checkpoint = checkpoint
        self._settings = settings
        self._device = device
        size = checkpoint.processor["size"]
        self._sides = settings.size or size["shortest_edge"], size["longest_edge"]
        self._weights = digest(checkpoint.folder / "model.safetensors")
        self._key = [self._weights, checkpoint.config, *EXPORTERS]
        self._placement = DeviceChoice(device, GPU_IMAGE_S)
        self._opened: dict[str, Network] = {}
        self._network()

    def __reduce__(self) -> tuple[type, tuple[Checkpoint, DetectorSettings, str]]:
        """A session cannot be pickled, so a copy opens the export again."""
        return ExportedDetr, (self._checkpoint, self._settings, self._device)

    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        network = self._network()
        with self._placement.timing(len(images)):
            outputs = network(images)
        return list(map(self._decode, images, *outputs))

    def _decode(self, image: np.ndarray, shares: np.ndarray, boxes: np.ndarray) -> Detections:
        scores = shares[:, :-1]  # The last class is "no object".
        kept = scores.max(axis=1) > self._settings.score
        labels = [self._checkpoint.label(number) for number in scores[kept].argmax(axis=1)]
        return Detections.in_image(to_corners(boxes[kept]), scores[kept].max(axis=1), labels, image)

    def _network(self) -> Network:
        if (device := self._placement.device) not in self._opened:
            self._opened = {device: self._in_onnxruntime() if device == "cpu" else self.in_torch(device)}
        return self._opened[device]

    def _in_onnxruntime(self) -> Network:
        is_int8 = self._settings.int8 and self._weights == INT8_CHECKED_WEIGHTS
        weight_type = _int8_weight_type() if is_int8 else "float32"

        def export() -> bytes:
            from tiepoint.detectors.detr_export import export_detr

            return export_detr(self._checkpoint, weight_type, network_input)

        session = open_exported(f"detr-{weight_type}", self._key, export)

        return _in_batches(
            lambda images: session.run(None, {"image": network_input(images[0], *self._sides)}), 1
        )

    def in_torch(self, device: str) -> Network:
        """The GPU's network, which the CPU can run too."""
        from tiepoint.detectors.detr_traced import open_detr

        sizing = partial(input_size, *self._sides)
        network = open_detr(self._checkpoint, self._key, device, sizing, [MEAN, DEVIATION])
        return _in_batches(lambda images: network(np.stack(images)), self._settings.batch)


def _in_batches(network: Network, batch: int) -> Network:
    def run(images: list[np.ndarray]) -> list[np.ndarray]:
        outputs = [network(images[start : start + batch]) for start in range(0, len(images), batch)]
        return [np.concatenate(each) for each in zip(*outputs, strict=True)]

    return run


def input_size(short_side: int, longest_side: int, width: int, height: int) -> tuple[int, int]:
    """The width and height that transformers scales an image to."""
    short, long = sorted([height, width])
    wanted = min(short_side, longest_side * short / long)
    new_short = max(1, round(wanted))
    new_long = long if new_short == short else int(wanted * long / short)
    return (new_long, new_short) if width >= height else (new_short, new_long)


def network_input(image: np.ndarray, short_side: int, longest_side: int) -> np.ndarray:
    """BGR as (1, 3, height, width), scaled and normalised as transformers does it."""
    size = input_size(short_side, longest_side, image.shape[1], image.shape[0])
    # Unlike OpenCV's, Pillow's filter widens as it shrinks, and DETR was trained on it.
    blue_green_red = Image.fromarray(image).resize(size, Image.Resampling.BILINEAR).split()
    planes = np.array([np.asarray(plane) for plane in blue_green_red[::-1]], np.float32)
    planes -= np.array(MEAN, np.float32)[:, None, None] * 255
    planes /= np.array(DEVIATION, np.float32)[:, None, None] * 255
    return planes[None]


def _int8_weight_type() -> str:
    """Signed weights are the fastest, but an x86 without VNNI overflows as it sums their products."""

    def export() -> bytes:
        from tiepoint.detectors.int8 import product_network

        return product_network()

    session = open_exported("int8-check", EXPORTERS[-1:], export)
    left = np.full((8, 64), 255, np.uint8)
    right = np.full((64, 16), 127, np.int8)
    [product] = session.run(None, {"left": left, "right": right})
    return "int8" if (product == 64 * 255 * 127).all() else "uint8"
