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
    },
}


class TableWriter:
    """Appends rows to a table, a row group at a time. `about` says what made it."""

    def __init__(self, path: Path, kind: str, about: Mapping[str, Any]) -> None:
        header = json.dumps({"kind": kind, "version": FORMAT_VERSION, "about": about})
        self._schema = pa.schema(SCHEMAS[kind], metadata={"tiepoint": header})
        self.names = set(SCHEMAS[kind])
        self._stream = path.open("wb")  # Given a path, Arrow takes one with a colon for an address.
        self._file = pq.ParquetWriter(self._stream, self._schema)
        self._pending: list[tuple[int, dict[str, Any]]] = []
        self._pending_rows = 0

    def add(self, **columns: Any) -> None:
        """Add a row per array element. Scalars repeat down the rows; a column left out is null."""
        if strays := columns.keys() - self.names:
            raise KeyError(f"not in the schema: {', '.join(strays)}")
        rows = next((len(value) for value in columns.values() if isinstance(value, np.ndarray | list)), 1)
        self._pending += [(rows, columns)] if rows else []
        self._pending_rows += rows
        if self._pending_rows >= ROW_GROUP or len(self._pending) >= MOST_PENDING:
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            arrays = [
                _arrow([(rows, columns.get(field.name)) for rows, columns in self._pending], field.type)
                for field in self._schema
            ]
            self._file.write_table(pa.table(arrays, schema=self._schema))
        self._pending = []
        self._pending_rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._stream, self._file:
            self._flush()


class FrameReader:
    """Reads a table frame by frame, in rising order, holding about one row group in memory."""

    def __init__(self, path: Path, kind: str) -> None:
        file, self.about = _open(path, kind)
        self._kind = kind
        self._batches = (file.read_row_group(group) for group in range(file.num_row_groups))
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
    table = _with_every_column(_open(path, kind)[0].read(columns), kind)
    return _numpy(table.select(columns) if columns else table)


def read_about(path: Path, kind: str) -> dict[str, Any]:
    return _open(path, kind)[1]


def stack(rows: Columns, *names: str) -> np.ndarray:
    """Columns side by side, (N, len(names))."""
    return np.column_stack([rows[name] for name in names])


def unstack(values: np.ndarray, *names: str) -> Columns:
    return dict(zip(names, values.T, strict=True))


def _open(path: Path, kind: str) -> tuple[pq.ParquetFile, dict[str, Any]]:
    try:
        file = pq.ParquetFile(pa.OSFile(os.fsencode(path)))
    except pa.ArrowInvalid as error:
        raise TiepointError(f"{path}: not a Parquet file ({first_line(error)})") from None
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
    """From counts of rows with their values. None and NaN become null.

    `pa.array` would import pandas wherever that is installed, which takes a quarter of a second.
    """
    if pa.types.is_fixed_size_list(kind):
        values = np.concatenate([np.ravel(value) for _, value in parts])
        items = pa.Array.from_buffers(kind.value_type, len(values), [None, _numbers(values, kind.value_type)])
        return pa.FixedSizeListArray.from_arrays(items, type=kind)
    is_text = kind in (pa.string(), pa.binary())
    values = np.concatenate(
        [np.broadcast_to(np.asarray(value, object if is_text else float), rows) for rows, value in parts]
    )
    if is_text:
        is_known = np.array([isinstance(value, str | bytes) for value in values])
        texts = [text.encode() if isinstance(text, str) else text for text in np.where(is_known, values, b"")]
        buffers = [_numbers(np.cumsum([0, *map(len, texts)]), pa.int32()), pa.py_buffer(b"".join(texts))]
    else:
        is_known = ~np.isnan(values)
        buffers = [_numbers(np.where(is_known, values, 0), kind)]
    return pa.Array.from_buffers(kind, len(values), [_numbers(is_known, pa.bool_()), *buffers])


def _numbers(values: np.ndarray, kind: pa.DataType) -> pa.Buffer:
    if kind == pa.bool_():
        return pa.py_buffer(np.packbits(values != 0, bitorder="little"))
    stored = values.astype(f"{'int' if pa.types.is_integer(kind) else 'float'}{kind.bit_width}")
    if pa.types.is_integer(kind) and (stored != values).any():
        raise ValueError(f"{values[stored != values][0]} is no {kind}")
    return pa.py_buffer(stored)


def _numpy(table: pa.Table) -> Columns:
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_fixed_size_list(column.type):
            columns[name] = column.combine_chunks().flatten().to_numpy().reshape(-1, column.type.list_size)
        else:
            columns[name] = column.to_numpy()
    return columns
