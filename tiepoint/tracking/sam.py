"""SAM 2.1 on square crops: in onnxruntime on the CPU, and from a trace on a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tiepoint.runtime.exported import open_exported
from tiepoint.runtime.hub import hub_model
from tiepoint.runtime.placement import DeviceChoice

SIDE = 224  # The backbone's attention windows tile it with no padding.
FINE_SIDE = 672  # For a first mask that needs more care, since every later one inherits its faults.
STRIDE = 16
MEMORIES = 4
BOX_CORNERS = (2, 3)
ONE_POINT = (1, -1)
GPU_STEP_S = 0.014
Features = dict[str, np.ndarray]
Step = Callable[..., list[np.ndarray]]


@dataclass(frozen=True)
class Candidate:
    """A mask's logits (SIDE, SIDE), the overlap that the network expects of it, and its object pointer."""

    logits: np.ndarray
    quality: float
    presence: float
    pointer: np.ndarray


@dataclass(frozen=True)
class Memory:
    """What the network keeps of a crop and the target's mask in it."""

    tokens: np.ndarray
    pointer: np.ndarray


class Sam:
    """`model` is a name on the hub or a folder."""

    def __init__(self, model: str, device: str) -> None:
        self._folder = hub_model(model)
        self._placement = DeviceChoice(device, GPU_STEP_S)

    def encode(self, crop: np.ndarray) -> Features:
        """`crop` is square BGR, of `SIDE`, or of `FINE_SIDE` for a prompt."""
        planes = self._run("encode", len(crop), image=_rgb(crop))
        return dict(zip(("fine", "middle", "coarse"), planes, strict=True))

    def prompt(self, features: Features, xy: np.ndarray) -> list[Candidate]:
        """`xy` is a box's corners (2, 2) or a point (1, 2), at `SIDE` whatever the side that was encoded."""
        side = STRIDE * features["coarse"].shape[-1]
        kinds = np.array(BOX_CORNERS if len(xy) == 2 else ONE_POINT, np.int64)
        xy = ((xy[[0, -1]] + 0.5) * side / SIDE - 0.5).astype(np.float32)
        return _candidates(*self._run("prompt", side, **features, xy=xy, kinds=kinds))

    def propagate(self, features: Features, memories: Sequence[Memory]) -> list[Candidate]:
        """`MEMORIES` of them: the prompted crop's, and then the newest first."""
        tokens = np.stack([memory.tokens for memory in memories])
        pointers = np.stack([memory.pointer for memory in memories])
        return _candidates(*self._run("propagate", SIDE, **features, memory=tokens, past=pointers))

    def remember(self, features: Features, mask: np.ndarray, pointer: np.ndarray) -> Memory:
        [tokens] = self._run("remember", SIDE, coarse=features["coarse"], mask=mask.astype(np.float32))
        return Memory(tokens, pointer)

    def _run(self, name: str, side: int, **inputs: np.ndarray) -> list[np.ndarray]:
        """Each step is opened when it is first needed. `inputs` are in the order that it takes them."""
        device = self._placement.device
        given = name, self._folder, side
        step = _in_onnxruntime(*given) if device == "cpu" else in_torch(*given, device)
        with self._placement.timing():
            return step(**inputs)


def _rgb(crop: np.ndarray) -> np.ndarray:
    return crop[..., ::-1].astype(np.float32, order="C")


def _candidates(
    masks: np.ndarray, quality: np.ndarray, pointers: np.ndarray, presence: np.ndarray
) -> list[Candidate]:
    return [
        Candidate(cv2.resize(mask, (SIDE, SIDE)), float(expected), float(presence[0]), pointer)
        for mask, expected, pointer in zip(masks, quality, pointers, strict=True)
    ]


@cache
def _in_onnxruntime(name: str, folder: Path, side: int) -> Step:
    def export() -> bytes:
        from tiepoint.tracking import sam_graphs

        return sam_graphs.export(name, folder, side, MEMORIES)

    session = open_exported(f"sam-{name}", _key(folder, side), export)
    return lambda **inputs: session.run(None, inputs)


@cache
def in_torch(name: str, folder: Path, side: int, device: str) -> Step:
    """The GPU's step, which the CPU can run too."""
    from tiepoint.runtime.traced import Replayed, open_traced

    def build() -> Any:
        from tiepoint.tracking import sam_graphs

        return sam_graphs.for_tracing(name, folder, side, MEMORIES)

    step = Replayed(open_traced(f"sam-{name}", _key(folder, side), build, device), device)
    return lambda **inputs: step(*inputs.values())


def _key(folder: Path, side: int) -> list[object]:
    return [folder, Path(__file__).with_name("sam_graphs.py"), side, MEMORIES]
