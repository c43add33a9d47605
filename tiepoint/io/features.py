"""Keypoints to and from the features table."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.perception import Recorded
from tiepoint.features.registry import FEATURES, load_extractor
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import FrameReader, TableWriter, stack, unstack
from tiepoint.runtime.progress import progress


def write_features(path: Path, frames: Iterable[Frame], kind: str, count: int) -> None:
    """Up to `count` keypoints of one feature type, from every view of every frame."""
    extract = load_extractor(kind, count)
    found = ((frame.index, map(extract, frame.views)) for frame in progress(frames, "extracting"))
    write_keypoints(path, found, kind, count)


def write_keypoints(
    path: Path, frames: Iterable[tuple[int, Iterable[Keypoints]]], kind: str, count: int
) -> None:
    """From frames' numbers, each with its views' keypoints."""
    about = {"features": {"type": kind, "count": count}}
    with atomic_directory(path.parent) as folder, TableWriter(folder / path.name, "features", about) as table:
        for frame, views in frames:
            for view, found in enumerate(views):
                table.add(
                    frame=frame,
                    view=view,
                    **unstack(found.xy, "x", "y"),
                    size=found.size,
                    angle_deg=found.angle_deg,
                    descriptor=np.array([row.tobytes() for row in found.descriptors], object),
                )


def recorded_keypoints(path: Path) -> Recorded[Keypoints]:
    """A features table in place of an extractor. It serves one run, since it is read once, in order."""
    table = FrameReader(path, "features")
    element = FEATURES[table.about["features"]["type"]]

    def take(frame: int, view: int) -> Keypoints:
        rows = table.take(frame, view)
        count = len(rows["x"])
        descriptors = np.frombuffer(b"".join(rows["descriptor"]), element)
        descriptors = descriptors.reshape(count, len(descriptors) // max(count, 1))
        return Keypoints(stack(rows, "x", "y"), rows["size"], rows["angle_deg"], descriptors)

    return Recorded(path.stem, take)
