"""Trackers side by side on one sequence, with the paper's pictures of a single step."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from tiepoint.commands.track_run import read_boxes, read_target
from tiepoint.evaluation.track_scores import beside_truth, score_run
from tiepoint.evaluation.tracking import (
    CENTRE_THRESHOLDS_PX,
    OVERLAP_THRESHOLDS,
    precision_curve,
    success_curve,
)
from tiepoint.features.matching import match_nearest
from tiepoint.features.registry import load_extractor
from tiepoint.io.tables import read_about
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.papers.meanshift import Meanshift
from tiepoint.papers.surf_meanshift import match_in_box, predict
from tiepoint.sources.footage import Footage
from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.settings import TrackSettings
from tiepoint.viz.charts import Plot
from tiepoint.viz.drawing import ORANGE, SKY, YELLOW, draw_boxes, draw_matches, draw_path, draw_points, panels
from tiepoint.viz.track import flight_plots, strip, to_corners

MOST_LINES = 150
ZOOMED_PX = 480


def study_runs(runs: Mapping[str, Path], footage: Footage, truth: np.ndarray | None) -> Study:
    lead = next(iter(runs.values()))
    about = read_about(lead / "boxes.parquet", "boxes")
    del about["method"]
    tables = {method: read_target(run) for method, run in runs.items()}
    plot = long_form(
        {m: {name: rows[name] for name in ("frame", "confidence")} for m, rows in tables.items()}
    )
    study = Study({method: score_run(run, truth) for method, run in runs.items()}, about, plot)
    study.show("strip.jpg", "Tracking results", strip(runs, footage))

    compared = {method: pair for method, run in runs.items() if (pair := beside_truth(run, truth))}
    success = {method: (OVERLAP_THRESHOLDS, success_curve(*pair)) for method, pair in compared.items()}
    precision = {method: (CENTRE_THRESHOLDS_PX, precision_curve(*pair)) for method, pair in compared.items()}
    totals = {m: (r["frame"], np.nancumsum(r["iterations"])) for m, r in tables.items() if METHODS[m].climbs}
    plots = [
        Plot(success, "overlap threshold", "success: share of frames"),
        Plot(precision, "centre error (px)", "precision: share of frames"),
        Plot(totals, "frame", "Meanshift iterations so far"),
        flight_plots(lead)[1],
    ]
    study.show(
        "curves.png", "Success, precision, iterations and speed", [plot for plot in plots if plot.series]
    )

    if "paper" in runs and len(predicted := np.flatnonzero(tables["paper"]["matches"][1:])):
        boxes = read_boxes(runs["paper"] / "boxes.parquet")
        jumps = np.linalg.norm(np.diff(centre_of(boxes), axis=0), axis=1)
        typical = predicted[np.argsort(jumps[predicted], kind="stable")[len(predicted) * 3 // 4]]
        _show_step(study, footage, boxes, int(typical), TrackSettings(**about["settings"]))
    return study


def _show_step(study: Study, footage: Footage, boxes: np.ndarray, row: int, settings: TrackSettings) -> None:
    """Replay the step from `row` to the next, with and without the prediction."""
    number, box = footage.span[0] + row, boxes[row]
    first, old, new = (footage.frame(index).image for index in (footage.span[0], number, number + 1))
    previous, current = map(load_extractor(settings.features.type, settings.features.count), (old, new))

    pairs, ratios = match_nearest(previous.descriptors, current.descriptors, flann=True)
    lines = {}
    for title, kept in (("before", pairs), ("after", pairs[ratios < settings.ratio])):
        drawn = kept[:: len(pairs) // MOST_LINES + 1]
        picture = draw_matches([old, new], previous.xy[drawn[:, 0]], current.xy[drawn[:, 1]], SKY)
        lines[f"{title} the ratio test: {len(kept)} matches, {len(drawn)} drawn"] = picture
    before, after = match_in_box(previous, current, box, settings.ratio)
    boxed = old.copy()
    draw_boxes(boxed, to_corners(box), YELLOW)
    lines[f"in the box: {len(before)} matches"] = draw_matches([boxed, new], before, after, SKY)
    study.show("matches.jpg", f"Matches from frame {number} to the next", panels(lines))

    meanshift = Meanshift(first, centre_of(boxes[0]), box[2:], settings.meanshift)
    paths = {}
    predicted = predict(
        meanshift, new, box, before, after, centre_of(box) - centre_of(boxes[max(row - 1, 0)])
    )
    for title, start in (("plain", centre_of(box)), ("predicted", predicted)):
        path = meanshift.climb(new, start).path
        paths[f"{title} start: {len(path) - 1} iterations"] = _zoomed_path(new, box, path)
    caption = f"Iteration paths into frame {number + 1}, whose jump is at the upper quartile; start in orange"
    study.show("paths.jpg", caption, panels(paths))


def _zoomed_path(image: np.ndarray, box: np.ndarray, path: np.ndarray) -> np.ndarray:
    zoom = ZOOMED_PX / (2 * box[2:].max())
    offset = ZOOMED_PX / 2 - zoom * centre_of(box)
    picture = cv2.warpAffine(image, np.column_stack([zoom * np.eye(2), offset]), (ZOOMED_PX, ZOOMED_PX))
    draw_boxes(picture, zoom * to_corners(box) + np.tile(offset, 2), YELLOW, ["last box"])
    draw_path(picture, zoom * path + offset, SKY, 2)
    draw_points(picture, zoom * path[1:] + offset, SKY, 4)
    draw_points(picture, zoom * path[:1] + offset, ORANGE, 6)
    return picture
