"""A study sets several methods' results on one sequence side by side, for DVC and for the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.scores import Scores
from tiepoint.io.images import write_image
from tiepoint.io.outputs import atomic_directory, rounded, write_csv, write_json
from tiepoint.viz.charts import Plot, save_plots


@dataclass
class Study:
    """`results` has a row for each method; `about` holds the detector and the settings."""

    results: dict[str, Scores]
    about: Mapping[str, Any]
    plot: Mapping[str, Sequence[Any] | np.ndarray] | None = None
    pictures: dict[str, tuple[str, np.ndarray | Sequence[Plot]]] = field(default_factory=dict)

    def show(self, file: str, caption: str, image: np.ndarray | Sequence[Plot]) -> None:
        """Plots go into a PNG, and into a PDF of the same name."""
        self.pictures[file] = caption, image

    def write(self, folder: Path) -> None:
        detector = {"detector": self.about["detector"]} if "detector" in self.about else {}
        captions = {file: caption for file, (caption, _) in self.pictures.items()}
        with atomic_directory(folder) as scratch:
            results = {name: rounded(scores) for name, scores in self.results.items()}
            write_json(scratch / "metrics.json", detector | results)
            write_json(scratch / "about.json", {"about": dict(self.about), "pictures": captions})
            if self.plot is not None:
                write_csv(scratch / "plot.csv", self.plot)
            for file, (_, image) in self.pictures.items():
                path = scratch / "pictures" / file
                if isinstance(image, np.ndarray):
                    write_image(path, image)
                else:
                    save_plots(path, *image)
                    save_plots(path.with_suffix(".pdf"), *image)


def long_form(series: Mapping[str, Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Each method's columns one under another, with a `method` column, as the plot template reads them."""
    first = next(iter(series.values()))
    lengths = [len(next(iter(columns.values()))) for columns in series.values()]
    stacked = {name: np.concatenate([columns[name] for columns in series.values()]) for name in first}
    return {"method": np.repeat(list(series), lengths), **stacked}
