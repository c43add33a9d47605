"""A volume's surface by surface nets (Gibson, 1998): a vertex in each cell that it crosses, and a quad round
each edge that it crosses.
"""

import numpy as np

from tiepoint.runtime.compiled import compiled
from tiepoint.slam.dense.results import TriangleMesh
from tiepoint.slam.dense.volume import SIDE, Volume

MOST_STEP = 1.3  # In truncations. A larger one leads from free space to behind something, not across it.
LEAST_QUADS = 16  # A smaller piece is noise.
NO_VERTEX = -1


def extract_mesh(volume: Volume, least_views: int) -> TriangleMesh:
    neighbours = volume.neighbours() if len(volume.places) else np.zeros((0, 3, 3, 3), np.int64)
    numbers = np.full(volume.voxels.shape, NO_VERTEX, np.int32)
    starts, axes, shares, colours, faces_out = _crossings(volume.voxels, neighbours, least_views)
    quads = _number_cells(starts, axes, neighbours, numbers)
    is_whole = (quads != NO_VERTEX).all(axis=1)
    is_whole[is_whole] = _is_in_a_large_piece(quads[is_whole])
    points = volume.places[starts[:, 0]] * SIDE + starts[:, 1:] + shares[:, None] * np.eye(3)[axes]
    used, quads = np.unique(
        np.where(faces_out[:, None], quads, quads[:, ::-1])[is_whole], return_inverse=True
    )
    quads = quads.reshape(-1, 4)

    def at_vertices(values: np.ndarray) -> np.ndarray:
        """The mean over each vertex's quads."""
        sums = [np.bincount(quads.ravel(), np.repeat(column, 4), len(used)) for column in values.T]
        return np.column_stack(sums) / np.bincount(quads.ravel(), minlength=len(used))[:, None]

    vertices = at_vertices(points[is_whole]) * volume.voxel_m
    normals = at_vertices(
        np.cross(vertices[quads[:, 2]] - vertices[quads[:, 0]], vertices[quads[:, 3]] - vertices[quads[:, 1]])
    )
    normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-12)
    faces = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32)
    return TriangleMesh(vertices, normals, (at_vertices(colours[is_whole]) / 256).astype(np.uint8), faces)


def _is_in_a_large_piece(quads: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = quads.max(initial=0) + 1
    links = coo_array(
        (np.ones(3 * len(quads), bool), (np.repeat(quads[:, 0], 3), quads[:, 1:].ravel())), (count, count)
    )
    pieces = connected_components(links, directed=False)[1][quads[:, 0]]
    return np.bincount(pieces)[pieces] >= LEAST_QUADS


@compiled(inline="always")
def _found(neighbours: np.ndarray, block: int, i: int, j: int, k: int) -> tuple[int, int, int, int]:
    """The block and the place in it of a voxel that may lie one past this block's sides."""
    return neighbours[block, i // SIDE + 1, j // SIDE + 1, k // SIDE + 1], i % SIDE, j % SIDE, k % SIDE


@compiled()
def _crossings(voxels: np.ndarray, neighbours: np.ndarray, least_views: int) -> tuple[np.ndarray, ...]:
    """For each edge across the surface: its first voxel (block, i, j, k), its axis, how far along it the
    surface lies, the colour there, and whether free space is at its far end.
    """
    rows = []
    for block in range(len(voxels)):
        for i, j, k in np.ndindex(SIDE, SIDE, SIDE):
            own = voxels[block, i, j, k]
            if own.views < least_views:
                continue
            for axis in range(3):
                there = _found(neighbours, block, i + (axis == 0), j + (axis == 1), k + (axis == 2))
                if there[0] < 0:
                    continue
                other = voxels[there]
                step = other.distance - own.distance
                if (
                    other.views >= least_views
                    and (own.distance < 0) != (other.distance < 0)
                    and abs(step) < MOST_STEP
                ):
                    inner = own.colour if own.distance < 0 else other.colour
                    rows.append(
                        (block, i, j, k, axis, -own.distance / step, inner[0], inner[1], inner[2], step > 0)
                    )
    starts = np.empty((len(rows), 4), np.int64)
    axes = np.empty(len(rows), np.int64)
    shares = np.empty(len(rows))
    colours = np.empty((len(rows), 3))
    faces_out = np.empty(len(rows), np.bool_)
    for number, row in enumerate(rows):
        starts[number] = row[:4]
        axes[number] = row[4]
        shares[number] = row[5]
        colours[number] = row[6:9]
        faces_out[number] = row[9]
    return starts, axes, shares, colours, faces_out


@compiled()
def _number_cells(
    starts: np.ndarray, axes: np.ndarray, neighbours: np.ndarray, numbers: np.ndarray
) -> np.ndarray:
    """(E, 4): the vertices of the cells round each edge, anticlockwise about its axis."""
    quads = np.full((len(axes), 4), NO_VERTEX, np.int64)
    count = 0
    cell = np.empty(3, np.int64)
    for edge, axis in enumerate(axes):
        for corner, (first, second) in enumerate(((-1, -1), (0, -1), (0, 0), (-1, 0))):
            cell[:] = starts[edge, 1:]
            cell[(axis + 1) % 3] += first
            cell[(axis + 2) % 3] += second
            there = _found(neighbours, starts[edge, 0], cell[0], cell[1], cell[2])
            if there[0] >= 0:
                if numbers[there] == NO_VERTEX:
                    numbers[there] = count
                    count += 1
                quads[edge, corner] = numbers[there]
    return quads
