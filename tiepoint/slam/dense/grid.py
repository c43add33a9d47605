"""An occupancy grid from a mesh, and from the rays along which it was seen."""

import cv2
import numpy as np

from tiepoint.core.poses import transform
from tiepoint.slam.dense.floor import FACES_UP_DEG, FloorPlane
from tiepoint.slam.dense.results import FREE, OCCUPIED, UNKNOWN, Grid, TriangleMesh

LEAST_CELL_M = 0.05
MOST_CELLS = 25_000_000
LOW_RAY_M = 0.3  # A ray that passes higher over the lower height may have passed over a table.
MOST_STEP = 0.75  # In cells: how far the floor may rise from one cell to the next.
RAY_STEPS = 2  # To a cell.


def occupancy_grid(
    mesh: TriangleMesh,
    voxel_m: float,
    floor: FloorPlane,
    rays: list[tuple[np.ndarray, np.ndarray]],
    heights_m: tuple[float, float],
) -> Grid:
    """`rays` are each view's place with the points (N, 3) that it saw.

    A cell is occupied where a surface lies between the heights over the floor near it. It is free where the
    floor was seen, or a ray passed low over it. The lower height is at least two voxels.
    """
    world_from_grid = _frame_on(floor)
    grid_from_world = np.linalg.inv(world_from_grid)
    points = transform(grid_from_world, mesh.vertices)
    cameras = transform(grid_from_world, np.array([place for place, _ in rays]))
    low, high = (bound(np.vstack([points, cameras])[:, :2], axis=0) for bound in (np.min, np.max))
    cell_m = round(max(LEAST_CELL_M, voxel_m, float(np.sqrt(np.prod(high - low) / MOST_CELLS))), 3)
    origin_m = (np.floor(low / cell_m) - 1) * cell_m
    shape = tuple(np.ceil((high - origin_m) / cell_m).astype(int)[::-1] + 1)
    heights_m = max(heights_m[0], 2 * voxel_m), heights_m[1]

    def cells_of(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns, rows = np.floor((places[:, :2] - origin_m) / cell_m).astype(int).T
        return rows.clip(0, shape[0] - 1), columns.clip(0, shape[1] - 1)

    lowest_m = np.full(shape, np.inf)
    level = points[mesh.normals @ floor.up > np.cos(np.radians(FACES_UP_DEG))]
    np.minimum.at(lowest_m, cells_of(level), level[:, 2])
    is_floor = _connected_floor(lowest_m, cell_m, voxel_m)
    floor_m = _from_nearest(lowest_m, is_floor)

    def in_band(places: np.ndarray, top_m: float) -> tuple[np.ndarray, np.ndarray]:
        over_m = places[:, 2] - floor_m[cells_of(places)]
        return cells_of(places[(over_m >= heights_m[0]) & (over_m <= top_m)])

    cells = np.where(is_floor, FREE, UNKNOWN).astype(np.int8)
    for camera, (_, seen) in zip(cameras, rays, strict=True):
        cells[in_band(_along(camera, transform(grid_from_world, seen), cell_m), heights_m[0] + LOW_RAY_M)] = (
            FREE
        )
    cells[in_band(points, heights_m[1])] = OCCUPIED
    return Grid(cells, cell_m, origin_m, heights_m, world_from_grid)


def _frame_on(floor: FloorPlane) -> np.ndarray:
    """Its x is the world's, if that is level already, and otherwise the way that the first camera looks."""
    ahead = np.eye(3)[0 if abs(floor.up[2]) > 0.95 else 2]
    left = np.cross(floor.up, ahead)
    left /= np.linalg.norm(left)
    return np.vstack(
        [np.column_stack([np.cross(left, floor.up), left, floor.up, floor.up * floor.level_m]), [0, 0, 0, 1]]
    )


def _connected_floor(lowest_m: np.ndarray, cell_m: float, voxel_m: float) -> np.ndarray:
    """The level cells that join the floor's plane by small steps, so that a street may rise and fall."""
    is_level = np.isfinite(lowest_m)
    step_m = lowest_m - cv2.erode(lowest_m, np.ones((3, 3), np.uint8)).clip(max=1e9)
    _, parts = cv2.connectedComponents(
        (is_level & (step_m < MOST_STEP * cell_m)).view(np.uint8), connectivity=4
    )
    return np.isin(parts, parts[(np.abs(lowest_m) < voxel_m) & (parts > 0)])


def _from_nearest(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    if not is_known.any():
        return np.zeros(values.shape)
    return values[tuple(distance_transform_edt(~is_known, return_distances=False, return_indices=True))]


def _along(start: np.ndarray, ends: np.ndarray, cell_m: float) -> np.ndarray:
    """Points along the rays, which stop two cells short of what they hit."""
    lengths_m = np.linalg.norm(ends - start, axis=1)
    ray, step = np.nonzero(
        np.arange(0, lengths_m.max(initial=0), cell_m / RAY_STEPS) < lengths_m[:, None] - 2 * cell_m
    )
    return start + (ends - start)[ray] * (step * cell_m / RAY_STEPS / lengths_m[ray])[:, None]
