"""Videos and bags for the sources' tests."""

from fractions import Fraction

import av
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from tiepoint import TiepointError

NO_B_FRAMES = "bframes=0:keyint=5:scenecut=0"


def encode(path, images, options=None, x264=NO_B_FRAMES, start=0, aspect=None, rotation=0, **flips):
    """H.264 at 10 frames a second."""
    with av.open(str(path), "w", options=options) as video:
        stream = video.add_stream("libx264", 10, {"x264-params": x264, "crf": "15", "preset": "veryfast"})
        stream.height, stream.width = images[0].shape[:2]
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if rotation or flips:
            stream.set_display_rotation(rotation, **flips)
        for number, image in enumerate(images, start):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24")
            frame.pts = number
            frame.time_base = Fraction(1, 10)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def numbered(number, size=(64, 48)):
    """A noisy image whose mean brightness is 8 times its number, plus 20."""
    noise = np.random.default_rng(number).integers(-12, 13, (*size[::-1], 1))
    return np.repeat(20 + 8 * number + noise, 3, axis=2).astype(np.uint8)


def number_of(image):
    return round((image.mean() - 19.5) / 8)


class BagWriter:
    """`kind` is ros1, lz4 (ROS 1, compressed), sqlite3 or mcap."""

    def __init__(self, path, kind="ros1"):
        self.is_ros1 = kind in ("ros1", "lz4")
        self.store = get_typestore(Stores.ROS1_NOETIC if self.is_ros1 else Stores.LATEST)
        if self.is_ros1:
            definition = "geometry_msgs/TransformStamped[] transforms"
            self.store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
            self.writer = rosbag1.Writer(path)
            self.writer.chunk_threshold = 30_000
            if kind == "lz4":
                self.writer.set_compression(self.writer.CompressionFormat.LZ4)
        else:
            self.writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind.upper()])
        self.topics = {}

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, time_s, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(round(time_s * 1e9), 10**9))
        return self.make("std_msgs/Header", *[0] * self.is_ros1, stamp, frame)

    def write(self, topic, time_s, message):
        kind = message.__msgtype__
        if topic not in self.topics:
            self.topics[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        serialize = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        # It is recorded a little after it was taken.
        self.writer.write(self.topics[topic], round((time_s + 0.25) * 1e9), serialize(message, kind))

    def image(self, topic, time_s, pixels, encoding="bgr8", frame="camera", recorded_s=None):
        rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
        rows = np.pad(rows, ((0, 0), (0, 8)))
        fields = *pixels.shape[:2], encoding, int(pixels.dtype.byteorder == ">"), rows.shape[1], rows.ravel()
        self.write(
            topic, recorded_s or time_s, self.make("sensor_msgs/Image", self.header(time_s, frame), *fields)
        )

    def compressed(self, topic, time_s, content, kind):
        fields = self.header(time_s, "camera"), kind, np.frombuffer(content, np.uint8)
        self.write(topic, time_s, self.make("sensor_msgs/CompressedImage", *fields))

    def info(
        self,
        topic,
        focal_px,
        size=(64, 48),
        baseline_m=0.0,
        distortion=(0, 0, 0, 0, 0),
        matrices=None,
        frame="",
    ):
        matrix = np.array([[focal_px, 0, (size[0] - 1) / 2], [0, focal_px, (size[1] - 1) / 2], [0, 0, 1]])
        projection = np.column_stack([matrix, [-focal_px * baseline_m, 0, 0]])
        matrix, projection = matrices or (matrix, projection)
        lens = "plumb_bob", np.array(distortion, float), matrix.ravel(), np.eye(3).ravel(), projection.ravel()
        whole = self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        message = self.make("sensor_msgs/CameraInfo", self.header(1, frame), *size[::-1], *lens, 0, 0, whole)
        self.write(topic, 1, message)

    def text(self, topic, text, time_s=0):
        self.write(topic, time_s, self.make("std_msgs/String", text))

    def imu(self, topic, row, frame):
        upright = self.make("geometry_msgs/Quaternion", 0, 0, 0, 1)
        rate, force = (self.make("geometry_msgs/Vector3", *values) for values in (row[1:4], row[4:]))
        fields = upright, np.zeros(9), rate, np.zeros(9), force, np.zeros(9)
        self.write(topic, row[0], self.make("sensor_msgs/Imu", self.header(row[0], frame), *fields))

    def link(self, parent, child, x_m=0, pose=None):
        shift = self.make("geometry_msgs/Vector3", *((x_m, 0, 0) if pose is None else pose[:3, 3]))
        turn = (0, 0, 0, 1) if pose is None else Rotation.from_matrix(pose[:3, :3]).as_quat()
        pose = self.make("geometry_msgs/Transform", shift, self.make("geometry_msgs/Quaternion", *turn))
        link = self.make("geometry_msgs/TransformStamped", self.header(1, parent), child, pose)
        self.write("/tf_static", 1, self.make("tf2_msgs/TFMessage", [link]))


def read_until_fault(source):
    """The frames before a `TiepointError`, and its message."""
    frames = []
    with pytest.raises(TiepointError) as fault:
        frames.extend(source)
    return frames, str(fault.value)
