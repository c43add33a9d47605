"""Sets of photos from one spot, with random rows, lenses, order and repeats, against their true rotations."""

from itertools import combinations

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from test_stitch_default import QUICK

import tiepoint as tp
from tiepoint.api import TiepointError
from tiepoint.lab.demo.render import photo
from tiepoint.stitching.registration.registrar import Link
from tiepoint.stitching.rig.fitting import adjust_rig
from tiepoint.stitching.rig.verification import clashing_pairs

SIZE = (320, 240)


def lens(focal_px, size=SIZE, **more):
    return tp.Camera(fx=focal_px, fy=focal_px, cx=(size[0] - 1) / 2, cy=(size[1] - 1) / 2, **more)


def turned(*angles):
    return Rotation.from_euler("YXZ", angles).as_matrix()


def random_set(random, most=14):
    """Cameras and their `world_from_camera`: some or all of a turn, in rows, shuffled, one of them twice."""
    focal_px = random.uniform(170, 600)
    step = 2 * np.arctan(160 / focal_px) * random.uniform(0.5, 0.7)
    whole = int(np.ceil(2 * np.pi / step))
    columns = whole if whole <= most and random.random() < 0.6 else random.integers(3, min(7, whole - 1))
    step = 2 * np.pi / whole
    rows = random.integers(1, min(3, most // columns) + 1)
    rises = (np.arange(rows) - (rows - 1) / 2) * 1.2 * np.arctan(120 / focal_px)
    angles = [(column * step, rise, 0) for column in range(columns) for rise in rises]
    angles = random.permutation([*angles, angles[random.integers(len(angles))]])
    angles += random.normal(0, 6 / focal_px, angles.shape)
    bulge = random.uniform(-0.03, 0.01) * (focal_px / 200) ** 2
    cameras = [lens(focal_px, distortion=(bulge, 0, 0, 0))] * len(angles)
    if random.random() < 0.2:
        cameras[0] = lens(focal_px * 1.25, distortion=(bulge * 1.25**2, 0, 0, 0))
    return cameras, np.array([turned(*each) for each in angles])


def matched(random, cameras, first_from_second, a, b):
    own = random.uniform(0, SIZE, (300, 2))
    other = cameras[b].project(cameras[a].bearings(own) @ first_from_second)
    ends = np.array([own, other])[:, ((other > 0) & (other < SIZE)).all(axis=1)]
    return ends + random.normal(0, 0.25, ends.shape)


def worst_error_deg(found, truth):
    found = np.array(found)
    apart = (found[0].T @ found).mT @ (truth[0].T @ truth)
    return np.degrees(Rotation.from_matrix(apart).magnitude().max())


def error_among_false_links_deg(seed):
    """The false links are as a repeated arch gives them: many matches that fit, on part of the overlap."""
    random = np.random.default_rng(seed)
    cameras, truth = random_set(random, most=24)
    links, apart = {}, []
    for a, b in combinations(range(len(cameras)), 2):
        ends = matched(random, cameras, truth[a].T @ truth[b], a, b)
        if ends.shape[1] >= 20:
            links[a, b] = Link(ends, ends, random.uniform(0.65, 1))
        elif not ends.shape[1]:
            apart.append((a, b))
    for a, b in random.permutation(apart)[: 1 + len(links) // 6].tolist():
        ends = matched(random, cameras, turned(*random.normal(0, [60 / cameras[1].fx, 0.01, 0.01])), a, b)
        links[a, b] = Link(ends, ends, random.uniform(0.3, 0.65))
    matches = {pair: own.matches for pair, own in links.items()}
    fit = adjust_rig([SIZE] * len(cameras), None, matches, {pair: own.trust for pair, own in links.items()})
    return worst_error_deg(fit.rig_from_camera, truth)


KNOWN_FAULTS = {
    183: "in a single row, a false link is trusted as much as the one true link that it contradicts",
    205: "the focal length of an open single row comes out 7% long",
}


@pytest.mark.parametrize(
    "seeds",
    [
        pytest.param(range(20), id="quick"),
        pytest.param(
            [n for n in range(20, 220) if n not in KNOWN_FAULTS], marks=pytest.mark.cluster, id="many"
        ),
        *(
            pytest.param([n], marks=pytest.mark.xfail(reason=why, strict=True))
            for n, why in KNOWN_FAULTS.items()
        ),
    ],
)
def test_random_sets_get_their_true_rotations_in_spite_of_false_links(seeds):
    errors_deg = {seed: error_among_false_links_deg(seed) for seed in seeds}
    assert not {seed: error for seed, error in errors_deg.items() if error > 2}


@pytest.fixture(scope="module")
def world():
    """A spherical picture of 2048x1024."""
    names = ("astronaut", "coffee", "camera", "immunohistochemistry", "gravel", "cat")
    tiles = [cv2.resize(photo(name), (342, 512), interpolation=cv2.INTER_AREA) for name in names]
    picture = np.vstack([np.hstack(tiles), np.hstack(tiles)[::-1]])[:, :2048]
    blots = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (128, 256, 3), np.uint8),
        (2048, 1024),
        interpolation=cv2.INTER_CUBIC,
    )
    return np.roll(cv2.addWeighted(picture, 0.6, blots, 0.4, 0), 256, axis=0)


def shot(world, camera, world_from_camera):
    x, y, z = world_from_camera @ camera.bearings(np.indices(SIZE[::-1])[::-1].reshape(2, -1).T).T
    lookup = np.column_stack([np.arctan2(x, z), np.arcsin(y)]) * 1024 / np.pi + [1024, 512]
    lookup = lookup.reshape(*SIZE[::-1], 2).astype(np.float32)
    return cv2.remap(world, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def rig_of(world, cameras, truth, settings=QUICK, **options):
    photos = [shot(world, *each) for each in zip(cameras, truth, strict=True)]
    return tp.Stitcher.calibrate(photos, settings=settings, still=True, **options).rig


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.cluster) for n in range(2, 12))])
def test_photos_cut_from_a_sphere_get_their_true_rotations(world, seed):
    cameras, truth = random_set(np.random.default_rng(seed))
    rig = rig_of(world, cameras, truth)
    assert worst_error_deg([view.rig_from_camera for view in rig.views], truth) < 2
    assert rig.views[1].camera.fx == pytest.approx(cameras[1].fx, rel=0.04)


def test_a_column_up_to_the_zenith_is_not_stretched(world):
    rig = rig_of(world, [lens(260)] * 5, [turned(0, rise, 0) for rise in np.radians([0, 22, 45, 68, 90])])
    assert (rig.projection, rig.size[1]) == ("sphere", pytest.approx(260 * np.radians(90 + 50), rel=0.05))
    assert "degrees, focal length 26" in rig.describe() or "degrees, focal length 25" in rig.describe()


def test_one_picture_hung_twice_does_not_fold_the_panorama(world):
    hung = world.copy()
    hung[440:590, 790:900] = hung[440:590, 1150:1260] = photo("gravel")[:150, :110]
    truth = np.array([turned(yaw, 0, 0) for yaw in (-0.55, 0, 0.55)])
    rig = rig_of(hung, [lens(330)] * 3, truth)
    assert worst_error_deg([view.rig_from_camera for view in rig.views], truth) < 2


def test_the_pixels_contradict_a_folded_rig(world):
    truth = [turned(yaw, 0, 0) for yaw in (0, 0.4, 0.8, 1.2)]
    greys = [shot(world, lens(260), each)[..., 1] for each in truth]
    views = rig_of(world, [lens(260)] * 4, truth).views
    assert clashing_pairs(views, greys, []) == []
    folded = [*views[:3], views[3].changed(rig_from_camera=views[0].rig_from_camera)]
    assert (0, 3) in clashing_pairs(folded, greys, [])


def test_a_stated_focal_length_decides_where_a_long_lens_leaves_it_open():
    wall = photo("astronaut")
    photos = [wall[:240, :320], wall[:240, 170:490]]
    rig = tp.Stitcher.calibrate(photos, settings=QUICK, still=True, focals_px=[9000]).rig
    assert rig.focal_px == pytest.approx(9000, rel=0.3)


def test_the_centre_and_the_horizon_go_where_they_are_told(world):
    truth = [turned(yaw, 0, 0) for yaw in (-0.6, 0, 0.6)]
    settings = QUICK.changed(centre=(3, 100, 150), horizon=(1, 40, 60, 3, 100, 150))
    rig = rig_of(world, [lens(260)] * 3, truth, settings)
    assert rig.to_panorama(rig.views[2], np.array([[100.0, 150]]))[0] == pytest.approx(rig.centre, abs=1.5)
    assert rig.to_panorama(rig.views[0], np.array([[40.0, 60]]))[0, 1] == pytest.approx(
        rig.centre[1], abs=1.5
    )
    for wrong, fault in [
        ({"centre": (4,)}, "has no input 4"),
        ({"centre": (1, 900, 5)}, "outside view 1, which is 320x240"),
        ({"horizon": (1, 5, 5, 1, 5, 5)}, "must lie apart"),
        ({"horizon": (1, 5, 5)}, "each of two points"),
    ]:
        with pytest.raises(TiepointError, match=fault):
            rig_of(world, [lens(260)] * 2, truth[:2], QUICK.changed(**wrong))
