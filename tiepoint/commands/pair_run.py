"""Register pairs of image files by any method, and write their results."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Extractor
from tiepoint.evaluation.oxford import ImagePair
from tiepoint.features.registry import NETWORKS, load_extractor
from tiepoint.io.images import read_image
from tiepoint.io.outputs import write_json
from tiepoint.io.tables import TableWriter, unstack
from tiepoint.stitching.registration.pairs import Registration, register_pair
from tiepoint.stitching.settings import METHODS, RegistrationSettings

Register = Callable[[Path, Path], Registration | None]


def method_extractor(method: str, keypoints: int, weights: Path | None, device: str) -> Extractor:
    features = METHODS[method].features
    if features == "learned" and weights is None:
        raise TiepointError(
            f"method {method} needs --weights: `tiepoint demo` trains demo/weights/descriptors/paper,"
            " and `make repro` in a checkout trains data/PROFILE/weights/descriptors/paper"
        )
    return load_extractor(
        features, keypoints, **({"weights": weights, "device": device} if features in NETWORKS else {})
    )


def pair_registrar(
    method: str, settings: RegistrationSettings, weights: Path | None, device: str
) -> Register:
    if METHODS[method].rigged:
        from tiepoint.stitching.registration.registrar import Registrar

        registrar = Registrar(settings, weights, device)
        described = lru_cache(2)(lambda path: registrar.describe(read_image(path)))
        return lambda first, second: registrar.register(described(first), described(second))
    extract = method_extractor(method, settings.keypoints, weights, device)
    keypoints = lru_cache(2)(lambda path: extract(read_image(path)))
    return lambda first, second: register_pair(keypoints(first), keypoints(second), settings)


def register_pairs(
    pairs: Iterable[ImagePair], register: Register, folder: Path, settings: RegistrationSettings
) -> None:
    """A folder for each pair that can be registered."""
    about = {"settings": settings.model_dump()}
    write_json(folder / "about.json", about)
    for pair in pairs:
        if found := register(pair.first, pair.second):
            (folder / pair.name).mkdir()
            write_pair(folder / pair.name, found, about)


def write_pair(folder: Path, found: Registration, about: Mapping[str, Any]) -> None:
    np.savetxt(folder / "homography.txt", found.second_from_first, "%.12e")
    with TableWriter(folder / "matches.parquet", "matches", about) as table:
        add_inliers(table, 0, (0, 1), found)


def add_inliers(table: TableWriter, frame: int, views: tuple[int, int], found: Registration) -> None:
    ends = unstack(found.first_xy, "x0", "y0") | unstack(found.second_xy, "x1", "y1")
    table.add(frame=frame, view0=views[0], view1=views[1], **ends)
