"""What releases 0.1.0 and 0.2.0 wrote must open, whole."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file

import tiepoint as tp
from tiepoint.api import StitchSettings, locate, stitch
from tiepoint.features.learned import load_patch_network
from tiepoint.io.tables import SCHEMAS, read_about, read_table
from tiepoint.papers.deepca.network import WEIGHTS_KIND, DeepCaVo
from tiepoint.runtime.weights import load_weights

TABLES = "cull/detections cull/keypoints cull/poses match/matches match/objects odometry/poses stitch/cameras"
RELEASES = ["released-1", "released-2"]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", [*TABLES.split(), "track/boxes"])
def test_a_table_keeps_every_value_and_has_todays_columns(samples, release, name):
    path = samples / release / f"{name}.parquet"
    rows = read_table(path, path.stem)
    assert rows.keys() == SCHEMAS[path.stem].keys()
    assert read_about(path, path.stem)
    for column, stored in pq.read_table(path).to_pydict().items():
        assert stored
        np.testing.assert_equal(rows[column].tolist(), [np.nan if v is None else v for v in stored], column)


@pytest.mark.parametrize("release", RELEASES)
def test_a_rig_keeps_every_value_and_stitches_its_cameras(samples, release):
    path = samples / release / "stitch/rig.json"
    stored = json.loads(path.read_text())
    rig = tp.read_rig(path)
    for view, own in zip(rig.model_dump(mode="json")["views"], stored["views"], strict=True):
        assert own.items() <= view.items()
    source = tp.open([samples / f"multicam/walkway/{side}.mp4" for side in ("left", "right")])
    panorama = tp.Stitcher.from_rig(rig).step(next(iter(source))).panorama
    assert list(panorama.shape[1::-1]) == stored["size"]
    truth = np.array(json.loads((samples / "multicam/walkway/truth.json").read_text())["left_from_right"])
    there = truth @ [40, 200, 1]
    assert locate(path, 1, there[:2] / there[2]) == pytest.approx(locate(path, 2, [40, 200]), abs=1)


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("descriptor", lambda path: load_patch_network(path, "cpu")),
        ("deepca-cons", lambda path: load_weights(path, WEIGHTS_KIND, lambda shape: DeepCaVo(**shape))),
    ],
)
def test_weights_keep_every_value(samples, name, load):
    path = samples / f"released-1/{name}.safetensors"
    np.testing.assert_equal(
        {key: own.numpy() for key, own in load(path).state_dict().items()}, load_file(path)
    )


def test_a_rig_that_is_an_input_is_not_replaced_by_a_scaled_one(samples, tmp_path):
    videos = [samples / f"multicam/walkway/{side}.mp4" for side in ("left", "right")]
    options = {"frames": ":1", "offset": [0, 0]}
    stitch(videos, tmp_path, rig=samples / "released-1/stitch/rig.json", **options)
    stitch(videos, tmp_path, rig=tmp_path / "rig.json", **options)
    with pytest.raises(tp.TiepointError, match="is an input"):
        stitch(videos, tmp_path, rig=tmp_path / "rig.json", settings=StitchSettings(scale=0.5), **options)
