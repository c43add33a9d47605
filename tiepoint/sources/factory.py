"""Recognise what a path or an address holds, and open it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.io.calibration import calibration_beside
from tiepoint.sources import footage
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.checks import require_camera, require_rgbd
from tiepoint.sources.inputs import Inputs
from tiepoint.sources.layouts import open_footage


def open_source(
    path: str | Path | Sequence[str | Path],
    right: str | Path | None = None,
    *,
    camera: str | Path | Camera | None = None,
    depth_scale: float | None = None,
    reads_depth: bool = True,
    **options: Unpack[SourceOptions],
) -> Source:
    """A sequence, with `right` a stereo pair, or from a list the cameras of a rig."""
    if not isinstance(path, str | Path):
        return _Cameras(Inputs(path, footage.parse_span(options.get("frames"))))
    opened = open_footage(path, options.get("frames"), None if isinstance(camera, Camera) else camera, right)
    if isinstance(camera, Camera):
        opened = replace(opened, camera=camera, right=camera.right)
    if depth_scale is not None and not depth_scale > 0:
        raise TiepointError(f"depth scale {depth_scale}: must be above 0")
    opened = replace(opened, depth_scale=(depth_scale or opened.depth_scale) if reads_depth else None)
    return _Recording(opened, reads_depth, tuple(Path(each) for each in (path, right) if each))


class _Recording(Source):
    def __init__(self, opened: footage.Footage, reads_depth: bool, paths: tuple[Path, ...]) -> None:
        self._footage = opened
        self.name = str(opened.path)
        self.paths = paths
        self.view_names = ("left", "right") if opened.is_stereo else ("",)
        self.has_depth = reads_depth and any(shot.depth for shot in opened.shots or ())
        self.camera_height_m = opened.height_m
        self.start = opened.span[0]
        self.count = opened.count
        if self.has_depth:
            require_rgbd(opened)
        if opened.camera:
            right = opened.right if opened.is_stereo else None
            self.camera = require_camera(replace(opened, camera=opened.camera.changed(right=right)))

    def __iter__(self) -> Iterator[Frame]:
        return map(self._converted, self._footage.frames())

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        return map(self._converted, self._footage.frames_at(indices))

    def _converted(self, frame: footage.Frame) -> Frame:
        file = self._footage.shots[frame.index].image if self._footage.shots else None
        beside = calibration_beside(file) if file and not self.camera and frame.right is not None else None
        camera = beside.camera.changed(right=beside.right) if beside else None
        name = file.name if file else None
        return Frame(frame.time, frame.views, frame.depth_m, index=frame.index, name=name, camera=camera)


class _Cameras(Source):
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self.name = ", ".join(inputs.names)
        self.paths = tuple(inputs.paths)
        self.view_names = tuple(inputs.names)
        self.is_live = inputs.are_live
        self.is_still = inputs.are_photos
        self.start = inputs.span[0]

    def __iter__(self) -> Iterator[Frame]:
        for instant in self._inputs.instants():
            images = [instant.images.get(view) for view in range(len(self.view_names))]
            yield Frame(instant.time, images, index=instant.index)
