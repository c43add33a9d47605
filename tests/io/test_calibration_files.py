import cv2
import numpy as np
import pytest

from tiepoint.core.camera import Camera
from tiepoint.core.rectification import Rectifier
from tiepoint.io.calibration import read_calibration

CAMERA, SIZE = Camera(fx=500, fy=500, cx=319.5, cy=179.5), (640, 360)


def opencv_file(path):
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    parts = {"M1": CAMERA.matrix, "D1": np.zeros((1, 5)), "M2": CAMERA.matrix, "D2": np.zeros((1, 5))}
    for name, value in (parts | {"R": np.eye(3), "T": np.array([[-0.3], [0], [0]])}).items():
        file.write(name, value)
    file.release()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "calib.txt",
            "P2: 500 0 319.5 30 0 500 179.5 0 0 0 1 0\nP3: 500 0 319.5 -120 0 500 179.5 0 0 0 1 0\n",
        ),
        (
            "calib.txt",
            "\ufeffcalib_time: 09-Jan-2012\r\n\r\n"
            "P_rect_02:\t500\t0\t319.5\t0\t0\t500\t179.5\t0\t0\t0\t1\t0 \r\n"
            "p_rect_03: 500,0,319.5,-150,0,500,179.5,0,0,0,1,0\r\n",
        ),
        (
            "calib.txt",
            "cam0=[1000 0 639.5; 0 1000 359.5; 0 0 1]\ncam1=[1000 0 639.5; 0 1000 359.5; 0 0 1]\n"
            "doffs=0\nbaseline=300\nwidth=1280\nheight=720\n",
        ),
        ("stereo.yml", None),
        ("stereo.xml", None),
    ],
)
def test_kitti_middlebury_and_opencv_files_give_the_same_depth(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode()) if text else opencv_file(tmp_path / name)
    known = read_calibration(tmp_path / name)
    rectifier = Rectifier(known.camera.changed(right=known.right), SIZE, name)
    assert rectifier.is_rectified
    assert rectifier.depths_m(np.array([25.0])) == pytest.approx([6])


@pytest.mark.parametrize(
    ("model", "fisheye"), [("", True), ("fisheye_model: 0", False), ("distortion_model: plumb_bob", False)]
)
def test_an_opencv_file_says_which_lens_it_means(tmp_path, model, fisheye):
    text = "%YAML:1.0\n---\ncamera_matrix: [500, 0, 320, 0, 500, 180, 0, 0, 1]\n"
    text += f"dist_coeff: [0.1, 0, 0, 0]\n{model}\n"
    (tmp_path / "lens.yml").write_text(text)
    camera = read_calibration(tmp_path / "lens.yml").camera
    assert (camera.distortion, camera.fisheye) == ((0.1, 0, 0, 0), fisheye)
