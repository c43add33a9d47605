"""The default registration of two images: match, fit, confirm by the pixels, and refuse what is in doubt.

RootSIFT on a small copy settles most pairs. The learned descriptor is spent only on the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.core.pixels import size_of
from tiepoint.features import hardnet
from tiepoint.features.matching import match_units
from tiepoint.geometry.homography import keeps_shape, project
from tiepoint.runtime.device import check_device
from tiepoint.stitching.registration.described import Described
from tiepoint.stitching.registration.growing import grown, is_bare, matched_share, tracked
from tiepoint.stitching.registration.overlays import on_overlay
from tiepoint.stitching.registration.pairs import Registration, is_plausible
from tiepoint.stitching.registration.refinement import doubt_px, refine
from tiepoint.stitching.settings import HomographySettings

SEED_PIXELS = 150_000  # Enough for a first homography, which the pixels then make exact.
RATIO = 0.9
LEAST_SEEDS = 8
SURE_SEEDS = 40  # So many never agree by chance.
MOST_DOUBT = 0.005  # Of the image's diagonal.
TILT_ANGLES_DEG = (0, 45, 90, 135)


@dataclass(frozen=True)
class Link:
    """Both ends (2, M, 2) of the descriptors' `matches`, for the cameras, and of all, for the meshes.

    `share` is how much of the overlap's detail they cover.
    """

    matches: np.ndarray
    dense: np.ndarray
    share: float = 1.0

    @property
    def trust(self) -> float:
        """A repeated pattern gives many matches, so their number counts for less than their cover."""
        return self.share**4 * min(self.strength, 5 * SURE_SEEDS) ** 0.5

    @property
    def strength(self) -> int:
        return self.matches.shape[1]


class Registrar:
    def __init__(
        self, settings: HomographySettings, device: str, *, weights: str | Path | None = None
    ) -> None:
        device = check_device(device)
        self._settings = settings
        self._network = cache(lambda: hardnet.describer(Path(weights) if weights else None, device))
        if weights:
            self._network()  # A wrong file is refused, whether or not a pair needs it.

    def describe(
        self,
        image: np.ndarray,
        found: Keypoints | None = None,
        quick_pixels: int = SEED_PIXELS,
        mask: np.ndarray | None = None,
    ) -> Described:
        return Described(
            image, self._settings.keypoints, quick_pixels, lambda cut: self._network()(cut), mask, found
        )

    def register(self, first: Described, second: Described) -> Registration | None:
        """The homography between the full images. Views too oblique to match are tried again, slanted."""
        for guess in filter(None, self._guesses(first, second)):
            found = self._confirm(first, second, guess, [first.keypoints.xy, second.keypoints.xy])
            if found and self._is_sure(found, first, second):
                homography = (
                    second.full_from_working
                    @ found.second_from_first
                    @ np.linalg.inv(first.full_from_working)
                )
                ends = first.in_full(found.first_xy), second.in_full(found.second_xy)
                return Registration(homography / homography[2, 2], *ends)
        return None

    def link(self, first: Described, second: Described, learned: bool = False) -> Link | None:
        """Matches in the full images, also those that parallax or a lens puts off the plane."""
        keypoints = (first.learned, second.learned) if learned else (first.quick, second.quick)
        own, other = _match(first, second, *keypoints)
        found = self._fit(own, other, tries=20_000 if learned else 2000)
        if found and len(found.first_xy) < SURE_SEEDS:
            found = self._confirm(first, second, found, [each.xy for each in keypoints])
        if found is None:
            return None
        main = self._around_plane(first, second, found, own, other)
        if main is None:
            return None
        # Growing stalls where depth changes fast, as from a house to the road before it.
        ends = main.dense
        bare = is_bare(own, other, ends, np.hypot(*first.grey.shape), found.second_from_first)
        nearer = self._fit(own[bare], other[bare], tries=2000)
        more = self._around_plane(first, second, nearer, own[bare], other[bare]) if nearer else None
        if more and more.dense.shape[1] >= SURE_SEEDS:
            ends = np.hstack([ends, more.dense])
        matches, dense = (np.array([first.in_full(a), second.in_full(b)]) for a, b in (main.matches, ends))
        return Link(matches, dense, matched_share(first, second, found.second_from_first, ends[0]))

    def _around_plane(
        self, first: Described, second: Described, plane: Registration, own: np.ndarray, other: np.ndarray
    ) -> Link | None:
        """The matches on a plane or grown from it, and the corners that can be tracked from them."""
        homography = plane.second_from_first
        inlier_px = self._settings.inlier_px
        kept = grown(
            own, other, np.linalg.norm(project(homography, own) - other, axis=1) < inlier_px, inlier_px
        )
        if kept.sum() < self._settings.least_inliers:
            return None
        matches = np.array([own[kept], other[kept]])
        dense = np.hstack([matches, tracked(first, second, homography, own[kept], other[kept])])
        return Link(
            matches, dense[:, grown(dense[0], dense[1], np.arange(dense.shape[1]) < kept.sum(), inlier_px)]
        )

    def _guesses(self, first: Described, second: Described) -> Iterator[Registration | None]:
        """Homographies from the descriptors alone, the cheapest first."""

        def learned(own: Keypoints, other: Keypoints) -> Registration | None:
            return self._fit(*_match(first, second, own, other), tries=20_000)

        quick = self._fit(*_match(first, second, first.quick, second.quick), tries=2000)
        yield quick if quick and len(quick.first_xy) >= SURE_SEEDS else None
        yield learned(first.learned, second.learned)
        for angle_deg in TILT_ANGLES_DEG:
            yield learned(first.slanted(angle_deg), second.learned)
            yield learned(first.learned, second.slanted(angle_deg))

    def _fit(self, own: np.ndarray, other: np.ndarray, tries: int) -> Registration | None:
        if len(own) < LEAST_SEEDS:
            return None
        homography, agree = cv2.findHomography(
            own, other, cv2.USAC_MAGSAC, self._settings.inlier_px, maxIters=tries, confidence=0.9999
        )
        if homography is None:
            return None
        guess = Registration(homography, own[agree.ravel() > 0], other[agree.ravel() > 0])
        return guess if is_plausible(guess, LEAST_SEEDS) else None

    def _confirm(
        self, first: Described, second: Described, guess: Registration, xy: list[np.ndarray]
    ) -> Registration | None:
        found = refine([first.grey, second.grey], xy, guess, self._settings.inlier_px)
        return found if is_plausible(found, 2 * self._settings.least_inliers) else None

    def _is_sure(self, found: Registration, first: Described, second: Described) -> bool:
        size = size_of(first.grey)
        most_doubt_px = MOST_DOUBT * np.hypot(*second.grey.shape)
        return keeps_shape(found.second_from_first, size) and doubt_px(found, size) < most_doubt_px


def _match(
    first: Described, second: Described, own: Keypoints, other: Keypoints
) -> tuple[np.ndarray, np.ndarray]:
    """Both ends, the surest first, and one for each place: SIFT gives some points twice, at two angles."""
    pairs, ratios = match_units(own.descriptors, other.descriptors)
    ratios[on_overlay(first, second, own.xy[pairs[:, 0]], other.xy[pairs[:, 1]])] = 1
    pairs = pairs[np.argsort(ratios, kind="stable")][: (ratios < RATIO).sum()]
    pairs = pairs[np.sort(np.unique(own.xy[pairs[:, 0]], axis=0, return_index=True)[1])]
    return own.xy[pairs[:, 0]], other.xy[pairs[:, 1]]
