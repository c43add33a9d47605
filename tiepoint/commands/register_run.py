"""Register every instant, and write the tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tiepoint.commands.pair_run import add_inliers
from tiepoint.core.keypoints import Extractor
from tiepoint.io.tables import TableWriter
from tiepoint.papers.stitching.registration import RigRegistrar
from tiepoint.sources.inputs import Inputs, Instant
from tiepoint.stitching.settings import StitchSettings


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
