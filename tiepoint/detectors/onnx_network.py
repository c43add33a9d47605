"""A user's ONNX file as a function of one image, whatever its input's type, layout and batch size."""

from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.runtime.exported import open_session

TYPES = {"tensor(float)": "f4", "tensor(float16)": "f2", "tensor(double)": "f8", "tensor(uint8)": "u1"}
USUAL_SIDE = 640


class OnnxNetwork:
    def __init__(self, path: Path, device: str) -> None:
        self.path = path
        self._device = device
        self._session = open_session(path, device)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        inputs = self._session.get_inputs()
        shape = [n if isinstance(n, int) and n > 0 else None for n in inputs[0].shape] if inputs else []
        if len(inputs) != 1 or len(shape) != 4 or 3 not in shape[1::2] or inputs[0].type not in TYPES:
            takes = " and ".join(f"{each.name}, {each.type} {each.shape}" for each in inputs) or "nothing"
            raise TiepointError(f"{path}: a detector must take only colour images, but this takes {takes}")
        self._input_name = inputs[0].name
        self.dtype = np.dtype(TYPES[inputs[0].type])
        self._batch = shape[0] or 1
        self._has_planes = shape[1] == 3
        height, width = shape[2:] if self._has_planes else shape[1:3]
        trained = [
            int(n) for n in self.metadata.get("imgsz", "").strip("[]()").split(",") if n.strip().isdecimal()
        ]
        trained = trained or [USUAL_SIDE]
        self.size = np.array([width or trained[-1], height or trained[0]])
        """Width and height. Where the file leaves them free, those that it was trained at."""

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        """A session cannot be pickled, so a copy opens the file again."""
        return OnnxNetwork, (self.path.absolute(), self._device)

    def __call__(self, images: list[np.ndarray]) -> list[list[np.ndarray]]:
        """For each image (height, width, 3), its part of each output, in float32."""
        starts = range(0, len(images), self._batch)
        return [outputs for start in starts for outputs in self._run(images[start : start + self._batch])]

    def _run(self, images: list[np.ndarray]) -> list[list[np.ndarray]]:
        batch = np.stack(images + images[-1:] * (self._batch - len(images)))
        batch = np.ascontiguousarray(batch.transpose(0, 3, 1, 2) if self._has_planes else batch, self.dtype)
        try:
            outputs = self._session.run(None, {self._input_name: batch})
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise TiepointError(f"{self.path}: fails on images {batch.shape} ({first_line(error)})") from None
        shapes = [getattr(output, "shape", ()) for output in outputs]
        if any(shape[:1] != (self._batch,) for shape in shapes):
            raise self.unknown_outputs(shapes)
        return [[output[n].astype(np.float32, copy=False) for output in outputs] for n in range(len(images))]

    def unknown_outputs(self, shapes: list[tuple[int, ...]]) -> TiepointError:
        return TiepointError(
            f"{self.path}: outputs of shape {', '.join(map(str, shapes))} are not those of a YOLO or SSD "
            "that tiepoint reads; if the export holds non-maximum suppression, export without it"
        )
