"""Run fusion, and write the panorama, the rig and a table of how well the views agreed."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from tiepoint.geometry.homography import size_of
from tiepoint.media.images import write_image
from tiepoint.media.video import write_video
from tiepoint.outputs import write_json
from tiepoint.stitch.fusion import Fuser
from tiepoint.stitch.inputs import Inputs, Instant
from tiepoint.stitch.settings import METHODS, GhostSettings
from tiepoint.tables import FrameReader, TableWriter

RIG_VERSION = 1
Registered = tuple[Instant, np.ndarray]


def read_registered(inputs: Inputs, registration: Path) -> Iterator[Registered]:
    homographies = FrameReader(registration / "homographies.parquet", "homographies")
    for instant in inputs.instants():
        yield instant, homographies.take(instant.index)["reference_from_view"].reshape(-1, 3, 3)


def start_fuser(
    registered: Iterable[Registered], method: str, settings: GhostSettings
) -> tuple[Fuser, Iterator[Registered]]:
    """A fuser whose canvas fits the first instant, and all the instants again."""
    registered = iter(registered)
    first = instant, reference_from_view = next(registered)
    ghosts = settings if METHODS[method].removes_ghosts else None
    return Fuser(list(map(size_of, instant.images)), reference_from_view, ghosts), chain([first], registered)


def fuse_instants(
    inputs: Inputs, registered: Iterable[Registered], folder: Path, *, method: str, settings: GhostSettings
) -> None:
    fuser, registered = start_fuser(registered, method, settings)

    def panoramas(table: TableWriter) -> Iterator[tuple[float, np.ndarray]]:
        for count, (instant, reference_from_view) in enumerate(registered):
            if count == 0:
                _write_rig(folder / "rig.json", inputs, instant, reference_from_view, fuser)
            fused = fuser.step(instant.images, reference_from_view)
            table.add(
                frame=instant.index,
                time=instant.time,
                overlap_px=fused.overlap_px,
                squared_error=fused.overlap_squared_error,
                ghost_px=int(fused.ghosts.sum()),
            )
            yield instant.time, fused.panorama

    about = {"method": method, "settings": {"ghosts": settings.model_dump()}}
    with TableWriter(folder / "overlaps.parquet", "overlaps", about) as table:
        if inputs.are_photos:
            [(_, panorama)] = panoramas(table)
            write_image(folder / "panorama.png", panorama)
        else:
            write_video(folder / "panorama.mp4", panoramas(table))


def _write_rig(
    path: Path, inputs: Inputs, instant: Instant, reference_from_view: np.ndarray, fuser: Fuser
) -> None:
    homographies = fuser.panorama_from_reference @ reference_from_view
    views = [
        {"input": source.name, "size": size_of(image), "panorama_from_view": (matrix / matrix[2, 2]).tolist()}
        for source, image, matrix in zip(inputs.paths, instant.images, homographies, strict=True)
    ]
    write_json(path, {"version": RIG_VERSION, "projection": "plane", "size": fuser.size, "views": views})
