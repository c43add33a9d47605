"""A tracking run under review: its edits in a file of their own, and its raw result beside them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import Settings
from tiepoint.io.outputs import METRICS, atomic_directory, files_in, move_files, read_json, write_json
from tiepoint.io.paths import FILES, FLIGHT_CHART, Units, draw_flights, read_paths, write_paths
from tiepoint.io.tables import read_about
from tiepoint.tracking.edits import Edit, edited
from tiepoint.tracking.results import Paths

EDITS = "edits.json"
UNEDITED = "unedited"
REWRITTEN = (*FILES, FLIGHT_CHART, METRICS)


class EditsFile(Settings):
    version: int = Field(default=1, le=1)
    edits: tuple[Edit, ...]


class EditedRun:
    """A folder that `track` wrote. With no edits it is as `track` left it, byte for byte.

    Attributes:
        metrics: The raw run's.
        paths: With the `edits` made.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        raw = folder / UNEDITED if (folder / UNEDITED / METRICS).exists() else folder
        self.metrics = read_json(raw / METRICS)
        if raw == folder and (folder / EDITS).exists():
            raise TiepointError(f"{folder / UNEDITED}: is missing, and {EDITS} can be played only on it")
        self._raw = read_paths(raw)
        self._about = read_about(raw / "boxes.parquet", "boxes")
        self.edits: tuple[Edit, ...] = ()
        if (folder / EDITS).exists():
            self.edits = EditsFile.parse(read_json(folder / EDITS), folder / EDITS).edits
        self.paths = edited(self._raw, self.edits)

    @property
    def next_id(self) -> int:
        """One that no target has had."""
        named = [getattr(edit, key, 0) for edit in self.edits for key in ("target", "into")]
        return max([int(self._raw.ids.max(initial=0)), *named]) + 1

    def save(self, edits: Sequence[Edit], frames: range, units: Units) -> None:
        """An edit that cannot be made raises, and changes nothing."""
        paths = edited(self._raw, edits)
        if edits:
            self._keep_raw()
            with atomic_directory(self.folder) as scratch:
                write_json(scratch / EDITS, EditsFile(edits=tuple(edits)).model_dump(mode="json"))
                self._write(scratch, paths, len(edits), frames, units)
        elif (self.folder / UNEDITED).exists():
            (self.folder / EDITS).unlink(missing_ok=True)
            move_files(files_in(self.folder / UNEDITED), self.folder)
            (self.folder / UNEDITED).rmdir()
        self.edits = tuple(edits)
        self.paths = paths

    def _keep_raw(self) -> None:
        if not (self.folder / UNEDITED / METRICS).exists():
            with atomic_directory(self.folder / UNEDITED) as scratch:
                for name in REWRITTEN:
                    if (self.folder / name).exists():
                        shutil.copy2(self.folder / name, scratch)

    def _write(self, folder: Path, paths: Paths, edits: int, frames: range, units: Units) -> None:
        """Scores against a truth are left out, since they are no longer the tracker's."""
        write_paths(folder, paths, frames, self._about | {"edits": edits}, units)
        draw_flights(folder, paths, units, self.metrics.get("start_s", 0.0))
        scores = {
            "frames": len(frames),
            "targets": len(np.unique(paths.ids)),
            "most_at_once": paths.most_at_once(),
            "lost_frames": int(paths.lost.sum()),
        }
        write_json(folder / METRICS, self.metrics | {"scores": scores, "edits": edits})
