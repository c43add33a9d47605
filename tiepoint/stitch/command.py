"""`tiepoint register` and `tiepoint stitch` as functions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tiepoint.datasets.footage import parse_span
from tiepoint.errors import TiepointError
from tiepoint.media.images import read_image, write_image
from tiepoint.media.video import write_video
from tiepoint.outputs import staged, write_metrics
from tiepoint.stitch.fuse_run import fuse_instants
from tiepoint.stitch.inputs import Inputs
from tiepoint.stitch.pair_results import inlier_lines, score_pair
from tiepoint.stitch.pictures import before_and_after, fuse_again, outline_ghosts, telling_frame
from tiepoint.stitch.register_run import register_instants, write_pair
from tiepoint.stitch.registration import register_pair
from tiepoint.stitch.scoring import score_scene
from tiepoint.stitch.settings import RegistrationSettings, StitchSettings, method_extractor


def register(
    first: str | Path,
    second: str | Path,
    output: str | Path,
    *,
    method: str = "paper",
    settings: RegistrationSettings | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Find the homography from the first image's pixels to the second's.

    Returns the content of `metrics.json`.
    """
    settings = settings or RegistrationSettings()
    images = [read_image(Path(first)), read_image(Path(second))]
    extract = method_extractor(method, settings.keypoints, weights, device)
    found = register_pair(extract(images[0]), extract(images[1]), settings)
    if found is None:
        raise TiepointError(f"{first} and {second}: too few matches agree on a homography; do they overlap?")
    about = {"method": method, "settings": settings.model_dump()}
    with staged(output) as run:
        write_pair(run, found, about)
        write_image(run / "preview.jpg", inlier_lines(run, images))
        return write_metrics(run, score_pair(run, Path(first), Path(second)), about)


def stitch(
    inputs: Sequence[str | Path],
    output: str | Path,
    *,
    method: str = "paper",
    settings: StitchSettings | None = None,
    weights: str | Path | None = None,
    frames: str | None = None,
    device: str = "auto",
    video: bool = False,
) -> dict[str, Any]:
    """Stitch overlapping photos into `panorama.png`, or videos or frame folders into `panorama.mp4`.

    `frames` is a range "A:B" of the first input. Returns the content of `metrics.json`.
    """
    settings = settings or StitchSettings()
    sources = Inputs([Path(path) for path in inputs], parse_span(frames))
    extract = method_extractor(method, settings.registration.keypoints, weights, device)
    with staged(output) as run:
        registered = register_instants(
            sources,
            extract,
            run,
            method=method,
            settings=settings.registration,
            every=settings.register_every,
        )
        fuse_instants(sources, registered, run, method=method, settings=settings.ghosts)
        _, fused = next(fuse_again(sources, run, method, settings.ghosts, telling_frame(run)))
        write_image(run / "preview.jpg", before_and_after(fused))
        if video:
            again = fuse_again(sources, run, method, settings.ghosts)
            write_video(run / "annotated.mp4", ((each.time, outline_ghosts(fused)) for each, fused in again))
        about = {"method": method, "settings": settings.model_dump()}
        return write_metrics(run, score_scene(run, run, sources), about)
