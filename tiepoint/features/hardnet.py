"""SIFT's keypoints with the shipped descriptor. On the CPU it runs without torch, once it is exported."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Extractor, Keypoints
from tiepoint.features import sift
from tiepoint.features.patches import SIDE, cut_patches
from tiepoint.runtime.device import resolve_device, torch_device

if TYPE_CHECKING:
    from tiepoint.features.hardnet_network import HardNet

SHIPPED = Path(__file__).with_name("hardnet.safetensors")
LENGTH = 128
BATCH = 128

Describe = Callable[[np.ndarray], np.ndarray]
"""From grey patches (N, 64, 64) to unit vectors (N, 128)."""


def load_hardnet(weights: Path | None, device: str) -> "HardNet":
    from tiepoint.features.hardnet_network import WEIGHTS_KIND, HardNet
    from tiepoint.runtime.weights import load_weights

    network = load_weights(weights or SHIPPED, WEIGHTS_KIND, lambda shape: HardNet(**shape))
    return network.to(torch_device(device))


def describer(weights: Path | None, device: str) -> Describe:
    if resolve_device(device) != "cpu":
        return load_hardnet(weights, device).describe
    from tiepoint.runtime.exported import open_exported, to_onnx

    def export() -> bytes:
        import torch

        patches = {"patches": torch.zeros((2, SIDE, SIDE), dtype=torch.uint8)}
        return to_onnx(load_hardnet(weights, "cpu"), patches, ["vectors"], {"patches": [0]})

    if weights and not weights.exists():
        raise TiepointError(f"{weights}: no such weights file")
    session = open_exported(
        "hardnet", [weights or SHIPPED, Path(__file__).with_name("hardnet_network.py")], export
    )

    def describe(patches: np.ndarray) -> np.ndarray:
        batches = (patches[start : start + BATCH] for start in range(0, len(patches), BATCH))
        vectors = [session.run(None, {"patches": batch})[0] for batch in batches]
        return np.vstack([np.empty((0, LENGTH), np.float32), *vectors])

    return describe


def extractor(count: int, weights: Path | None, device: str) -> Extractor:
    describe = describer(weights, device)

    def extract(image: np.ndarray) -> Keypoints:
        keypoints = sift.detect(image, count)
        return replace(keypoints, descriptors=describe(cut_patches(image, keypoints)))

    return extract
