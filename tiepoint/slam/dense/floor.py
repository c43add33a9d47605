"""Find the floor in a mesh: the lowest large surface that faces up, with next to nothing below it."""

from typing import NamedTuple

import numpy as np

from tiepoint.slam.dense.results import TriangleMesh

MOST_TILT_DEG = 50  # Between the floor's normal and the cameras' own up.
FACES_UP_DEG = 20
LEAST_AREA_M2 = 1.0
LEAST_SHARE = 0.15  # Of the largest level surface, which may be a table.
MOST_BELOW = 0.02
THICKNESS = 2  # In voxels.
MOST_SLOPE = 0.03  # How far a street may fall below its plane, for each metre from the cameras' path.
MOST_SAMPLES = 20_000


class FloorPlane(NamedTuple):
    """Its points have `point @ up == level_m`."""

    up: np.ndarray
    level_m: float


def find_floor(
    mesh: TriangleMesh, voxel_m: float, world_from_cameras: np.ndarray, gravity: np.ndarray | None
) -> FloorPlane | None:
    stride = len(mesh.vertices) // MOST_SAMPLES + 1
    points, normals = mesh.vertices[::stride], mesh.normals[::stride]
    up = (
        -gravity
        if gravity is not None
        else _commonest_normal(normals, -world_from_cameras[:, :3, 1].mean(axis=0))
    )
    if up is None:
        return None
    faces_up = normals @ up > np.cos(np.radians(FACES_UP_DEG))
    heights_m = np.sort(points[faces_up] @ up)
    counts = np.searchsorted(heights_m, heights_m + 2 * THICKNESS * voxel_m) - np.arange(len(heights_m))
    least = max(LEAST_AREA_M2 / voxel_m**2 / stride, LEAST_SHARE * counts.max(initial=0))
    if not (counts >= least).any():
        return None
    lowest_m = heights_m[np.argmax(counts >= least)]
    on_it = points[
        faces_up & (np.abs(points @ up - lowest_m - 2 * THICKNESS * voxel_m) < 2 * THICKNESS * voxel_m)
    ]
    if gravity is None:
        normal = np.linalg.eigh(np.cov(on_it.T))[1][:, 0]
        up = normal * np.sign(normal @ up)
    level_m = float(np.median(on_it @ up))
    slack_m = 2 * THICKNESS * voxel_m + MOST_SLOPE * np.linalg.norm(points - on_it.mean(axis=0), axis=1)
    is_lowest = (points @ up < level_m - slack_m).mean() < MOST_BELOW
    is_under_the_cameras = np.median(world_from_cameras[:, :3, 3] @ up) > level_m
    return FloorPlane(up, level_m) if is_lowest and is_under_the_cameras else None


def _commonest_normal(normals: np.ndarray, cameras_up: np.ndarray) -> np.ndarray | None:
    """By mean shift, among those that could be a floor's."""
    rough = cameras_up / np.linalg.norm(cameras_up).clip(1e-9)
    near = normals[normals @ rough > np.cos(np.radians(MOST_TILT_DEG))]
    if not len(near):
        return None
    least_cosine = np.cos(np.radians(FACES_UP_DEG / 2))
    tried = near[:: len(near) // 200 + 1]
    up = tried[(tried @ near.T > least_cosine).sum(axis=1).argmax()]
    for _ in range(5):
        up = near[near @ up > least_cosine].sum(axis=0)
        up /= np.linalg.norm(up)
    return up
