"""`tiepoint track` as a function."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np

from tiepoint.commands.options import (
    SOURCES,
    DetectorOption,
    Device,
    KeypointCount,
    Output,
    Video,
    choice,
    split_detector,
)
from tiepoint.commands.runner import Run, running
from tiepoint.commands.sinks import Collector, Sampler, Sink, VideoSink
from tiepoint.commands.track_prompts import PromptedTracker, parse_prompts
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag
from tiepoint.core.perception import AnyExtractor
from tiepoint.core.settings import check_name
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.track_scores import score_paths
from tiepoint.evaluation.true_boxes import BoxTruth, find_box_truth, read_box_truth
from tiepoint.io.images import write_image
from tiepoint.io.paths import FILES, Units, write_paths
from tiepoint.io.video import write_video
from tiepoint.runtime.device import resolve_device
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.factory import open_source
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.results import Paths, Tracks
from tiepoint.tracking.settings import TrackSettings
from tiepoint.tracking.speck_finder import BIRD
from tiepoint.tracking.tracker import Tracker
from tiepoint.viz.drawing import panels
from tiepoint.viz.flight import flight_chart
from tiepoint.viz.track import STRIP_FRAMES, annotate, draw_tracks, strip

Place = Sequence[float] | np.ndarray | str


BOX_HELP = "A target, zero-based. May repeat. X,Y,W,H@F starts at frame F; N=X,Y,W,H@F corrects target N."


def track(
    sequence: Annotated[str | Path, Flag(f"One of: {SOURCES}")],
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
    device: Device = "auto",
    video: Video = False,
    masks: Annotated[bool, Flag("Also write the given targets' masks.")] = False,
    metres_per_px: Annotated[float | None, Flag("A pixel's size at the targets.")] = None,
    distance_m: Annotated[float | None, Flag("The targets' distance, for metres.")] = None,
    focal_px: Annotated[float | None, Flag("The focal length, with --distance-m.")] = None,
    extractor: AnyExtractor | None = None,
    truth: Annotated[str | Path | None, Flag("True boxes, if they are not beside the frames.")] = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Follow targets through a source's frames. Returns the content of `metrics.json`.

    `box` and `point` take one place or several, as numbers or as text. `detector` may also be a callable.
    That and `extractor` replace those of `settings`.

    Example: tiepoint track flight.mp4 --box 310,120,64,48 --video -o out
    """
    check_name(method, METHODS, "method")
    if box is None and point is None and not find:
        raise TiepointError("give `box` X,Y,W,H, `point` X,Y or `find` CLASS")
    if box is None and point is None and (masks or METHODS[method].needs_a_target):
        option = "`masks`" if masks else f"`method='{method}'`"
        raise TiepointError(f"{option} applies to targets given by `box` or `point`, not to `find`")
    named, detector = split_detector(detector)
    settings = (settings or TrackSettings()).changed(detector=named, features={"count": keypoints})
    source = open_source(sequence, reads_depth=False, **reading)
    prompts = [*parse_prompts(box, "box", source.start), *parse_prompts(point, "point", source.start)]
    scale = _metres_per_px(metres_per_px, distance_m, focal_px, source)
    writes = [*FILES, "preview.jpg", "flight.png", *["annotated.mp4"] * video, *["masks/*.png"] * masks]
    with running(output, "track", source.paths, writes) as run:
        classes = find.split(",") if find else None
        is_hub_default = detector is None and settings.detector.model == DEFAULT_MODEL
        is_motion_enough = not METHODS[method].takes("device") and str(find).strip().lower() == BIRD
        if classes and detector is None and not (is_hub_default and is_motion_enough):
            detector = load_detector(settings.detector, device)
        tracker = Tracker(
            detector if classes else None,
            classes,
            method=method,
            settings=settings,
            extractor=extractor,
            device=device,
            masks=masks,
            sparing=bool(classes) and is_hub_default and resolve_device(device) == "cpu",
        )
        job = PromptedTracker(tracker, prompts)
        seen = Collector[Tracks, tuple[int, float]](lambda frame, _: (frame.index, frame.time_s))
        shown = Sampler[Tracks](STRIP_FRAMES)
        sinks: list[Sink[Tracks]] = [seen, shown, *([_MaskSink(run.folder / "masks")] if masks else [])]
        if video and source.is_live:
            sinks.append(VideoSink(run.folder / "annotated.mp4", _annotate_live, live=True))
        paths = run.feed(source, job, sinks)

        frames, times_s = zip(*seen.values, strict=True)
        for each in job.waiting:
            run.fail(TiepointError(f"frame {each.frame} has a target, but the last is {frames[-1]}"))
        interval_s = (times_s[-1] - times_s[0]) / max(frames[-1] - frames[0], 1)
        units = Units(scale, None if source.is_timed else interval_s or 1.0)
        about = tracker.about | _starts(paths) | ({"metres_per_px": scale} if scale else {})
        write_paths(run.folder, paths, frames, about, units)
        previews = strip((frame for frame, _ in shown.samples), {method: paths})
        write_image(run.folder / "preview.jpg", panels(previews))
        write_image(run.folder / "flight.png", _flight_chart(paths, units, times_s[0]))
        if video and not source.is_live:  # A second reading, so that it shows the final identities.
            pictures = ((f.time_s, annotate(f, {method: paths})) for f in islice(source, len(frames)))
            write_video(run.folder / "annotated.mp4", pictures)
        scores = score_paths(paths, frames, _read_truth(run, source, truth), bool(find))
        others = f", only {', '.join(tracker.other_classes)}" if tracker.other_classes else ""
        return run.report(scores, about, [f"found no {find}{others}"] if find and not len(paths) else [])


def _metres_per_px(
    given: float | None, distance_m: float | None, focal_px: float | None, source: Source
) -> float | None:
    for name, value in (("metres_per_px", given), ("distance_m", distance_m), ("focal_px", focal_px)):
        if value is not None and not 0 < value < np.inf:
            raise TiepointError(f"`{name}` {value}: must be above 0")
    if distance_m is None and focal_px is None:
        return given
    focal_px = focal_px or (source.camera.fx if source.camera else None)
    if given or not distance_m or not focal_px:
        raise TiepointError("for metres, give either `metres_per_px`, or `distance_m` with `focal_px`")
    return distance_m / focal_px


def _starts(paths: Paths) -> dict[str, Any]:
    """The first frame with a target, and the boxes in it."""
    if not len(paths):
        return {}
    first = paths.between(paths.frames[0], paths.frames[0])
    return {"boxes": first.boxes.round(2).tolist(), "start": int(paths.frames[0])}


def _read_truth(run: Run, source: Source, given: str | Path | None) -> BoxTruth | None:
    path = Path(given) if given else next(filter(None, map(find_box_truth, source.paths)), None)
    return run.optional(lambda: read_box_truth(path)) if path else None


def _annotate_live(frame: Frame, tracks: Tracks) -> np.ndarray:
    return draw_tracks(frame.image.copy(), tracks)


def _flight_chart(paths: Paths, units: Units, start_s: float) -> np.ndarray:
    places: dict[int, list[np.ndarray]] = {}
    speeds: dict[int, list[np.ndarray]] = {}
    for target, own in paths[np.isfinite(paths.speed_px_s)].by_target():
        breaks = np.flatnonzero(own.has_jumped[1:]) + 1
        when = own.frames if units.nominal_frame_s else own.times_s - start_s
        places[target] = np.split(units.lengths(own.path_xy), breaks)
        speeds[target] = np.split(np.column_stack([when, units.speeds(own)]), breaks)
    return flight_chart(places, speeds, units.length, units.time)


class _MaskSink(Sink[Tracks]):
    """A 16-bit PNG for each frame, in which a target's pixels hold its id."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, frame: Frame, result: Tracks) -> None:
        ids = np.zeros(frame.size[::-1], np.uint16)
        for target, mask in result.masks.items():
            ids[mask] = target
        write_image(self._folder / f"{frame.index:06}.png", ids)
