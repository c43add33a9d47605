"""One image as the default registration sees it. What is costly is found only when it is asked for."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from tiepoint.core.keypoints import Keypoints, to_grey
from tiepoint.core.pixels import sample, size_of
from tiepoint.features import sift
from tiepoint.features.patches import cut_patches
from tiepoint.geometry.homography import corners, project, shift
from tiepoint.stitching.registration.refinement import normalised

WORKING_PIXELS = 1_500_000
CORNERS = 800
TILT = 2.5


class Described:
    """`grey` is the image at the working size, in which all its keypoints lie.

    `quick` are RootSIFT keypoints, from a copy of at most `quick_pixels`. `mask` is 0 where none may lie.
    `found` is what `quick_keypoints` gave for this image, if that has run already.
    """

    def __init__(
        self,
        image: np.ndarray,
        count: int,
        quick_pixels: int,
        describe: Callable[[np.ndarray], np.ndarray],
        mask: np.ndarray | None = None,
        found: Keypoints | None = None,
    ) -> None:
        self.size = size_of(image)
        self.grey, self.full_from_working = _working(image)
        self._count = count
        self._describe = describe
        self._mask = mask
        self._small, self.working_from_small = _reduced(self.grey, quick_pixels)
        if found is None:
            found = sift.extractor(count, sift.FAINT_CONTRAST)(self._small)
        roots = np.sqrt(found.descriptors / (found.descriptors.sum(axis=1, keepdims=True) + 1e-9))
        self.quick = self._unmasked(
            replace(found, xy=project(self.working_from_small, found.xy), descriptors=roots)
        )

    def in_full(self, xy: np.ndarray) -> np.ndarray:
        return project(self.full_from_working, xy)

    @cached_property
    def small(self) -> np.ndarray:
        """The quick keypoints' copy, with its contrast normalised."""
        return normalised(self._small)

    @cached_property
    def corners(self) -> np.ndarray:
        """(N, 2) in the small copy, spread all over it, however faint."""
        apart_px = (self._small.size / CORNERS / 2) ** 0.5
        found = cv2.goodFeaturesToTrack(self._small, CORNERS * 2, 1e-4, apart_px, blockSize=5)
        xy = np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)
        return xy[self._is_unmasked(project(self.working_from_small, xy))]

    @cached_property
    def keypoints(self) -> Keypoints:
        """Down to a faint contrast, and without descriptors."""
        return self._unmasked(sift.detect(self.grey, self._count, sift.FAINT_CONTRAST))

    @cached_property
    def learned(self) -> Keypoints:
        return replace(self.keypoints, descriptors=self._describe(cut_patches(self.grey, self.keypoints)))

    def slanted(self, angle_deg: float) -> Keypoints:
        """The learned keypoints of the image squeezed along one direction, at their true places."""
        rotation = np.vstack([cv2.getRotationMatrix2D((0, 0), angle_deg, 1), [0, 0, 1]])
        outline = project(rotation, corners(size_of(self.grey)))
        rotation = shift(*-outline.min(axis=0)) @ rotation
        rotated = cv2.warpPerspective(self.grey, rotation, (np.ptp(outline, axis=0).astype(int) + 3).tolist())
        squeezed = cv2.resize(rotated, None, fx=1 / TILT, fy=1, interpolation=cv2.INTER_AREA)
        found = sift.detect(squeezed, self._count, sift.FAINT_CONTRAST)
        xy = project(np.linalg.inv(rotation), (found.xy + 0.5) * [TILT, 1] - 0.5)
        return replace(found, xy=xy, descriptors=self._describe(cut_patches(squeezed, found)))

    def _unmasked(self, found: Keypoints) -> Keypoints:
        return found[self._is_unmasked(found.xy)]

    def _is_unmasked(self, xy: np.ndarray) -> np.ndarray:
        return np.ones(len(xy), bool) if self._mask is None else sample(self._mask, self.in_full(xy)) > 0


def quick_keypoints(image: np.ndarray, count: int, most_pixels: int) -> Keypoints:
    """SIFT, in the pixels of a small copy."""
    return sift.extractor(count, sift.FAINT_CONTRAST)(_reduced(_working(image)[0], most_pixels)[0])


def _working(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grey, full_from_working = _reduced(to_grey(image), WORKING_PIXELS)
    if grey.dtype != np.uint8:  # Deep images often use a small part of their range.
        grey = cv2.convertScaleAbs(grey, alpha=255 / max(grey.max(), 1))
    return grey, full_from_working


def _reduced(grey: np.ndarray, most_pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The smaller image, and the homography from its pixels to the given one's."""
    size = np.array(size_of(grey))
    smaller = np.ceil(size * min(1, most_pixels / grey.size) ** 0.5).astype(int)
    given_from_smaller = shift(-0.5, -0.5) @ np.diag([*size / smaller, 1]) @ shift(0.5, 0.5)
    return cv2.resize(grey, smaller.tolist(), interpolation=cv2.INTER_AREA), given_from_smaller
