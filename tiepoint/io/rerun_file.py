"""A recording for Rerun's viewer. Rerun is an extra, so it is imported only to open one.

Pixels come in tiepoint's convention. In Rerun's, the first pixel's centre is (0.5, 0.5).
"""

import os
import uuid
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tiepoint.core.bit_depth import GreyLevels
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import Size, size_of
from tiepoint.slam.dense.results import TriangleMesh

JPEG_QUALITY = 85
APPLICATION = "tiepoint_"
LIVE = "_live"

Entity = str | list[str]
"""A path with slashes, or its parts, which may then hold any text."""


class RerunFile:
    """It is checked at once, but an earlier file is replaced only when there is something to record.

    Colours are BGR. What is `static` holds at all times, and the rest from the time last given to `at`.
    """

    def __init__(self, path: Path, job: str, is_live: bool) -> None:
        try:
            # By name: the pipeline tracks imported libraries' versions, and this one shapes no result.
            rerun = import_module("rerun")
        except ImportError:
            raise TiepointError("`rerun` needs Rerun's SDK: pip install 'tiepoint[rerun]'") from None
        if path.suffix != ".rrd":
            raise TiepointError(f"{path}: `rerun` takes a file whose name ends in .rrd")
        if os.path.lexists(path) and not _can_be_made_again(path):
            raise TiepointError(
                f"{path}: is a live run's, or not tiepoint's; move it, or choose another `rerun`"
            )
        folder = next(each for each in path.absolute().parents if each.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise TiepointError(f"{path}: cannot be written in {folder}")
        self.is_live = is_live
        self.size: Size = (0, 0)
        """Of the frames' first picture."""
        self.times: list[tuple[int, float]] = []
        """A recording's frames' numbers and times, at which refined results can be put later."""
        self._rr: Any = rerun
        self._path = path
        self._application = APPLICATION + job.replace(" ", "_") + LIVE * is_live
        self._start_s: float | None = None

    def begin(self, frame: Frame) -> None:
        """The next frame of the run."""
        self.at(frame.index, frame.time_s)
        self.size = next((size_of(image) for image in frame.images if image is not None), self.size)
        if not self.is_live:
            self.times.append((frame.index, frame.time_s))

    def at(self, frame: int, time_s: float) -> None:
        self._start_s = time_s if self._start_s is None else self._start_s
        self._stream.set_time("frame", sequence=int(frame))
        self._stream.set_time("time", duration=float(time_s - self._start_s))

    def image(self, entity: Entity, image: np.ndarray | None) -> None:
        """None clears it, and all that is drawn on it."""
        if image is None:
            self._stream.log(entity, self._rr.Clear(recursive=True))
            return
        jpeg = cv2.imencode(".jpg", GreyLevels()([image])[0], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        self._stream.log(entity, self._rr.EncodedImage(contents=jpeg.tobytes(), media_type="image/jpeg"))

    def mask(self, entity: Entity, ids: np.ndarray) -> None:
        """(H, W) integers, of which 0 is left clear."""
        self._stream.log(entity, self._rr.SegmentationImage(ids, opacity=0.5))

    def pixels(self, entity: Entity, xy: np.ndarray, colour: Sequence[int]) -> None:
        radius = self._rr.Radius.ui_points(1.5)
        self._stream.log(entity, self._rr.Points2D(xy + 0.5, colors=[colour[::-1]], radii=radius))

    def boxes(
        self, entity: Entity, corners: np.ndarray, labels: Sequence[str], ids: Sequence[int] | np.ndarray
    ) -> None:
        """An id keeps its colour."""
        boxes = self._rr.Boxes2D(
            mins=corners[:, :2] + 0.5,
            sizes=corners[:, 2:] - corners[:, :2],
            labels=labels,
            class_ids=_classes(ids),
        )
        self._stream.log(entity, boxes)

    def places(
        self, entity: Entity, xyz: np.ndarray, labels: Sequence[str], ids: Sequence[int] | np.ndarray
    ) -> None:
        radius = self._rr.Radius.ui_points(6)
        self._stream.log(entity, self._rr.Points3D(xyz, labels=labels, class_ids=_classes(ids), radii=radius))

    def points(self, entity: Entity, xyz: np.ndarray, colours: Any, static: bool = False) -> None:
        points = self._rr.Points3D(xyz, colors=np.reshape(colours, (-1, 3))[:, ::-1].astype(np.uint8))
        self._stream.log(entity, points, static=static)

    def pose(self, entity: Entity, parent_from_child: np.ndarray) -> None:
        pose = self._rr.Transform3D(translation=parent_from_child[:3, 3], mat3x3=parent_from_child[:3, :3])
        self._stream.log(entity, pose)

    def lens(self, entity: Entity, camera: Camera) -> None:
        """Static. Rerun knows no distortion."""
        centre = camera.cx + 0.5, camera.cy + 0.5
        pinhole = self._rr.Pinhole(
            focal_length=(camera.fx, camera.fy), principal_point=centre, resolution=self.size
        )
        self._stream.log(entity, pinhole, static=True)

    def axes(self, entity: Entity, is_z_up: bool) -> None:
        """Static. Otherwise they are a camera's: x right, y down and z forward."""
        axes = self._rr.ViewCoordinates
        self._stream.log(entity, axes.RIGHT_HAND_Z_UP if is_z_up else axes.RDF, static=True)

    def lines(self, entity: Entity, strips: Sequence[np.ndarray], colour: Sequence[int]) -> None:
        """Static."""
        self._stream.log(entity, self._rr.LineStrips3D(strips, colors=[colour[::-1]]), static=True)

    def mesh(self, entity: Entity, mesh: TriangleMesh) -> None:
        """Static."""
        shape = self._rr.Mesh3D(
            vertex_positions=np.ascontiguousarray(mesh.vertices),
            vertex_normals=np.ascontiguousarray(mesh.normals),
            vertex_colors=np.ascontiguousarray(mesh.colours[:, ::-1]),
            triangle_indices=np.ascontiguousarray(mesh.faces),
        )
        self._stream.log(entity, shape, static=True)

    def text(self, entity: Entity, line: str) -> None:
        self._stream.log(entity, self._rr.TextLog(line))

    def close(self) -> None:
        if self._start_s is not None:
            self._stream.disconnect()

    @cached_property
    def _stream(self) -> Any:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        stream = self._rr.RecordingStream(self._application, recording_id=uuid.uuid4())
        # A footer indexes every chunk, and is kept in memory until the end.
        stream.save(self._path, write_footer=not self.is_live)
        stream.log("/", self._rr.AnnotationContext([(0, "", (0, 0, 0, 0))]), static=True)
        return stream


def _classes(ids: Sequence[int] | np.ndarray) -> np.ndarray:
    """Rerun's have 16 bits, and 0 is clear."""
    return (np.asarray(ids, int) - 1) % 65535 + 1


def _can_be_made_again(path: Path) -> bool:
    try:
        names = [each.application_id for each in import_module("rerun.chunk").RrdReader(path).recordings()]
    except Exception:  # Rerun's errors share no narrower base class.
        return False
    return bool(names) and all(name.startswith(APPLICATION) and not name.endswith(LIVE) for name in names)
