"""Placing cameras by their marks, and the floor from above."""

import cv2
import numpy as np
import pytest
from scenery import EAST, WEST, Pole

import tiepoint as tp
from tiepoint.site.floor import Floor
from tiepoint.site.placement import place_camera

BETWEEN = np.array([[3.0, 3], [5, 5], [7, 3.5], [9, 6]])
WIDE = Pole((6, -3, 4), (6, 3, 0), focal_px=600, distortion=(-0.3, 0.08, 0, 0), size=(960, 600))


def error_m(placement, pole, places=BETWEEN):
    return np.linalg.norm(placement.to_floor(pole.pixels(places)) - places, axis=1).max()


def test_four_marks_give_the_floor_and_the_cameras_place():
    places = np.array([[2.0, 3], [9, 1], [10, 7], [4, 6]])
    placement = place_camera(np.hstack([WEST.pixels(places), places]), WEST.size)
    assert error_m(placement, WEST) < 0.01
    assert placement.position_m == pytest.approx(WEST.place, abs=0.1)
    assert placement.to_pixels(BETWEEN, 1.8) == pytest.approx(WEST.pixels(BETWEEN, 1.8), abs=1)


def test_a_wide_lens_is_fitted_and_a_true_one_is_left_alone():
    marks = np.array(WIDE.marks())
    plain = cv2.findHomography(marks[:, :2], marks[:, 2:])[0]
    assert np.abs(cv2.perspectiveTransform(marks[None, :, :2], plain)[0] - marks[:, 2:]).max() > 0.2
    assert error_m(place_camera(marks, WIDE.size), WIDE, marks[:, 2:]) < 0.05
    assert not place_camera(np.array(WEST.marks()), WEST.size).has_fitted_distortion


def test_a_calibrated_lens_needs_only_four_marks():
    places = np.array([[3.0, 1], [9, 1], [11, 7], [1, 7]])
    lens = tp.Camera(fx=600, fy=600, cx=479.5, cy=299.5, distortion=tuple(WIDE.distortion))
    assert error_m(place_camera(np.hstack([WIDE.pixels(places), places]), WIDE.size, lens), WIDE) < 0.01


def test_a_surveys_distant_origin_changes_nothing():
    origin = np.array([512_345.0, 5_432_100.0])
    placement = place_camera(np.add(WIDE.marks(), [0, 0, *origin]), WIDE.size)
    assert placement.to_floor(WIDE.pixels(BETWEEN)) - origin == pytest.approx(BETWEEN, abs=0.03)


@pytest.mark.parametrize("pole", [WEST, WIDE], ids=["true lens", "wide lens"])
def test_marks_that_the_others_contradict_are_named_and_left_out(pole):
    marks = np.array(pole.marks())
    marks[[2, 9], 2:] = marks[[9, 2], 2:]
    marks[5, 3] *= -1 if marks[5, 3] else 1
    marks[5, 2] += 3
    placement = place_camera(marks, pole.size)
    assert placement.left_out == (2, 5, 9)
    assert error_m(placement, pole) < 0.05


@pytest.mark.parametrize(
    ("marks", "fault"),
    [
        (
            [[10, 10, 0, 0], [300, 10, 5, 0], [300, 190, 0, 5], [10, 190, 5, 5]],
            r"contradict each other: mark 1 \[",
        ),
        ([[10, 10, 0, 0], [300, 10, 5, 0], [300, 190, 5, 5], [10, 190, 0, 5], [150, 90, 1, 4]], "mark 5"),
        ([[10, 10, 0, 0], [100, 10, 1, 0], [200, 10, 2, 0], [10, 190, 0, 5]], "on one line"),
        (
            [[10, 10, 0, 0], [900, 10, 5, 0], [300, 190, 5, 5], [10, 190, 0, 5]],
            "mark 2 .* outside the picture",
        ),
    ],
)
def test_marks_that_place_no_camera_are_refused(marks, fault):
    with pytest.raises(tp.TiepointError, match=fault):
        place_camera(np.array(marks, float), WEST.size)


def floor_of(east_marks, **more):
    site = tp.Site(cameras={"west": {"floor": WEST.marks()}, "east": {"floor": east_marks}}, **more)
    plan = np.full((80, 120, 3), 255, np.uint8) if more else None
    return Floor(site, plan, {}, {}).with_cameras({"west": WEST.size, "east": EAST.size}, {})


def test_a_camera_whose_axes_are_swapped_is_named():
    floor = floor_of(np.array(EAST.marks())[:, [0, 1, 3, 2]].tolist())
    assert "mirror those of west" in str(floor.faults["east"])


def test_from_above_each_cameras_paint_lies_at_its_place_on_the_plan():
    floor = floor_of(EAST.marks(), plan={"image": "plan.png", "metres_per_px": 0.1})
    images = {}
    for name, pole, spot in (("west", WEST, (2, 4)), ("east", EAST, (10, 3))):
        square = pole.pixels(spot + np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]))
        images[name] = cv2.fillPoly(pole.ground.copy(), [square.round().astype(np.int32)], (0, 0, 255))
    picture = cv2.resize(floor.from_above(images), (120, 80), interpolation=cv2.INTER_AREA).astype(int)
    is_red = (picture[..., 2] - picture[..., 0] > 60).view(np.uint8)
    middles = cv2.connectedComponentsWithStats(is_red)[3][1:]
    assert middles == pytest.approx(np.array([[19.5, 39.5], [99.5, 49.5]]), abs=1)
