"""Pictures of a mesh and of an occupancy grid."""

import cv2
import numpy as np

from tiepoint.core.poses import transform
from tiepoint.slam.dense.results import FREE, OCCUPIED, DenseMap, Grid, TriangleMesh
from tiepoint.viz.drawing import ORANGE, draw_path, panels

SIZE = (880, 600)
FOCAL_PX = 620
MOST_SPLAT_PX = 40
LOOK_DOWN = 0.2  # Radians.


def dense_pictures(dense: DenseMap, world_from_cameras: np.ndarray) -> dict[str, np.ndarray]:
    """By title: the mesh from behind the middle camera, in colour and by its shape, and the grid."""
    pose = world_from_cameras[len(world_from_cameras) // 2]
    behind = np.eye(4)
    behind[:3, :3] = cv2.Rodrigues(np.array([-LOOK_DOWN, 0, 0]))[0]
    behind[:3, 3] = 0, -10 * dense.voxel_m, -15 * dense.voxel_m
    colour, shape = _rendered(dense.mesh, dense.voxel_m, pose @ behind)
    pictures = {"The mesh": colour, "Its shape": shape}
    return pictures | (
        {"The grid, with the path": _grid_picture(dense.grid, world_from_cameras)} if dense.grid else {}
    )


def dense_preview(dense: DenseMap, world_from_cameras: np.ndarray) -> np.ndarray:
    return panels(dense_pictures(dense, world_from_cameras))


def _rendered(
    mesh: TriangleMesh, voxel_m: float, world_from_camera: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex as a square of its voxel's size, the nearest on top. Back faces are left out."""
    points = transform(np.linalg.inv(world_from_camera), mesh.vertices)
    normals = mesh.normals @ world_from_camera[:3, :3]
    rows = np.flatnonzero(
        (points[:, 2] > voxel_m) & ((normals * points).sum(axis=1) < 0.1 * np.linalg.norm(points, axis=1))
    )
    rows = rows[np.argsort(points[rows, 2], kind="stable")]
    xy = FOCAL_PX * points[rows, :2] / points[rows, 2:] + np.divide(SIZE, 2)
    sides = np.ceil(1.3 * FOCAL_PX * voxel_m / points[rows, 2]).clip(1, MOST_SPLAT_PX).astype(int)
    is_inside = ((xy >= 0) & (xy < SIZE)).all(axis=1)
    nearest = np.full(SIZE[::-1], float(len(rows)))
    for side in np.unique(sides[is_inside]):
        ranks = np.flatnonzero(is_inside & (sides == side))
        layer = np.full(SIZE[::-1], float(len(rows)))
        np.minimum.at(layer, tuple(xy[ranks].astype(int).T[::-1]), ranks)
        nearest = np.minimum(nearest, cv2.erode(layer, np.ones((side, side), np.uint8)))
    light = 60 + 180 * (normals[rows] @ [-0.3, -0.65, -0.7]).clip(0)
    shown = nearest.astype(int)
    colour, shape = (
        np.vstack([values, [255] * 3]).astype(np.uint8)[shown]
        for values in (mesh.colours[rows], np.repeat(light[:, None], 3, 1))
    )
    return colour, shape


def _grid_picture(grid: Grid, world_from_cameras: np.ndarray) -> np.ndarray:
    """Free is white, occupied is black, and unknown is grey."""
    greys = np.select([grid.cells == FREE, grid.cells == OCCUPIED], [255, 0], 190).astype(np.uint8)
    scale = min(SIZE[0] / greys.shape[1], SIZE[1] / greys.shape[0])
    size = np.ceil(np.multiply(greys.shape[::-1], scale)).astype(int).tolist()
    image = cv2.cvtColor(cv2.resize(greys, size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR)
    path = transform(np.linalg.inv(grid.world_from_grid), world_from_cameras[:, :3, 3])[:, :2]
    draw_path(image, (path - grid.origin_m) / grid.cell_m * scale, ORANGE, 2)
    return np.ascontiguousarray(image[::-1])
