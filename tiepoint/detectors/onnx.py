"""YOLOX and SSD from ONNX files, told apart by their outputs. Neither needs torch."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError, first_line
from tiepoint.detectors.base import DetectorSettings, decode_scores
from tiepoint.detectors.coco import NAMES

YOLOX_STRIDES = (8, 16, 32)
YOLOX_PADDING = 114


class OnnxDetector:
    """The input size is the file's own."""

    def __init__(self, settings: DetectorSettings, device: str) -> None:
        path = Path(settings.model)
        self.name, self._score = path.stem, settings.score
        self._session = _open_session(path, device)
        self._input = self._session.get_inputs()[0]
        widths = sorted((output.shape[-1] for output in self._session.get_outputs()), key=str)
        is_fixed = len(self._input.shape) == 4 and all(isinstance(n, int) for n in self._input.shape[1:])
        if is_fixed and widths == [len(NAMES) + 5]:
            self._detect = self._yolox
        elif is_fixed and widths == [4, 4, len(NAMES) + 1] and self._input.type == "tensor(uint8)":
            self._detect = self._ssd
        else:
            raise TiepointError(f"{path}: neither a YOLOX nor an SSD export with COCO's 80 classes")

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        return [self._detect(image) for image in images]

    def _yolox(self, image: np.ndarray) -> Detections:
        height, width = self._input.shape[2:]
        scale = min(height / image.shape[0], width / image.shape[1])
        fitted = np.maximum(1, (np.array(image.shape[1::-1]) * scale).astype(int))
        canvas = np.full((height, width, 3), YOLOX_PADDING, np.float32)
        canvas[: fitted[1], : fitted[0]] = cv2.resize(image, fitted.tolist())
        raw = self._run(canvas.transpose(2, 0, 1))[0]
        grids = [np.indices((height // stride, width // stride)).reshape(2, -1) for stride in YOLOX_STRIDES]
        strides = np.repeat(YOLOX_STRIDES, [grid.shape[1] for grid in grids])[:, None]
        centres = (raw[:, :2] + np.hstack(grids)[::-1].T) * strides / fitted
        halves = np.exp(raw[:, 2:4]) * strides / fitted / 2
        boxes = np.hstack([centres - halves, centres + halves])
        return decode_scores(boxes, raw[:, 4:5] * raw[:, 5:], NAMES, self._score, image)

    def _ssd(self, image: np.ndarray) -> Detections:
        height, width = self._input.shape[1:3]
        rgb = cv2.cvtColor(
            cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB
        )
        offsets, anchors, scores = sorted(self._run(rgb), key=lambda output: output.shape[-1])
        boxes = anchors + offsets * np.tile(anchors[:, 2:] - anchors[:, :2], 2)
        return decode_scores(boxes, scores[:, 1:], NAMES, self._score, image)

    def _run(self, image: np.ndarray) -> list[np.ndarray]:
        return [output[0] for output in self._session.run(None, {self._input.name: image[None]})]


def _open_session(path: Path, device: str) -> onnxruntime.InferenceSession:
    kind, _, number = device.partition(":")
    has_cuda = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    if kind not in ("auto", "cpu") and not (kind == "cuda" and has_cuda):
        raise TiepointError(f"device {device}: this onnxruntime runs {path.name} on the CPU only")
    cuda = [("CUDAExecutionProvider", {"device_id": number or "0"})] if has_cuda and kind != "cpu" else []
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Idle threads would otherwise spin on the cores that the rest of the job needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = path.read_bytes()
    try:
        session = onnxruntime.InferenceSession(model, options, providers=[*cuda, "CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base class.
        raise TiepointError(f"{path}: not an ONNX model ({first_line(error)})") from None
    if kind == "cuda" and "CUDAExecutionProvider" not in session.get_providers():
        raise TiepointError(
            f"device {device}: onnxruntime could not start CUDA; are its libraries installed?"
        )
    return session
