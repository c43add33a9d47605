"""The default registration of two images: match, fit, confirm by the pixels, and refuse what is in doubt."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from tiepoint.core.device import torch_device
from tiepoint.core.homography import corners, keeps_shape, project, shift, size_of
from tiepoint.core.keypoints import Keypoints, to_grey
from tiepoint.features import hardnet, sift
from tiepoint.features.unit_matching import match_units
from tiepoint.stitching.registration.confirm import confirm, doubt_px
from tiepoint.stitching.registration.pairs import Registration, is_plausible
from tiepoint.stitching.settings import RegistrationSettings

WORKING_PIXELS = 1_500_000
RATIO = 0.9
LEAST_SEEDS = 8
MOST_DOUBT = 0.005  # Of the image's diagonal.
TILT, TILT_ANGLES_DEG = 2.5, (0, 45, 90, 135)
NEIGHBOURS = 10


@dataclass(frozen=True)
class Described:
    """A grey image at the working size, and its keypoints."""

    grey: np.ndarray
    keypoints: Keypoints
    full_from_working: np.ndarray


class Registrar:
    def __init__(
        self, settings: RegistrationSettings, device: str, *, weights: str | Path | None = None
    ) -> None:
        self._settings, self._device = settings, torch_device(device)
        self._extract = hardnet.extractor(
            settings.keypoints, Path(weights) if weights else None, device, sift.FAINT_CONTRAST
        )

    def describe(self, image: np.ndarray) -> Described:
        grey, size = to_grey(image), np.array(size_of(image))
        working = np.ceil(size * min(1, WORKING_PIXELS / grey.size) ** 0.5).astype(int)
        grey = cv2.resize(grey, working.tolist(), interpolation=cv2.INTER_AREA)
        if grey.dtype != np.uint8:  # Deep images often use a small part of their range.
            grey = cv2.convertScaleAbs(grey, alpha=255 / max(grey.max(), 1))
        return Described(
            grey, self._extract(grey), shift(-0.5, -0.5) @ np.diag([*size / working, 1]) @ shift(0.5, 0.5)
        )

    def register(self, first: Described, second: Described) -> Registration | None:
        """The homography between the full images. Views too oblique to match are tried again, slanted."""
        for keypoints in self._attempts(first, second):
            found = self._fit(first, second, *self._match(*keypoints))
            if found and self._is_sure(found, first, second):
                homography = (
                    second.full_from_working
                    @ found.second_from_first
                    @ np.linalg.inv(first.full_from_working)
                )
                ends = (
                    project(first.full_from_working, found.first_xy),
                    project(second.full_from_working, found.second_xy),
                )
                return Registration(homography / homography[2, 2], *ends)
        return None

    def link(self, first: Described, second: Described) -> np.ndarray | None:
        """Matches (2, M, 2) in the full images, also those that parallax or a lens puts off the plane."""
        own, other = self._match(first.keypoints, second.keypoints)
        found = self._fit(first, second, own, other)
        if found is None:
            return None
        seeds = (
            np.linalg.norm(project(found.second_from_first, own) - other, axis=1) < self._settings.inlier_px
        )
        kept = _grown(own, other, seeds, self._settings.inlier_px)
        if kept.sum() < self._settings.least_inliers:
            return None
        return np.array(
            [project(first.full_from_working, own[kept]), project(second.full_from_working, other[kept])]
        )

    def _attempts(self, first: Described, second: Described) -> Iterator[tuple[Keypoints, Keypoints]]:
        yield first.keypoints, second.keypoints
        for angle_deg in TILT_ANGLES_DEG:
            yield self._slanted(first.grey, angle_deg), second.keypoints
            yield first.keypoints, self._slanted(second.grey, angle_deg)

    def _slanted(self, grey: np.ndarray, angle_deg: float) -> Keypoints:
        """The keypoints of the image squeezed along one direction, at their places in the original."""
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), angle_deg, 1), [0, 0, 1]])
        outline = project(turn, corners(size_of(grey)))
        turn = shift(*-outline.min(axis=0)) @ turn
        turned = cv2.warpPerspective(grey, turn, (np.ptp(outline, axis=0).astype(int) + 3).tolist())
        found = self._extract(cv2.resize(turned, None, fx=1 / TILT, fy=1, interpolation=cv2.INTER_AREA))
        return replace(found, xy=project(np.linalg.inv(turn), (found.xy + 0.5) * [TILT, 1] - 0.5))

    def _match(self, first: Keypoints, second: Keypoints) -> tuple[np.ndarray, np.ndarray]:
        """The surest first, and one for each place: SIFT gives some points twice, at two angles."""
        pairs, ratios = match_units(first.descriptors, second.descriptors, self._device)
        pairs = pairs[np.argsort(ratios, kind="stable")][: (ratios < RATIO).sum()]
        pairs = pairs[np.sort(np.unique(first.xy[pairs[:, 0]], axis=0, return_index=True)[1])]
        return first.xy[pairs[:, 0]], second.xy[pairs[:, 1]]

    def _fit(
        self, first: Described, second: Described, own: np.ndarray, other: np.ndarray
    ) -> Registration | None:
        if len(own) < LEAST_SEEDS:
            return None
        homography, agree = cv2.findHomography(
            own, other, cv2.USAC_MAGSAC, self._settings.inlier_px, maxIters=20_000, confidence=0.9999
        )
        if homography is None:
            return None
        guess = Registration(homography, own[agree.ravel() > 0], other[agree.ravel() > 0])
        if not is_plausible(guess, LEAST_SEEDS):
            return None
        views = first, second
        found = confirm(
            [v.grey for v in views], [v.keypoints.xy for v in views], guess, self._settings.inlier_px
        )
        return found if is_plausible(found, 2 * self._settings.least_inliers) else None

    def _is_sure(self, found: Registration, first: Described, second: Described) -> bool:
        size = size_of(first.grey)
        return keeps_shape(found.second_from_first, size) and doubt_px(found, size) < MOST_DOUBT * np.hypot(
            *second.grey.shape
        )


def _grown(own: np.ndarray, other: np.ndarray, seeds: np.ndarray, inlier_px: float) -> np.ndarray:
    """The seeds, and then each match that moves as its nearest accepted neighbours do."""
    kept = seeds
    while kept.sum() >= NEIGHBOURS:
        distances, nearest = KDTree(own[kept]).query(own, NEIGHBOURS)
        around = np.dstack([own[kept][nearest] - own[:, None], np.ones(nearest.shape)])
        expected = (np.linalg.pinv(around) @ other[kept][nearest])[:, 2]
        grown = kept | (
            np.linalg.norm(expected - other, axis=1) < inlier_px + 0.12 * distances[:, 2].clip(0, 100)
        )
        if grown.sum() == kept.sum():
            break
        kept = grown
    return kept
