"""Extend a homography's inliers to the matches that parallax or a lens puts off its plane."""

import cv2
import numpy as np

from tiepoint.core.pixels import size_of
from tiepoint.geometry.homography import project
from tiepoint.stitching.registration.described import Described
from tiepoint.stitching.registration.refinement import klt

NEIGHBOURS = 10
SLACK = 0.12  # How far a match may stray from its neighbours' motion, as a share of its distance from them.
LEAST_NCC = 0.75
BARE = 0.03  # Of the diagonal, as is the next.
MOST_PARALLAX = 0.2


def grown(own: np.ndarray, other: np.ndarray, seeds: np.ndarray, inlier_px: float) -> np.ndarray:
    """Which matches are seeds, or move as their nearest accepted neighbours do."""
    kept = seeds.copy()
    while NEIGHBOURS <= kept.sum() < len(kept):
        rest = np.flatnonzero(~kept)
        distances, nearest = _nearest(own[rest], own[kept])
        # The affine map of the neighbours, by least squares about the match: its constant is the prediction.
        around = np.dstack([own[kept][nearest] - own[rest, None], np.ones(nearest.shape)])
        affine = np.linalg.solve(around.mT @ around + 1e-9 * np.eye(3), around.mT @ other[kept][nearest])
        misses = np.linalg.norm(affine[:, 2] - other[rest], axis=1)
        joins = misses < inlier_px + SLACK * distances[:, 2].clip(0, 100)
        if not joins.any():
            break
        kept[rest[joins]] = True
    return kept


def tracked(
    first: Described, second: Described, homography: np.ndarray, own: np.ndarray, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """More matches, where descriptors find none: on faint or repeating texture.

    The first image's corners are tracked into the second, from where the nearest known matches put them.
    """
    small_from_first, small_from_second = (np.linalg.inv(each.working_from_small) for each in (first, second))
    second_from_first = small_from_second @ homography @ first.working_from_small
    start = first.corners
    there = project(second_from_first, start)
    start = start[((there >= 0) & (there < size_of(second.small))).all(axis=1)]
    if not len(start) or len(own) < NEIGHBOURS:
        return own[:0], other[:0]
    known = project(small_from_first, own)
    parallax = project(small_from_first @ np.linalg.inv(homography), other) - known
    guess = start + np.median(parallax[_nearest(start, known)[1][:, :5]], axis=1)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(
        second.small, second_from_first, size_of(first.small), flags=flags, borderValue=128
    )
    start, end = klt(first.small, warped, start, guess, levels=2, least_ncc=LEAST_NCC)
    return project(first.working_from_small, start), project(homography @ first.working_from_small, end)


def matched_share(first: Described, second: Described, homography: np.ndarray, matched: np.ndarray) -> float:
    """How much of the detail in the overlap has one of the first image's `matched` points near it.

    It is low where only one repeated thing joins two views, and all around that thing differs.
    """
    strongest = project(first.working_from_small, first.corners[: len(first.corners) // 2])
    there = project(homography, strongest)
    shared = strongest[((there >= 0) & (there < size_of(second.grey))).all(axis=1)]
    if not len(shared) or len(matched) < NEIGHBOURS:
        return 0.5
    is_matched = _nearest(shared, matched)[0][:, 1] < BARE * np.hypot(*first.grey.shape)
    return float((is_matched.sum() + 2) / (len(shared) + 4))


def is_bare(
    own: np.ndarray, other: np.ndarray, accepted: np.ndarray, diagonal_px: float, homography: np.ndarray
) -> np.ndarray:
    """Which matches lie away from the `accepted` ones (2, M, 2), and could be off their plane by parallax."""
    if accepted.shape[1] < NEIGHBOURS:
        return np.zeros(len(own), bool)
    parallax_px = np.linalg.norm(project(homography, own) - other, axis=1)
    return (_nearest(own, accepted[0])[0][:, 2] > BARE * diagonal_px) & (
        parallax_px < MOST_PARALLAX * diagonal_px
    )


def _nearest(xy: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, `NEIGHBOURS`) each: distances and indices."""
    return cv2.batchDistance(xy.astype(np.float32), among.astype(np.float32), cv2.CV_32F, K=NEIGHBOURS)
