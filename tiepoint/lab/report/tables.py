"""The report's tables, as text that the page, Markdown and LaTeX all show."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

from tiepoint.lab.report.claims import STEREO_TABLE
from tiepoint.lab.report.headlines import HEADLINES
from tiepoint.lab.report.sections import SECTIONS
from tiepoint.lab.report.studies import Stored, comparable

MEAN = "Mean"
MOST_NAMED = 3
UNITS = {"deg_per_100m": "° per 100 m", "deg": "°", "m": "m", "px": "px", "pct": "%", "db": "dB", "s": "s"}
PATH_MEASURES = ("frames", "ate_m", "drift_pct", "drift_deg_per_100m", "end_error_pct")
HEADINGS = {
    "false_positives_at_95": "False positives at 95% recall",
    "within_3px": "Share within 3 px",
    "wrong_by_30px": "Wrong by over 30 px",
}
_WALKING = ("walking_xyz", "walking_static", "walking_rpy", "walking_halfsphere")

# Name, kind of study, title, measure, and others' published figures by column and row.
BY_SEQUENCE: list[tuple[str, str, str, str, dict[str, dict[str, float]]]] = [
    (
        "cull-ate",
        "cull",
        "ATE (m). Starred figures are published ones, on the whole sequences",
        "ate_m",
        {
            "ORB-SLAM2*": dict(zip(_WALKING, (0.721, 0.387, 0.784, 0.467), strict=True)),
            "DynaSLAM*": dict(zip(_WALKING, (0.016, 0.007, 0.035, 0.030), strict=True)),
            "NGD-SLAM*": dict(zip(_WALKING, (0.015, 0.007, 0.034, 0.024), strict=True), crowd=0.024),
        },
    ),
    (
        "odometry-drift",
        "odometry",
        "Drift (%). Starred figures are published ones, on KITTI 03-07 and 10",
        "drift_pct",
        {"VISO2-M*": {MEAN: 17.48}, "DeepVO*": {MEAN: 5.96}, "VISO2-S*": {MEAN: 1.89}},
    ),
    (
        "odometry-rotation",
        "odometry",
        "Drift (° per 100 m). Starred figures are published ones, on KITTI 03-07 and 10",
        "drift_deg_per_100m",
        {"VISO2-M*": {MEAN: 16.52}, "DeepVO*": {MEAN: 6.12}, "VISO2-S*": {MEAN: 1.96}},
    ),
    ("odometry-step", "odometry", "Step error (m)", "step_error_m", {}),
    ("odometry-step-rotation", "odometry", "Step error (°)", "step_error_deg", {}),
    ("track-iterations", "track", "Meanshift iterations", "iterations", {}),
    (
        "track-success",
        "track",
        "Success AUC. Starred figures are published ones, on OTB-100",
        "success_auc",
        {"Meanshift*": {MEAN: 0.326}, "CSRT*": {MEAN: 0.510}, "LoRAT-L*": {MEAN: 0.723}},
    ),
]


@dataclass(frozen=True)
class Table:
    """`kind` is that of the studies behind it."""

    name: str
    kind: str
    title: str
    header: list[str]
    cells: Sequence[Sequence[Any]]

    @property
    def rows(self) -> list[list[str]]:
        return [list(row) for row in zip(*map(_formatted, zip(*self.cells, strict=True)), strict=True)]


def headline_table(studies: Sequence[Stored]) -> Table:
    rows = []
    for line in HEADLINES:
        values = {
            s.sequence: [s.value(row, line.measure) for row in line.rows]
            for s in comparable(studies, line.kind)
        }
        measured = [any(own[column] is not None for own in values.values()) for column in range(3)]
        whole = {
            name: own for name, own in values.items() if [value is not None for value in own] == measured
        }
        if any(measured) and whole:
            means = _formatted([_mean(column) for column in zip(*whole.values(), strict=True)])
            means[2] += f" ({line.rows[2].partition('/')[0]})"
            names = ", ".join(whole) if len(whole) <= MOST_NAMED else f"{len(whole)} sequences"
            rows.append([line.text, names, line.published, *means])
    header = ["Measure", "Mean over", "Published", "Our paper method", "Our default", "Baseline"]
    title = "The published figures are from other data. The verdicts say which differences are settled"
    return Table("headline", "", title, header, rows)


def claims_tables(studies: Sequence[Stored]) -> Iterator[Table]:
    header = ["The paper's claim", "Published", "Measured here", "Verdict"]
    for section in SECTIONS:
        kind = section.judged
        rows = [
            [c.text, c.published, c.measured, c.verdict] for c in section.claims(comparable(studies, kind))
        ]
        if rows:
            yield Table(f"{kind}-claims", kind, "Verdicts are at 95% confidence", header, rows)


def study_table(study: Stored) -> Table:
    measures = list(dict.fromkeys(measure for row in study.results.values() for measure in row))
    rows = [[method, *map(row.get, measures)] for method, row in study.results.items()]
    title = f"Each method on {study.sequence}" if study.sequence else "Each method"
    return Table(
        study.folder.replace("/", "-"), study.kind, title, ["Method", *map(_heading, measures)], rows
    )


def papers_tables(studies: Sequence[Stored]) -> list[Table]:
    """The tables that the five papers print, with our figures."""
    header = ["Data", "Objects", "Keypoints", "plain", "paper", "default", "Published plain", "Published"]
    tables = [
        Table("stereo-accuracy", "stereo", "Share of correct matches", header, list(_stereo_rows(studies)))
    ]
    paths = [
        [s.sequence, *(s.value("default", each) for each in PATH_MEASURES)]
        for s in comparable(studies, "odometry")
    ]
    header = ["Sequence", *map(_heading, PATH_MEASURES)]
    tables.append(Table("odometry-default", "odometry", "The default method", header, paths))
    for name, kind, title, measure, published in BY_SEQUENCE:
        tables.append(Table(name, kind, title, *_by_sequence(comparable(studies, kind), measure, published)))
    return [table for table in tables if table.cells]


def _stereo_rows(studies: Sequence[Stored]) -> Iterator[list[Any]]:
    for study in comparable(studies, "stereo"):
        for group, by_count in STEREO_TABLE.items():
            for count, (filtered, plain) in by_count.items():
                ours = [
                    study.value(f"{m}/{count}/{group}", "accuracy") for m in ("plain", "paper", "default")
                ]
                if any(ours):
                    yield [study.sequence, group, count, *ours, plain, filtered]


def _by_sequence(
    studies: Sequence[Stored], measure: str, published: Mapping[str, Mapping[str, float]]
) -> tuple[list[str], list[list[Any]]]:
    """The header and the rows. Only the sequences that have most methods count, so that means compare."""
    methods = list(
        dict.fromkeys(
            m for study in studies for m, row in study.results.items() if measure in row and "/" not in m
        )
    )
    values = {study.sequence: [study.value(method, measure) for method in methods] for study in studies}
    fewest_gaps = min((own.count(None) for own in values.values()), default=0)
    rows = [(name, own) for name, own in values.items() if methods and own.count(None) == fewest_gaps]
    if len(rows) > 1 or (rows and any(MEAN in own for own in published.values())):
        rows.append((MEAN, [_mean(column) for column in zip(*(own for _, own in rows), strict=True)]))
    others = {column: own for column, own in published.items() if any(name in own for name, _ in rows)}
    cells = [[name, *own, *(column.get(name) for column in others.values())] for name, own in rows]
    return ["Sequence", *methods, *others], cells


def _mean(values: Sequence[Any]) -> float | None:
    return None if None in values else mean(values)


def _formatted(column: Sequence[Any]) -> list[str]:
    """One number of decimals: three digits for the largest and, up to four decimals, two for the smallest."""
    sizes = [abs(value) for value in column if isinstance(value, float) and value]
    decimals = max(0, 2 - _exponent(0.999 * max(sizes)), min(4, 1 - _exponent(min(sizes)))) if sizes else 0
    return ["n/a" if v is None else v if isinstance(v, str) else f"{v:,.{min(decimals, 6)}f}" for v in column]


def _exponent(value: float) -> int:
    return math.floor(math.log10(value))


def _heading(measure: str) -> str:
    """`ate_m` as "ATE (m)"."""
    unit = next((unit for unit in UNITS if measure.endswith(f"_{unit}")), None)
    words = measure.removesuffix(f"_{unit}").replace("_", " ")
    words = re.sub(r"\b(ate|rpe|psnr|ssim|rmse|auc|iou|mota|idf1)\b", lambda word: word[0].upper(), words)
    return HEADINGS.get(measure) or words[:1].upper() + words[1:] + (f" ({UNITS[unit]})" if unit else "")
