import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

from tiepoint import Frame, StereoMatcher
from tiepoint.api import StereoSettings, TiepointError, match
from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.poses import from_vector
from tiepoint.io.images import write_image
from tiepoint.io.video import write_video
from tiepoint.lab.demo.render import Panel, photo, render

CAMERA, SIZE = Camera(fx=500, fy=500, cx=319.5, cy=179.5), (640, 360)
PARALLEL = Camera(**CAMERA.model_dump(), rotation=(0, 0, 0), translation_m=(-0.3, 0, 0))
FENCE = np.dstack([photo("grass"), np.broadcast_to(255 * (np.arange(512) % 170 < 80), (512, 512))]).astype(
    np.uint8
)
SCENE = [
    Panel(photo("coffee"), (-2.4, -0.4, 6), (1.6, 0, 0), (0, 1, 0)),
    Panel(photo("coffee"), (0, -0.4, 9), (1.6, 0, 0), (0, 1, 0)),
    Panel(FENCE, (1.2, -1.2, 4.5), (1.4, 0, 0), (0, 1, 0)),
    Panel(photo("gravel"), (-16, -9, 18), (32, 0, 0), (0, 18, 0)),
]


def views(right=PARALLEL):
    """Two cars that look the same, and a thing that is mostly holes, before a far wall."""
    found = []
    for pose in (np.eye(4), np.linalg.inv(from_vector([*right.translation_m, *right.rotation]))):
        image, _, seen = render(SCENE, CAMERA, pose, SIZE)
        boxes = np.array([cv2.boundingRect((seen == n).view(np.uint8)) for n in range(3)], np.float32)
        boxes[:, 2:] += boxes[:, :2]
        labels = np.array(["car", "car", "bicycle"], object)
        found.append((image, Detections(boxes, [0.9, 0.8, 0.7], labels)))
    return found


def matched(pair, camera=None):
    images, detections = zip(*pair, strict=True)
    return StereoMatcher(camera, detector=lambda _: detections[:1]).step(Frame(0, images))


@pytest.mark.parametrize("rotation", [(0, 0, 0), (0.02, -0.03, 0.015)])
def test_each_object_is_ranged_and_placed_in_the_right_view_from_the_left_ones_box(rotation):
    right = PARALLEL.changed(rotation=rotation)
    pair = views(right)
    found = matched(pair, CAMERA.changed(right=right))
    assert found.objects.right_boxes == pytest.approx(pair[1][1].boxes, abs=3)
    assert found.objects.position_m[:, 2] == pytest.approx([6, 9, 4.5], rel=0.03)
    true_m = np.linalg.norm([[-1.6, 0.1, 6], [0.8, 0.1, 9]], axis=1)
    assert (np.abs(found.objects.distance_m[:2] - true_m) < 2 * found.objects.distance_sigma_m[:2]).all()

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
    objects = matched(views()).objects
    assert objects.disparity == pytest.approx(150 / np.array([6, 9, 4.5]), abs=0.4)
    assert np.isnan(objects.distance_m).all()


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
        matched(pair())


def test_a_baseline_in_millimetres_is_refused():
    with pytest.raises(TiepointError, match="give it in metres"):
        CAMERA.changed(right=PARALLEL.changed(translation_m=(-120, 0, 0)))


def test_two_folders_and_two_videos_are_matched_frame_by_frame(models, tmp_path):
    for side, view in zip(("left", "right"), views(), strict=True):
        write_video(tmp_path / f"{side}.mp4", [(number / 10, view[0]) for number in range(3)])
        for number in (2, 10):
            write_image(tmp_path / side / f"{side}_{number}.png", view[0])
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
    detector = {"model": models["darknet"], "score": 0.5}
    settings = StereoSettings().changed(detector=detector, features={"count": count})
    folders = [samples / "kitti-stereo/training" / side for side in ("image_2", "image_3")]
    scores = match(*folders, tmp_path, settings=settings)["scores"]
    assert scores["accuracy"] >= 0.97
    assert scores["matches"] >= 15 * least
    assert scores["median_error_px"] <= 0.5
    assert scores["vehicles_ranged"] >= 0.9


def test_neither_a_window_nor_a_post_pulls_a_cars_distance():
    body = np.dstack([cv2.resize(photo("coffee"), (320, 200)), np.full((200, 320), 255)]).astype(np.uint8)
    body[65:135, 95:225, 3] = 0  # Over half of the box's middle shows the wall behind.
    post = Panel(photo("brick"), (-0.5, -2, 4), (0.08, 0, 0), (0, 4, 0))
    scene = [Panel(body, (-1.6, -0.5, 6), (1.6, 0, 0), (0, 1, 0)), post, SCENE[-1]]
    pair = []
    for x_m in (0, 0.3):
        image, _, seen = render(scene, CAMERA, from_vector([x_m, 0, 0, 0, 0, 0]), SIZE)
        x, y, width, height = cv2.boundingRect((seen == 0).view(np.uint8))
        box = np.array([[x, y, x + width, y + height]], np.float32)
        pair.append((image, Detections(box, [1], ["car"])))
    assert matched(pair).objects.disparity == pytest.approx([25], abs=0.5)


def approach(missed=(), **options):
    """The camera drives at 2 m/s toward two cars. The detector misses the nearer in some frames."""
    matcher = StereoMatcher(CAMERA.changed(right=PARALLEL), **options)
    for number in range(7):
        images, detections = [], []
        for x_m in (0, 0.3):
            image, _, seen = render(SCENE, CAMERA, from_vector([x_m, 0, 0.2 * number, 0, 0, 0]), SIZE)
            shown = [1] if number in missed else [0, 1]
            boxes = np.array([cv2.boundingRect((seen == n).view(np.uint8)) for n in shown])
            boxes[:, 2:] += boxes[:, :2]
            images.append(image)
            detections.append(Detections(boxes, [0.9] * len(shown), ["car"] * len(shown)))
        yield matcher.step(Frame(number / 10, images, detections=detections)).objects


def test_objects_keep_their_identity_over_missed_detections_and_get_their_closing_speed():
    for number, objects in enumerate(approach(missed=(4, 5))):
        order = np.argsort(objects.tracks)
        assert objects.tracks[order].tolist() == [1, 2]
        assert objects.position_m[order, 2] == pytest.approx(np.array([6, 9]) - 0.2 * number, rel=0.03)
    assert objects.closing_m_s == pytest.approx([2, 2], abs=0.3)


def test_a_lone_detection_is_not_carried_and_made_up_times_give_no_speed():
    *_, objects = approach(missed=(0, 1, 2, 3, 4, 6), is_timed=False)
    assert len(objects) == 1
    assert np.isnan(objects.closing_m_s).all()


@pytest.mark.parametrize(("labels", "behind_m"), [(["car", "car"], np.nan), (["bicycle", "person"], 6)])
def test_a_mostly_hidden_car_does_not_get_its_occluders_distance_but_a_rider_does(labels, behind_m):
    pair = []
    for image, found in views():
        hidden = found.boxes[0] + [40, -15, -20, -25]
        pair.append((image, Detections([found.boxes[0], hidden], [0.9, 0.6], labels)))
    distances_m = matched(pair, CAMERA.changed(right=PARALLEL)).objects.position_m[:, 2]
    assert distances_m == pytest.approx([6, behind_m], rel=0.03, nan_ok=True)
