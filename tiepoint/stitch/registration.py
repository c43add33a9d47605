"""Find the homographies between views: match descriptors, then RANSAC."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from scipy.sparse import csgraph

from tiepoint.errors import TiepointError
from tiepoint.features.base import Extractor, Keypoints
from tiepoint.features.matching import match_nearest
from tiepoint.stitch.settings import RegistrationSettings

MOST_ZOOM = 10.0


@dataclass(frozen=True)
class Registration:
    """A homography and both ends (M, 2) of its inliers."""

    second_from_first: np.ndarray
    first_xy: np.ndarray
    second_xy: np.ndarray


def register_pair(first: Keypoints, second: Keypoints, settings: RegistrationSettings) -> Registration | None:
    """None where the views share too little for the result to be trusted."""
    pairs, ratios = match_nearest(first.descriptors, second.descriptors)
    pairs = pairs[ratios < settings.ratio]
    if len(pairs) < settings.least_inliers:
        return None
    first_xy, second_xy = first.xy[pairs[:, 0]], second.xy[pairs[:, 1]]
    homography, mask = cv2.findHomography(
        first_xy, second_xy, cv2.RANSAC, settings.inlier_px, maxIters=10_000, confidence=0.999
    )
    if homography is None:
        return None
    found = Registration(homography, first_xy[mask.ravel() > 0], second_xy[mask.ravel() > 0])
    return found if _is_plausible(found, settings.least_inliers) else None


def _is_plausible(found: Registration, least_inliers: int) -> bool:
    """Chance agreement piles matches onto a few points, or mirrors or collapses the image."""
    if min(len(np.unique(xy.round(), axis=0)) for xy in (found.first_xy, found.second_xy)) < least_inliers:
        return False
    homography = found.second_from_first
    area_ratios = np.linalg.det(homography) / (found.first_xy @ homography[2, :2] + homography[2, 2]) ** 3
    return bool(((area_ratios > MOST_ZOOM**-2) & (area_ratios < MOST_ZOOM**2)).all())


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
        self._links = self._links or self._strongest_tree(found)
        for (first, second), result in found.items():
            self._homographies[first, second] = result.second_from_first
            self._homographies[second, first] = np.linalg.inv(result.second_from_first)
        reference_from_view = np.tile(np.eye(3), (len(images), 1, 1))
        for parent, view in self._links:
            reference_from_view[view] = reference_from_view[parent] @ self._homographies[view, parent]
        return reference_from_view, found

    def _strongest_tree(self, found: dict[tuple[int, int], Registration]) -> list[tuple[int, int]]:
        """(parent, view) links with the most inliers, parents first."""
        costs = np.zeros((len(self._names),) * 2)
        for pair, result in found.items():
            costs[pair] = 1 / len(result.first_xy)
        tree = csgraph.minimum_spanning_tree(costs)
        count, groups = csgraph.connected_components(tree, directed=False)
        if count > 1:
            largest = np.bincount(groups).argmax()
            apart = ", ".join(
                name for name, group in zip(self._names, groups, strict=True) if group != largest
            )
            raise TiepointError(f"{apart}: too few matches with the other inputs; do they overlap?")
        hops = csgraph.shortest_path(tree, directed=False, unweighted=True)
        order, parents = csgraph.breadth_first_order(tree, hops.max(axis=1).argmin(), directed=False)
        return [(int(parents[view]), int(view)) for view in order[1:]]
