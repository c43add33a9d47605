"""Run registration, and write its files."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.datasets.oxford import ImagePair
from tiepoint.features.base import Extractor
from tiepoint.media.images import read_image
from tiepoint.outputs import write_json
from tiepoint.stitch.inputs import Inputs, Instant
from tiepoint.stitch.registration import Registration, RigRegistrar, register_pair
from tiepoint.stitch.settings import RegistrationSettings
from tiepoint.tables import TableWriter, unstack


def write_pair(folder: Path, found: Registration, about: Mapping[str, Any]) -> None:
    np.savetxt(folder / "homography.txt", found.second_from_first, "%.12e")
    with TableWriter(folder / "matches.parquet", "matches", about) as table:
        _add_inliers(table, 0, (0, 1), found)


def register_pairs(
    pairs: Iterable[ImagePair], extract: Extractor, folder: Path, settings: RegistrationSettings
) -> None:
    """A folder for each pair that can be registered."""
    about = {"settings": settings.model_dump()}
    write_json(folder / "about.json", about)
    keypoints_of = lru_cache(2)(lambda path: extract(read_image(path)))
    for pair in pairs:
        if found := register_pair(keypoints_of(pair.first), keypoints_of(pair.second), settings):
            (folder / pair.name).mkdir()
            write_pair(folder / pair.name, found, about)


def register_instants(
    inputs: Inputs,
    extract: Extractor,
    folder: Path,
    *,
    method: str,
    settings: RegistrationSettings,
    every: int,
) -> Iterator[tuple[Instant, np.ndarray]]:
    """Each instant with its `reference_from_view`. The tables are whole once the last has been taken."""
    registrar = RigRegistrar([str(path) for path in inputs.paths], extract, settings)
    about = {"method": method, "settings": {"registration": settings.model_dump(), "register_every": every}}
    with (
        TableWriter(folder / "matches.parquet", "matches", about) as matches,
        TableWriter(folder / "homographies.parquet", "homographies", about) as homographies,
    ):
        for count, instant in enumerate(inputs.instants()):
            if count % every == 0:
                reference_from_view, found = registrar.step(instant.images)
                for views, result in found.items():
                    _add_inliers(matches, instant.index, views, result)
            numbers = np.arange(len(instant.images))
            homographies.add(frame=instant.index, view=numbers, reference_from_view=reference_from_view)
            yield instant, reference_from_view


def _add_inliers(table: TableWriter, frame: int, views: tuple[int, int], found: Registration) -> None:
    ends = unstack(found.first_xy, "x0", "y0") | unstack(found.second_xy, "x1", "y1")
    table.add(frame=frame, view0=views[0], view1=views[1], **ends)
