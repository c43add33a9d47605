"""Trackers side by side on one sequence, with the paper's pictures of a single step."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from tiepoint.evaluation.track_scores import beside_truth, score_paths
from tiepoint.evaluation.tracking import (
    CENTRE_THRESHOLDS_PX,
    OVERLAP_THRESHOLDS,
    precision_curve,
    success_curve,
)
from tiepoint.evaluation.true_boxes import find_box_truth, read_box_truth
from tiepoint.features.matching import match_nearest
from tiepoint.features.registry import load_extractor
from tiepoint.io.outputs import METRICS, read_json
from tiepoint.io.paths import box_rows, read_paths
from tiepoint.io.tables import read_about
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.papers.meanshift import Meanshift
from tiepoint.papers.surf_meanshift import match_in_box, predict
from tiepoint.sources.base import Source
from tiepoint.tracking.boxes import centre_of, to_corners
from tiepoint.tracking.results import Paths
from tiepoint.tracking.settings import TrackSettings
from tiepoint.viz.charts import Gallery, Plot, colours_of
from tiepoint.viz.drawing import (
    ORANGE,
    SKY,
    YELLOW,
    draw_boxes,
    draw_matches,
    draw_path,
    draw_points,
    from_hex,
)
from tiepoint.viz.track import STRIP_FRAMES, strip

MOST_LINES = 150
ZOOMED_PX = 480


def study_runs(runs: Mapping[str, Path], source: Source, truth: Path | None = None) -> Study:
    """`truth` is needed where it does not lie beside the source. The charts are of the first target."""
    about = read_about(next(iter(runs.values())) / "boxes.parquet", "boxes")
    del about["method"]
    truth = truth or next(filter(None, map(find_box_truth, source.paths)), None)
    true = read_box_truth(truth) if truth else None
    paths = {method: read_paths(run) for method, run in runs.items()}
    firsts = {method: own[own.ids == 1] for method, own in paths.items()}
    count = read_json(next(iter(runs.values())) / METRICS)["scores"]["frames"]
    frames = range(source.start, source.start + count)
    study = Study(
        {method: score_paths(own, frames, true, "detector" in about) for method, own in paths.items()},
        about,
        long_form({m: {"frame": own.frames, "confidence": own.confidence} for m, own in firsts.items()}),
    )
    shown = np.rint(np.linspace(frames[0], frames[-1], STRIP_FRAMES)).astype(int).tolist()
    true_boxes = (
        {frame: true.objects.boxes[true.objects.frames == frame] for frame in shown} if true else None
    )
    caption = "Tracking results" + ", with the truth in white" * bool(true)
    colours = {method: from_hex(colour) for method, colour in colours_of(runs).items()}
    pictures = strip(source.frames_at(set(shown)), paths, true_boxes, colours)
    study.show("strip.jpg", caption, Gallery(pictures, key=list(runs)))

    compared = {method: pair for method, own in paths.items() if (pair := beside_truth(box_rows(own), true))}
    success = {method: (OVERLAP_THRESHOLDS, success_curve(*pair)) for method, pair in compared.items()}
    precision = {method: (CENTRE_THRESHOLDS_PX, precision_curve(*pair)) for method, pair in compared.items()}
    climbers = {method: own for method, own in firsts.items() if np.isfinite(own.iterations).any()}
    totals = {method: (own.frames, np.nancumsum(own.iterations)) for method, own in climbers.items()}
    plots = [
        Plot(success, "overlap threshold", "success: share of frames"),
        Plot(precision, "centre error (px)", "precision: share of frames"),
        Plot(totals, "frame", "Meanshift iterations so far"),
        Plot(
            {m: (own.path_xy[:, 0], -own.path_xy[:, 1]) for m, own in firsts.items()},
            "x (px)",
            "-y (px)",
            True,
        ),
    ]
    if any(map(len, firsts.values())):
        study.show(
            "curves.png", "Success, precision, iterations and path", [plot for plot in plots if plot.series]
        )

    if "paper" in runs and len(predicted := np.flatnonzero(firsts["paper"].matches[1:] > 0)):
        jumps = np.linalg.norm(np.diff(centre_of(firsts["paper"].boxes), axis=0), axis=1)
        typical = predicted[np.argsort(jumps[predicted], kind="stable")[len(predicted) * 3 // 4]]
        papers = read_about(runs["paper"] / "boxes.parquet", "boxes")["settings"]
        _show_step(study, source, firsts["paper"], int(typical), TrackSettings(**papers))
    return study


def _show_step(study: Study, source: Source, target: Paths, row: int, settings: TrackSettings) -> None:
    """Replay the step from `row` to the next, with and without the prediction."""
    boxes = target.boxes
    box = boxes[row]
    numbers = target.frames[[0, row, row + 1]].tolist()
    number = numbers[1]
    images = {frame.index: frame.image for frame in source.frames_at(set(numbers))}
    first, old, new = (images[index] for index in numbers)
    previous, current = map(load_extractor(settings.features.type, settings.features.count), (old, new))

    pairs, ratios = match_nearest(previous.descriptors, current.descriptors, flann=True)
    lines = {}
    for title, kept in (("before", pairs), ("after", pairs[ratios < settings.ratio])):
        drawn = kept[:: len(pairs) // MOST_LINES + 1]
        picture = draw_matches([old, new], previous.xy[drawn[:, 0]], current.xy[drawn[:, 1]], SKY)
        lines[f"{title} the ratio test: {len(kept)} matches, {len(drawn)} drawn"] = picture
    before, after = match_in_box(previous, current, box, settings.ratio)
    boxed = old.copy()
    draw_boxes(boxed, to_corners(box[None]), YELLOW)
    lines[f"in the box: {len(before)} matches"] = draw_matches([boxed, new], before, after, SKY)
    study.show("matches.jpg", f"Matches from frame {number} to the next", Gallery(lines))

    meanshift = Meanshift(first, centre_of(boxes[0]), box[2:], settings.meanshift)
    paths = {}
    predicted = predict(
        meanshift, new, box, before, after, centre_of(box) - centre_of(boxes[max(row - 1, 0)])
    )
    for title, start in (("plain", centre_of(box)), ("predicted", predicted)):
        path = meanshift.climb(new, start).path
        paths[f"iterations from the {title} start: {len(path) - 1}"] = _zoomed_path(new, box, path)
    caption = f"Iteration paths into frame {number + 1}, whose jump is at the upper quartile"
    study.show("paths.jpg", f"{caption}. The last box is yellow, the start orange", Gallery(paths))


def _zoomed_path(image: np.ndarray, box: np.ndarray, path: np.ndarray) -> np.ndarray:
    zoom = ZOOMED_PX / (2 * box[2:].max())
    offset = ZOOMED_PX / 2 - zoom * centre_of(box)
    picture = cv2.warpAffine(image, np.column_stack([zoom * np.eye(2), offset]), (ZOOMED_PX, ZOOMED_PX))
    draw_boxes(picture, zoom * to_corners(box[None]) + np.tile(offset, 2), YELLOW)
    draw_path(picture, zoom * path + offset, SKY, 2)
    draw_points(picture, zoom * path[1:] + offset, SKY, 4)
    draw_points(picture, zoom * path[:1] + offset, ORANGE, 6)
    return picture
