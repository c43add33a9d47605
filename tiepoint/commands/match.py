"""`tiepoint match` as a function."""

from pathlib import Path
from typing import Any, Unpack

from tiepoint.commands.runner import running
from tiepoint.commands.sinks import Collector, Sampler, Sink, TableSink, VideoSink
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.perception import AnyDetector, AnyExtractor
from tiepoint.core.settings import check_name
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.stereo import JudgedPair, find_disparity, judge_pair, score_pairs
from tiepoint.io.images import write_image
from tiepoint.io.stereo import match_rows, object_rows
from tiepoint.sources.base import SourceOptions
from tiepoint.sources.factory import open_source
from tiepoint.stereo.matcher import METHODS, StereoMatcher
from tiepoint.stereo.results import StereoMatches
from tiepoint.stereo.settings import StereoSettings
from tiepoint.viz.stereo import match_lines

WRITES = ("matches.parquet", "objects.parquet", "preview.jpg")


def match(
    left: str | Path,
    right: str | Path | None,
    output: str | Path,
    *,
    method: str = "default",
    settings: StereoSettings | None = None,
    camera: str | Path | Camera | None = None,
    device: str = "auto",
    video: bool = False,
    detector: AnyDetector | None = None,
    extractor: AnyExtractor | None = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Match a stereo source's pairs, and range the objects in them. Returns the content of `metrics.json`.

    `right` is None where `left` holds both views. `detector` and `extractor` replace those of `settings`.
    """
    check_name(method, METHODS, "method")
    settings = settings or StereoSettings()
    source = open_source(left, right, camera=camera, reads_depth=False, **reading)
    if len(source.view_names) != 2:
        raise TiepointError(f"{source.name}: has one view; give the right one too, or `side_by_side`")
    with running(output, "match", source.paths, [*WRITES, *["annotated.mp4"] * video]) as run:
        detector = detector or load_detector(settings.detector, device)
        matcher = StereoMatcher(
            source.camera,
            detector,
            method=method,
            settings=settings,
            extractor=extractor,
            is_timed=source.is_timed,
        )
        first = Sampler[StereoMatches](1)
        judged = Collector[StereoMatches, JudgedPair](
            lambda frame, found: judge_pair(frame, found, run.optional(lambda: find_disparity(source, frame)))
        )
        sinks: list[Sink[StereoMatches]] = [
            TableSink(run.folder, "matches", matcher.about, match_rows),
            TableSink(run.folder, "objects", matcher.about, object_rows),
            first,
            judged,
            *([VideoSink(run.folder / "annotated.mp4", match_lines)] if video else []),
        ]
        run.feed(source, matcher, sinks)
        write_image(run.folder / "preview.jpg", match_lines(*first.samples[0]))
        return run.report(score_pairs(judged.values), matcher.about, _notes(judged.values))


def _notes(pairs: list[JudgedPair]) -> list[str]:
    if refused := [pair.frame for pair in pairs if pair.is_refused]:
        return [f"{len(refused)} pairs, from frame {refused[0]}, do not line up and have no rows"]
    if not any(pair.matches for pair in pairs):
        return ["no matches: the views share no texture, or the method needs an object in both"]
    return []
