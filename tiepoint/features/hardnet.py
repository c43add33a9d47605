"""SIFT's keypoints with the shipped descriptor."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.core.device import torch_device
from tiepoint.core.keypoints import Extractor, Keypoints
from tiepoint.core.weights import load_weights
from tiepoint.features import sift
from tiepoint.features.hardnet_network import WEIGHTS_KIND, HardNet
from tiepoint.features.patches import cut_patches

SHIPPED = Path(__file__).with_name("hardnet.safetensors")


def load_hardnet(weights: Path | None, device: str) -> HardNet:
    return load_weights(weights or SHIPPED, WEIGHTS_KIND, lambda shape: HardNet(**shape)).to(
        torch_device(device)
    )


def extractor(count: int, weights: Path | None, device: str, contrast: float = sift.CONTRAST) -> Extractor:
    network = load_hardnet(weights, device)

    def extract(image: np.ndarray) -> Keypoints:
        keypoints = sift.detect(image, count, contrast)
        return replace(keypoints, descriptors=network.describe(cut_patches(image, keypoints)))

    return extract
