import cv2
import numpy as np
import pytest

from tiepoint.api import TiepointError, calibrate
from tiepoint.core.camera import Camera
from tiepoint.core.poses import from_vector
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import write_image

PINHOLE = Camera(fx=520, fy=515, cx=325, cy=235, distortion=(-0.2, 0.05, 0.001, -0.001, 0))
FISHEYE = Camera(fx=260, fy=260, cx=315, cy=245, distortion=(0.03, -0.01, 0, 0), fisheye=True)
SQUARE_M = 0.03
GRID = np.indices((960, 1280))[::-1].reshape(2, -1).T / 2 - 0.25


def write_views(folder, camera, distance_m, camera_from_left=(0,) * 6, tilt=0.45, count=8):
    """OpenCV's own lens models give the rays, so the truth does not come from the code under test."""
    undistort = cv2.fisheye.undistortPoints if camera.fisheye else cv2.undistortPoints
    rays = np.pad(
        undistort(GRID[:, None], camera.matrix, np.array(camera.distortion)).reshape(-1, 2),
        ((0, 0), (0, 1)),
        constant_values=1,
    )
    for number, angle in enumerate(np.linspace(0, 2 * np.pi, count, endpoint=False)):
        around = np.array([np.cos(angle), np.sin(angle)])
        pose = from_vector(camera_from_left) @ from_vector(
            [*around * [0.08, 0.05], distance_m, *around[::-1] * tilt, 0.1]
        )
        x, y, w = np.linalg.inv(pose[:3, [0, 1, 3]]) @ rays.T
        x, y = x / w / SQUARE_M + 5, y / w / SQUARE_M + 3.5
        is_black = (x > 0) & (x < 10) & (y > 0) & (y < 7) & (w > 0) & ((x // 1 + y // 1) % 2 == 0)
        image = cv2.GaussianBlur(np.where(is_black, 30, 220).astype(np.uint8).reshape(960, 1280), (0, 0), 1.2)
        write_image(folder / f"{number}.png", cv2.resize(image, (640, 480), interpolation=cv2.INTER_AREA))


@pytest.mark.parametrize(("camera", "distance_m"), [(PINHOLE, 0.55), (FISHEYE, 0.25)])
def test_a_pair_of_known_cameras_is_recovered(tmp_path, camera, distance_m):
    right_from_left = (-0.06, 0.002, 0, 0.01, 0.03, -0.01)
    write_views(tmp_path / "left", camera, distance_m)
    write_views(tmp_path / "right", camera, distance_m, right_from_left)
    result = calibrate(
        tmp_path / "left", tmp_path / "out", right=tmp_path / "right", square=SQUARE_M, fisheye=camera.fisheye
    )
    found = read_calibration(tmp_path / "out/camera.yaml")
    assert result["scores"]["error_px"] < 0.2
    for own in (found.camera, found.camera.right):
        assert own.matrix == pytest.approx(camera.matrix, abs=3)
        assert (own.fisheye, own.size) == (camera.fisheye, (640, 480))
    assert [*found.camera.right.translation_m, *found.camera.right.rotation] == pytest.approx(
        right_from_left, abs=0.006
    )
    assert result["scores"]["baseline_m"] == pytest.approx(0.06, rel=0.01)

    with pytest.raises(TiepointError, match="whole in 0 of 2 views"):
        calibrate(tmp_path / "left", tmp_path / "out", board="7x5", frames=":2")
    assert (
        calibrate(tmp_path / "left", tmp_path / "one", board="6x9", fisheye=camera.fisheye)["scores"]["views"]
        == 8
    )


def test_boards_that_all_face_the_camera_are_refused(tmp_path):
    write_views(tmp_path / "flat", PINHOLE, 0.55, tilt=0, count=5)
    with pytest.raises(TiepointError, match="tilt it"):
        calibrate(tmp_path / "flat", tmp_path / "out")


@pytest.mark.parametrize(
    ("folder", "options", "views", "fx", "baseline_m"),
    [
        ("opencv-stereo", {"square": 0.025}, 13, 535.9, 0.0835),
        ("fisheye-stereo", {"square": 0.02423, "fisheye": True}, 10, 227.5, 0.110),
    ],
)
def test_real_boards_give_their_owners_calibration(samples, tmp_path, folder, options, views, fx, baseline_m):
    boards = samples / "calibration/boards" / folder
    scores = calibrate(boards / "left", tmp_path, right=boards / "right", **options)["scores"]
    assert scores["views"] >= views
    assert scores["baseline_m"] == pytest.approx(baseline_m, rel=0.02)
    assert read_calibration(tmp_path / "camera.yaml").camera.fx == pytest.approx(fx, rel=0.015)
