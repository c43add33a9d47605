"""`tiepoint register` as a function, for one pair or for a benchmark's."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from tiepoint.commands.options import (
    Device,
    KeypointCount,
    Output,
    Weights,
    choice,
)
from tiepoint.commands.runner import running
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.options import Flag
from tiepoint.core.perception import Recorded
from tiepoint.core.pixels import size_of
from tiepoint.evaluation.oxford import ImagePair, find_homography, images_of
from tiepoint.evaluation.registration import score_pair
from tiepoint.io.fingerprints import fingerprint_of
from tiepoint.io.images import read_image, write_image
from tiepoint.io.outputs import atomic_directory, write_json
from tiepoint.io.registrations import write_registration
from tiepoint.sources.addresses import refuse_addresses
from tiepoint.stitching.registration import register as library
from tiepoint.stitching.settings import RegistrationSettings
from tiepoint.viz.stitch import inlier_lines

WRITES = ("homography.txt", "matches.parquet", "preview.jpg")


def register(
    first: Annotated[str | Path, Flag("An image.")],
    second: Annotated[str | Path, Flag("Another, of the same scene.")],
    output: Output,
    *,
    method: Annotated[str, choice(library.METHODS)] = "default",
    settings: RegistrationSettings | None = None,
    weights: Weights = None,
    keypoints: KeypointCount = None,
    device: Device = "auto",
) -> dict[str, Any]:
    """Find the homography from the first image's pixels to the second's. Returns `metrics.json`'s content.

    Example: tiepoint register a.jpg b.jpg -o out
    """
    settings = (settings or RegistrationSettings()).changed(keypoints=keypoints)
    refuse_addresses(first, second)
    paths = Path(first), Path(second)
    images = [read_image(path) for path in paths]
    about = {"method": method, "settings": settings.model_dump()}
    with running(output, "register", paths, WRITES) as run:
        try:
            found = library.register(
                *images, method=method, settings=settings, weights=weights, device=device
            )
        except library.NoOverlapError as error:
            raise TiepointError(f"{first} and {second}: {error}") from None
        run.fingerprint = fingerprint_of([Frame(0.0, images)])
        write_registration(run.folder, found, about)
        write_image(run.folder / "preview.jpg", inlier_lines(images, found))
        truth = run.optional(lambda: find_homography(*paths))
        return run.report(score_pair(found, truth, size_of(images[0])), about)


def register_pairs(
    pairs: Sequence[ImagePair],
    output: str | Path,
    *,
    method: str = "default",
    settings: RegistrationSettings | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
    extractor: Recorded[Keypoints] | None = None,
) -> None:
    """A folder in `output` for each pair that can be registered, and the settings in `about.json`.

    `extractor` holds the method's keypoints of all the pairs' images, as the views of frame 0.
    """
    settings = settings or RegistrationSettings()
    registrar = library.load_registrar(method, settings, weights, device)
    images = images_of(pairs)

    @lru_cache(2)
    def described(path: Path) -> Any:
        found = extractor.take(0, images.index(path)) if extractor else None
        return registrar.describe(read_image(path), found)

    about = {"settings": settings.model_dump()}
    with atomic_directory(output) as folder:
        write_json(folder / "about.json", about)
        for pair in pairs:
            if found := registrar.register(described(pair.first), described(pair.second)):
                (folder / pair.name).mkdir()
                write_registration(folder / pair.name, found, about)
