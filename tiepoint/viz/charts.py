"""Line charts in one colour-blind-safe style, and titled photos, as PNG or as PDF whose text is text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")  # Okabe and Ito's.
TRUTH = "truth"
_COLOURS = {TRUTH: "#000000", "default": PALETTE[0], "paper": PALETTE[1]}
SCREEN_PLOT_IN = 5.6
SCREEN_DPI = 120
NARROWEST_PLOT_IN = 2.5
TITLE_IN = 0.22
LETTER_IN = 0.06
KEY_ENTRY_IN = 1.15
MOST_IN_A_ROW = 4
TRUETYPE = 42
Label = tuple[float, float, str]


@dataclass(frozen=True)
class Plot:
    """`series` holds x and y values by name."""

    series: Mapping[str, tuple[Any, Any]]
    x_label: str
    y_label: str
    equal: bool = False


@dataclass(frozen=True)
class Gallery:
    """BGR images by title, their `labels` at pixels, and a `key` of the methods that are drawn in colours."""

    images: Mapping[str, np.ndarray]
    labels: Mapping[str, Sequence[Label]] = field(default_factory=dict)
    key: Sequence[str] = ()


def box_labels(boxes: np.ndarray, texts: Iterable[str]) -> list[Label]:
    """At the corners of boxes (N, 4) of x0, y0, x1, y1, the tallest first."""
    named = sorted(zip(boxes.tolist(), texts, strict=True), key=lambda each: each[0][1] - each[0][3])
    return [(round(x0), round(y0), str(text)) for (x0, y0, _, _), text in named]


def colours_of(methods: Iterable[str]) -> dict[str, str]:
    """As #RRGGBB."""
    others = cycle(PALETTE[2:])
    return {name: _COLOURS.get(name) or next(others) for name in dict.fromkeys(methods)}


def save_plots(path: Path, *plots: Plot) -> None:
    """For a screen."""
    save_figure(path, plots_figure(plots, SCREEN_PLOT_IN * min(len(plots), 2), {}), dpi=SCREEN_DPI)


def plots_figure(plots: Sequence[Plot], width_in: float, names: Mapping[str, str]) -> "Figure":
    """Two in a row where they fit. One key names the methods, which `names` may rename."""
    from matplotlib.figure import Figure

    columns = min(len(plots), 2 if width_in >= 2 * NARROWEST_PLOT_IN else 1)
    rows = -(-len(plots) // columns)
    figure = Figure((width_in, 0.75 * min(width_in / columns, SCREEN_PLOT_IN) * rows), layout="constrained")
    colours = colours_of(name for plot in plots for name in plot.series)
    lines = {}
    for number, plot in enumerate(plots, 1):
        axes = figure.add_subplot(rows, columns, number)
        for name, (x, y) in plot.series.items():
            style = "." * (len(x) < 12) + ("--" if name == TRUTH else "-")
            [lines[name]] = axes.plot(x, y, style, color=colours[name], linewidth=1.4)
        if plot.equal:
            axes.set_aspect("equal", "datalim")
        axes.set(xlabel=plot.x_label, ylabel=plot.y_label)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    _write_key(figure, lines, names, loc="outside upper center")
    return figure


def photos_figure(photos: Gallery, width_in: float, names: Mapping[str, str]) -> "Figure":
    """In as many columns as keep the figure about as wide as it is high. A few leave no cell empty."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    count = len(photos.images)
    tallness = max(image.shape[0] / image.shape[1] for image in photos.images.values())
    most = int(width_in / (LETTER_IN * max(1, *map(len, photos.images))))  # So that the titles fit.
    choices = [n for n in range(1, max(1, min(count, most)) + 1) if count % n == 0 or count > MOST_IN_A_ROW]
    columns = min(choices, key=lambda n: abs(np.log(n / (1.5 * count * tallness) ** 0.5)))
    rows = -(-count // columns)
    photo_in = width_in / columns * tallness
    row_in = photo_in + (TITLE_IN if any(photos.images) else 0)
    key_in = TITLE_IN * -(-len(photos.key) // _key_columns(width_in))
    height_in = rows * row_in + key_in
    figure = Figure((width_in, height_in))
    for number, (title, image) in enumerate(photos.images.items()):
        row, column = divmod(number, columns)
        bottom_in = key_in + (rows - row - 1) * row_in
        place = ((column + 0.01) / columns, bottom_in / height_in, 0.98 / columns, photo_in / height_in)
        axes = figure.add_axes(place)
        axes.imshow(image[..., ::-1])
        axes.set_title(names.get(title, title), pad=3, parse_math=False)
        axes.set_axis_off()
        _write_labels(axes, photos.labels.get(title, ()))
    if photos.key:
        lines = {name: Line2D([], [], color=colour) for name, colour in colours_of(photos.key).items()}
        _write_key(figure, lines, names, loc="lower center", borderaxespad=0)
    return figure


def _write_labels(axes: "Axes", labels: Sequence[Label]) -> None:
    """A label that would cover an earlier one, or leave the photo, is left out."""
    axes.apply_aspect()
    paper = {"facecolor": "#F0E442", "linewidth": 0, "pad": 0.5}
    taken: list[Any] = []
    for x, y, label in labels:
        text = axes.text(
            max(x, 0), max(y, 0), label, size="x-small", va="bottom", bbox=paper, parse_math=False
        )
        if text.get_window_extent().y1 > axes.bbox.y1:
            text.set_verticalalignment("top")
        extent = text.get_window_extent()
        if extent.x1 > axes.bbox.x1 or extent.count_overlaps(taken):
            text.remove()
        else:
            taken.append(extent)


def _write_key(figure: "Figure", lines: Mapping[str, Any], names: Mapping[str, str], **place: Any) -> None:
    shown = [names.get(name, name) for name in lines]
    columns = _key_columns(figure.get_figwidth())
    for text in figure.legend(lines.values(), shown, ncols=columns, frameon=False, **place).get_texts():
        text.set_parse_math(False)


def _key_columns(width_in: float) -> int:
    return int(width_in / KEY_ENTRY_IN)


def save_figure(path: Path, figure: "Figure", origin: str | None = None, dpi: int | None = None) -> None:
    """A PDF embeds TrueType fonts and has no date. `origin` goes into the file's metadata."""
    from matplotlib import rc_context

    path.parent.mkdir(parents=True, exist_ok=True)
    undated = {"CreationDate": None} if path.suffix == ".pdf" else {}
    with rc_context({"pdf.fonttype": TRUETYPE}):
        figure.savefig(path, dpi=dpi, metadata=undated | ({"Creator": origin} if origin else {}) or None)
