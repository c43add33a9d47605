"""Meshes as binary PLY files, and occupancy grids as ROS's map server reads them."""

import re
from pathlib import Path

import numpy as np
import yaml

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import write_image
from tiepoint.slam.dense.results import FREE, OCCUPIED, Grid, TriangleMesh

MESH_FILE = "mesh.ply"
MESH_PREVIEW = "mesh.jpg"
GRID_FILES = ("grid.pgm", "grid.yaml")
_VERTEX = np.dtype([("xyz", "<f4", 3), ("normal", "<f4", 3), ("rgb", "u1", 3)])
_FACE = np.dtype([("count", "u1"), ("vertices", "<i4", 3)])
_GREYS = {FREE: 254, OCCUPIED: 0}
_UNKNOWN_GREY = 205


def write_mesh(path: str | Path, mesh: TriangleMesh) -> None:
    """With normals and colours, for MeshLab, Blender or Open3D.

    Example:
        >>> import tempfile
        >>> mesh = TriangleMesh(np.eye(3), np.eye(3), np.zeros((3, 3)), np.array([[0, 1, 2]]))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_mesh(f"{folder}/mesh.ply", mesh)
        ...     read_mesh(Path(folder, "mesh.ply")).faces.tolist()
        [[0, 1, 2]]
    """
    vertices = np.empty(len(mesh.vertices), _VERTEX)
    vertices["xyz"] = mesh.vertices
    vertices["normal"] = mesh.normals
    vertices["rgb"] = mesh.colours[:, ::-1]
    faces = np.empty(len(mesh.faces), _FACE)
    faces["count"] = 3
    faces["vertices"] = mesh.faces
    with Path(path).open("wb") as file:
        file.writelines([_header(len(vertices), len(faces)), vertices.data, faces.data])


def read_mesh(path: Path) -> TriangleMesh:
    """One that `write_mesh` wrote."""
    with path.open("rb") as file:
        start = file.read(1000)
        counts = [
            int(line.split()[2]) for line in start.split(b"\n") if re.fullmatch(rb"element \w+ \d+", line)
        ]
        if len(counts) != 2 or not start.startswith(header := _header(*counts)):
            raise TiepointError(f"{path}: not a mesh as tiepoint writes it")
        if path.stat().st_size != len(header) + counts[0] * _VERTEX.itemsize + counts[1] * _FACE.itemsize:
            raise TiepointError(f"{path}: is cut short, or has been changed")
        file.seek(len(header))
        vertices = np.fromfile(file, _VERTEX, counts[0])
        faces = np.fromfile(file, _FACE, counts[1])
    return TriangleMesh(vertices["xyz"], vertices["normal"], vertices["rgb"][:, ::-1], faces["vertices"])


def write_grid(folder: Path, grid: Grid) -> None:
    """The image's last row has the least y. The map server ignores `world_from_grid`."""
    greys = np.select([grid.cells == state for state in _GREYS], list(_GREYS.values()), _UNKNOWN_GREY)
    write_image(folder / GRID_FILES[0], greys[::-1].astype(np.uint8))
    lines = {
        "image": GRID_FILES[0],
        "mode": "trinary",
        "resolution": grid.cell_m,
        "origin": [*np.round(grid.origin_m, 6).tolist(), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
        "heights_m": list(grid.heights_m),
        "world_from_grid": grid.world_from_grid.round(9).tolist(),
    }
    (folder / GRID_FILES[1]).write_text(yaml.safe_dump(lines, sort_keys=False, default_flow_style=None))


def _header(vertices: int, faces: int) -> bytes:
    properties = [f"float {name}" for name in ("x", "y", "z", "nx", "ny", "nz")]
    properties += [f"uchar {name}" for name in ("red", "green", "blue")]
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {vertices}"]
    lines += [*(f"property {each}" for each in properties), f"element face {faces}"]
    return "\n".join([*lines, "property list uchar int vertex_indices", "end_header", ""]).encode()
