"""The chart of targets' paths and speeds. It is drawn with OpenCV, since every run makes one."""

from collections.abc import Mapping

import cv2
import numpy as np

from tiepoint.viz.drawing import INK, beside, draw_path, titled
from tiepoint.viz.track import MOST_LABELS, target_colours

SIZE = np.array([760, 560])
CORNER = np.array([64, 12])
AREA = SIZE - CORNER - [36, 28]
GRID = (228, 228, 228)
Lines = Mapping[int, list[np.ndarray]]
"""By target, the unbroken parts (N, 2) of its line."""


def flight_chart(paths: Lines, speeds: Lines, length: str, time: str) -> np.ndarray:
    """`length` and `time` name the units. Each line ends in its target's id."""
    return beside(
        [
            titled(_chart(paths, is_map=True), f"Paths against the background ({length})"),
            titled(_chart(speeds, is_map=False), f"Speed ({length}/{time}) over time ({time})"),
        ]
    )


def _chart(lines: Lines, is_map: bool) -> np.ndarray:
    """A map has y downward, as the picture has, and one scale for both axes."""
    image = np.full((*SIZE[::-1], 3), 255, np.uint8)
    parts = [part for own in lines.values() for part in own]
    if not parts:
        return image
    points = np.vstack(parts)
    low = points.min(axis=0) * [1, is_map]
    span = np.maximum(points.max(axis=0) - low, 1e-3) * 1.04
    if is_map:
        padded = AREA * (span / AREA).max()
        low -= (padded - span) / 2
        span = padded

    def place(xy: np.ndarray) -> np.ndarray:
        share = (xy - low) / span
        return CORNER + AREA * (share if is_map else share * [1, -1] + [0, 1])

    for axis in range(2):
        for tick in _ticks(low[axis], span[axis]):
            ends = np.array([low, low + span])
            ends[:, axis] = tick
            draw_path(image, place(ends), GRID)
            x, y = place(ends)[0]
            _write(image, f"{tick + 0.0:g}", (4, y + 4) if axis else (x - 12, SIZE[1] - 8))
    for (target, own), colour in zip(lines.items(), target_colours(np.array(list(lines))), strict=True):
        for part in own:
            draw_path(image, place(part), (0.85 * colour).tolist(), 2 if len(lines) <= MOST_LABELS else 1)
        if own and len(lines) <= MOST_LABELS:
            _write(image, str(target), place(own[-1][-1]) + np.array([3, 4]))
    return image


def _ticks(low: float, span: float) -> np.ndarray:
    """Three to eight round values."""
    step = next(
        step for step in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(span / 8)) if span / step <= 8
    )
    return np.arange(np.ceil(low / step), (low + span) / step) * step


def _write(image: np.ndarray, text: str, xy: tuple[float, float] | np.ndarray) -> None:
    cv2.putText(image, text, (int(xy[0]), int(xy[1])), cv2.FONT_HERSHEY_SIMPLEX, 0.45, INK, 1, cv2.LINE_AA)
