"""Charts as BGR images, in one style."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9")
TRUTH = "truth"
Series = Mapping[str, tuple[Any, Any]]
"""x and y values by name."""


def line_chart(series: Series, x_label: str, y_label: str, *, equal: bool = False) -> np.ndarray:
    figure = Figure((5.6, 4.2), dpi=100, layout="constrained")
    axes = figure.subplots()
    colours = cycle(PALETTE)
    lines = []
    for name, (x, y) in series.items():
        colour, dashes = ("black", "--") if name == TRUTH else (next(colours), "-")
        lines += axes.plot(x, y, dashes, color=colour, linewidth=1.4, marker="." if len(x) < 12 else "")
    if equal:
        axes.set_aspect("equal", "datalim")
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    for text in axes.legend(lines, list(series), frameon=False).get_texts():
        text.set_parse_math(False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.ascontiguousarray(np.asarray(canvas.buffer_rgba())[..., 2::-1])
