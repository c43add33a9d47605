"""A registered pair of images, and the plain way to one: nearest descriptors, then RANSAC."""

from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.features.matching import match_nearest
from tiepoint.stitching.settings import RegistrationSettings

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
    first_xy = first.xy[pairs[:, 0]]
    second_xy = second.xy[pairs[:, 1]]
    homography, mask = cv2.findHomography(
        first_xy, second_xy, cv2.RANSAC, settings.inlier_px, maxIters=10_000, confidence=0.999
    )
    if homography is None:
        return None
    found = Registration(homography, first_xy[mask.ravel() > 0], second_xy[mask.ravel() > 0])
    return found if is_plausible(found, settings.least_inliers) else None


def is_plausible(found: Registration, least_inliers: int) -> bool:
    """Chance agreement piles matches onto a few points, or mirrors or collapses the image."""
    if min(len(np.unique(xy.round(), axis=0)) for xy in (found.first_xy, found.second_xy)) < least_inliers:
        return False
    homography = found.second_from_first
    area_ratios = np.linalg.det(homography) / (found.first_xy @ homography[2, :2] + homography[2, 2]) ** 3
    return bool(((area_ratios > MOST_ZOOM**-2) & (area_ratios < MOST_ZOOM**2)).all())
