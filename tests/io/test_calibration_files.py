"""One pair of cameras, as each tool writes it."""

import json
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.geometry.rectification import Rectifier
from tiepoint.io.calibration import Calibration, read_calibration, write_calibration
from tiepoint.io.times import read_times

SIZE = 640, 360
BOTH = "left", "right"
TURN = 0.01, -0.02, 0.005
LEFT = Camera(fx=500, fy=501, cx=319, cy=180, distortion=(-0.2, 0.05, 0.001, 0.002, 0), size=SIZE)
RIGHT = LEFT.changed(fx=505, cx=322, rotation=TURN, translation_m=(-0.12, 0.002, 0.001))
RIGHT_FROM_LEFT = np.vstack([np.column_stack([cv2.Rodrigues(TURN)[0], RIGHT.translation_m]), [0, 0, 0, 1]])
BODY_FROM_LEFT = np.array([[0, -1, 0, 0.1], [1, 0, 0, 0.2], [0, 0, 1, 0.3], [0, 0, 0, 1]])
BODY_FROM_RIGHT = BODY_FROM_LEFT @ np.linalg.inv(RIGHT_FROM_LEFT)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def opencv_text(suffix, **values):
    file = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for name, value in values.items():
        file.write(name, np.array(value, float) if isinstance(value, tuple) else value)
    return file.releaseAndGetString()


def opencv_files(suffix, split=False):
    lenses = {"M1": LEFT.matrix, "D1": LEFT.distortion, "M2": RIGHT.matrix, "D2": RIGHT.distortion}
    lenses["cameraResolution"] = SIZE
    pose = {"R": RIGHT_FROM_LEFT[:3, :3].copy(), "T": RIGHT.translation_m, "P1": np.eye(3, 4)}
    if split:
        return {
            "intrinsics.yml": opencv_text(suffix, **lenses),
            "extrinsics.yml": opencv_text(suffix, **pose),
        }
    return {f"stereo{suffix}": opencv_text(suffix, **lenses, **pose)}


def camera_infos():
    lenses = LEFT.matrix, np.array(LEFT.distortion), RIGHT.matrix, np.array(RIGHT.distortion)
    rectified = cv2.stereoRectify(*lenses, SIZE, np.array(TURN), np.array(RIGHT.translation_m)[:, None])
    return [
        {"K": camera.matrix, "D": np.array(camera.distortion), "R": rectified[side], "P": rectified[2 + side]}
        for side, camera in enumerate([LEFT, RIGHT])
    ]


def ros_files():
    keys = "camera_matrix", "distortion_coefficients", "rectification_matrix", "projection_matrix"
    head = {"image_width": 640, "image_height": 360, "distortion_model": "plumb_bob"}
    return {
        f"{side}.yaml": yaml.safe_dump(
            head
            | {key: {"data": each.ravel().tolist()} for key, each in zip(keys, info.values(), strict=True)}
        )
        for side, info in zip(BOTH, camera_infos(), strict=True)
    }


def kalibr(camera, **poses):
    lens = {"intrinsics": [camera.fx, camera.fy, camera.cx, camera.cy], "resolution": list(SIZE)}
    lens |= {"camera_model": "pinhole", "distortion_model": "radtan"}
    return (
        lens | {"distortion_coeffs": list(camera.distortion[:4])} | {k: v.tolist() for k, v in poses.items()}
    )


def orbslam_text(prefixes, **more):
    lines = ["%YAML:1.0", "Camera.width: 640", "Camera.height: 360"]
    for prefix, camera in zip(prefixes, [LEFT, RIGHT], strict=False):
        numbers = camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion
        names = "fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2"
        lines += [f"{prefix}.{name}: {number}" for name, number in zip(names, numbers, strict=False)]
    for name, matrix in more.items():
        lines += [f"{name}: !!opencv-matrix", "  dt: f", f"  data:{np.ravel(matrix).tolist()}"]
    return "\n".join(lines)


FORMATS = {
    "OpenCV YAML": opencv_files(".yml"),
    "OpenCV XML": opencv_files(".xml"),
    "OpenCV JSON": opencv_files(".json"),
    "OpenCV in two files": opencv_files(".yml", split=True),
    "ROS": ros_files(),
    "Kalibr": {
        "c.yaml": yaml.safe_dump({"cam0": kalibr(LEFT), "cam1": kalibr(RIGHT, T_cn_cnm1=RIGHT_FROM_LEFT)})
    },
    "Kalibr with an IMU": {
        "c.yaml": yaml.safe_dump(
            {
                "cam0": kalibr(LEFT, T_cam_imu=np.linalg.inv(BODY_FROM_LEFT)),
                "cam1": kalibr(RIGHT, T_imu_cam=BODY_FROM_RIGHT),
            }
        )
    },
    "EuRoC": {
        "cam0/sensor.yaml": yaml.safe_dump(kalibr(LEFT, T_BS=BODY_FROM_LEFT)),
        "cam1/sensor.yaml": yaml.safe_dump(kalibr(RIGHT, T_BS=BODY_FROM_RIGHT)),
    },
    "ORB-SLAM3": {
        "s.yaml": orbslam_text(["Camera1", "Camera2"], **{"Stereo.T_c1_c2": np.linalg.inv(RIGHT_FROM_LEFT)})
    },
    "ORB-SLAM2": {
        "s.yaml": orbslam_text(
            ["Camera"],
            **{
                f"{side.upper()}.{key}": value
                for side, info in zip(BOTH, camera_infos(), strict=True)
                for key, value in (info | {"width": 640, "height": 360}).items()
            },
        )
    },
}


def saved(folder, files, change=lambda text: text):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(change(text).encode())
    return [folder / name for name in files]


def assert_is_the_pair(pair):
    for found, true in ((pair, LEFT), (pair.right, RIGHT)):
        assert found.matrix == pytest.approx(true.matrix)
        assert (found.distortion[:4], found.fisheye, found.size) == (true.distortion[:4], False, SIZE)
    assert pair.right.rotation == pytest.approx(TURN, abs=1e-6)
    assert pair.right.translation_m == pytest.approx(RIGHT.translation_m, abs=1e-6)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_pair_by_either_of_its_files_or_both(tmp_path, name):
    paths = saved(tmp_path, FORMATS[name])
    for source in (*paths, ",".join(map(str, paths))):
        assert_is_the_pair(read_calibration(source, BOTH).camera)


@pytest.mark.parametrize("name", FORMATS)
def test_a_comment_on_top_and_windows_line_ends_change_nothing(tmp_path, name):
    def change(text):
        comment = "<!-- my rig -->\n" if text.startswith("<") else "# my rig\n\n"
        return "\ufeff" + (comment + text).replace("\n", "\r\n")

    assert_is_the_pair(read_calibration(saved(tmp_path, FORMATS[name], change)[0], BOTH).camera)


def test_a_written_pair_comes_back(tmp_path):
    calibration = Calibration(LEFT.changed(right=RIGHT), depth_scale=1000)
    write_calibration(tmp_path / "camera.yaml", calibration)
    assert read_calibration(tmp_path / "camera.yaml") == calibration


@pytest.mark.parametrize(
    "text",
    [
        "P2: 500 0 319.5 30 0 500 179.5 0 0 0 1 0\nP3: 500 0 319.5 -120 0 500 179.5 0 0 0 1 0\n",
        "\ufeffcalib_time: 09-Jan-2012\r\n\r\n"
        "P_rect_02:\t500\t0\t319.5\t0\t0\t500\t179.5\t0\t0\t0\t1\t0 \r\n"
        "p_rect_03: 500,0,319.5,-150,0,500,179.5,0,0,0,1,0\r\n",
        "cam0=[1000 0 339.5; 0 1000 359.5; 0 0 1]\ncam1=[1000 0 339.5; 0 1000 359.5; 0 0 1]\n"
        "doffs=0\nbaseline=300\nwidth=1280\nheight=720\n",
        "Camera.fx: 500\nCamera.fy: 500\nCamera.cx: 319\nCamera.cy: 179\nCamera.bf: 150\n",
    ],
)
def test_rectified_pairs_give_the_same_depth(tmp_path, text):
    (path,) = saved(tmp_path, {"calib.txt": text})
    rectifier = Rectifier(read_calibration(path, BOTH).camera, SIZE, path)
    assert rectifier.is_rectified
    assert rectifier.depths_m(np.array([25.0])) == pytest.approx([6])


def four_coefficients(folder, model):
    text = "%YAML:1.0\n---\ncamera_matrix: [500, 0, 320, 0, 500, 180, 0, 0, 1]\ndist_coeff: [0.1, 0, 0, 0]\n"
    return saved(folder, {"lens.yml": text + model})[0]


@pytest.mark.parametrize(
    ("model", "fisheye"),
    [
        *[
            (f"distortion_model: {name}", False)
            for name in ("plumb_bob", "Brown Conrady", "radial-tangential")
        ],
        *[
            (f"distortion_model: {name}", True)
            for name in ("equi", "KannalaBrandt8", "OPENCV_FISHEYE", "kb4")
        ],
        ("fisheye_model: 0", False),
        ("fisheye_model: 1", True),
        ("camera_model: pinhole\ndistortion_model: equidistant", True),
    ],
)
def test_a_file_says_which_lens_it_means(tmp_path, model, fisheye):
    camera = read_calibration(four_coefficients(tmp_path, model)).camera
    assert (camera.distortion, camera.fisheye) == ((0.1, 0, 0, 0), fisheye)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("", "a pinhole's or a fisheye's"),
        ("distortion_model: fov", "unknown lens model 'fov'"),
        ("camera_model: omni\ndistortion_model: radtan", "unknown lens model 'omni'"),
        ("fisheye_model: 1\ndistortion_model: radtan", "names both"),
    ],
)
def test_a_lens_that_is_unknown_or_in_doubt_is_refused(tmp_path, model, cause):
    with pytest.raises(TiepointError, match=cause):
        read_calibration(four_coefficients(tmp_path, model))


@pytest.mark.parametrize(
    ("translation", "cause"),
    [
        ([0, -0.1, 0], "vertical"),
        ([0.1, 0, 0], "swapped"),
        ([-120, 0, 0], "in metres"),
        ([0, 0, 0], "baseline"),
    ],
)
def test_an_unusable_second_camera_is_refused_only_where_it_is_needed(tmp_path, translation, cause):
    lens = {"fx": 500, "fy": 500, "cx": 320, "cy": 180}
    (path,) = saved(tmp_path, {"c.json": json.dumps(lens | {"right": lens | {"translation_m": translation}})})
    assert read_calibration(path, ["left"]).camera == Camera(**lens)
    with pytest.raises(TiepointError, match=cause):
        read_calibration(path, BOTH)


def test_rectified_topics_take_the_projections_of_ros_files(tmp_path):
    pair = read_calibration(saved(tmp_path, FORMATS["ROS"]), [f"/{side}/image_rect" for side in BOTH]).camera
    assert Rectifier(pair, SIZE, "a").is_rectified
    assert pair.fx == pytest.approx(camera_infos()[0]["P"][0, 0])


def test_a_chains_camera_is_chosen_by_the_footages_folder(tmp_path):
    (path,) = saved(tmp_path, FORMATS["Kalibr"])
    assert read_calibration(path, ["/walk/cam1/data"]).camera.fx == RIGHT.fx


def test_a_camera_is_numbers_or_a_file_without_unknown_keys(tmp_path):
    (path,) = saved(tmp_path, {"camera.yaml": "fx: 500\nFY: 501\ncx: 320\ncy: 240\ndepth_scale: 1000\n"})
    found = read_calibration(path)
    assert (found.camera, found.depth_scale) == (read_calibration("500, 501, 320, 240").camera, 1000)
    path.write_text(path.read_text().replace("depth_scale", "depthscale"))
    with pytest.raises(TiepointError, match="depthscale: unknown key"):
        read_calibration(path)


@pytest.mark.parametrize("factor", [0.5, 0.75, 0.9, 1.2, 2])
def test_resized_footage_is_scaled_where_the_size_is_stated_and_else_refused(factor):
    size = round(640 * factor), round(360 * factor)
    assert read_calibration("500,500,319,180,640,360").camera.fitted(size, "a").fx == pytest.approx(
        500 * factor
    )
    with pytest.raises(TiepointError, match="do not fit"):
        read_calibration("500,500,319,180").camera.fitted(size, "a")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("ros-left.yaml", "5 radial-tangential coefficients, focal length 721.2 px, baseline 0.0597 m"),
        (
            "kalibr-euroc_mav.yaml",
            "4 radial-tangential coefficients, focal length 458.7 px, baseline 0.1101 m",
        ),
        ("kalibr-rs_t265.yaml", "fisheye (equidistant), focal length 282.0 px, baseline 0.0627 m"),
        ("orbslam-KITTI04-12.yaml", "without distortion, focal length 707.1 px, baseline 0.5372 m"),
        ("orbslam-TUM2.yaml", "5 radial-tangential coefficients, focal length 520.9 px"),
    ],
)
def test_real_files(samples, name, line):
    assert read_calibration(samples / "calibration/files" / name, BOTH).camera.describe().endswith(line)


@st.composite
def damaged(draw, text):
    start = draw(st.integers(0, len(text)))
    stop = draw(st.integers(start, start + 12) | st.just(len(text)))
    insert = draw(st.text('0-.,:[]{}# \n"&*e', max_size=3) | st.sampled_from([".nan", "1e999", "null", "[]"]))
    return text[:start] + insert + text[stop:]


@SEEDED
@given(st.data())
def test_a_damaged_calibration_is_read_or_refused_in_one_line(data):
    files = dict(data.draw(st.sampled_from(list(FORMATS.values()))))
    name = data.draw(st.sampled_from(list(files)))
    files[name] = data.draw(damaged(files[name]))
    with tempfile.TemporaryDirectory() as folder:
        try:
            assert np.isfinite(read_calibration(saved(Path(folder), files)[0], BOTH).camera.matrix).all()
        except TiepointError as error:
            assert folder in str(error) and "\n" not in str(error)


@SEEDED
@given(
    steps=st.lists(st.floats(0.001, 0.9), min_size=2, max_size=6),
    row=st.sampled_from(["{t}", "{n},{t}", "{n}\t{t}", "{t} frame{n}.png", '"{n}";"{t}"']),
    head=st.sampled_from(["", "\ufeff", "# times\n", "My flight\n\n"]),
    end=st.sampled_from(["\n", "\r\n", " \n", "\n\n"]),
)
def test_times_survive_their_spelling(steps, row, head, end):
    times = np.cumsum(steps).tolist()
    text = head + end.join(row.format(n=number, t=time_s) for number, time_s in enumerate(times))
    with tempfile.TemporaryDirectory() as folder:
        assert read_times(saved(Path(folder), {"t.txt": text})[0]).tolist() == times
