"""torchvision's SSD300 with a VGG16 backbone, the culling paper's detector."""

import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchvision.models.detection import SSD300_VGG16_Weights, ssd300_vgg16

from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError, TransientError, first_line
from tiepoint.detectors.base import DetectorSettings, NetworkDetector
from tiepoint.detectors.class_names import class_names
from tiepoint.runtime.device import torch_device

PUBLISHED = SSD300_VGG16_Weights.COCO_V1
FIRST_HEAD = "head.classification_head.module_list.0.bias"
FIRST_HEAD_ANCHORS = 4
ADVICE = "of PyTorch files only torchvision's SSD300-VGG16 is read; export another detector to ONNX"


class Ssd300Detector(NetworkDetector):
    """From a checkpoint file, or by name through torchvision's own download."""

    def __init__(self, settings: DetectorSettings, device: str) -> None:
        path = Path(settings.model)
        self.name = path.stem
        self._device = torch_device(device)
        state = _read_state(path) if path.suffix else _download_state()
        classes = len(state[FIRST_HEAD]) // FIRST_HEAD_ANCHORS
        self._model = ssd300_vgg16(weights_backbone=None, num_classes=classes, score_thresh=settings.score)
        try:
            self._model.load_state_dict(state)
        except RuntimeError:
            raise TiepointError(f"{path}: cannot load an SSD with other layers; {ADVICE}") from None
        self._model.to(self._device).eval()
        self.classes = PUBLISHED.meta["categories"]
        if classes != len(self.classes) or path.with_suffix(".names").exists():
            self.classes = ["background", *class_names(path, [classes - 1])]

    @torch.inference_mode()
    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        rgb = [torch.tensor(image, device=self._device).flip(2).permute(2, 0, 1) / 255 for image in images]
        return [
            Detections.in_image(
                result["boxes"].cpu().numpy() / np.tile(image.shape[1::-1], 2),
                result["scores"].cpu().numpy(),
                [self.classes[label] for label in result["labels"].tolist()],
                image,
            )
            for image, result in zip(images, self._model(rgb), strict=True)
        ]


def _download_state() -> Any:
    try:
        return PUBLISHED.get_state_dict(progress=False, check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise TransientError(
            f"SSD300 is not downloaded yet, and fetching it failed ({first_line(error)}); "
            "connect to the network once, or give its .pth file"
        ) from None


def _read_state(path: Path) -> dict[str, torch.Tensor]:
    """The weights alone, or those in a training's checkpoint. No code in the file is run."""
    try:
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise TiepointError(f"{path}: cannot load it ({first_line(error)})") from None
    except (pickle.UnpicklingError, EOFError, RuntimeError, LookupError, ValueError):
        raise TiepointError(f"{path}: cannot load {_describe(path)}; {ADVICE}") from None
    for state in [saved, *saved.values()] if isinstance(saved, dict) else []:
        for key in state if isinstance(state, dict) else []:
            if str(key).endswith(FIRST_HEAD):
                wrapper = key.removesuffix(FIRST_HEAD)  # Such as DataParallel's "module.".
                return {name.removeprefix(wrapper): tensor for name, tensor in state.items()}
    raise TiepointError(f"{path}: cannot load another network's weights; {ADVICE}")


def _describe(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            pickles = {
                Path(name).name: archive.read(name) for name in archive.namelist() if name.endswith(".pkl")
            }
    except zipfile.BadZipFile:
        return "a file that is damaged, or no checkpoint of weights"
    if any(module in pickles.get("data.pkl", b"") for module in (b"ultralytics.", b"models.yolo")):
        return "an Ultralytics YOLO checkpoint (`yolo export format=onnx` converts it)"
    return "a TorchScript model" if "constants.pkl" in pickles else "a checkpoint that holds Python objects"
