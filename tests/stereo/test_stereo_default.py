import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

from tiepoint.api import StereoSettings, TiepointError, match
from tiepoint.core.camera import Camera
from tiepoint.core.poses import from_vector
from tiepoint.core.rectification import Rectifier, RightCamera
from tiepoint.detectors.base import Detections
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import write_image
from tiepoint.io.video import write_video
from tiepoint.lab.demo.render import Surface, photo, render
from tiepoint.stereo.results import View
from tiepoint.stereo.row_matcher import match_rows

CAMERA, SIZE = Camera(fx=500, fy=500, cx=319.5, cy=179.5), (640, 360)
PARALLEL = RightCamera(**CAMERA.model_dump(), translation_m=(-0.3, 0, 0))
FENCE = np.dstack([photo("grass"), np.broadcast_to(255 * (np.arange(512) % 170 < 80), (512, 512))]).astype(
    np.uint8
)
SCENE = [
    Surface(photo("coffee"), (-2.4, -0.4, 6), (1.6, 0, 0), (0, 1, 0)),
    Surface(photo("coffee"), (0, -0.4, 9), (1.6, 0, 0), (0, 1, 0)),
    Surface(FENCE, (1.2, -1.2, 4.5), (1.4, 0, 0), (0, 1, 0)),
    Surface(photo("gravel"), (-16, -9, 18), (32, 0, 0), (0, 18, 0)),
]


def views(right=PARALLEL):
    """Two cars that look the same, and a thing that is mostly holes, before a far wall."""
    found = []
    for pose in (np.eye(4), np.linalg.inv(from_vector([*right.translation_m, *right.rotation]))):
        image, _, seen = render(SCENE, CAMERA, pose, SIZE)
        boxes = np.array([cv2.boundingRect((seen == n).view(np.uint8)) for n in range(3)], np.float32)
        boxes[:, 2:] += boxes[:, :2]
        labels = np.array(["car", "car", "bicycle"], object)
        found.append(View(image, Detections(boxes, np.array([0.9, 0.8, 0.7], np.float32), labels)))
    return found


@pytest.mark.parametrize("rotation", [(0, 0, 0), (0.02, -0.03, 0.015)])
def test_each_object_is_paired_with_itself_and_ranged(rotation):
    right = PARALLEL.changed(rotation=rotation)
    pair = views(right)
    found = match_rows(*pair, Rectifier(CAMERA, right, SIZE, "pair"), StereoSettings())
    assert found.measures["right_x0"] == pytest.approx(pair[1].detections.boxes[:, 0])
    assert found.measures["z_m"] == pytest.approx([6, 9, 4.5], rel=0.03)
    true_m = np.linalg.norm([[-1.6, 0.1, 6], [0.8, 0.1, 9]], axis=1)
    assert (
        np.abs(found.measures["distance_m"][:2] - true_m) < 2 * found.measures["distance_sigma_m"][:2]
    ).all()

    # The matches are in the original images, rectified or not.
    _, depth_m, seen = render(SCENE, CAMERA, np.eye(4), SIZE)
    columns, rows = np.rint(found.left_xy).astype(int).T
    points = CAMERA.lift(found.left_xy, depth_m[rows, columns])
    expected = cv2.projectPoints(
        points, np.array(rotation, float), np.array([-0.3, 0, 0]), CAMERA.matrix, None
    )[0][:, 0]
    assert np.quantile(np.linalg.norm(expected - found.right_xy, axis=1), 0.95) < 0.5
    assert (found.owners == np.where(seen == 3, -1, seen)[rows, columns]).mean() > 0.98
    assert (found.owners == -1).sum() > 800


def test_without_calibration_there_is_disparity_only():
    measures = match_rows(*views(), None, StereoSettings()).measures
    assert measures["disparity"] == pytest.approx(150 / np.array([6, 9, 4.5]), abs=0.4)
    assert "distance_m" not in measures


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        (lambda: views()[::-1], "swapped"),
        (lambda: views(PARALLEL.changed(rotation=(0.005, 0, 0))), "not rectified"),
        (lambda: views(PARALLEL.changed(rotation=(0.03, 0, 0.03))), "not rectified"),
    ],
)
def test_a_swapped_or_unrectified_pair_is_refused(pair, cause):
    with pytest.raises(TiepointError, match=cause):
        match_rows(*pair(), None, StereoSettings())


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
    rectifier = Rectifier(known.camera, known.right, SIZE, name)
    assert rectifier.is_rectified
    assert rectifier.depths_m(np.array([25.0])) == pytest.approx([6])


def test_a_baseline_in_millimetres_is_refused():
    with pytest.raises(TiepointError, match="give it in metres"):
        PARALLEL.changed(translation_m=(-120, 0, 0))


def test_two_folders_and_two_videos_are_matched_frame_by_frame(models, tmp_path):
    for side, view in zip(("left", "right"), views(), strict=True):
        write_video(tmp_path / f"{side}.mp4", [(number / 10, view.image) for number in range(3)])
        for number in (2, 10):
            write_image(tmp_path / side / f"{side}_{number}.png", view.image)
    settings = StereoSettings().changed(detector={"model": models["yolox"]})
    for suffix, count in (("", 2), (".mp4", 3)):
        match(
            tmp_path / f"left{suffix}",
            tmp_path / f"right{suffix}",
            tmp_path / "out",
            settings=settings,
            video=True,
        )
        rows = pq.read_table(tmp_path / "out/matches.parquet").to_pydict()
        assert np.bincount(rows["frame"]).tolist() == pytest.approx(
            [len(rows["frame"]) / count] * count, rel=0.1
        )
        assert np.median(np.subtract(rows["x0"], rows["x1"])) == pytest.approx(150 / 18, abs=0.2)


@pytest.mark.parametrize(("count", "least"), [(50, 20), (2000, 800)])
def test_the_figures_on_kitti(samples, models, tmp_path, count, least):
    settings = StereoSettings().changed(detector={"model": models["darknet"]}, features={"count": count})
    folders = [samples / "kitti-stereo/training" / side for side in ("image_2", "image_3")]
    scores = match(*folders, tmp_path, settings=settings)["scores"]
    assert scores["accuracy"] >= 0.97
    assert scores["matches"] >= 15 * least
    assert scores["median_error_px"] <= 0.5
    assert scores["vehicles_ranged"] >= 0.9


@pytest.mark.parametrize(
    ("model", "fisheye"), [("", True), ("fisheye_model: 0", False), ("distortion_model: plumb_bob", False)]
)
def test_an_opencv_file_says_which_lens_it_means(tmp_path, model, fisheye):
    text = "%YAML:1.0\n---\ncamera_matrix: [500, 0, 320, 0, 500, 180, 0, 0, 1]\n"
    text += f"dist_coeff: [0.1, 0, 0, 0]\n{model}\n"
    (tmp_path / "lens.yml").write_text(text)
    camera = read_calibration(tmp_path / "lens.yml").camera
    assert (camera.distortion, camera.fisheye) == ((0.1, 0, 0, 0), fisheye)


def test_neither_a_window_nor_a_post_pulls_a_cars_distance():
    body = np.dstack([cv2.resize(photo("coffee"), (320, 200)), np.full((200, 320), 255)]).astype(np.uint8)
    body[65:135, 95:225, 3] = 0  # Over half of the box's middle shows the wall behind.
    post = Surface(photo("brick"), (-0.5, -2, 4), (0.08, 0, 0), (0, 4, 0))
    scene = [Surface(body, (-1.6, -0.5, 6), (1.6, 0, 0), (0, 1, 0)), post, SCENE[-1]]
    pair = []
    for x_m in (0, 0.3):
        image, _, seen = render(scene, CAMERA, from_vector([x_m, 0, 0, 0, 0, 0]), SIZE)
        x, y, width, height = cv2.boundingRect((seen == 0).view(np.uint8))
        box = np.array([[x, y, x + width, y + height]], np.float32)
        pair.append(View(image, Detections(box, np.ones(1, np.float32), np.array(["car"], object))))
    assert match_rows(*pair, None, StereoSettings()).measures["disparity"] == pytest.approx([25], abs=0.5)
