"""Registered pairs and frames as files and table rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.io.tables import TableWriter, read_table, stack, unstack
from tiepoint.stitching.registration.pairs import Registration


def write_registration(folder: Path, found: Registration, about: Mapping[str, Any]) -> None:
    np.savetxt(folder / "homography.txt", found.second_from_first, "%.12e")
    with TableWriter(folder / "matches.parquet", "matches", about) as table:
        table.add(frame=0, **inlier_rows((0, 1), found))


def read_registration(folder: Path) -> Registration:
    rows = read_table(folder / "matches.parquet", "matches")
    return Registration(
        np.loadtxt(folder / "homography.txt"), stack(rows, "x0", "y0"), stack(rows, "x1", "y1")
    )


def inlier_rows(views: tuple[int, int], found: Registration) -> dict[str, Any]:
    ends = unstack(found.first_xy, "x0", "y0") | unstack(found.second_xy, "x1", "y1")
    return {"view0": views[0], "view1": views[1], **ends}
