"""`tiepoint match` as a function."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tiepoint.commands.match_run import match_pairs
from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import check_name
from tiepoint.detectors.base import detect_each
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.match_scores import judge_run, score_pairs
from tiepoint.features.registry import load_extractor
from tiepoint.io.images import write_image
from tiepoint.io.outputs import atomic_directory, write_metrics
from tiepoint.io.tables import read_about
from tiepoint.io.video import write_video
from tiepoint.sources.layouts import open_footage
from tiepoint.stereo.methods import METHODS
from tiepoint.stereo.results import View
from tiepoint.stereo.settings import StereoSettings
from tiepoint.viz.stereo import match_lines


def match(
    left: str | Path,
    right: str | Path,
    output: str | Path,
    *,
    method: str = "default",
    settings: StereoSettings | None = None,
    camera: str | Path | None = None,
    frames: str | None = None,
    device: str = "auto",
    video: bool = False,
) -> dict[str, Any]:
    """Match two images, two folders or two videos, and range the objects in them.

    `camera` is a stereo calibration file, and `frames` a range "A:B". Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    settings, footage = settings or StereoSettings(), open_footage(left, frames, camera, right)
    if footage.camera and not footage.right:
        raise TiepointError(f"{camera or left}: calibrates one camera, but distances need both")
    first = footage.frame(footage.span[0])
    detector = load_detector(settings.detector, device)
    extract = load_extractor(settings.features.type, settings.features.count)

    def pairs() -> Iterator[tuple[int, View, View]]:
        for frame, found in detect_each(
            detector, footage.frames(), lambda each: each.views, settings.detector.batch
        ):
            left_view, right_view = (
                View(image, detections, extract(image) if METHODS[method].takes_keypoints else None)
                for image, detections in zip(frame.views, found, strict=True)
            )
            yield frame.index, left_view, right_view

    with atomic_directory(output, "match") as run:
        refused = match_pairs(footage, pairs(), run, method=method, settings=settings, detector=detector.name)
        write_image(run / "preview.jpg", next(match_lines(run, [first]))[1])
        if video:
            write_video(run / "annotated.mp4", match_lines(run, footage.frames()))
        scores = score_pairs(list(judge_run(run, footage)))
        about = read_about(run / "matches.parquet", "matches")
        if refused:
            about["notes"] = [
                f"{len(refused)} pairs, from frame {refused[0]}, do not line up and have no rows"
            ]
        elif not scores["matches"]:
            cause = "no object was found in both views" if method == "paper" else "the views share no texture"
            about["notes"] = [f"no matches: {cause}"]
        return write_metrics(run, scores, about)
