"""Pictures of a culling run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tiepoint.io.detections import to_detections
from tiepoint.io.tables import FrameReader, read_parts, stack
from tiepoint.sources.footage import Footage, Frame
from tiepoint.viz.drawing import GREEN, SKY, VERMILION, YELLOW, draw_boxes, draw_points, panels


def telling_frame(run: Path, footage: Footage) -> Frame:
    """Of the frames where something was culled, the one with the median count: typical, not the best."""
    culled = count_by_frame(run, dynamic=True)
    return footage.frame(
        sorted(culled, key=culled.__getitem__)[len(culled) // 2] if culled else footage.span[0]
    )


def count_by_frame(run: Path, dynamic: bool) -> Counter[int]:
    counts: Counter[int] = Counter()
    for rows in read_parts(run / "keypoints.parquet", "keypoints", ["frame", "dynamic"]):
        counts.update(rows["frame"][rows["dynamic"] == dynamic].tolist())
    return counts


def annotate(run: Path, frames: Iterable[Frame]) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame with its movable objects, and keypoints kept (blue), topped up (green) and culled (red)."""
    keypoints = FrameReader(run / "keypoints.parquet", "keypoints")
    detections = FrameReader(run / "detections.parquet", "detections")
    for frame in frames:
        image, rows = frame.image.copy(), keypoints.take(frame.index)
        movable = to_detections(detections.take(frame.index))
        draw_boxes(image, movable.boxes, YELLOW, movable.labels)
        draw_points(image, stack(rows, "x", "y")[~rows["dynamic"] & ~rows["topped_up"]], SKY)
        draw_points(image, stack(rows, "x", "y")[rows["topped_up"]], GREEN)
        draw_points(image, stack(rows, "x", "y")[rows["dynamic"]], VERMILION)
        yield frame.time, image


def before_and_after(run: Path, frame: Frame) -> np.ndarray:
    rows = FrameReader(run / "keypoints.parquet", "keypoints").take(frame.index)
    movable = to_detections(FrameReader(run / "detections.parquet", "detections").take(frame.index))
    regions, before, after = (frame.image.copy() for _ in range(3))
    draw_boxes(regions, movable.boxes, YELLOW, movable.labels)
    xy, added = stack(rows, "x", "y"), rows["topped_up"]
    kept = ~rows["dynamic"] & ~added
    draw_points(before, xy[~added], SKY)
    draw_points(after, xy[kept], SKY)
    draw_points(after, xy[added], GREEN)
    return panels(
        {
            f"frame {frame.index}: movable objects": regions,
            f"before: {(~added).sum()} keypoints": before,
            f"after: {kept.sum()} kept, {added.sum()} topped up": after,
        },
        width=1920,
    )
