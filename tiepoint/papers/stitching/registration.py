"""Register pairs by their descriptors alone, and chain the homographies between views, frame by frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from tiepoint.core.bit_depth import eight_bit, spare_bits
from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Extractor, Keypoints
from tiepoint.features.registry import load_extractor
from tiepoint.stitching.registration.pairs import Registration, register_pair
from tiepoint.stitching.rig.links import strongest_tree
from tiepoint.stitching.settings import RegistrationSettings

Pairs = dict[tuple[int, int], Registration]


@dataclass(frozen=True)
class DescriptorRegistrar:
    extract: Extractor
    settings: RegistrationSettings

    def describe(self, image: np.ndarray, found: Keypoints | None = None) -> Keypoints:
        return self.extract(eight_bit(image, spare_bits([image]))) if found is None else found

    def register(self, first: Keypoints, second: Keypoints) -> Registration | None:
        return register_pair(first, second, self.settings)


def paper_registrar(
    settings: RegistrationSettings, device: str, *, weights: str | Path | None = None
) -> DescriptorRegistrar:
    if weights is None:
        raise TiepointError(
            "method paper needs `weights`: `tiepoint demo` trains demo/weights/descriptors/paper,"
            " and `make repro` in a checkout trains data/PROFILE/weights/descriptors/paper"
        )
    extract = load_extractor("learned", settings.keypoints, weights=Path(weights), device=device)
    return DescriptorRegistrar(extract, settings)


def hardnet_registrar(
    settings: RegistrationSettings, device: str, *, weights: str | Path | None = None
) -> DescriptorRegistrar:
    trained = Path(weights) if weights else None
    return DescriptorRegistrar(
        load_extractor("hardnet", settings.keypoints, weights=trained, device=device), settings
    )


def sift_registrar(settings: RegistrationSettings) -> DescriptorRegistrar:
    return DescriptorRegistrar(load_extractor("sift", settings.keypoints), settings)


class HomographyChain:
    """Registers each instant's views to one of them: the most central at the first instant."""

    def __init__(self, names: Sequence[str], registrar: DescriptorRegistrar) -> None:
        self._names = names
        self._registrar = registrar
        self._links: list[tuple[int, int]] = []
        self._homographies: dict[tuple[int, int], np.ndarray] = {}  # By (from, to).

    def step(self, images: Mapping[int, np.ndarray]) -> tuple[np.ndarray, Pairs]:
        """`reference_from_view` (V, 3, 3), and the pairs registered. One that fails keeps its last result."""
        keypoints = {view: self._registrar.describe(image) for view, image in images.items()}
        tried = [(min(link), max(link)) for link in self._links] or combinations(images, 2)
        found = {
            (a, b): result
            for a, b in tried
            if a in images
            and b in images
            and (result := self._registrar.register(keypoints[a], keypoints[b]))
        }
        self._links = self._links or strongest_tree(
            self._names, {pair: len(own.first_xy) for pair, own in found.items()}
        )
        for (first, second), result in found.items():
            self._homographies[first, second] = result.second_from_first
            self._homographies[second, first] = np.linalg.inv(result.second_from_first)
        reference_from_view = np.tile(np.eye(3), (len(self._names), 1, 1))
        for parent, view in self._links:
            reference_from_view[view] = reference_from_view[parent] @ self._homographies[view, parent]
        return reference_from_view, found
