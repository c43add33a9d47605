"""What two views of one camera tell, from unit rays (N, 3) to the same points."""

import cv2
import numpy as np

from tiepoint.core.poses import rigid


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
) -> tuple[np.ndarray, np.ndarray] | None:
    """`old_from_new` with a translation of length 1, by the essential matrix, and which rays agree."""
    first, second = (np.ascontiguousarray(rays[:, :2] / rays[:, 2:]) for rays in (new, old))
    essential, agree = cv2.findEssentialMat(first, second, np.eye(3), cv2.USAC_ACCURATE, 0.999, tolerance_rad)
    if essential is None:
        return None
    _, rotation, translation, agree, _ = cv2.recoverPose(
        essential[:3], first, second, np.eye(3), distanceThresh=1e4, mask=agree
    )
    return rigid(rotation, translation.ravel()), agree.ravel() > 0


def triangulate(
    world_from_old: np.ndarray, old: np.ndarray, world_from_new: np.ndarray, new: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points on the new rays, and two angles: the parallax, negative behind, and how far the rays miss."""
    old, new = old @ world_from_old[:3, :3].T, new @ world_from_new[:3, :3].T
    baseline = world_from_new[:3, 3] - world_from_old[:3, 3]
    normals = np.cross(baseline, old)
    spans = np.linalg.norm(normals, axis=1) + 1e-12
    normals /= spans[:, None]
    parallax = np.einsum("ij,ij->i", np.cross(old, new), normals)
    points = world_from_new[:3, 3] + new * (spans / np.maximum(parallax, 1e-4))[:, None]
    return points, parallax, np.abs(np.einsum("ij,ij->i", new, normals))


turn_between = rotation_between
