"""SIFT's keypoints with the shipped descriptor. On the CPU it runs without torch."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Extractor, Keypoints
from tiepoint.features import sift
from tiepoint.features.patches import SIDE, cut_patches
from tiepoint.runtime.device import resolve_device, torch_device
from tiepoint.runtime.exported import open_exported, open_session, to_onnx

if TYPE_CHECKING:
    from tiepoint.features.hardnet_network import HardNet

SHIPPED = Path(__file__).with_name("hardnet.safetensors")
SHIPPED_EXPORT = Path(__file__).with_name("hardnet.onnx")
"""What `export_hardnet(SHIPPED)` gives."""
LENGTH = 128
BATCH = 128

Describe = Callable[[np.ndarray], np.ndarray]
"""From grey patches (N, 64, 64) to unit vectors (N, 128)."""


def load_hardnet(weights: Path | None, device: str) -> "HardNet":
    from tiepoint.features.hardnet_network import WEIGHTS_KIND, HardNet
    from tiepoint.runtime.weights import load_weights

    network = load_weights(weights or SHIPPED, WEIGHTS_KIND, lambda shape: HardNet(**shape))
    return network.to(torch_device(device))


def export_hardnet(weights: Path) -> bytes:
    import torch

    patches = {"patches": torch.zeros((2, SIDE, SIDE), dtype=torch.uint8)}
    return to_onnx(load_hardnet(weights, "cpu"), patches, ["vectors"], {"patches": [0]})


def describer(weights: Path | None, device: str) -> Describe:
    """`auto` is the CPU, because the network is too small to repay a GPU's start."""
    if device != "auto" and resolve_device(device) != "cpu":
        return load_hardnet(weights, device).describe
    if weights is None:
        session = open_session(SHIPPED_EXPORT)
    elif weights.exists():
        key = [weights, Path(__file__).with_name("hardnet_network.py")]
        session = open_exported("hardnet", key, partial(export_hardnet, weights))
    else:
        raise TiepointError(f"{weights}: no such weights file")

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
