"""`tiepoint track` as a function."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np

from tiepoint.commands.options import (
    SOURCES,
    DetectorOption,
    Device,
    KeypointCount,
    Output,
    Rerun,
    Serve,
    Video,
    choice,
    split_detector,
)
from tiepoint.commands.season import find_clips, track_season
from tiepoint.commands.track_clip import Brief, PixelSize, track_clip
from tiepoint.core.errors import TiepointError
from tiepoint.core.options import Flag
from tiepoint.core.perception import AnyExtractor
from tiepoint.sources.base import SourceOptions
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.settings import TrackSettings

Place = Sequence[float] | np.ndarray | str
INPUT_HELP = f"One of: {SOURCES} Or many clips, or a folder of them; or with --rig, its cameras."
BOX_HELP = "A target, zero-based. May repeat. X,Y,W,H@F starts at frame F; N=X,Y,W,H@F corrects target N."


def track(
    sequence: Annotated[str | Path | Sequence[str | Path], Flag(INPUT_HELP, repeats=True)],
    output: Output,
    *,
    box: Annotated[Place | Sequence[Place] | None, Flag(BOX_HELP, "X,Y,W,H", repeats=True)] = None,
    point: Annotated[
        Place | Sequence[Place] | None, Flag("Like --box, by a point on it.", "X,Y", repeats=True)
    ] = None,
    find: Annotated[
        str | None, Flag("Follow every object of these classes, between commas.", "CLASS")
    ] = None,
    method: Annotated[str, choice(METHODS)] = "default",
    settings: TrackSettings | None = None,
    detector: DetectorOption = None,
    keypoints: KeypointCount = None,
    rig: Annotated[str | Path | None, Flag("A stitching run's rig.json: track in its panorama.")] = None,
    device: Device = "auto",
    video: Video = False,
    rerun: Rerun = None,
    serve: Serve = None,
    masks: Annotated[bool, Flag("Also write the given targets' masks.")] = False,
    metres_per_px: Annotated[float | None, Flag("A pixel's size at the targets.")] = None,
    distance_m: Annotated[float | None, Flag("The targets' distance, for metres.")] = None,
    focal_px: Annotated[float | None, Flag("The focal length, with --distance-m.")] = None,
    workers: Annotated[
        int | None, Flag("How many clips to track at once. One for each core, up to 8.", "N")
    ] = None,
    extractor: AnyExtractor | None = None,
    truth: Annotated[str | Path | None, Flag("True boxes, if they are not beside the frames.")] = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Follow targets through a source's frames. Returns the content of `metrics.json`.

    `box` and `point` take one place or several, as numbers or as text. `detector` may also be a callable.
    That and `extractor` replace those of `settings`.

    Example: tiepoint track flight.mp4 --box 310,120,64,48 --video -o out
    """
    row = METHODS[method]
    has_target = box is not None or point is not None
    if not has_target and not find:
        raise TiepointError("give `box` X,Y,W,H, `point` X,Y or `find` CLASS")
    if not has_target and (masks or row.needs_a_target):
        option = "`masks`" if masks else f"`method='{method}'`"
        raise TiepointError(f"{option} applies to targets given by `box` or `point`, not to `find`")
    named, own_detector = split_detector(detector)
    brief = Brief(
        find=find,
        method=method,
        settings=(settings or TrackSettings()).changed(detector=named, features={"count": keypoints}),
        device=device,
        video=video,
        masks=masks,
        scale=PixelSize(metres_per_px, distance_m, focal_px),
        reading=reading,
        detector=own_detector,
        extractor=extractor,
    )
    inputs = [sequence] if isinstance(sequence, str | Path) else list(sequence)
    is_one_source = rig or (len(inputs) == 1 and has_target)
    if not is_one_source and (clips := find_clips(inputs, Path(output))):
        if has_target or truth or serve is not None or rerun or reading.get("times"):
            raise TiepointError(
                "`box`, `point`, `truth`, `times`, `serve` and `rerun` are for one clip, or for a `rig`"
            )
        return track_season(clips, Path(output), brief, workers)
    return track_clip(
        inputs, Path(output), brief, rig=rig, box=box, point=point, truth=truth, serve=serve, rerun=rerun
    )
