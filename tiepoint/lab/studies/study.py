"""A study sets several methods' results on one sequence side by side, for DVC and for the report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.scores import Scores
from tiepoint.core.settings import Settings
from tiepoint.io.images import read_image, write_image
from tiepoint.io.meshes import MESH_PREVIEW
from tiepoint.io.outputs import atomic_directory, rounded, write_csv, write_json
from tiepoint.lab.report.headlines import HEADLINES, Headline
from tiepoint.viz.charts import Gallery, Plot, photos_figure, save_figure, save_plots

PHOTOS_IN = 10
PHOTOS_DPI = 160
Picture = np.ndarray | Gallery | Sequence[Plot]


@dataclass
class Study:
    """`results` has a row for each method; `about` holds the detector and the settings."""

    results: dict[str, Scores]
    about: Mapping[str, Any]
    plot: Mapping[str, Sequence[Any] | np.ndarray] | None = None
    pictures: dict[str, tuple[str, Picture]] = field(default_factory=dict)

    def show(self, file: str, caption: str, picture: Picture) -> None:
        """Plots and titled images are also kept as data, so that figures can be set in any style."""
        self.pictures[file] = caption, picture

    def show_meshes(self, runs: Mapping[str, Path]) -> None:
        """Of the runs that made one."""
        for method, run in runs.items():
            if (run / MESH_PREVIEW).exists():
                caption = f"The still world, with method {method}"
                self.show(f"mesh-{method}.jpg", caption, read_image(run / MESH_PREVIEW))

    def write(self, folder: Path, settings: Settings | None = None) -> None:
        """`settings` are all the methods', in place of those in `about`, which come from one method's run."""
        about = dict(self.about)
        if settings:
            all_methods = settings.model_dump(mode="json", exclude={"detector": {"model"}})
            about["settings"] = {key: all_methods[key] for key in about["settings"]}
        detector = {"detector": about["detector"]} if "detector" in about else {}
        captions = {file: caption for file, (caption, _) in self.pictures.items()}
        results = {name: rounded(scores) for name, scores in self.results.items()}
        with atomic_directory(folder) as scratch:
            write_json(scratch / "metrics.json", detector | results)
            write_json(scratch / "about.json", {"about": about, "pictures": captions})
            if lines := [line for line in HEADLINES if line.kind == folder.parent.name]:
                headline = {line.measure: _paper_and_default(results, line) for line in lines}
                write_json(scratch / "headline.json", {name: own for name, own in headline.items() if own})
            if self.plot is not None:
                write_csv(scratch / "plot.csv", self.plot)
            for file, (_, picture) in self.pictures.items():
                _write_picture(scratch / "pictures" / file, picture)
        (folder / "pictures").mkdir(exist_ok=True)  # DVC expects it, even with none.


def _paper_and_default(results: Mapping[str, Scores], line: Headline) -> Scores:
    values = {row.partition("/")[0]: results.get(row, {}).get(line.measure) for row in line.rows[:2]}
    return {method: value for method, value in values.items() if value is not None}


def _write_picture(path: Path, picture: Picture) -> None:
    if isinstance(picture, np.ndarray):
        write_image(path, picture)
    elif isinstance(picture, Gallery):
        save_figure(path, photos_figure(picture, PHOTOS_IN, {}), dpi=PHOTOS_DPI)
        files = {title: f"{path.stem}/{number}{path.suffix}" for number, title in enumerate(picture.images)}
        for title, file in files.items():
            write_image(path.parent / file, picture.images[title])
        write_json(path.with_suffix(".json"), {"photos": files, "labels": picture.labels, "key": picture.key})
    else:
        save_plots(path, *picture)
        plots = json.dumps(
            {"plots": list(map(vars, picture))}, default=lambda values: np.array(values).tolist()
        )
        path.with_suffix(".json").write_text(plots)


def long_form(series: Mapping[str, Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Each method's columns one under another, with a `method` column, as the plot template reads them."""
    first = next(iter(series.values()))
    lengths = [len(next(iter(columns.values()))) for columns in series.values()]
    stacked = {name: np.concatenate([columns[name] for columns in series.values()]) for name in first}
    return {"method": np.repeat(list(series), lengths), **stacked}
