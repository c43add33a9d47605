"""What two views of one camera tell, from unit rays (N, 3) to the same points."""

import cv2
import numpy as np

from tiepoint.core.poses import rigid

PLANE_HANDICAP = 0.97  # In a near tie, the essential matrix has used more of the points.
SAME_DIRECTION_RAD = 0.3
RIVAL_SHARE = 0.7  # Of the best step's support.


def rotation_between(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, float]:
    """The `old_from_new` rotation that best explains the rays, and the median angle that it leaves."""
    weights = np.ones(len(old))
    for _ in range(4):
        left, _, right = np.linalg.svd((old * weights[:, None]).T @ new)
        rotation = left * [1, 1, np.linalg.det(left @ right)] @ right
        angles = np.linalg.norm(old - new @ rotation.T, axis=1)
        weights = 1 / (1 + (angles / (np.median(angles) + 1e-9)) ** 2)
    return rigid(rotation, np.zeros(3)), float(np.median(angles))


def step_between(
    old: np.ndarray, new: np.ndarray, tolerance_rad: float
) -> tuple[np.ndarray, np.ndarray, bool] | None:
    """`old_from_new` with a translation of length 1, which rays agree, and whether it has a close rival.

    A plane fits two essential matrices, so a homography's steps compete: most points must lie in front.
    """
    first, second = (np.ascontiguousarray(rays[:, :2] / rays[:, 2:]) for rays in (new, old))
    candidates = []
    essential, _ = cv2.findEssentialMat(first, second, np.eye(3), cv2.USAC_ACCURATE, 0.999, tolerance_rad)
    if essential is not None:
        *rotations, direction = cv2.decomposeEssentialMat(essential[:3])
        candidates += [(rotation, sign * direction, 1.0) for rotation in rotations for sign in (1, -1)]
    homography, _ = cv2.findHomography(first, second, cv2.USAC_ACCURATE, 2 * tolerance_rad)
    if homography is not None:
        _, rotations, directions, _ = cv2.decomposeHomographyMat(homography, np.eye(3))
        candidates += [(*each, PLANE_HANDICAP) for each in zip(rotations, directions, strict=True)]
    steps = []
    for rotation, direction, handicap in candidates:
        step = rigid(rotation, direction.ravel() / (np.linalg.norm(direction) + 1e-12))
        points, parallax, miss = triangulate(np.eye(4), old, step, new)
        agree = (miss < 1.5 * tolerance_rad) & (parallax > 0) & ((points * old).sum(axis=1) > 0)
        steps.append((handicap * agree.sum(), step, agree))
    if not steps:
        return None
    most, best, agree = max(steps, key=lambda each: each[0])
    rivals = [support for support, step, _ in steps if step[:3, 3] @ best[:3, 3] < np.cos(SAME_DIRECTION_RAD)]
    return best, agree, max(rivals, default=0) > RIVAL_SHARE * most


def triangulate(
    world_from_old: np.ndarray, old: np.ndarray, world_from_new: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points on the new rays, and two angles: the parallax, negative behind, and how far the rays miss."""
    old = old @ world_from_old[:3, :3].T
    new = new @ world_from_new[:3, :3].T
    baseline = world_from_new[:3, 3] - world_from_old[:3, 3]
    normals = np.cross(baseline, old)
    spans = np.linalg.norm(normals, axis=1) + 1e-12
    normals /= spans[:, None]
    parallax = np.einsum("ij,ij->i", np.cross(old, new), normals)
    points = world_from_new[:3, 3] + new * (spans / np.maximum(parallax, 1e-4))[:, None]
    return points, parallax, np.abs(np.einsum("ij,ij->i", new, normals))
