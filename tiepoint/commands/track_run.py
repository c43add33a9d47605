"""Run a tracker over a sequence, and write its tables."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.io.tables import Columns, TableWriter, read_table, stack, unstack
from tiepoint.sources.footage import Frame
from tiepoint.sources.otb import write_boxes
from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.methods import METHODS, Flock
from tiepoint.tracking.settings import TrackSettings

BOX = ("x", "y", "w", "h")


def track_frames(
    frames: Iterable[Frame],
    keypoints_of: Callable[[Frame], Keypoints],
    folder: Path,
    *,
    boxes: np.ndarray,
    start: int,
    method: str,
    settings: TrackSettings,
    detector: str | None = None,
) -> None:
    """`boxes` (N, 4) are the targets in frame `start`. In any earlier frames they are lost."""
    about: dict[str, Any] = {
        "method": method,
        "boxes": boxes.tolist(),
        "start": start,
        **({"detector": detector} if detector else {}),
    }
    about["settings"] = settings.model_dump(exclude={"detector": {"model"}} if detector else {"detector"})
    targets, first_from_frame, before = np.arange(1, len(boxes) + 1), np.eye(3), None
    with TableWriter(folder / "boxes.parquet", "boxes", about) as table:
        for frame in frames:
            if frame.index < start:
                table.add(frame=frame.index, time=frame.time, target=targets, confidence=0.0, lost=True)
                continue
            keypoints = keypoints_of(frame) if METHODS[method].takes_keypoints else None
            if frame.index == start:
                flock = Flock(method, frame.image, keypoints, boxes, settings)
            else:
                flock.step(frame.image, keypoints)
            rows: dict[str, Any] = {
                name: [asdict(each)[name] for each in flock.tracked] for name in asdict(flock.tracked[0])
            }
            found = np.array(rows.pop("box"))
            centres = np.where(np.array(rows["lost"])[:, None], np.nan, centre_of(found))
            new_from_old, speeds = flock.frames.new_from_old, None
            if before and frame.time > before[0]:
                carried = before[1] @ new_from_old[:, :2].T + new_from_old[:, 2]
                speeds = np.linalg.norm(centres - carried, axis=1) / (frame.time - before[0])
            first_from_frame = first_from_frame @ np.linalg.inv(np.vstack([new_from_old, [0, 0, 1]]))
            path = centres @ first_from_frame[:2, :2].T + first_from_frame[:2, 2]
            rows |= unstack(found, *BOX) | unstack(path, "path_x", "path_y")
            table.add(frame=frame.index, time=frame.time, target=targets, speed_px_s=speeds, **rows)
            before = frame.time, centres
    write_boxes(folder / "boxes.txt", stack(read_target(folder), *BOX))
    _write_mot(folder / "mot.txt", read_table(folder / "boxes.parquet", "boxes"))


def read_target(run: Path, target: int = 1) -> Columns:
    rows = read_table(run / "boxes.parquet", "boxes")
    return {name: column[rows["target"] == target] for name, column in rows.items()}


def read_boxes(path: Path) -> np.ndarray:
    return stack(read_table(path, "boxes"), *BOX).astype(np.float64)


def _write_mot(path: Path, rows: Columns) -> None:
    """MOTChallenge counts frames and pixels from 1, and has no rows for a lost target."""
    lines = stack(rows, "frame", "target", *BOX, "confidence")[~rows["lost"]] + [1, 0, 1, 1, 0, 0, 0]
    np.savetxt(path, lines, "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1")
