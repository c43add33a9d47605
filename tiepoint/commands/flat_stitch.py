"""`tiepoint stitch` by the paper's method or a baseline."""

from pathlib import Path

from tiepoint.commands.fuse_run import fuse_instants
from tiepoint.commands.pair_run import method_extractor
from tiepoint.commands.register_run import register_instants
from tiepoint.core.scores import Scores
from tiepoint.evaluation.stitch_scores import score_scene
from tiepoint.io.images import write_image
from tiepoint.io.video import write_video
from tiepoint.sources.inputs import Inputs
from tiepoint.stitching.settings import StitchSettings
from tiepoint.viz.ghosts import before_and_after, fuse_again, outline_ghosts, telling_frame


def stitch_flat(
    inputs: Inputs,
    run: Path,
    method: str,
    settings: StitchSettings,
    weights: Path | None,
    device: str,
    video: bool,
) -> Scores:
    extract = method_extractor(method, settings.registration.keypoints, weights, device)
    registered = register_instants(inputs, extract, run, method=method, settings=settings)
    fuse_instants(inputs, registered, run, method=method, settings=settings.ghosts)
    _, fused = next(fuse_again(inputs, run, method, settings.ghosts, telling_frame(run)))
    write_image(run / "preview.jpg", before_and_after(fused))
    if video:
        again = fuse_again(inputs, run, method, settings.ghosts)
        write_video(run / "annotated.mp4", ((each.time, outline_ghosts(fused)) for each, fused in again))
    return score_scene(run, inputs, method)
