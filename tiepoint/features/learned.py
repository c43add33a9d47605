"""SIFT's keypoints with a learned descriptor."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.core.keypoints import Extractor, Keypoints
from tiepoint.features import sift
from tiepoint.features.patch_network import WEIGHTS_KIND, PatchNetwork
from tiepoint.features.patches import cut_patches
from tiepoint.runtime.device import torch_device
from tiepoint.runtime.weights import load_weights


def load_patch_network(weights: Path, device: str) -> PatchNetwork:
    return load_weights(weights, WEIGHTS_KIND, lambda shape: PatchNetwork(**shape)).to(torch_device(device))


def extractor(count: int, weights: Path, device: str) -> Extractor:
    network = load_patch_network(weights, device)

    def extract(image: np.ndarray) -> Keypoints:
        keypoints = sift.detect(image, count)
        return replace(keypoints, descriptors=network.describe(cut_patches(image, keypoints)))

    return extract
