"""The Parquet tables that commands write and that pass between stages."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tiepoint.core.errors import TiepointError, first_line

FORMAT_VERSION = 1
ROW_GROUP = 50_000
MOST_PENDING = 5_000
Columns = dict[str, np.ndarray]


def _pixels(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, pa.float32())


_WHEN = {"frame": pa.int32(), "time": pa.float64()}
_WHERE = {"frame": pa.int32(), "view": pa.int16()}
_OBJECT = {"label": pa.string(), "score": pa.float32(), **_pixels("x0", "y0", "x1", "y1")}
SCHEMAS: dict[str, dict[str, pa.DataType]] = {
    # Nothing writes these now, but stored ones must open.
    "frames": {**_WHEN, "image": pa.string(), "depth": pa.string(), "right": pa.string()},
    "detections": {**_WHERE, **_OBJECT},
    "features": {**_WHERE, **_pixels("x", "y", "size", "angle_deg"), "descriptor": pa.binary()},
    "keypoints": {
        **_WHEN,
        **_pixels("x", "y"),
        "depth_m": pa.float32(),
        "dynamic": pa.bool_(),
        "probability": pa.float32(),
        "reason": pa.string(),
        "topped_up": pa.bool_(),
    },
    "poses": {
        **_WHEN,
        "world_from_camera": pa.list_(pa.float64(), 16),
        "tracked": pa.bool_(),
        "state": pa.string(),
        "inliers": pa.int32(),
        "map": pa.int32(),
    },
    "matches": {
        "frame": pa.int32(),
        "view0": pa.int16(),
        "view1": pa.int16(),
        **_pixels("x0", "y0", "x1", "y1"),
        "object": pa.int16(),
    },
    "objects": {
        "frame": pa.int32(),
        "object": pa.int16(),
        **_OBJECT,
        **_pixels("right_x0", "right_y0", "right_x1", "right_y1"),
        "support": pa.int32(),
        **_pixels("disparity", "disparity_sigma"),
        **dict.fromkeys(("distance_m", "distance_sigma_m", "x_m", "y_m", "z_m"), pa.float32()),
        "track": pa.int32(),
        "closing_m_s": pa.float32(),
    },
    "homographies": {**_WHERE, "reference_from_view": pa.list_(pa.float64(), 9)},
    "overlaps": {**_WHEN, "overlap_px": pa.int64(), "ghost_px": pa.int64()},
    "cameras": {**_WHEN, "view": pa.int16(), "state": pa.string()},
    "boxes": {
        **_WHEN,
        "target": pa.int32(),
        **_pixels("x", "y", "w", "h"),
        "confidence": pa.float32(),
        "lost": pa.bool_(),
        "filled": pa.bool_(),
        "label": pa.string(),
        **_pixels("path_x", "path_y", "speed_px_s"),
        "iterations": pa.int32(),
        "matches": pa.int32(),
        "jumped": pa.bool_(),
    },
}


class TableWriter:
    """Appends rows to a table, a row group at a time. `about` says what made it."""

    def __init__(self, path: Path, kind: str, about: Mapping[str, Any]) -> None:
        header = json.dumps({"kind": kind, "version": FORMAT_VERSION, "about": about})
        self._schema = pa.schema(SCHEMAS[kind], metadata={"tiepoint": header})
        self.names = set(SCHEMAS[kind])
        self._path = path
        self._pending: list[tuple[int, dict[str, Any]]] = []
        self._pending_rows = 0
        self._begin()

    def add(self, **columns: Any) -> None:
        """Add a row per array element. Scalars repeat down the rows; a column left out is null."""
        if strays := columns.keys() - self.names:
            raise KeyError(f"not in the schema: {', '.join(strays)}")
        rows = next((len(value) for value in columns.values() if isinstance(value, np.ndarray | list)), 1)
        self._pending += [(rows, columns)] if rows else []
        self._pending_rows += rows
        if self._pending_rows >= ROW_GROUP or len(self._pending) >= MOST_PENDING:
            self.flush()

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        self._pending_rows = 0
        if pending:
            arrays = [
                _arrow([(rows, columns.get(field.name)) for rows, columns in pending], field.type)
                for field in self._schema
            ]
            self._write(pa.table(arrays, schema=self._schema))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._end()

    def _begin(self) -> None:
        self._stream = self._path.open("wb")  # Given a path, Arrow takes one with a colon for an address.
        self._file = pq.ParquetWriter(self._stream, self._schema)

    def _write(self, rows: pa.Table) -> None:
        self._file.write_table(rows)

    def _end(self) -> None:
        with self._stream:
            self._file.close()


class FrameReader:
    """Reads a table frame by frame, in rising order, holding about one row group in memory."""

    def __init__(self, path: Path, kind: str) -> None:
        file, self.about = _open(path, kind)
        self._kind = kind
        parts = map(open_parquet, parts_of(path))
        self._batches = (part.read_row_group(group) for part in parts for group in range(part.num_row_groups))
        self._held = file.schema_arrow.empty_table()

    def take(self, frame: int, view: int | None = None) -> Columns:
        """The rows of one frame (and view), which may be none. Earlier frames are let go."""
        while not len(self._held) or self._held["frame"][-1].as_py() <= frame:
            batch = next(self._batches, None)
            if batch is None:
                break
            self._held = pa.concat_tables([self._from(frame), batch])
        self._held = self._from(frame)
        rows = self._held.slice(0, np.searchsorted(self._held["frame"].to_numpy(), frame, side="right"))
        rows = rows if view is None else rows.filter(rows["view"].to_numpy() == view)
        return _numpy(_with_every_column(rows, self._kind))

    def _from(self, frame: int) -> pa.Table:
        return self._held.slice(np.searchsorted(self._held["frame"].to_numpy(), frame))


def read_table(path: Path, kind: str, columns: list[str] | None = None) -> Columns:
    _open(path, kind)
    table = pa.concat_tables(open_parquet(part).read(columns) for part in parts_of(path))
    table = _with_every_column(table, kind)
    return _numpy(table.select(columns) if columns else table)


def read_about(path: Path, kind: str) -> dict[str, Any]:
    return _open(path, kind)[1]


def stack(rows: Columns, *names: str) -> np.ndarray:
    """Columns side by side, (N, len(names))."""
    return np.column_stack([rows[name] for name in names])


def unstack(values: np.ndarray, *names: str) -> Columns:
    return dict(zip(names, values.T, strict=True))


def parts_of(path: Path) -> list[Path]:
    """A table is one file, or a folder of them while a live run writes it."""
    return sorted(path.glob("[0-9]*.parquet")) if path.is_dir() else [path]


def open_parquet(file: Path) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(pa.OSFile(os.fsencode(file)))
    except pa.ArrowInvalid as error:
        raise TiepointError(f"{file}: not a Parquet file ({first_line(error)})") from None


def _open(path: Path, kind: str) -> tuple[pq.ParquetFile, dict[str, Any]]:
    """The table's first part, and its `about`."""
    file = open_parquet(next(iter(parts_of(path)), path))
    header = json.loads((file.schema_arrow.metadata or {}).get(b"tiepoint", "{}"))
    if header.get("kind") != kind:
        raise TiepointError(f"{path}: not a table of {kind}")
    if header["version"] > FORMAT_VERSION:
        raise TiepointError(f"{path}: format version {header['version']} needs a newer tiepoint")
    return file, header["about"]


def _with_every_column(table: pa.Table, kind: str) -> pa.Table:
    """A column that was added to the schema after a table was written is unknown in that table."""
    for name, column_type in SCHEMAS[kind].items():
        if name not in table.column_names and not pa.types.is_fixed_size_list(column_type):
            table = table.append_column(name, pa.nulls(len(table), column_type))
    return table


def _arrow(parts: list[tuple[int, Any]], kind: pa.DataType) -> pa.Array:
    """From counts of rows with their values. None and NaN become null."""
    if pa.types.is_fixed_size_list(kind):
        values = np.concatenate([np.ravel(value) for _, value in parts])
        return pa.FixedSizeListArray.from_arrays(pa.array(values, kind.value_type), type=kind)
    is_text = kind in (pa.string(), pa.binary())
    values = np.concatenate(
        [np.broadcast_to(np.asarray(value, object if is_text else float), rows) for rows, value in parts]
    )
    return pa.array(values, kind if is_text else None, from_pandas=True).cast(kind)


def _numpy(table: pa.Table) -> Columns:
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_fixed_size_list(column.type):
            columns[name] = column.combine_chunks().flatten().to_numpy().reshape(-1, column.type.list_size)
        else:
            columns[name] = column.to_numpy()
    return columns
