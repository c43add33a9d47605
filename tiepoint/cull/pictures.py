"""Pictures of a culling run."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tiepoint.datasets.footage import Footage, Frame
from tiepoint.detectors.table import to_detections
from tiepoint.drawing import SKY, VERMILION, YELLOW, draw_boxes, draw_points, panels
from tiepoint.tables import FrameReader, read_table, stack


def telling_frame(run: Path, footage: Footage) -> Frame:
    """Of the frames where something was culled, the one with the median count: typical, not the best."""
    rows = read_table(run / "keypoints.parquet", "keypoints", ["frame", "dynamic"])
    frames, counts = np.unique(rows["frame"][rows["dynamic"]], return_counts=True)
    if not len(frames):
        return footage.frame(footage.span[0])
    return footage.frame(int(frames[np.argsort(counts, kind="stable")[len(frames) // 2]]))


def annotate(run: Path, frames: Iterable[Frame]) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame with its movable objects, kept keypoints in blue and culled ones in red."""
    keypoints = FrameReader(run / "keypoints.parquet", "keypoints")
    detections = FrameReader(run / "detections.parquet", "detections")
    for frame in frames:
        image, rows = frame.image.copy(), keypoints.take(frame.index)
        movable = to_detections(detections.take(frame.index))
        draw_boxes(image, movable.boxes, YELLOW, movable.labels)
        draw_points(image, stack(rows, "x", "y")[~rows["dynamic"]], SKY)
        draw_points(image, stack(rows, "x", "y")[rows["dynamic"]], VERMILION)
        yield frame.time, image


def before_and_after(run: Path, frame: Frame) -> np.ndarray:
    rows = FrameReader(run / "keypoints.parquet", "keypoints").take(frame.index)
    movable = to_detections(FrameReader(run / "detections.parquet", "detections").take(frame.index))
    regions, before, after = (frame.image.copy() for _ in range(3))
    draw_boxes(regions, movable.boxes, YELLOW, movable.labels)
    draw_points(before, stack(rows, "x", "y"), SKY)
    draw_points(after, stack(rows, "x", "y")[~rows["dynamic"]], SKY)
    return panels(
        {
            f"frame {frame.index}: movable objects": regions,
            f"before: {len(rows['x'])} keypoints": before,
            f"after: {(~rows['dynamic']).sum()} keypoints": after,
        },
        width=1920,
    )
