"""Check a fitted rig against the pixels, which its matches cannot do.

A rig that false links have folded or squeezed lays views over others that show something else.
"""

from collections.abc import Collection, Sequence
from itertools import combinations

import cv2
import numpy as np

from tiepoint.stitching.rig.links import Pair
from tiepoint.stitching.rig.rig import RigView

THUMBNAIL_PX = 40  # So coarse that parallax hardly shows.
LEAST_SHARED = 0.4  # Of a view.
LEAST_DETAIL = 3  # Grey levels.
LEAST_CORRELATION = 0.2


def clashing_pairs(
    views: Sequence[RigView], greys: Sequence[np.ndarray], linked: Collection[Pair]
) -> list[Pair]:
    """The views that the rig overlaps widely, though no link joins them and their detail differs."""
    details = [_detail(grey) for grey in greys]
    centres = (np.indices((THUMBNAIL_PX,) * 2)[::-1].reshape(2, -1).T + 0.5) / THUMBNAIL_PX
    rays = np.array(
        [
            view.camera.bearings(centres * view.size - 0.5) @ np.transpose(view.rig_from_camera)
            for view in views
        ]
    )
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    middles = rays.mean(axis=1)
    middles /= np.linalg.norm(middles, axis=1, keepdims=True)
    corner_cosines = np.einsum("vnk,vk->vn", rays, middles).min(axis=1)
    clashing = []
    for a, b in combinations(range(len(views)), 2):
        if (a, b) in linked or middles[a] @ middles[b] < corner_cosines[b]:
            continue
        there = (views[b].camera.project(rays[a] @ np.linalg.inv(views[b].rig_from_camera).T) + 0.5) / views[
            b
        ].size
        is_shared = ((there > 0) & (there < 1)).all(axis=1)
        if is_shared.mean() > LEAST_SHARED:
            lookup = (there[None, is_shared] * THUMBNAIL_PX - 0.5).astype(np.float32)
            own = details[a].ravel()[is_shared]
            other = cv2.remap(details[b], lookup, None, cv2.INTER_LINEAR).ravel()
            if (
                min(own.std(), other.std()) > LEAST_DETAIL
                and np.corrcoef(own, other)[0, 1] < LEAST_CORRELATION
            ):
                clashing.append((a, b))
    return clashing


def _detail(grey: np.ndarray) -> np.ndarray:
    small = cv2.resize(grey, (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.GaussianBlur(small, (0, 0), 0.7) - cv2.GaussianBlur(small, (0, 0), 4)
