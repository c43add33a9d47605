"""The paper's table: accuracy by method, number of keypoints and number of objects."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.evaluation.stereo import JudgedPair, find_disparity, judge_pair, score_pairs
from tiepoint.io.detections import recorded_detections
from tiepoint.io.images import read_16bit
from tiepoint.io.stereo import read_stereo
from tiepoint.io.tables import read_about
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.sources.base import Source
from tiepoint.viz.charts import Gallery, box_labels
from tiepoint.viz.drawing import YELLOW, draw_boxes
from tiepoint.viz.stereo import captions, disparity_picture, match_lines

GROUPS = ("no object", "one object", "two objects", "many objects")
ALL_PAIRS = "all pairs"
PICTURED_KEYPOINTS = 200


def study_runs(
    runs: Mapping[tuple[str, int], Path], source: Source, detections: Path, label_score: float
) -> Study:
    """`runs` has one for every method at every number of keypoints. All read `detections`."""
    methods, counts = (list(dict.fromkeys(values)) for values in zip(*runs, strict=True))
    judged = {key: _judge_run(run, source) for key, run in runs.items()}
    about = read_about(runs[methods[0], counts[0]] / "matches.parquet", "matches")
    about["settings"]["features"]["count"] = counts
    del about["method"]

    overall = {key: score_pairs(pairs) for key, pairs in judged.items()}
    curves = {
        method: {
            "keypoints": counts,
            "accuracy": [overall[method, n].get("accuracy", np.nan) for n in counts],
        }
        for method in methods
    }
    study = Study({}, about, long_form(curves))
    shown = min(counts, key=lambda count: abs(count - PICTURED_KEYPOINTS))
    # Methods count objects differently, and all must be compared on the same pairs.
    groups = [_group(pair) for pair in judged["paper" if "paper" in methods else methods[0], shown]]
    for group in (*GROUPS, ALL_PAIRS):
        members = {
            key: [pair for pair, own in zip(pairs, groups, strict=True) if group in (ALL_PAIRS, own)]
            for key, pairs in judged.items()
        }
        if not members[methods[0], shown]:
            continue
        for count in counts:
            study.results |= {f"{m}/{count}/{group}": score_pairs(members[m, count]) for m in methods}
        if group != ALL_PAIRS:
            fullest = max(members[methods[0], shown], key=lambda pair: pair.matches)
            frames = list(source.frames_at([fullest.frame]))
            found = {m: next(read_stereo(runs[m, shown], frames))[1] for m in methods}
            # Only the default pairs boxes. The others take any right box of the class, so all are drawn.
            boxed = _with_right_boxes(frames[0], detections, label_score)
            lines = Gallery(
                {
                    m: match_lines(frames[0] if m == "default" else boxed, own, labelled=False)
                    for m, own in found.items()
                },
                {m: box_labels(own.objects.boxes, captions(own.objects)) for m, own in found.items()},
            )
            caption = (
                f"The pair with {group} and most matches, at {shown} keypoints. Red ones leave their row"
            )
            study.show(f"{group.replace(' ', '-')}.jpg", caption, lines)
    if dense := [file for method in methods for file in sorted(runs[method, shown].glob("disparity/*.png"))]:
        picture = disparity_picture(read_16bit(dense[0], "disparity"))
        study.show(
            "disparity.jpg", "The first pair's disparities: near is red, and unknown is black", picture
        )
    return study


def _with_right_boxes(frame: Frame, detections: Path, label_score: float) -> Frame:
    found = recorded_detections(detections).take(frame.index, 1)
    right = frame.views[1].copy()
    draw_boxes(right, found.boxes[found.scores > label_score], YELLOW)
    return replace(frame, images=[frame.image, right])


def _judge_run(run: Path, source: Source) -> list[JudgedPair]:
    return [
        judge_pair(frame, found, find_disparity(source, frame)) for frame, found in read_stereo(run, source)
    ]


def _group(pair: JudgedPair) -> str:
    return GROUPS[min(pair.objects, len(GROUPS) - 1)]
