"""Bags as particular recorders write them."""

import gc
import sqlite3
import tempfile
from contextlib import closing

import cv2
import numpy as np
import pyarrow as pa
import pytest
from media import BagWriter, number_of, numbered
from rosbags import rosbag2
from scipy.spatial.transform import Rotation

import tiepoint as tp
from tiepoint.sources.ros import bag as bag_module

WALL_MM = np.random.default_rng(0).integers(1990, 2010, (48, 64)).astype(np.uint16)
COLOUR = "/device_0/sensor_1/Color_0"
DEPTH = "/device_0/sensor_0/Depth_0"
TURN = Rotation.from_rotvec([0, 0, np.pi / 2]).as_matrix()


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def realsense(folder, kind, has_imu=False):
    """A post 1 m ahead of a depth sensor that is 0.1 m right of the colour camera, in units of 0.25 mm.

    Pictures reach the recorder 30 ms later than the IMU's samples do.
    """
    depth = WALL_MM * 4
    depth[:, 30:34] = 4000
    with BagWriter(folder / "a", "sqlite3") as bag:
        bag.text("/device_0/sensor_0/option/Depth_Units/value", "0.000250")
        for stream, focal, x in (COLOUR, 100, 0.1), (DEPTH, 50, 0):
            lens = f"fx={focal};ppx=31.5;fy={focal};ppy=23.5;model=Inverse Brown Conrady;coeffs=0,0,0,0,0"
            bag.text(f"{stream}/camera_info", f"width=64;height=48;{lens}")
            bag.text(f"{stream}/tf/ref_0", f"rotation=1,0,0,0,1,0,0,0,1;translation={x},0,0")
        for number, at_s in enumerate((1.03, 1.13)):
            if kind == "png":
                bag.compressed(
                    f"{COLOUR}/image/data/compressed",
                    at_s,
                    png(numbered(number)),
                    "rgb8; png compressed bgr8",
                )
                bag.compressed(
                    f"{DEPTH}/image/data/compressedDepth",
                    at_s,
                    bytes(12) + png(depth),
                    "16UC1; compressedDepth png",
                )
            elif kind == "yuyv":
                packed = zstd(cv2.cvtColor(numbered(number), cv2.COLOR_BGR2YUV_YUY2).tobytes())
                bag.compressed(f"{COLOUR}/image/data/compressed", at_s, packed, "YUYV; zstd; 64x48 step=128")
            else:
                bag.image(f"{COLOUR}/image/data", at_s, numbered(number), "rgb8", "Color")
            if kind != "png":
                bag.image(f"{DEPTH}/image/data", at_s, depth, "mono16", "Depth")
            for stream in COLOUR, DEPTH:
                bag.text(
                    f"{stream}/image/metadata", f"system_time=5;timestamp={(at_s + 499.97) * 1000};", at_s
                )
        for stream, values in {"Gyro_0": [0, 0.1, 0, 0, 0, 0], "Accel_0": [0, 0, 0, 0, -9.8, 0]}.items():
            prefix = f"/device_0/sensor_2/{stream}"
            columns = ",".join(map(str, TURN.T.ravel()))
            bag.text(f"{prefix}/tf/ref_0", f"rotation={columns};translation=0,0,0")
            for at_s in np.arange(0.905, 1.2, 0.01) if has_imu else ():
                bag.imu(f"{prefix}/imu/data", [at_s, *values], stream[:-2])
                bag.text(f"{prefix}/imu/metadata", f"timestamp={(at_s + 500) * 1000};", at_s)
    file = next((folder / "a").glob("*.db3")).rename(folder / "recording.db3")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE messages SET timestamp = ? WHERE timestamp < 500000000", [-(2**63)])
        if kind == "zstd":
            database.create_function("zstd", 1, zstd)
            database.execute("UPDATE messages SET data = zstd(data)")
    return file


@pytest.mark.parametrize("kind", ["raw", "zstd", "png", "yuyv"])
def test_a_realsense_db3_gives_its_lens_and_registered_depth_in_metres(tmp_path, kind):
    source = tp.open(realsense(tmp_path, kind))
    frames = list(source)
    assert ([number_of(frame.image) for frame in frames], source.camera.fx) == ([0, 1], 100)
    row = frames[1].depth_m[24]
    assert np.flatnonzero(np.abs(row - 1) < 0.01).tolist() == list(range(38, 46))
    assert row[:30] == pytest.approx(2, abs=0.02)


def test_a_realsenses_imu_and_pictures_are_timed_by_the_sensors_and_not_by_arrival(tmp_path):
    source = tp.open(realsense(tmp_path, "raw", has_imu=True))
    first, second = source
    assert (first.time_s, second.time_s, source.notes) == (pytest.approx(501), pytest.approx(501.1), [])
    assert second.imu[:, 0] == pytest.approx(np.arange(501.005, 501.1, 0.01))
    assert second.imu[0, 1:] == pytest.approx([0, 0.1, 0, 0, -9.8, 0])
    assert np.array(source.camera.imu.camera_from_imu)[:3] == pytest.approx(np.c_[TURN.T, [0.1, 0, 0]])


@pytest.mark.parametrize("info", ["/color/camera_info", "/camera_info"])
def test_naming_another_sensors_depth_does_not_make_it_registered(tmp_path, info):
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.info(info, 100, frame="color")
        bag.image("/color/image_raw", 5, numbered(0), frame="color")
        bag.image("/depth/image_raw", 5, WALL_MM, "16UC1", "depth")
    with pytest.raises(tp.TiepointError, match="lacks its CameraInfo and the static transform"):
        tp.open(tmp_path / "a.bag", topics="/color/image_raw,/depth/image_raw")
    source = tp.open(tmp_path / "a.bag")
    assert (source.has_depth, "depth is not used" in source.notes[0]) == (False, True)


@pytest.mark.parametrize("topics", [None, "/rgb/image_raw,/depth/image_raw"])
def test_of_every_transport_the_one_that_holds_depth_is_taken(tmp_path, topics):
    with BagWriter(tmp_path / "a.bag") as bag:
        bag.compressed("/rgb/image_raw/compressed", 5, png(numbered(3)), "rgb8; png compressed bgr8")
        bag.compressed("/rgb/image_raw/compressedDepth", 5, b"", "")
        bag.compressed("/depth/image_raw/compressed", 5, png(numbered(1)), "jpeg")
        bag.compressed(
            "/depth/image_raw/compressedDepth", 5, bytes(12) + png(WALL_MM), "16UC1; compressedDepth"
        )
    (frame,) = tp.open(tmp_path / "a.bag", topics=topics)
    assert (number_of(frame.image), frame.depth_m) == (3, pytest.approx(WALL_MM / 1000))


@pytest.mark.parametrize("has_raw_lens", [True, False])
def test_kitti2bags_pictures_are_rectified_and_its_baseline_is_a_difference(tmp_path, has_raw_lens):
    """The numbers are those of KITTI's colour pair on 26 September 2011."""
    with BagWriter(tmp_path / "a.bag") as bag:
        for side, raw, offset in (
            ("left", (959.8, 696.0, 224.2), 44.857),
            ("right", (903.8, 695.8, 224.3), -339.524),
        ):
            matrix = np.array([[raw[0], 0, raw[1]], [0, raw[0], raw[2]], [0, 0, 1]]) * has_raw_lens
            projection = np.array(
                [[721.5, 0, 609.6, offset], [0, 721.5, 172.9, 2.2 * (offset < 0)], [0, 0, 1, 0]]
            )
            lens = {"distortion": (-0.37, 0.2, 0, 0, -0.07), "matrices": (matrix, projection)}
            bag.info(f"/kitti/camera_color_{side}/camera_info", 0, (1242, 375), **lens)
            bag.image(f"/kitti/camera_color_{side}/image_raw", 5, numbered(0, (1242, 375)))
    camera = tp.open(tmp_path / "a.bag").camera
    assert (camera.fx, camera.cy, camera.distortion, camera.right.fx) == (721.5, 172.9, (), 721.5)
    assert camera.right.translation_m == pytest.approx((-0.5328, 0, 0), abs=1e-4)


def test_a_bag_compressed_by_file_is_unpacked_once_and_leaves_nothing_behind(tmp_path, monkeypatch):
    writer = BagWriter(tmp_path / "a", "sqlite3")
    writer.writer.set_compression(rosbag2.CompressionMode.FILE, rosbag2.CompressionFormat.ZSTD)
    with writer as bag:
        bag.info("/camera_info", 60)
        for number in range(3):
            bag.image("/image_raw", 5 + number / 10, numbered(number))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    opened = []
    reader = bag_module.rosbag2.Reader
    monkeypatch.setattr(bag_module.rosbag2, "Reader", lambda path: opened.append(path) or reader(path))
    source = tp.open(tmp_path / "a")
    assert ([number_of(frame.image) for frame in source], source.camera.fx) == ([0, 1, 2], 60)
    assert set(opened) == set(scratch.glob("*/*.db3")) and len(set(opened)) == 1
    del source
    gc.collect()
    assert not any(scratch.iterdir())


def test_a_message_that_comes_too_late_is_named(tmp_path):
    with BagWriter(tmp_path / "a.bag") as bag:
        for number, stamp_s in enumerate((5.0, 5.2, 5.1, 5.3)):
            bag.image("/image_raw", stamp_s, numbered(number), recorded_s=6 + number)
    source = tp.open(tmp_path / "a.bag")
    assert [number_of(frame.image) for frame in source] == [0, 1, 3]
    assert "the clock of /image_raw steps back" in source.notes[0]
