import os
import struct

import cv2
import numpy as np
import pytest
from media import BagWriter, number_of, numbered, read_until_fault

import tiepoint as tp

START_S = 1_700_000_000
WALL_MM = np.random.default_rng(0).integers(1990, 2010, (48, 64)).astype(np.uint16)


@pytest.mark.parametrize("kind", ["ros1", "lz4", "sqlite3", "mcap"])
def test_an_rgbd_bag_gives_its_frames_stamps_depth_and_lens(tmp_path, kind):
    path = tmp_path / ("walk.bag" if kind in ("ros1", "lz4") else "walk")
    colours = np.random.default_rng(1).integers(0, 256, (3, 48, 64, 3), np.uint8)
    with BagWriter(path, kind) as bag:
        bag.info("/camera/color/camera_info", 60, distortion=(0.1, 0, 0, 0, 0))
        for number, colour in enumerate(colours):
            time_s = START_S + number / 10
            bag.image("/camera/color/image_raw", time_s, colour[..., ::-1], "rgb8")
            bag.image("/camera/infra1/image_rect_raw", time_s, colour[..., 0], "mono8", "infra")
            bag.image("/camera/depth/image_rect_raw", time_s, WALL_MM * 2, "16UC1", "infra")
            bag.image("/camera/aligned_depth_to_color/image_raw", time_s + 0.01, WALL_MM + number, "16UC1")
    source = tp.open(next(path.glob("*.mcap")) if kind == "mcap" else path)
    frames = list(source)
    assert (source.camera.fx, source.camera.distortion[0], source.has_depth) == (60, 0.1, True)
    assert [frame.time_s - START_S for frame in frames] == pytest.approx([0, 0.1, 0.2], abs=1e-6)
    assert np.array_equal([frame.image for frame in frames], colours)
    assert frames[2].depth_m == pytest.approx((WALL_MM + 2) / 1000)


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


@pytest.mark.parametrize(
    "write",
    [
        lambda bag: bag.image("/depth/image", 5, (WALL_MM / 1000).astype("f4"), "32FC1"),
        lambda bag: bag.image("/depth/image", 5, WALL_MM.astype(">u2"), "mono16"),
        lambda bag: bag.compressed(
            "/d/compressedDepth", 5, bytes(12) + png(WALL_MM), "16UC1; compressedDepth"
        ),
        lambda bag: bag.compressed(
            "/d/compressedDepth",
            5,
            struct.pack("<iff", 0, 10100, -1009) + png(np.rint(10100 / (WALL_MM / 1000) - 1009).astype("u2")),
            "32FC1; compressedDepth png",
        ),
    ],
)
def test_every_spelling_of_depth_gives_the_same_metres(tmp_path, write):
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.compressed("/rgb/image_raw/compressed", 5, png(numbered(3)), "rgb8; png compressed bgr8")
        write(bag)
    (frame,) = tp.open(tmp_path / "a.bag")
    assert number_of(frame.image) == 3
    assert frame.depth_m == pytest.approx(WALL_MM / 1000, abs=1e-3)


def test_a_bayer_image_gets_its_colours(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.image("/image_raw", 5, np.tile(np.uint8([[200, 100], [100, 30]]), (8, 8)), "bayer_rggb8")
    assert next(iter(tp.open(tmp_path / "a.bag"))).image[5, 5].tolist() == [30, 100, 200]


def test_a_stereo_bag_is_paired_by_stamp_and_has_its_baseline(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.info("/stereo/left/camera_info", 60)
        bag.info("/stereo/right/camera_info", 60, baseline_m=0.12)
        for number in range(5):
            bag.image("/stereo/left/image_raw", 5 + number / 30, numbered(number))
            if number not in (0, 3):
                bag.image("/stereo/right/image_raw", 5 + number / 30, numbered(10 + number))
    source = tp.open(tmp_path / "a.bag")
    assert [list(map(number_of, frame.views)) for frame in source] == [[1, 11], [2, 12], [4, 14]]
    assert source.camera.right.translation_m == pytest.approx((-0.12, 0, 0))
    with pytest.raises(tp.TiepointError, match="swapped"):
        tp.open(tmp_path / "a.bag", topics="stereo/right/image_raw, /stereo/left/image_raw").require_camera()


def test_unrelated_cameras_must_be_named_unless_they_are_a_rig(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        for number, name in enumerate(["front", "rear"]):
            bag.image(f"/{name}/image_raw", 5, numbered(number))
    with pytest.raises(tp.TiepointError, match="`topics`, from /front/image_raw, /rear/image_raw"):
        tp.open(tmp_path / "a.bag")
    with pytest.raises(tp.TiepointError, match="no image topic /side"):
        tp.open(tmp_path / "a.bag", topics="/side")
    assert [number_of(frame.image) for frame in tp.open(tmp_path / "a.bag", topics="/rear/image_raw")] == [1]
    assert tp.open([tmp_path / "a.bag"]).view_names == ("/front/image_raw", "/rear/image_raw")


@pytest.mark.parametrize("is_linked", [True, False])
def test_depth_from_another_viewpoint_is_registered_or_not_offered(tmp_path, is_linked):
    """A post 1 m away stands in front of the wall, straight ahead of a sensor 0.1 m right of the camera."""
    depth_mm = WALL_MM.copy()
    depth_mm[:, 30:34] = 1000
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.info("/color/camera_info", 100)
        bag.info("/depth/camera_info", 50)
        bag.image("/color/image_raw", 5, numbered(0), frame="color")
        bag.image("/depth/image_raw", 5, depth_mm, "16UC1", "depth")
        if is_linked:
            bag.link("base", "color", 0.3)
            bag.link("base", "depth", 0.4)
    source = tp.open(tmp_path / "a.bag")
    assert source.has_depth == is_linked
    if is_linked:
        row = next(iter(source)).depth_m[24]
        assert np.flatnonzero(np.abs(row - 1) < 0.01).tolist() == list(range(38, 46))
        assert row[:30] == pytest.approx(2, abs=0.02)
    else:
        with pytest.raises(tp.TiepointError, match="not registered"):
            tp.open(tmp_path / "a.bag", topics="/color/image_raw,/depth/image_raw")


@pytest.mark.parametrize("kind", ["ros1", "lz4", "mcap"])
def test_a_bag_cut_by_a_power_loss_yields_what_it_holds_and_then_says_so(tmp_path, kind):
    path = tmp_path / ("walk" if kind == "mcap" else "walk.bag")
    with BagWriter(path, kind) as bag:
        for number in range(20):
            bag.image("/image_raw", 5 + number / 10, numbered(number))
    file = next(path.glob("*.mcap")) if kind == "mcap" else path
    (tmp_path / "walk/metadata.yaml").unlink(missing_ok=True)
    os.truncate(file, file.stat().st_size * 6 // 10)
    frames, message = read_until_fault(tp.open(path))
    assert len(frames) >= 8 and "cut short" in message
    assert [number_of(frame.image) for frame in frames] == list(range(len(frames)))


def test_real_bags(samples):
    compressed = tp.open(samples / "bags/compressed.bag")
    assert ([frame.size for frame in compressed], round(compressed.camera.fx)) == ([(1280, 960)], 1014)
    realsense = tp.open(samples / "bags/realsense.bag")
    (frame,) = realsense
    assert (frame.size, round(realsense.camera.fx)) == ((640, 480), 613)
    assert (frame.depth_m > 0).mean() > 0.3
