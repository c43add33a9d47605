"""Check a homography against the pixels, and make it exact."""

import cv2
import numpy as np

from tiepoint.core.pixels import Size, size_of
from tiepoint.geometry.homography import corners, project
from tiepoint.geometry.klt import Klt
from tiepoint.stitching.registration.pairs import Registration

WINDOW_PX = 21
LEAST_NCC = 0.6
ROUNDS = 3
INDEPENDENT_MATCHES = 100  # Neighbours share their errors, so more matches than this add no certainty.


def refine(
    greys: list[np.ndarray], xy: list[np.ndarray], guess: Registration, inlier_px: float
) -> Registration:
    """Warp the finer image onto the coarser, track that one's keypoints `xy` into it, and fit again."""
    homography = guess.second_from_first
    zoom = (
        np.median(np.linalg.det(homography) / (guess.first_xy @ homography[2, :2] + homography[2, 2]) ** 3)
        ** 0.5
    )
    coarse, fine = (1, 0) if zoom < 1 else (0, 1)
    fine_from_coarse = np.linalg.inv(homography) if zoom < 1 else homography
    blurred = cv2.GaussianBlur(greys[fine], (0, 0), 0.5 * max(zoom**2 - 1, zoom**-2 - 1, 0.1) ** 0.5)
    own = normalised(greys[coarse])
    points = np.unique(xy[coarse], axis=0).astype(np.float32)
    for _ in range(ROUNDS):
        there = project(fine_from_coarse, points)
        start = points[((there >= 0) & (there < size_of(blurred))).all(axis=1)]
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        warped = cv2.warpPerspective(
            blurred, fine_from_coarse, size_of(own), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        start, end = klt(own, normalised(warped), start, start, levels=1, least_ncc=LEAST_NCC)
        correction = (
            cv2.findHomography(start, end, cv2.USAC_MAGSAC, inlier_px / 2)[0] if len(start) > 7 else None
        )
        if correction is None:
            return Registration(homography, start[:0], start[:0])
        near = np.linalg.norm(project(correction, start) - end, axis=1) < inlier_px / 2
        ends = [start[near], project(fine_from_coarse, end[near])]
        fine_from_coarse = fine_from_coarse @ correction
    homography = np.linalg.inv(fine_from_coarse) if zoom < 1 else fine_from_coarse
    return Registration(homography / abs(homography[2, 2]), ends[coarse], ends[fine])


def doubt_px(found: Registration, size: Size) -> float:
    """How far the first image's corners may be off in the second, from its matches' spread and scatter."""

    def slopes(xy: np.ndarray) -> np.ndarray:
        """(N, 2, 9): how the points' images move with the homography's entries."""
        own = np.column_stack([xy / max(size), np.ones(len(xy))])
        there = project(homography, xy) / max(size)
        own = own / (xy @ homography[2, :2] + homography[2, 2])[:, None]
        return np.stack(
            [np.hstack([own, 0 * own, -there[:, :1] * own]), np.hstack([0 * own, own, -there[:, 1:] * own])],
            1,
        )

    homography = found.second_from_first
    scatter_px = max(0.5, np.square(project(homography, found.first_xy) - found.second_xy).mean() ** 0.5)
    known = slopes(found.first_xy).reshape(-1, 9)
    spread = np.linalg.pinv(known.T @ known * min(1, INDEPENDENT_MATCHES / len(found.first_xy)), 1e-12)
    at_corners = slopes(corners(size))
    return float(
        scatter_px * np.sqrt(np.einsum("cai,ij,caj->c", at_corners, spread, at_corners).clip(0)).mean()
    )


def normalised(grey: np.ndarray) -> np.ndarray:
    """With the same mean and contrast everywhere, whatever the light was."""
    detail = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    detail -= cv2.blur(detail, (WINDOW_PX, WINDOW_PX))
    return (
        (128 + 40 * detail / np.sqrt(cv2.blur(detail**2, (WINDOW_PX, WINDOW_PX)) + 2))
        .clip(0, 255)
        .astype(np.uint8)
    )


def klt(
    own: np.ndarray, other: np.ndarray, start: np.ndarray, guess: np.ndarray, levels: int, least_ncc: float
) -> tuple[np.ndarray, np.ndarray]:
    """Both ends of the points whose patches are found, and look alike there. The images are `normalised`."""
    end = Klt(WINDOW_PX, levels).follow(own, other, start, guess)
    is_found = np.isfinite(end[:, 0])
    start, end = start[is_found], end[is_found]
    if not len(start):
        return start, end
    offsets = (np.indices((WINDOW_PX,) * 2).reshape(2, -1).T[::2] - WINDOW_PX // 2).astype(np.float32)
    first, second = (
        np.vstack(
            [
                cv2.remap(image, part[:, None] + offsets, None, cv2.INTER_LINEAR)
                for part in np.array_split(xy, len(xy) // 30_000 + 1)
            ]
        )
        - np.float32(128)
        for image, xy in ((own, start), (other, end))
    )
    ncc = (first * second).sum(axis=1) / (np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1) + 1)
    sound = ncc > least_ncc
    return start[sound], end[sound]
