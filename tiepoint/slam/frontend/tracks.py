"""Track corners from frame to frame, by pyramidal Lucas-Kanade (KLT)."""

import cv2
import numpy as np

from tiepoint.core.pixels import size_of
from tiepoint.features.matching import match_mutual
from tiepoint.geometry.corners import in_view
from tiepoint.geometry.klt import Klt

WINDOW_PX = 9
BLURRED_WINDOW_PX = 16
ROUND_TRIP_SHARE = 1 / 15  # Of the window.
USUAL_LOSS = 0.1  # Of the points.
JUMP_KEYPOINTS = 1000
JUMP_TOLERANCE = 0.015  # Of the image's width. It leaves room for parallax.
LEAST_JUMP_MATCHES = 12


def track_points(old: np.ndarray, new: np.ndarray, xy: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """Where points (N, 2) went; NaN for those that do not lead back to where they were.

    Where many are lost, a jolt, blur or noise is the likely cause, so a larger window searches for them.
    """
    went = _there_and_back(old, new, xy, guesses, WINDOW_PX, 2)
    lost = np.isnan(went[:, 0])
    if lost.sum() > USUAL_LOSS * len(xy):
        went[lost] = _there_and_back(old, new, xy[lost], guesses[lost], BLURRED_WINDOW_PX, 3)
        lost = np.isnan(went[:, 0])
    if lost.sum() > len(xy) / 2:
        went[lost] = _there_and_back(old, new, xy[lost], xy[lost], BLURRED_WINDOW_PX, 4)
    return went


def track_across_jump(old: np.ndarray, new: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The same for a step, turn or zoom beyond KLT's reach. ORB matches first warp one image to the other."""
    orb = cv2.ORB_create(JUMP_KEYPOINTS, 1.3, 5, edgeThreshold=19, fastThreshold=5)
    (old_points, old_descriptors), (new_points, new_descriptors) = (
        orb.detectAndCompute(image, None) for image in (old, new)
    )
    lost = np.full(xy.shape, np.nan, np.float32)
    pairs = match_mutual(old_descriptors, new_descriptors) if old_points and new_points else np.empty((0, 2))
    if len(pairs) < LEAST_JUMP_MATCHES:
        return lost
    new_from_old, agree = cv2.findHomography(
        cv2.KeyPoint.convert(old_points)[pairs[:, 0]],
        cv2.KeyPoint.convert(new_points)[pairs[:, 1]],
        cv2.USAC_DEFAULT,
        JUMP_TOLERANCE * new.shape[1],
    )
    if new_from_old is None or agree.sum() < LEAST_JUMP_MATCHES:
        return lost
    warped = cv2.warpPerspective(old, new_from_old, size_of(new), borderValue=128)
    guesses = cv2.perspectiveTransform(xy[:, None].astype(np.float32), new_from_old)[:, 0]
    return _there_and_back(warped, new, guesses, guesses, BLURRED_WINDOW_PX, 2)


def _there_and_back(
    old: np.ndarray, new: np.ndarray, xy: np.ndarray, guesses: np.ndarray, window_px: int, levels: int
) -> np.ndarray:
    went = np.full(xy.shape, np.nan, np.float32)
    rows = np.flatnonzero(in_view(guesses, new))
    if len(rows):
        klt = Klt(window_px, levels, steps=15, least_step_px=0.02)
        there = klt.there_and_back(old, new, xy[rows], ROUND_TRIP_SHARE * window_px, guesses[rows])
        is_inside = in_view(there, new)
        went[rows[is_inside]] = there[is_inside]
    return went
