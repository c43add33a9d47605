"""Line charts in one colour-blind-safe style, as PNG or vector PDF."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")  # Okabe and Ito's.
TRUTH = "truth"
_LOOKS = {TRUTH: ("black", "--"), "default": (PALETTE[0], "-"), "paper": (PALETTE[1], "-")}
_UNDATED = {".pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Plot:
    """`series` holds x and y values by name."""

    series: Mapping[str, tuple[Any, Any]]
    x_label: str
    y_label: str
    equal: bool = False


def save_plots(path: Path, *plots: Plot) -> None:
    """Two in a row. A method has the same colour in every chart."""
    from matplotlib.figure import Figure

    columns, rows = min(len(plots), 2), (len(plots) + 1) // 2
    figure = Figure((5.6 * columns, 4.2 * rows), layout="constrained")
    for number, plot in enumerate(plots, 1):
        axes, others = figure.add_subplot(rows, columns, number), cycle(PALETTE[2:])
        lines = []
        for name, (x, y) in plot.series.items():
            colour, dashes = _LOOKS.get(name) or (next(others), "-")
            lines += axes.plot(x, y, dashes, color=colour, linewidth=1.4, marker="." if len(x) < 12 else "")
        if plot.equal:
            axes.set_aspect("equal", "datalim")
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        for text in axes.legend(lines, list(plot.series), frameon=False).get_texts():
            text.set_parse_math(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120, metadata=_UNDATED.get(path.suffix))
