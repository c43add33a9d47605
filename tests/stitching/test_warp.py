import cv2
import numpy as np
import pytest

from tiepoint.stitching.compositing.warp import warp

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 70, 3), np.uint8)


def test_it_samples_between_two_rows_of_places_as_opencv_does():
    lookup = np.random.default_rng(1).uniform(0, [[69], [39]], (5, 2, 200)).astype(np.float32)
    above = np.array([0, 0, 2, 3])
    shares = np.float32([0, 0.25, 0.5, 0.9])
    places = lookup[above] + shares[:, None, None] * (lookup[above + 1] - lookup[above])
    expected = cv2.remap(IMAGE.astype(np.float32), places[:, 0, 30:], places[:, 1, 30:], cv2.INTER_LINEAR)
    assert np.abs(warp(IMAGE, lookup, above, shares, slice(30, 200)) - expected).max() < 2


@pytest.mark.parametrize(("place", "corner"), [(-1000, 0), (np.nan, 0), (69, -1), (1e20, -1)])
def test_a_place_outside_the_image_gets_its_nearest_corner(place, corner):
    lookup = np.full((2, 2, 50), place, np.float32)
    warped = warp(IMAGE, lookup, np.array([0]), np.float32([0.5]), slice(0, 50))
    assert np.abs(warped.astype(int) - IMAGE[corner, corner]).max() <= 2
