"""Make labelled patches as Brown's were made, from views whose correspondence is known.

The views are random warps of photos. A point is a SIFT keypoint found again in a view.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Keypoints, to_grey
from tiepoint.core.pixels import size_of
from tiepoint.features import sift
from tiepoint.features.patches import cut_patches
from tiepoint.geometry.homography import corners, project, shift
from tiepoint.lab.training.descriptor.settings import PatchSetSettings

SAME_POINT_PX = 2.0
SAME_SCALE_OCTAVES = 0.25
SAME_ANGLE_DEG = 22.5
DIFFERENT_POINT_PX = 10.0


@dataclass(frozen=True)
class PatchSet:
    """Patches (P, 64, 64) sorted by their point ids (P,), and pairs (N, 2) of patch numbers."""

    patches: np.ndarray
    points: np.ndarray
    pairs: np.ndarray


def make_patch_set(photos: Iterable[np.ndarray], settings: PatchSetSettings) -> PatchSet:
    random = np.random.default_rng(settings.seed)
    patches = []
    points = []
    places = []
    for number, photo in enumerate(map(to_grey, photos)):
        originals = sift.detect(photo, settings.keypoints)
        ids = number * settings.keypoints + np.arange(len(originals))
        observations = [(photo, originals, np.arange(len(originals)))]
        for _ in range(settings.views):
            view, view_from_photo = random_view(photo, settings.narrowest, random)
            found = sift.detect(view, 2 * settings.keypoints)
            own, partners = _correspond(originals, found, view_from_photo)
            observations.append((view, found[partners], own))
        for image, keypoints, own in observations:
            patches.append(cut_patches(image, keypoints))
            points.append(ids[own])
            places.append(
                np.column_stack([originals.xy[own], np.full(len(own), number * DIFFERENT_POINT_PX * 2)])
            )
    all_points = np.concatenate(points)
    kept = np.flatnonzero(np.bincount(all_points)[all_points] > 1)
    kept = kept[np.argsort(all_points[kept], kind="stable")]
    pairs = _draw_pairs(all_points[kept], np.vstack(places)[kept], settings.pairs, random)
    return PatchSet(np.concatenate(patches)[kept], all_points[kept], pairs)


def random_view(
    photo: np.ndarray, narrowest: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The photo from elsewhere, in other light, blurred and noisy; and `view_from_photo`."""
    size = size_of(photo)
    outline = corners(size) - np.array(size) / 2
    moved = outline + random.uniform(-0.12, 0.12, (4, 2)) * min(size)
    moved = moved @ cv2.getRotationMatrix2D((0, 0), random.uniform(0, 180), 1)[:, :2]
    moved[:, 0] *= random.uniform(narrowest, 1.0)
    rotation = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), 2 ** random.uniform(-0.6, 0.3))[:, :2]
    moved = moved @ rotation.T
    warp = cv2.getPerspectiveTransform(corners(size).astype(np.float32), moved.astype(np.float32))
    view_from_photo = shift(*-moved.min(axis=0)) @ warp
    view_size = np.ptp(moved, axis=0).astype(int).tolist()
    view = cv2.warpPerspective(photo, view_from_photo, view_size, borderValue=float(photo.mean()))
    light = cv2.GaussianBlur(view / np.float32(255), (0, 0), random.uniform(0.3, 1.6))
    light = light ** (2 ** random.uniform(-0.7, 0.7)) * random.uniform(0.6, 1.2) * 255
    noise = random.normal(0, random.uniform(0, 5), view.shape)
    return (light + noise).clip(0, 255).astype(np.uint8), view_from_photo


def _correspond(originals: Keypoints, found: Keypoints, warp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the keypoints that agree in place, scale and angle."""
    if not len(originals) or not len(found):
        return np.empty(0, int), np.empty(0, int)
    centres = project(warp, originals.xy)
    jacobians = np.stack([project(warp, originals.xy + step) - centres for step in np.eye(2)], axis=-1)
    sizes = originals.size * np.sqrt(np.abs(np.linalg.det(jacobians)))
    # An angle is a gradient's direction, which maps by the inverse transpose.
    directions = np.column_stack(
        [np.cos(np.radians(originals.angle_deg)), np.sin(np.radians(originals.angle_deg))]
    )
    dx, dy = np.linalg.solve(jacobians.swapaxes(1, 2), directions[..., None])[..., 0].T
    near = KDTree(centres).sparse_distance_matrix(KDTree(found.xy), SAME_POINT_PX, output_type="ndarray")
    own = near["i"]
    partners = near["j"]
    rotation_deg = (np.degrees(np.arctan2(dy, dx))[own] - found.angle_deg[partners] + 180) % 360 - 180
    octaves = np.log2(sizes[own] / found.size[partners])
    agree = (np.abs(rotation_deg) <= SAME_ANGLE_DEG) & (np.abs(octaves) <= SAME_SCALE_OCTAVES)
    own, first = np.unique(own[agree], return_index=True)
    return own, partners[agree][first]


def _draw_pairs(
    points: np.ndarray, places: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """`places` (P, 3) are far apart for patches of different photos, or of different spots in one."""
    if not len(points) or np.ptp(places, axis=0).max() <= 2 * DIFFERENT_POINT_PX:
        raise TiepointError("the photos have too few keypoints to cut patches from")
    first = random.integers(len(points), size=count // 2)
    start, stop = (np.searchsorted(points, points[first], side) for side in ("left", "right"))
    second = start + (first - start + random.integers(1, stop - start)) % (stop - start)
    pairs = np.column_stack([first, second])
    while len(pairs) < count:
        drawn = random.integers(len(points), size=(count - len(pairs), 2))
        apart = np.linalg.norm(places[drawn[:, 0]] - places[drawn[:, 1]], axis=1) > DIFFERENT_POINT_PX
        pairs = np.vstack([pairs, drawn[apart]])
    return random.permutation(pairs)
