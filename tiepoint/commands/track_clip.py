"""Track through one source, or through the panorama of a rig's cameras."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.rerun_scenes import show_paths, show_tracks
from tiepoint.commands.runner import Run, running
from tiepoint.commands.sinks import Sampler, Sink, VideoSink, viewers
from tiepoint.commands.track_prompts import PromptedTracker, parse_prompts
from tiepoint.commands.track_sinks import IdMaskSink, PathsSink
from tiepoint.commands.track_view import PanoramaView, PlainView
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector, AnyExtractor
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.track_scores import score_paths
from tiepoint.evaluation.true_boxes import BoxTruth, find_box_truth, read_box_truth
from tiepoint.io.edits import EDITS, UNEDITED
from tiepoint.io.images import write_image
from tiepoint.io.outputs import atomic_directory, relative_path
from tiepoint.io.paths import FILES, FLIGHT_CHART, draw_flights, write_paths
from tiepoint.io.video import write_video
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.results import Paths, Tracks
from tiepoint.tracking.settings import TrackSettings
from tiepoint.tracking.tracker import Tracker
from tiepoint.tracking.tracklets import BIRD
from tiepoint.viz.drawing import panels
from tiepoint.viz.track import STRIP_FRAMES, annotate, draw_tracks, strip

_loaded_detector = lru_cache(1)(load_detector)  # For a worker's next clip.


@dataclass(frozen=True)
class PixelSize:
    """What the user says of a pixel's size."""

    metres_per_px: float | None = None
    distance_m: float | None = None
    focal_px: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 < value < np.inf:
                raise TiepointError(f"`{name}` {value}: must be above 0")

    def in_metres(self, view: PlainView) -> float | None:
        if self.distance_m is None and self.focal_px is None:
            return self.metres_per_px
        focal_px = self.focal_px or view.focal_px
        if self.metres_per_px or not self.distance_m or not focal_px:
            raise TiepointError("for metres, give either `metres_per_px`, or `distance_m` with `focal_px`")
        return self.distance_m / focal_px


@dataclass(frozen=True)
class Brief:
    """The options of `track` that hold for every clip alike."""

    find: str | None
    method: str
    settings: TrackSettings
    device: str
    video: bool
    masks: bool
    scale: PixelSize
    reading: SourceOptions
    detector: AnyDetector | None = None
    extractor: AnyExtractor | None = None

    def tracker(self, history: bool = True) -> Tracker:
        """A method that runs no network finds birds by their motion alone, unless a detector is named."""
        classes = self.find.split(",") if self.find else None
        is_hub_default = self.detector is None and self.settings.detector.model == DEFAULT_MODEL
        is_motion_enough = not METHODS[self.method].takes("device") and str(self.find).strip().lower() == BIRD
        detector = None
        if classes and not (is_hub_default and is_motion_enough):
            detector = self.detector or _loaded_detector(self.settings.detector, self.device)
        return Tracker(
            detector,
            classes,
            method=self.method,
            settings=self.settings,
            extractor=self.extractor,
            device=self.device,
            masks=self.masks,
            history=history,
        )


def track_clip(
    inputs: Sequence[str | Path],
    output: Path,
    brief: Brief,
    *,
    rig: str | Path | None = None,
    box: Any = None,
    point: Any = None,
    truth: str | Path | None = None,
    serve: str | int | None = None,
    rerun: str | Path | None = None,
) -> dict[str, Any]:
    view = PanoramaView(inputs, Path(rig), brief.reading) if rig else PlainView(inputs, brief.reading)
    source = view.source
    prompts = [*parse_prompts(box, "box", source.start), *parse_prompts(point, "point", source.start)]
    if source.count and (
        late := [each.frame for each in prompts if each.frame >= source.start + source.count]
    ):
        raise TiepointError(
            f"frame {late[0]} has a target, but the last is {source.start + source.count - 1}"
        )
    scale = brief.scale.in_metres(view)
    writes = [*FILES, *view.writes, "preview.jpg", FLIGHT_CHART, EDITS, UNEDITED]
    writes += [*["annotated.mp4"] * brief.video, *["masks/*.png"] * brief.masks]
    with running(output, "track", view.files, writes, source.is_live, rerun) as run, ExitStack() as stack:
        watched = viewers(stack, serve, source.is_live, _annotate_live, title="track", state=_count_held)
        tracker = brief.tracker(history=not source.is_live)
        job = PromptedTracker(tracker, prompts)
        about = tracker.about | ({"metres_per_px": scale} if scale else {})
        live = PathsSink(run, about, scale, source.is_timed)
        shown = Sampler[Tracks](STRIP_FRAMES)
        sinks: list[Sink[Tracks]] = [live, shown, *watched]
        sinks += run.recorded(partial(show_tracks, has_masks=brief.masks))
        if brief.masks:
            sinks.append(IdMaskSink(run.folder / "masks"))
        if brief.video and source.is_live:
            sinks.append(VideoSink(run.folder / "annotated.mp4", _annotate_live, live=True))
        paths = view.feed(run, job, sinks)

        for each in job.waiting if not run.is_cut_short else ():
            run.fail(TiepointError(f"frame {each.frame} has a target, but the last is {live.frames[-1]}"))
        if source.is_live:
            paths = Paths.joined([Paths.of(*sample) for sample in shown.samples])
            scores = live.scores
        else:
            about |= _starts(paths)
            if run.rerun:
                show_paths(run.rerun, paths)
            with atomic_directory(run.folder) as refined:
                write_paths(refined, paths, live.frames, about, live.units)
            scores = score_paths(paths, live.frames, _read_truth(run, source, truth), bool(brief.find))
            about |= {"start_s": live.start_s, "footage": _footage(view, output, brief.reading)}
        previews = strip((frame for frame, _ in shown.samples), {brief.method: paths})
        write_image(run.folder / "preview.jpg", panels(previews))
        draw_flights(run.folder, live.recent if source.is_live else paths, live.units, live.start_s)
        if brief.video and not source.is_live and not run.is_interrupted:
            _write_annotated(run, view, paths, brief.method)
        others = f", only {', '.join(tracker.other_classes)}" if tracker.other_classes else ""
        nothing = [f"found no {brief.find}{others}"] if brief.find and not scores["targets"] else []
        return run.report(scores, about, [*tracker.notes, *nothing])


def _write_annotated(run: Run, view: PlainView, paths: Paths, method: str) -> None:
    """From a second reading, so that it shows the final identities."""
    frames = view.frames(view.source.start, view.source.start + run.count - 1)
    pictures = ((frame.time_s, annotate(frame, {method: paths})) for frame in frames)
    write_video(run.folder / "annotated.mp4", pictures)


def _footage(view: PlainView, output: Path, reading: SourceOptions) -> dict[str, Any]:
    """What `review` needs to open it again."""
    files = {"rig": view.rig, "times": reading.get("times")}
    return {
        "inputs": [relative_path(path, output) for path in view.source.paths],
        **{key: value for key, value in reading.items() if value},
        **{key: relative_path(path, output) for key, path in files.items() if path},
    }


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


def _count_held(tracks: Tracks) -> str:
    return f"{np.count_nonzero(~tracks.lost)} held, {np.count_nonzero(tracks.lost)} lost"
