import gzip
import re

import cv2
import numpy as np
import pytest

from tiepoint.features import sift, surf
from tiepoint.features.matching import match_mutual, match_nearest
from tiepoint.features.patches import cut_patches
from tiepoint.features.registry import load_extractor
from tiepoint.lab.demo.render import photo


def opencv_keypoints(path):
    """Rows of x, y, size, angle, response, octave and class."""
    with gzip.open(path, "rt") as file:
        numbers = re.search("<keypoints>(.*)</keypoints>", file.read(), re.DOTALL)[1]
    return np.array(numbers.split(), np.float32).reshape(-1, 7)


def turned(image, degrees):
    turn = cv2.getRotationMatrix2D((255.5, 255.5), degrees, 1)
    return cv2.warpAffine(image, turn, (512, 512)), turn


def test_surf_finds_opencvs_keypoints(samples):
    reference = opencv_keypoints(samples / "reference/surf/feature_detectors/detector-surf.xml.gz")
    found = surf.extractor(10_000)(cv2.imread(str(samples / "reference/surf/tsukuba.png")))
    distances = np.linalg.norm(reference[:, None, :2] - found.xy, axis=2)
    assert (distances.min(axis=1) <= 1).mean() >= 0.99
    assert len(found) == pytest.approx(len(reference), rel=0.01)


def test_surf_descriptors_point_the_way_opencvs_do(samples):
    points = opencv_keypoints(samples / "reference/surf/keypoints.xml.gz")
    reference = np.fromfile(samples / "reference/surf/descriptor_extractors/descriptor-surf", np.float32)[4:]
    integral = surf.integrate(cv2.imread(str(samples / "reference/surf/tsukuba.png")))
    xy, size = points[:, :2].copy(), points[:, 2].copy()
    ours = surf.describe(integral, xy, size, surf.orient(integral, xy, size))
    assert np.quantile((ours * reference.reshape(-1, 64)).sum(axis=1), 0.05) > 0.98


@pytest.mark.parametrize("name", ["surf", "sift", "orb"])
def test_features_match_across_a_45_degree_turn(name):
    image = photo("astronaut")
    other, turn = turned(image, 45)
    first, second = map(load_extractor(name, 2000), (image, other))
    pairs, ratios = match_nearest(first.descriptors, second.descriptors, flann=True)
    pairs = pairs[ratios < 0.6]
    errors = np.linalg.norm(
        first.xy[pairs[:, 0]] @ turn[:, :2].T + turn[:, 2] - second.xy[pairs[:, 1]], axis=1
    )
    assert len(pairs) >= 80
    assert (errors <= 3).mean() >= 0.9


@pytest.mark.parametrize("name", ["surf", "sift", "orb"])
@pytest.mark.parametrize("shape", [(200, 300, 3), (1, 1, 3), (4, 500, 3)])
def test_a_blank_image_gives_no_keypoints_and_no_matches(name, shape):
    found = load_extractor(name, 100)(np.full(shape, 90, np.uint8))
    assert found.xy.shape == (0, 2)
    assert not len(match_mutual(found.descriptors, found.descriptors))


@pytest.mark.parametrize("name", ["surf", "sift"])
def test_a_blob_is_found_at_its_centre_in_zero_based_pixels(name):
    y, x = np.indices((101, 121))
    blob = (255 * np.exp(-((x - 60) ** 2 + (y - 50) ** 2) / 32)).astype(np.uint8)
    assert load_extractor(name, 1)(blob).xy[0] == pytest.approx([60, 50], abs=0.1)


def test_patches_turn_with_their_keypoints():
    image = photo("astronaut")
    other, _ = turned(image, 70)
    first, second = map(sift.extractor(300), (image, other))
    pairs, ratios = match_nearest(first.descriptors, second.descriptors)
    pairs = pairs[ratios < 0.5]
    patches = cut_patches(image, first[pairs[:, 0]]), cut_patches(other, second[pairs[:, 1]])
    assert np.median([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(*patches, strict=True)]) > 0.95


def test_the_shipped_export_describes_as_the_shipped_weights_do():
    from tiepoint.features.hardnet import describer, load_hardnet

    patches = np.random.default_rng(0).integers(0, 256, (5, 8, 8), np.uint8).repeat(8, 1).repeat(8, 2)
    assert describer(None, "cpu")(patches) == pytest.approx(
        load_hardnet(None, "cpu").describe(patches), abs=1e-4
    )
