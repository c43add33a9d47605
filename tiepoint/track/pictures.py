"""Pictures of tracking runs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tiepoint.datasets.footage import Footage
from tiepoint.drawing import METHOD_COLOURS, draw_boxes, panels, shrink
from tiepoint.track.run import read_boxes

STRIP_FRAMES = 8


def annotate(runs: Mapping[str, Path], footage: Footage) -> Iterator[tuple[float, np.ndarray]]:
    boxes = {method: read_boxes(run / "boxes.parquet") for method, run in runs.items()}
    for row, frame in enumerate(footage.frames()):
        image = frame.image.copy()
        for (method, own), colour in zip(boxes.items(), METHOD_COLOURS, strict=False):
            draw_boxes(image, to_corners(own[row]), colour, [method])
        yield frame.time, image


def strip(runs: Mapping[str, Path], footage: Footage) -> np.ndarray:
    """Evenly spaced frames with every run's box."""
    count = len(read_boxes(next(iter(runs.values())) / "boxes.parquet"))
    shown = np.rint(np.linspace(0, count - 1, STRIP_FRAMES))
    images = (image for _, image in annotate(runs, footage))
    return panels(
        {f"frame {footage.span[0] + n}": shrink(i, 448) for n, i in enumerate(images) if n in shown}
    )


def to_corners(box: np.ndarray) -> np.ndarray:
    return np.append(box[:2], box[:2] + box[2:] - 1)[None]
