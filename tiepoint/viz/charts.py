"""Line charts in one colour-blind-safe style, and titled photos, as PNG or as PDF whose text is text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")  # Okabe and Ito's.
TRUTH = "truth"
_LOOKS = {TRUTH: ("black", "--"), "default": (PALETTE[0], "-"), "paper": (PALETTE[1], "-")}
SCREEN_PLOT_IN = 5.6
SCREEN_DPI = 120
NARROWEST_PLOT_IN = 2.5
TITLE_IN = 0.22
TRUETYPE = 42


@dataclass(frozen=True)
class Plot:
    """`series` holds x and y values by name."""

    series: Mapping[str, tuple[Any, Any]]
    x_label: str
    y_label: str
    equal: bool = False


def save_plots(path: Path, *plots: Plot) -> None:
    """For a screen."""
    save_figure(path, plots_figure(plots, SCREEN_PLOT_IN * min(len(plots), 2), {}), dpi=SCREEN_DPI)


def plots_figure(plots: Sequence[Plot], width_in: float, names: Mapping[str, str]) -> "Figure":
    """Two in a row where they fit. A method has one colour in every plot, and `names` may rename it."""
    from matplotlib.figure import Figure

    columns = min(len(plots), 2 if width_in >= 2 * NARROWEST_PLOT_IN else 1)
    rows = -(-len(plots) // columns)
    figure = Figure((width_in, 0.75 * min(width_in / columns, SCREEN_PLOT_IN) * rows), layout="constrained")
    others = dict.fromkeys(name for plot in plots for name in plot.series if name not in _LOOKS)
    looks = _LOOKS | {name: (colour, "-") for name, colour in zip(others, cycle(PALETTE[2:]))}
    for number, plot in enumerate(plots, 1):
        axes = figure.add_subplot(rows, columns, number)
        lines = []
        for name, (x, y) in plot.series.items():
            colour, dashes = looks[name]
            lines += axes.plot(x, y, dashes, color=colour, linewidth=1.4, marker="." if len(x) < 12 else "")
        if plot.equal:
            axes.set_aspect("equal", "datalim")
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        for text in axes.legend(lines, [names.get(n, n) for n in plot.series], frameon=False).get_texts():
            text.set_parse_math(False)
    return figure


def photos_figure(photos: Mapping[str, np.ndarray], width_in: float, names: Mapping[str, str]) -> "Figure":
    """BGR images under their titles, in as many columns as keep the figure about as wide as it is high."""
    from matplotlib.figure import Figure

    tallness = max(image.shape[0] / image.shape[1] for image in photos.values())
    columns = min(len(photos), max(1, round((1.5 * len(photos) * tallness) ** 0.5)))
    rows = -(-len(photos) // columns)
    cell_in = width_in / columns
    photo_in = cell_in * tallness
    row_in = photo_in + (TITLE_IN if any(photos) else 0)
    figure = Figure((width_in, rows * row_in))
    for number, (title, image) in enumerate(photos.items()):
        row, column = divmod(number, columns)
        place = ((column + 0.01) / columns, 1 - (row + 1) / rows, 0.98 / columns, photo_in / row_in / rows)
        axes = figure.add_axes(place)
        axes.imshow(image[..., ::-1])
        axes.set_title(names.get(title, title), pad=3, parse_math=False)
        axes.set_axis_off()
    return figure


def save_figure(path: Path, figure: "Figure", origin: str | None = None, dpi: int | None = None) -> None:
    """A PDF embeds TrueType fonts and has no date. `origin` goes into the file's metadata."""
    from matplotlib import rc_context

    path.parent.mkdir(parents=True, exist_ok=True)
    undated = {"CreationDate": None} if path.suffix == ".pdf" else {}
    with rc_context({"pdf.fonttype": TRUETYPE}):
        figure.savefig(path, dpi=dpi, metadata=undated | ({"Creator": origin} if origin else {}))
