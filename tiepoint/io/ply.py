"""Point clouds as PLY files."""

from pathlib import Path

import numpy as np


def write_ply(path: Path, points: np.ndarray, colours_bgr: np.ndarray) -> None:
    properties = [f"float {axis}" for axis in "xyz"] + [
        f"uchar {colour}" for colour in ("red", "green", "blue")
    ]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [*(f"property {each}" for each in properties), "end_header", ""]
    vertices = np.empty(len(points), [("xyz", "<f4", 3), ("rgb", "u1", 3)])
    vertices["xyz"] = points
    vertices["rgb"] = colours_bgr[:, ::-1]
    path.write_bytes("\n".join(header).encode() + vertices.tobytes())
