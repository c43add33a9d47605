"""Every pixel's disparity, and the distances that it keeps honest."""

import cv2
import numpy as np
import pytest
from skimage import data

from tiepoint import Camera, Detections, Frame, StereoMatcher, api
from tiepoint.core.poses import from_vector
from tiepoint.geometry.dense_stereo import dense_disparity
from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import Panel, photo, render

LENS, SIZE = Camera(fx=400, fy=400, cx=239.5, cy=134.5), (480, 270)
RIGHT = Camera(**LENS.model_dump(exclude={"translation_m"}), translation_m=(-0.4, 0, 0))
STREET = [
    Panel(photo("astronaut"), (-1, -0.8, 9), (2, 0, 0), (0, 2, 0)),
    Panel(photo("gravel"), (-12, 1.2, 0.5), (24, 0, 0), (0, 0, 30), repeats=5),
    Panel(photo("coffee"), (-4, -4, 0.5), (0, 0, 30), (0, 5.2, 0), repeats=3),
    Panel(photo("immunohistochemistry"), (-12, -9, 30), (24, 0, 0), (0, 10.2, 0)),
]


def pair(scene, ahead_m=0.0, rotation=(0, 0, 0)):
    """Both views, the left one's true depth, and the first panel's box."""
    pose = from_vector([0, 0, ahead_m, 0, 0, 0])
    left, depth_m, seen = render(scene, LENS, pose, SIZE)
    right, _, _ = render(scene, LENS, pose @ np.linalg.inv(from_vector([-0.4, 0, 0, *rotation])), SIZE)
    x, y, w, h = cv2.boundingRect((seen == 0).view(np.uint8))
    return [left, right], depth_m, Detections([[x, y, x + w, y + h]], [0.9], ["car"])


def test_a_real_pairs_disparities_are_right_to_a_fraction_of_a_pixel():
    left, right, truth = data.stereo_motorcycle()
    found = dense_disparity(*(cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (left, right)), 200)
    errors = np.abs(found - truth)[np.isfinite(truth) & (found > 0)]
    assert (errors < 3).sum() / np.isfinite(truth).sum() > 0.85
    assert np.median(errors) < 0.25


def test_a_blank_sky_is_unknown():
    views, _, _ = pair(STREET)
    for view in views:
        view[:60] = 255
    assert not StereoMatcher(dense=True).step(Frame(0, views)).disparity[:45].any()


@pytest.mark.parametrize("rotation", [(0, 0, 0), (0.02, -0.03, 0.015)])
def test_the_command_writes_depth_at_the_left_images_own_pixels(tmp_path, rotation):
    views, true_m, _ = pair(STREET, rotation=rotation)
    for name, view in zip("lr", views, strict=True):
        write_image(tmp_path / f"{name}.png", view)
    camera = LENS.changed(right=RIGHT.changed(rotation=rotation))
    api.match(
        tmp_path / "l.png",
        tmp_path / "r.png",
        tmp_path / "out",
        camera=camera,
        dense=True,
        detector=lambda _: [Detections.none()],
    )
    depth_m, disparity = (
        cv2.imread(str(tmp_path / f"out/{kind}/l.png"), -1) / 256 for kind in ("depth", "disparity")
    )
    is_judged = (depth_m > 0) & (true_m > 0)
    assert is_judged.sum() > 0.75 * (true_m > 0).sum()
    assert np.median(np.abs(depth_m / np.maximum(true_m, 0.1) - 1)[is_judged]) < 0.015
    assert np.median((disparity * true_m)[is_judged]) == pytest.approx(160, rel=0.02)


@pytest.mark.parametrize("cover", [0.2, 0.4])
def test_an_object_behind_a_hedge_does_not_get_the_hedges_distance(cover):
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((512, 512)), (0, 0), 5)
    leaves = np.dstack([photo("grass"), 255 * (noise < np.quantile(noise, cover))]).astype(np.uint8)
    _, _, car = pair(STREET)
    views, _, _ = pair([*STREET, Panel(leaves, (-1.3, -1, 4.5), (2.6, 0, 0), (0, 2.2, 0))])
    objects = StereoMatcher(LENS.changed(right=RIGHT), lambda _: [car]).step(Frame(0, views)).objects
    assert not abs(objects.distance_m[0] - 9) > max(0.5, 2 * objects.distance_sigma_m[0])


@pytest.mark.parametrize("turn_deg", [0, 0.4, -0.4])
def test_a_right_camera_that_has_turned_is_corrected_by_the_rigs_motion(turn_deg):
    frames = []
    for number in range(6):
        views, _, car = pair(STREET, 0.3 * number, (0, np.radians(turn_deg), 0))
        frames.append(Frame(number / 10, views, detections=[car]))
    matcher = StereoMatcher(LENS.changed(right=RIGHT))
    matcher.look_ahead(frames)
    first = matcher.step(frames[0])
    assert first.offset_px == pytest.approx(400 * np.radians(turn_deg), abs=0.3)
    assert first.objects.position_m[0, 2] == pytest.approx(9, rel=0.03)
