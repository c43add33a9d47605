"""Chain the homographies between views, frame by frame."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from tiepoint.core.keypoints import Extractor
from tiepoint.stitching.registration.pairs import Registration, register_pair
from tiepoint.stitching.rig.links import strongest_tree
from tiepoint.stitching.settings import RegistrationSettings


class RigRegistrar:
    """Registers each instant's views to one of them: the most central at the first instant."""

    def __init__(self, names: Sequence[str], extract: Extractor, settings: RegistrationSettings) -> None:
        self._names, self._extract, self._settings = names, extract, settings
        self._links: list[tuple[int, int]] = []
        self._homographies: dict[tuple[int, int], np.ndarray] = {}  # By (from, to).

    def step(self, images: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[tuple[int, int], Registration]]:
        """`reference_from_view` (V, 3, 3), and the pairs registered. One that fails keeps its last result."""
        keypoints = [self._extract(image) for image in images]
        tried = [(min(link), max(link)) for link in self._links] or combinations(range(len(images)), 2)
        results = {(a, b): register_pair(keypoints[a], keypoints[b], self._settings) for a, b in tried}
        found = {pair: result for pair, result in results.items() if result}
        self._links = self._links or strongest_tree(
            self._names, {pair: len(own.first_xy) for pair, own in found.items()}
        )
        for (first, second), result in found.items():
            self._homographies[first, second] = result.second_from_first
            self._homographies[second, first] = np.linalg.inv(result.second_from_first)
        reference_from_view = np.tile(np.eye(3), (len(images), 1, 1))
        for parent, view in self._links:
            reference_from_view[view] = reference_from_view[parent] @ self._homographies[view, parent]
        return reference_from_view, found
