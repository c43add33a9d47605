"""The report's tables, as text that the page, Markdown and LaTeX all show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean

from tiepoint.lab.report.claims import STEREO_TABLE
from tiepoint.lab.report.studies import Results, Stored, results_of

MISSING = "n/a"


@dataclass(frozen=True)
class Table:
    """`kind` is that of the studies behind it."""

    name: str
    kind: str
    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class _Headline:
    """`methods` are the rows of our paper method, our default and the baseline."""

    kind: str
    measure: str
    text: str
    published: str
    methods: tuple[str, str, str]


_HEADLINES = (
    _Headline(
        "cull", "moving_culled", "Cull: moving keypoints culled", "over 0.94", ("paper", "default", "box")
    ),
    _Headline("cull", "ate_m", "Cull: ATE (m)", MISSING, ("paper", "default", "none")),
    _Headline(
        "stereo",
        "accuracy",
        "Stereo: correct matches at 200 keypoints",
        "0.872 to 0.893",
        ("paper/200/all pairs", "default/200/all pairs", "plain/200/all pairs"),
    ),
    _Headline(
        "register",
        "correct_per_pair",
        "Register: correct inliers",
        "1.33 times SIFT's",
        ("paper", "default", "sift"),
    ),
    _Headline(
        "stitch", "ghosted_share", "Stitch: walkers not shown whole", MISSING, ("paper", "default", "sift")
    ),
    _Headline(
        "odometry",
        "step_error_deg",
        "Odometry: step error (°)",
        MISSING,
        ("deepca-cons", "default", "cnn-lstm"),
    ),
    _Headline("track", "success_auc", "Track: success AUC", MISSING, ("paper", "default", "meanshift")),
)


def figure(value: float | None) -> str:
    return MISSING if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def headline_table(studies: Sequence[Stored]) -> Table:
    rows = []
    for line in _HEADLINES:
        results = results_of(studies, line.kind)
        names = [n for n, own in results.items() if all(line.measure in own.get(m, {}) for m in line.methods)]
        if names:
            means = [
                figure(mean(results[name][method][line.measure] for name in names)) for method in line.methods
            ]
            means[2] += f" ({line.methods[2].partition('/')[0]})"
            rows.append([line.text, ", ".join(names), line.published, *means])
    header = ["Measure", "Mean over", "Published", "Our paper method", "Our default", "Baseline"]
    return Table("headline", "", "The published figures are from other data", header, rows)


def study_table(study: Stored) -> Table:
    measures = list(dict.fromkeys(measure for row in study.results.values() for measure in row))
    rows = [
        [method, *(figure(row.get(measure)) for measure in measures)] for method, row in study.results.items()
    ]
    return Table(
        study.folder.replace("/", "-"),
        study.kind,
        study.folder,
        ["", *(m.replace("_", " ") for m in measures)],
        rows,
    )


def papers_tables(studies: Sequence[Stored]) -> list[Table]:
    """The tables that the five papers print, with our figures."""
    stereo, odometry, track = (results_of(studies, kind) for kind in ("stereo", "odometry", "track"))
    header = ["Data", "Objects", "Keypoints", "Plain ORB", "Paper", "Default", "Published plain", "Published"]
    tables = [
        Table("stereo-accuracy", "stereo", "Share of correct matches", header, list(_stereo_rows(stereo))),
        _by_sequence("odometry-drift", "odometry", "Drift (%)", odometry, "drift_pct"),
        _by_sequence("odometry-rotation", "odometry", "Drift (° per 100 m)", odometry, "drift_deg_per_100m"),
        _by_sequence("track-iterations", "track", "Meanshift iterations", track, "iterations"),
        _by_sequence("track-success", "track", "Success AUC", track, "success_auc"),
    ]
    return [table for table in tables if table.rows]


def _stereo_rows(results: Results) -> Iterator[list[str]]:
    for name, own in results.items():
        for group, by_count in STEREO_TABLE.items():
            for count, (filtered, plain) in by_count.items():
                ours = [
                    own.get(f"{m}/{count}/{group}", {}).get("accuracy") for m in ("plain", "paper", "default")
                ]
                if any(ours):
                    yield [name, group, str(count), *map(figure, [*ours, plain, filtered])]


def _by_sequence(name: str, kind: str, title: str, results: Results, measure: str) -> Table:
    methods = list(dict.fromkeys(m for own in results.values() for m, row in own.items() if measure in row))
    values = {sequence: [own.get(m, {}).get(measure) for m in methods] for sequence, own in results.items()}
    rows = [
        [sequence, *map(figure, row)] for sequence, row in values.items() if any(v is not None for v in row)
    ]
    return Table(name, kind, title, ["Sequence", *methods], rows)
