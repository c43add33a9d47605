"""Pictures of tracking runs."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from tiepoint.commands.track_run import BOX, read_target
from tiepoint.io.tables import read_about, read_table, stack
from tiepoint.sources.footage import Footage, Frame
from tiepoint.tracking.boxes import centre_of
from tiepoint.viz.charts import Plot
from tiepoint.viz.drawing import METHOD_COLOURS, draw_boxes, draw_path, panels, shrink

STRIP_FRAMES = 8
TRAIL_FRAMES = 25


def annotate(runs: Mapping[str, Path], frames: Iterable[Frame]) -> Iterator[tuple[float, np.ndarray]]:
    """Each target with its recent trail through the image. A lost one is not drawn."""
    tables = {method: read_table(run / "boxes.parquet", "boxes") for method, run in runs.items()}
    for frame in frames:
        image, corners, colours, labels = frame.image.copy(), [], [], []
        for (method, rows), colour in zip(tables.items(), METHOD_COLOURS, strict=False):
            span = slice(*np.searchsorted(rows["frame"], [frame.index - TRAIL_FRAMES, frame.index + 1]))
            recent = {name: column[span][~rows["lost"][span]] for name, column in rows.items()}
            for target in recent["target"][recent["frame"] == frame.index]:
                boxes = stack(recent, *BOX)[recent["target"] == target]
                draw_path(image, centre_of(boxes), colour)
                corners.append(to_corners(boxes[-1]))
                colours.append(colour)
                labels.append(method if len(runs) > 1 else str(target))
        draw_boxes(image, np.reshape(corners, (-1, 4)), np.reshape(colours, (-1, 3)), labels)
        yield frame.time, image


def strip(runs: Mapping[str, Path], footage: Footage) -> np.ndarray:
    """Evenly spaced frames with every run's box."""
    numbers = read_target(next(iter(runs.values())))["frame"]
    shown = np.unique(np.rint(np.linspace(numbers[0], numbers[-1], STRIP_FRAMES)).astype(int)).tolist()
    images = annotate(runs, footage.frames_at(shown))
    return panels(
        {f"frame {number}": shrink(image, 448) for number, (_, image) in zip(shown, images, strict=True)}
    )


def flight_plots(run: Path) -> list[Plot]:
    """Each target's path and speed against the background."""
    count = len(read_about(run / "boxes.parquet", "boxes")["boxes"])
    targets = {f"target {number}": read_target(run, number) for number in range(1, count + 1)}
    paths = {name: (rows["path_x"], -rows["path_y"]) for name, rows in targets.items()}
    speeds = {name: (rows["time"], rows["speed_px_s"]) for name, rows in targets.items()}
    return [
        Plot(paths, "x in the first frame (px)", "-y (px)", equal=True),
        Plot(speeds, "time (s)", "speed (px/s)"),
    ]


def to_corners(box: np.ndarray) -> np.ndarray:
    return np.append(box[:2], box[:2] + box[2:] - 1)[None]
