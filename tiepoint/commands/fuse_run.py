"""Run fusion, and write the panorama, the rig and a table of how well the views agreed."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from tiepoint.core.homography import size_of
from tiepoint.core.progress import progress
from tiepoint.io.images import write_image
from tiepoint.io.rigs import write_rig
from tiepoint.io.tables import FrameReader, TableWriter
from tiepoint.io.video import write_video
from tiepoint.papers.stitching.fusion import Fuser
from tiepoint.sources.inputs import Inputs, Instant
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.settings import METHODS, GhostSettings

Registered = tuple[Instant, np.ndarray]


def read_registered(inputs: Inputs, registration: Path) -> Iterator[Registered]:
    homographies = FrameReader(registration / "homographies.parquet", "homographies")
    for instant in inputs.complete_instants():
        yield instant, homographies.take(instant.index)["reference_from_view"].reshape(-1, 3, 3)


def start_fuser(
    registered: Iterable[Registered], method: str, settings: GhostSettings
) -> tuple[Fuser, Iterator[Registered]]:
    """A fuser whose canvas fits the first instant, and all the instants again."""
    registered = iter(registered)
    first = instant, reference_from_view = next(registered)
    ghosts = settings if METHODS[method].removes_ghosts else None
    return Fuser(list(map(size_of, instant.images.values())), reference_from_view, ghosts), chain(
        [first], registered
    )


def fuse_instants(
    inputs: Inputs, registered: Iterable[Registered], folder: Path, *, method: str, settings: GhostSettings
) -> None:
    fuser, registered = start_fuser(registered, method, settings)

    def panoramas(table: TableWriter) -> Iterator[tuple[float, np.ndarray]]:
        for count, (instant, reference_from_view) in enumerate(progress(registered, "stitching")):
            if count == 0:
                sizes, homographies = (
                    list(map(size_of, instant.images.values())),
                    fuser.panorama_from_reference @ reference_from_view,
                )
                write_rig(folder / "rig.json", Rig.flat(fuser.size, inputs.names, sizes, homographies))
            fused = fuser.step(list(instant.images.values()), reference_from_view)
            table.add(
                frame=instant.index,
                time=instant.time,
                overlap_px=fused.overlap_px,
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
