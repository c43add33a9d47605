"""The manual's script for ROS recordings, on a bag written here."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

from tiepoint.sources.layouts import open_footage

STORE = get_typestore(Stores.ROS1_NOETIC)


def message(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def messages(frame, camera):
    stamp = message("builtin_interfaces/Time", 1_700_000_000, 50_000_000 * frame.index)
    top = message("std_msgs/Header", 0, stamp, "camera"), *frame.depth_m.shape
    for topic, encoding, pixels in (
        ("color", "rgb8", frame.image[..., ::-1].copy()),
        ("aligned_depth_to_color", "16UC1", np.rint(1000 * frame.depth_m).astype("<u2")),
    ):
        data = pixels.view(np.uint8).ravel()
        yield f"{topic}/image_raw", message("sensor_msgs/Image", *top, encoding, 0, pixels.strides[0], data)
    lens = "plumb_bob", np.zeros(5), camera.matrix.ravel(), np.zeros(9), np.zeros(12)
    whole = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    yield "color/camera_info", message("sensor_msgs/CameraInfo", *top, *lens, 0, 0, whole)


def test_a_bag_becomes_an_rgbd_folder(room, tmp_path):
    footage, topics = open_footage(room, ":3"), {}
    with Writer(tmp_path / "recording.bag") as bag:
        for frame in footage.frames():
            for topic, content in messages(frame, footage.camera):
                if topic not in topics:
                    topics[topic] = bag.add_connection(
                        f"/camera/{topic}", content.__msgtype__, typestore=STORE
                    )
                bag.write(topics[topic], frame.index, STORE.serialize_ros1(content, content.__msgtype__))
    manual = (Path(__file__).parents[2] / "docs/recordings.md").read_text()
    script = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

    exported = open_footage(tmp_path / "mine")
    assert np.array_equal(exported.camera.matrix, footage.camera.matrix)
    for theirs, ours in zip(exported.frames(), footage.frames(), strict=True):
        assert np.array_equal(theirs.image, ours.image)
        assert np.abs(theirs.depth_m - ours.depth_m).max() < 0.001
