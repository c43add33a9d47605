"""Register every instant, and write the tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tiepoint.features.base import Extractor
from tiepoint.stitch.inputs import Inputs, Instant
from tiepoint.stitch.pair_run import add_inliers
from tiepoint.stitch.paper.registration import RigRegistrar
from tiepoint.stitch.settings import StitchSettings
from tiepoint.tables import TableWriter


def register_instants(
    inputs: Inputs,
    extract: Extractor,
    folder: Path,
    *,
    method: str,
    settings: StitchSettings,
) -> Iterator[tuple[Instant, np.ndarray]]:
    """Each instant with its `reference_from_view`. The tables are whole once the last has been taken."""
    registrar = RigRegistrar(inputs.names, extract, settings.registration)
    about = {"method": method, "settings": settings.model_dump(include={"registration", "register_every"})}
    with (
        TableWriter(folder / "matches.parquet", "matches", about) as matches,
        TableWriter(folder / "homographies.parquet", "homographies", about) as homographies,
    ):
        for count, instant in enumerate(inputs.complete_instants()):
            if count % settings.register_every == 0:
                reference_from_view, found = registrar.step(list(instant.images.values()))
                for views, result in found.items():
                    add_inliers(matches, instant.index, views, result)
            numbers = np.arange(len(instant.images))
            homographies.add(frame=instant.index, view=numbers, reference_from_view=reference_from_view)
            yield instant, reference_from_view
