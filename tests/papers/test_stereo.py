import numpy as np
import pyarrow.parquet as pq

from tiepoint import Frame, StereoMatcher
from tiepoint.api import StereoSettings, match
from tiepoint.core.detections import Detections
from tiepoint.core.keypoints import Keypoints
from tiepoint.io.images import write_image

DESCRIPTORS = np.random.default_rng(0).integers(0, 256, (4, 32), np.uint8)


def view(xs, *objects):
    """Keypoints on one row, and objects as (label, x0, x1)."""
    xy = np.column_stack([xs, np.full(4, 5)]).astype(np.float32)
    boxes = np.array([[x0, 0, x1, 10] for _, x0, x1 in objects], np.float32).reshape(-1, 4)
    labels = np.array([label for label, *_ in objects], object)
    return Detections(boxes, np.ones(len(boxes)), labels), Keypoints(xy, np.ones(4), np.zeros(4), DESCRIPTORS)


def matched(left, right, method):
    detections, keypoints = zip(left, right, strict=True)
    frame = Frame(0, [np.zeros((10, 100), np.uint8)] * 2, detections=detections, keypoints=keypoints)
    return StereoMatcher(method=method).step(frame)


def test_a_match_needs_boxes_of_one_class_at_both_ends():
    left = view([15, 18, 55, 90], ("car", 10, 20), ("person", 50, 60), ("truck", 50, 60))
    right = view([8, 44, 45, 80], ("car", 0, 10), ("truck", 40, 50))
    found = matched(left, right, "paper")
    assert found.left_xy[:, 0].tolist() == [15, 55]
    assert found.objects.support.tolist() == [1, 0, 1]
    np.testing.assert_equal(found.objects.disparity, [7, np.nan, 10])
    assert len(matched(left, right, "plain").left_xy) == 4


def test_without_objects_the_filter_keeps_nothing():
    assert not len(matched(view([1, 2, 3, 4]), view([1, 2, 3, 4]), "paper").left_xy)


def test_the_filter_raises_accuracy_on_a_real_pair(samples, models, tmp_path):
    pair = [samples / f"kitti-stereo/training/{side}/000006_10.jpg" for side in ("image_2", "image_3")]
    settings = StereoSettings().changed(detector={"model": models["darknet"]})
    paper, plain = (
        match(*pair, tmp_path / m, method=m, settings=settings)["scores"] for m in ("paper", "plain")
    )
    assert paper["accuracy"] > plain["accuracy"] > 0.5
    assert plain["matches"] > paper["matches"] > 100
    assert "car" in pq.read_table(tmp_path / "paper/objects.parquet")["label"].to_pylist()


def test_a_blank_pair_gives_empty_tables(models, tmp_path):
    write_image(tmp_path / "blank.png", np.zeros((120, 160, 3), np.uint8))
    settings = StereoSettings().changed(detector={"model": models["yolox"]})
    result = match(tmp_path / "blank.png", tmp_path / "blank.png", tmp_path / "out", settings=settings)
    assert "no texture" in result["notes"][0]
    assert pq.read_table(tmp_path / "out/matches.parquet", columns=["x0", "y0", "x1", "y1"]).num_rows == 0
