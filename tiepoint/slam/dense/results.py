"""What dense mapping gives."""

from dataclasses import dataclass

import numpy as np

UNKNOWN = -1
FREE = 0
OCCUPIED = 100
"""As in ROS's OccupancyGrid."""


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    """The surfaces that stand still.

    Attributes:
        vertices: (N, 3) in the poses' world.
        normals: (N, 3) unit vectors that point into free space.
        colours: (N, 3) uint8 BGR.
        faces: (M, 3) rows of `vertices`, anticlockwise as seen from free space.
    """

    vertices: np.ndarray
    normals: np.ndarray
    colours: np.ndarray
    faces: np.ndarray


@dataclass(frozen=True, eq=False)
class Grid:
    """What stands between two heights over the floor.

    Attributes:
        cells: (rows, columns) int8, `FREE`, `OCCUPIED` or `UNKNOWN`. Columns run along x, and rows along y.
        origin_m: The x and y of the first cell's outer corner.
        world_from_grid: (4, 4). The grid's z points up, and is 0 on the floor.
    """

    cells: np.ndarray
    cell_m: float
    origin_m: np.ndarray
    heights_m: tuple[float, float]
    world_from_grid: np.ndarray


@dataclass(frozen=True, eq=False)
class DenseMap:
    """`grid` is None where nothing says what is level, and `notes` then say so."""

    mesh: TriangleMesh
    grid: Grid | None
    voxel_m: float
    notes: tuple[str, ...] = ()
