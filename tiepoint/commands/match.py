"""`tiepoint match` as a function."""

from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Unpack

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
from tiepoint.commands.rerun_scenes import show_matches
from tiepoint.commands.runner import running
from tiepoint.commands.sinks import Observer, Sampler, Sink, TableSink, VideoSink, viewers
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag
from tiepoint.core.perception import AnyExtractor
from tiepoint.core.settings import check_name
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.stereo import PairTally, find_disparity, judge_pair
from tiepoint.io.images import write_image
from tiepoint.io.stereo import match_rows, object_rows, write_dense
from tiepoint.sources.base import SourceOptions
from tiepoint.sources.derived import until_damaged
from tiepoint.sources.factory import open_source
from tiepoint.stereo.matcher import METHODS, StereoMatcher
from tiepoint.stereo.results import StereoMatches
from tiepoint.stereo.settings import StereoSettings
from tiepoint.viz.stereo import LEGEND, match_lines

WRITES = ("matches.parquet", "objects.parquet", "preview.jpg")


def match(
    left: Annotated[str | Path, Flag(f"An image, or {SOURCES}")],
    right: Annotated[str | Path | None, Flag("The right view, unless LEFT holds both.")],
    output: Output,
    *,
    method: Annotated[str, choice(METHODS)] = "default",
    settings: StereoSettings | None = None,
    detector: DetectorOption = None,
    keypoints: KeypointCount = None,
    camera: Annotated[str | Path | Camera | None, Flag("The pair's calibration file.")] = None,
    dense: Annotated[bool, Flag("Also write each pixel's disparity, and its depth if calibrated.")] = False,
    device: Device = "auto",
    video: Video = False,
    rerun: Rerun = None,
    serve: Serve = None,
    extractor: AnyExtractor | None = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Match a stereo source's pairs, and range the objects in them. Returns the content of `metrics.json`.

    `detector` may also be a callable. That and `extractor` replace those of `settings`.

    Example: tiepoint match left.png right.png --camera camera.yaml -o out
    """
    check_name(method, METHODS, "method")
    named, own_detector = split_detector(detector)
    settings = (settings or StereoSettings()).changed(detector=named, features={"count": keypoints})
    source = open_source(left, right, camera=camera, reads_depth=False, reads_imu=False, **reading)
    if len(source.view_names) != 2:
        raise TiepointError(f"{source.name}: has one view; give the right one too, or `side_by_side`")
    writes = [*WRITES, *["annotated.mp4"] * video, *["disparity/*.png", "depth/*.png"] * dense]
    with running(output, "match", source.paths, writes, source.is_live, rerun) as run, ExitStack() as stack:
        watched = viewers(
            stack, serve, source.is_live, match_lines, title="match", state=_state, legend=LEGEND
        )
        matcher = StereoMatcher(
            source.camera,
            own_detector or load_detector(settings.detector, device),
            method=method,
            settings=settings,
            extractor=extractor,
            is_timed=source.is_timed,
            dense=dense,
        )
        if not source.is_live and source.count != 1:
            with closing(until_damaged(source)) as frames:
                matcher.look_ahead(frames)
        first = Sampler[StereoMatches](1)
        tally = PairTally()

        def judge(frame: Frame, found: StereoMatches) -> None:
            tally.add(judge_pair(frame, found, run.optional(lambda: find_disparity(source, frame))))

        sinks: list[Sink[StereoMatches]] = [
            TableSink(run.table("matches", matcher.about), match_rows),
            TableSink(run.table("objects", matcher.about), object_rows),
            first,
            Observer(judge),
            Observer(partial(write_dense, run.folder)),
            *watched,
            *run.recorded(show_matches),
            *([VideoSink(run.folder / "annotated.mp4", match_lines, source.is_live)] if video else []),
        ]
        run.feed(source, matcher, sinks)
        write_image(run.folder / "preview.jpg", match_lines(*first.samples[0]))
        return run.report(tally.scores, matcher.about, _notes(tally))


def _state(found: StereoMatches) -> str:
    return found.refusal or f"{len(found.owners)} matches, {len(found.objects)} objects"


def _notes(tally: PairTally) -> list[str]:
    notes = []
    if offset_px := tally.offset_px:
        notes.append(
            f"distances are corrected for {offset_px:+.1f} px of disparity; calibrate the pair again"
        )
    if tally.refused:
        return [
            *notes,
            f"{tally.refused} pairs, from frame {tally.first_refused}, do not line up and have no rows",
        ]
    if not tally.counts["matches"]:
        return ["no matches: the views share no texture, or the method needs an object in both"]
    return notes
