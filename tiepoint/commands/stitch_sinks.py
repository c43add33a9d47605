"""The sinks that only stitching has."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.runner import Run
from tiepoint.commands.sinks import Sink
from tiepoint.core.frame import Frame
from tiepoint.core.scores import Scores
from tiepoint.evaluation.stitch_scores import WalkerJudge
from tiepoint.io.panoramas import write_panorama
from tiepoint.io.registrations import inlier_rows
from tiepoint.io.tables import TableWriter
from tiepoint.stitching.results import NEWS, Stitched
from tiepoint.stitching.stitcher import Stitcher

BLEND_KINDS = ("matches", "homographies", "overlaps")
BLEND_FILES = [f"{kind}.parquet" for kind in BLEND_KINDS]
LAYERS = "layers"
PROJECT = "panorama.pto"
_log = logging.getLogger("tiepoint")


class StateSink(Sink[Stitched]):
    """Each change of a camera's state, as a row of `cameras.parquet` and as a message."""

    def __init__(self, run: Run, names: Sequence[str]) -> None:
        self._table = run.table("cameras", {"inputs": list(names)})
        self._names = names
        self._states: Mapping[int, str] = {}

    def add(self, frame: Frame, result: Stitched) -> None:
        for view, state in result.states.items():
            if state != self._states.get(view):
                self._table.add(frame=frame.index, time=frame.time_s, view=view, state=state)
            if state != self._states.get(view, "ok"):
                _log.warning("at %.1f s, %s %s", frame.time_s, self._names[view], NEWS[state])
        self._states = result.states

    def flush(self) -> None:
        self._table.flush()

    def close(self) -> None:
        self._table.close()


class PhotoSink(Sink[Stitched]):
    """The one panorama of a set of photos, with the metadata of `photo`."""

    def __init__(self, path: Path, stitcher: Stitcher, transparent: bool, photo: Path) -> None:
        self._path = path
        self._rig = stitcher.rig
        self._alpha = stitcher.covered if transparent else None
        self._photo = photo

    def add(self, frame: Frame, result: Stitched) -> None:
        write_panorama(self._path, result.panorama, self._alpha, self._rig, self._photo)


class LayerSink(Sink[Stitched]):
    """Each of the `photos` as a warped layer, and a Hugin project."""

    def __init__(self, run: Run, stitcher: Stitcher, photos: Sequence[Path]) -> None:
        self._run = run
        self._stitcher = stitcher
        self._photos = photos

    def add(self, frame: Frame, result: Stitched) -> None:
        from tiepoint.io.hugin import write_layer, write_project

        rig = self._stitcher.rig
        (self._run.folder / LAYERS).mkdir()
        for number, layer in self._stitcher.layers(result):
            write_layer(
                self._run.folder / LAYERS / f"{number + 1:03}.tif", layer, rig.size, self._photos[number]
            )
        photos = [self._photos[view.number] for view in rig.views]
        write_project(self._run.folder / PROJECT, rig, photos, self._run.output)


class BlendSink(Sink[Stitched]):
    """The tables and scores of a method that registers and blends each frame. Of another, nothing."""

    def __init__(self, run: Run, about: Mapping[str, Any], walkers: WalkerJudge | None) -> None:
        self._run = run
        self._about = about
        self._walkers = walkers
        self._tables: dict[str, TableWriter] = {}
        self._open = ExitStack()
        self._ghost_px = 0
        self._searched_px = 0

    @property
    def scores(self) -> Scores:
        painted: Scores = (
            {"painted_out_share": self._ghost_px / self._searched_px} if self._searched_px else {}
        )
        return painted | (self._walkers.scores if self._walkers else {})

    def add(self, frame: Frame, result: Stitched) -> None:
        if (blend := result.blend) is None:
            return
        for kind in () if self._tables else BLEND_KINDS:
            self._tables[kind] = self._open.enter_context(self._run.table(kind, self._about))
        for views, found in blend.pairs.items():
            self._tables["matches"].add(frame=frame.index, **inlier_rows(views, found))
        self._tables["homographies"].add(
            frame=frame.index,
            view=np.arange(len(frame.images)),
            reference_from_view=blend.reference_from_view,
        )
        self._tables["overlaps"].add(
            frame=frame.index, time=frame.time_s, overlap_px=blend.overlap_px, ghost_px=result.ghost_px
        )
        self._ghost_px += result.ghost_px
        self._searched_px += 0 if blend.ghosts is None else blend.overlap_px
        if self._walkers:
            self._walkers.add(frame, result.panorama)

    def flush(self) -> None:
        for table in self._tables.values():
            table.flush()

    def close(self) -> None:
        self._open.close()
