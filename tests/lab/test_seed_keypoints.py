"""The default registration and stitching, from a table of keypoints."""

import pytest

from tiepoint.commands.register import register_pairs
from tiepoint.commands.stitch import stitch
from tiepoint.core.errors import TiepointError
from tiepoint.evaluation.oxford import list_pairs
from tiepoint.features import sift
from tiepoint.io.features import recorded_keypoints
from tiepoint.lab.demo.scenes import write_hall, write_warps
from tiepoint.lab.pipeline.seed_keypoints import write_pairs_seeds, write_rig_seeds
from tiepoint.sources.factory import open_source
from tiepoint.stitching.settings import RegistrationSettings

COUNT = RegistrationSettings().keypoints


def test_pairs_register_the_same_from_the_table_without_extracting(tmp_path, monkeypatch):
    write_warps(tmp_path / "warps", views=3)
    pairs = list_pairs(tmp_path / "warps")
    table = tmp_path / "features/seeds.parquet"
    write_pairs_seeds(table, pairs, COUNT)
    register_pairs(pairs, tmp_path / "alone")
    monkeypatch.delattr(sift, "extractor")
    register_pairs(pairs, tmp_path / "staged", extractor=recorded_keypoints(table))
    for pair in pairs:
        alone, staged = (tmp_path / run / pair.name / "matches.parquet" for run in ("alone", "staged"))
        assert alone.read_bytes() == staged.read_bytes(), pair.name


def test_a_rig_calibrates_the_same_from_the_table_without_extracting(tmp_path, monkeypatch):
    write_hall(tmp_path / "hall", frames=2)
    inputs = [tmp_path / f"hall/{side}.mp4" for side in ("left", "right")]
    table = tmp_path / "features/seeds.parquet"
    write_rig_seeds(table, open_source(inputs), COUNT)
    stitch(inputs, tmp_path / "alone")
    monkeypatch.delattr(sift, "extractor")
    stitch(inputs, tmp_path / "staged", extractor=recorded_keypoints(table))
    assert (tmp_path / "alone/rig.json").read_text() == (tmp_path / "staged/rig.json").read_text()
    with pytest.raises(TiepointError, match="does not apply to method sift"):
        stitch(inputs, tmp_path / "sift", method="sift", extractor=recorded_keypoints(table))
