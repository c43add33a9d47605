"""Fuse inputs through a rig, and write the panorama and a table of the cameras' states."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import size_of
from tiepoint.core.progress import progress
from tiepoint.core.scores import Scores
from tiepoint.io.images import check_size, write_image
from tiepoint.io.tables import TableWriter
from tiepoint.io.video import Timed, VideoWriter, write_video
from tiepoint.sources.inputs import Inputs, Instant
from tiepoint.stitching.compositing.agreement import agreement, fits
from tiepoint.stitching.compositing.fusion import Fuser
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.rig.bumps import BumpWatch
from tiepoint.stitching.rig.rig import Rig
from tiepoint.viz.drawing import YELLOW, draw_points

MOST_VIDEO_SIDE_PX = 16_000
NEWS = {
    "ok": "is in place",
    "missing": "has no frames of the rig's size: its part is striped",
    "realigned": "was bumped, and is realigned",
    "moved": "no longer shows the same scene; if it was moved, calibrate again",
}
_log = logging.getLogger("tiepoint")


class RigRun:
    """After `write`, `scores` and `preview` are of the first instant that had every view."""

    def __init__(self, inputs: Inputs, rig: Rig, device: str, checks_fit: bool = False) -> None:
        if rig.views[-1].number >= len(inputs.names):
            raise TiepointError(f"the rig is for {rig.views[-1].number + 1} inputs, not {len(inputs.names)}")
        check_size(*rig.size, "the panorama (see --scale)")
        if not inputs.are_photos and max(rig.size) > MOST_VIDEO_SIDE_PX:
            raise TiepointError(
                f"a video may have {MOST_VIDEO_SIDE_PX:,} pixels a side, not {max(rig.size)}; see --scale"
            )
        self._inputs, self._rig, self._layout = inputs, rig, Layout(rig)
        painter = None
        if device not in ("auto", "cpu"):
            from tiepoint.core.device import torch_device
            from tiepoint.stitching.compositing.torch_painter import TorchPainter

            painter = TorchPainter(self._layout, torch_device(device))
        self._fuser = Fuser(self._layout, painter)
        self._checks_fit = checks_fit
        self.scores: Scores = {}
        self.preview = np.zeros((1, 1, 3), np.uint8)
        self.notes = [
            f"{name} is left out"
            for n, name in enumerate(inputs.names)
            if n not in [v.number for v in rig.views]
        ]

    def write(self, instants: Iterable[Instant], folder: Path, video: Path, annotated: bool = False) -> None:
        """With `annotated`, the seams are drawn on a second video."""
        with TableWriter(folder / "cameras.parquet", "cameras", {"inputs": self._inputs.names}) as table:
            panoramas = self._panoramas(instants, table)
            if self._inputs.are_photos:
                write_image(folder / "panorama.png", next(panoramas)[1] >> self._inputs.spare_bits)
            else:
                with VideoWriter(folder / "annotated.mp4") as second:
                    write_video(
                        video,
                        self._marked(panoramas, second) if annotated else panoramas,
                        live=self._inputs.are_live,
                    )

    def _marked(self, panoramas: Iterable[Timed], second: VideoWriter) -> Iterator[Timed]:
        for time, panorama in panoramas:
            marked = panorama.copy()
            for seam in self._fuser.seams:
                rows, columns = seam.overlap.cells
                cells = np.argwhere(seam.cells)[:, ::-1] + [columns.start + 0.5, rows.start + 0.5]
                draw_points(marked, cells * self._layout.cell_px, YELLOW, 1)
            second.add(time, marked)
            yield time, panorama

    def _panoramas(self, instants: Iterable[Instant], table: TableWriter) -> Iterator[Timed]:
        views = self._rig.views
        watches, states = [BumpWatch() for _ in views], [""] * len(views)
        for count, instant in enumerate(progress(instants, "stitching"), 1):
            images, may_refuse = {}, count == 1 or not self._inputs.are_live  # A recording must go on.
            for place, (view, watch) in enumerate(zip(views, watches, strict=True)):
                name, image = self._inputs.names[view.number], instant.images.get(view.number)
                if image is not None and size_of(image) != view.size:
                    if may_refuse:
                        raise TiepointError(
                            f"{name}: is not {view.size[0]}x{view.size[1]}, as it is in the rig"
                        )
                    image = None
                if image is not None:
                    images[place] = image if self._inputs.are_photos else watch.steady(instant.time, image)
                state = "missing" if image is None else watch.state
                if state != states[place]:
                    table.add(frame=instant.index, time=instant.time, view=view.number, state=state)
                    if states[place] or state != "ok":
                        _log.warning("at %.1f s, %s %s", instant.time, name, NEWS[state])
                states[place] = state
            is_first_whole = len(images) == len(views) and "overlap_ssim" not in self.scores
            if is_first_whole:
                if self._checks_fit and not fits(self._layout, images):
                    fault = "the rig does not fit the inputs: are they in its order, or was a camera moved?"
                    if may_refuse:
                        raise TiepointError(fault)
                    _log.warning(fault)
                self.scores |= agreement(self._layout, images)
            panorama = self._fuser.step(images)
            if is_first_whole or count == 1:
                self.preview = eight_bit(panorama)
            self.scores["frames"] = count
            yield instant.time, panorama
