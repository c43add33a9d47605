"""A table that can be read while it is written, and after its writer is killed."""

import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tiepoint.io.tables import ROW_GROUP, TableWriter, open_parquet, parts_of


class GrowingTable(TableWriter):
    """A Parquet file is unreadable until it is closed. So until then this is a folder of whole files, which
    pyarrow, pandas and polars read as one table. The last part is written again with each `flush`.
    """

    def _begin(self) -> None:
        self._path.mkdir()
        self._part = 0
        self._held = self._schema.empty_table()
        self._write(self._held)

    def _write(self, rows: pa.Table) -> None:
        self._held = pa.concat_tables([self._held, rows]).combine_chunks()
        hidden = self._path / ".next"  # Readers pass over a name that starts with a dot.
        with hidden.open("wb") as stream:
            pq.write_table(self._held, stream)
        hidden.replace(self._path / f"{self._part:09}.parquet")
        if len(self._held) >= ROW_GROUP:
            self._part += 1
            self._held = self._schema.empty_table()

    def _end(self) -> None:
        """The parts go only when the one file is whole."""
        whole = self._path / ".whole"
        try:
            with whole.open("wb") as stream, pq.ParquetWriter(stream, self._schema) as file:
                for part in parts_of(self._path):
                    file.write_table(open_parquet(part).read().cast(self._schema))
        except BaseException:
            whole.unlink(missing_ok=True)
            raise
        spent: Path = self._path.replace(self._path.with_name(f".{self._path.name}.parts"))
        (spent / whole.name).replace(self._path)
        shutil.rmtree(spent)
