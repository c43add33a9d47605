import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tiepoint.core.errors import TiepointError
from tiepoint.io import tables
from tiepoint.io.folders import OutputFolder
from tiepoint.io.outputs import atomic_directory


def test_rows_come_back_by_frame_across_row_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "ROW_GROUP", 4)
    counts = [0, 3, 9, 0, 0, 1, 6, 0]
    with tables.TableWriter(tmp_path / "t.parquet", "keypoints", {"by": "test"}) as table:
        for frame, count in enumerate(counts):
            table.add(frame=frame, x=np.arange(count, dtype=np.float32))
    assert pq.ParquetFile(tmp_path / "t.parquet").num_row_groups > 1
    reader = tables.FrameReader(tmp_path / "t.parquet", "keypoints")
    assert reader.about == {"by": "test"}
    for frame in (0, 1, 2, 4, 6, 7):
        assert reader.take(frame)["x"].tolist() == list(range(counts[frame]))


def test_a_table_of_another_kind_or_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(tables, "FORMAT_VERSION", tables.FORMAT_VERSION + 1)
        with tables.TableWriter(tmp_path / "t.parquet", "boxes", {}):
            pass
    with pytest.raises(TiepointError, match="not a table of poses"):
        tables.read_table(tmp_path / "t.parquet", "poses")
    with pytest.raises(TiepointError, match="needs a newer tiepoint"):
        tables.read_table(tmp_path / "t.parquet", "boxes")


def test_an_interrupted_run_leaves_earlier_results_as_they_were(tmp_path):
    (tmp_path / "result.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_directory(tmp_path) as folder:
        (folder / "result.txt").write_text("half")
        raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"result.txt": "old"}


def test_a_finished_run_replaces_only_its_own_files(tmp_path):
    (tmp_path / "result.txt").write_text("old")
    (tmp_path / "notes.txt").write_text("mine")
    with atomic_directory(tmp_path) as folder:
        (folder / "result.txt").write_text("new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "result.txt": "new",
        "notes.txt": "mine",
    }


def test_a_rerun_drops_its_jobs_leftovers_but_nothing_edited_and_nothing_of_another_job(tmp_path):
    def run(job, *names):
        with OutputFolder(tmp_path, job, [], []) as folder:
            for name in names:
                (folder.work / name).parent.mkdir(exist_ok=True)
                (folder.work / name).write_text(job)
            folder.commit()

    run("cull", "masks/1.png", "masks/2.png", "map.ply")
    run("track", "boxes.txt")
    (tmp_path / "map.ply").write_text("cleaned up")
    (tmp_path / "masks/mine.png").write_text("cull")
    run("cull", "masks/1.png")
    assert {file.name for file in tmp_path.rglob("[!.]*.*")} == {"1.png", "mine.png", "map.ply", "boxes.txt"}


def test_unknown_values_are_null_and_a_number_that_does_not_fit_is_refused(tmp_path):
    with tables.TableWriter(tmp_path / "t", "boxes", {}) as table:
        table.add(frame=7, target=np.array([1, np.nan]), x=[0.5, None], label=["grüße", None], lost=True)
        table.add(frame=8, label="", lost=False)
    written = pq.read_table(tmp_path / "t")
    written.validate(full=True)
    assert written.select(["frame", "target", "x", "y", "label", "lost"]).to_pydict() == {
        "frame": [7, 7, 8],
        "target": [1, None, None],
        "x": [0.5, None, None],
        "y": [None] * 3,
        "label": ["grüße", None, ""],
        "lost": [True, True, False],
    }
    with (
        pytest.raises(ValueError, match=r"40000.*int16"),
        tables.TableWriter(tmp_path / "t", "cameras", {}) as table,
    ):
        table.add(view=40_000)


def test_a_stored_frames_table_of_format_version_1_opens_whole(tmp_path):
    rows = {"frame": [3], "time": [0.1], "image": ["rgb/3.png"], "depth": ["depth/3.png"], "right": [None]}
    schema = pa.schema(
        {"frame": pa.int32(), "time": pa.float64()} | dict.fromkeys(["image", "depth", "right"], pa.string()),
        {"tiepoint": '{"kind": "frames", "version": 1, "about": {}}'},
    )
    pq.write_table(pa.table(rows, schema), tmp_path / "frames.parquet")
    found = tables.read_table(tmp_path / "frames.parquet", "frames")
    assert {name: column.tolist() for name, column in found.items()} == rows
