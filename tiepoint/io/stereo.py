"""Stereo results to and from the rows of the matches and objects tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.io.images import write_image
from tiepoint.io.tables import Columns, FrameReader, stack, unstack
from tiepoint.stereo.results import BACKGROUND, StereoMatches, StereoObjects

_BOX = ("x0", "y0", "x1", "y1")
_RIGHT_BOX = tuple(f"right_{name}" for name in _BOX)
_POSITION = ("x_m", "y_m", "z_m")
_PLAIN = ("support", "disparity", "disparity_sigma", "distance_sigma_m", "closing_m_s")


def match_rows(found: StereoMatches) -> Columns:
    return {
        **unstack(found.left_xy, "x0", "y0"),
        **unstack(found.right_xy, "x1", "y1"),
        "view0": np.zeros(len(found.owners), int),
        "view1": np.ones(len(found.owners), int),
        "object": np.where(found.owners == BACKGROUND, np.nan, found.owners),
    }


def object_rows(found: StereoMatches) -> Columns:
    objects = found.objects
    return {
        "object": np.arange(len(objects)),
        "track": np.where(objects.tracks > 0, objects.tracks, np.nan),
        "label": objects.labels,
        "score": objects.scores,
        **unstack(objects.boxes, *_BOX),
        **unstack(objects.right_boxes, *_RIGHT_BOX),
        **unstack(objects.position_m, *_POSITION),
        **{name: getattr(objects, name) for name in (*_PLAIN, "distance_m")},
    }


def write_dense(folder: Path, frame: Frame, found: StereoMatches) -> None:
    """As KITTI does: 16 bits, 256 to the pixel or the metre, and 0 where it is unknown or does not fit."""
    name = f"{Path(frame.name).stem if frame.name else f'{frame.index:06}'}.png"
    for kind, values in ("disparity", found.disparity), ("depth", found.depth_m):
        if values is not None:
            steps = np.rint(values * 256)
            write_image(folder / kind / name, np.where(steps < 2**16, steps, 0).astype(np.uint16))


def read_stereo(run: Path, frames: Iterable[Frame]) -> Iterator[tuple[Frame, StereoMatches]]:
    """Each frame with what an earlier run found in it."""
    matches, objects = (FrameReader(run / f"{kind}.parquet", kind) for kind in ("matches", "objects"))
    for frame in frames:
        ends = matches.take(frame.index)
        rows = objects.take(frame.index)
        found = StereoObjects(
            boxes=stack(rows, *_BOX),
            scores=rows["score"],
            labels=rows["label"],
            right_boxes=stack(rows, *_RIGHT_BOX),
            tracks=np.nan_to_num(rows["track"]).astype(int),
            position_m=stack(rows, *_POSITION),
            **{name: rows[name] for name in _PLAIN},
        )
        owners = np.nan_to_num(ends["object"], nan=BACKGROUND).astype(int)
        yield frame, StereoMatches(stack(ends, "x0", "y0"), stack(ends, "x1", "y1"), owners, found)
