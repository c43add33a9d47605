import json

import cv2
import numpy as np
import pytest

from tiepoint.api import StitchSettings, TiepointError, locate, register, stitch
from tiepoint.geometry.homography import project, shift
from tiepoint.io.brown import read_pairs
from tiepoint.io.images import read_image, write_image
from tiepoint.io.video import write_video
from tiepoint.lab.demo.render import paste, person, photo
from tiepoint.lab.demo.scenes import write_warps
from tiepoint.lab.training.descriptor.patch_run import write_patches
from tiepoint.lab.training.descriptor.settings import DescriptorTraining, NetworkShape, PatchSetSettings
from tiepoint.lab.training.descriptor.training import train_descriptor
from tiepoint.papers.stitching.canvas import Canvas
from tiepoint.papers.stitching.ghosts import find_ghosts
from tiepoint.papers.stitching.poisson import gradients, paint_out, solve_poisson
from tiepoint.sources.factory import open_source
from tiepoint.stitching.settings import GhostSettings


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("descriptor")
    for use, names in {"train": ("camera", "coffee", "grass"), "test": ("gravel",)}.items():
        for name in names:
            write_image(folder / "photos" / use / f"{name}.png", photo(name))
        write_patches(
            folder / "photos" / use, folder / use, PatchSetSettings(views=2, keypoints=400, pairs=3000)
        )
    shape = NetworkShape(channels=(8, 16, 32), metric=64)
    settings = DescriptorTraining(network=shape, train_pairs=2000, test_pairs=300, iterations=120, batch=48)
    train_descriptor(folder / "train", folder / "test", folder, settings, "cpu")
    return folder


@pytest.fixture
def weights(trained):
    return trained / "weights.safetensors"


def test_matching_patches_look_alike_and_others_do_not(trained):
    found = read_pairs(trained / "train", 500, 0.6, seed=0)
    likeness = np.array([np.corrcoef(found.patches[pair].reshape(2, -1))[0, 1] for pair in found.pairs])
    assert found.matching.sum() == 300
    assert np.median(likeness[~found.matching]) < 0.4 < 0.7 < np.median(likeness[found.matching])
    assert (found.pairs[:, 0] != found.pairs[:, 1]).all()


def test_the_test_error_falls_with_training(trained):
    before, *_, after = json.loads((trained / "training.json").read_text())["history"]
    assert after["test_error"] < min(0.15, before["test_error"] / 2)


@pytest.mark.parametrize("method", ["paper", "sift"])
def test_the_homography_takes_the_first_image_to_the_second(tmp_path, weights, method):
    write_warps(tmp_path, views=3)
    weights = weights if method == "paper" else None
    register(tmp_path / "img1.png", tmp_path / "img3.png", tmp_path / "out", method=method, weights=weights)
    points = np.array([[50.0, 50], [450, 80], [250, 450]])
    ours, true = (project(np.loadtxt(tmp_path / file), points) for file in ("out/homography.txt", "H1to3p"))
    assert ours == pytest.approx(true, abs=0.7)


def test_crops_in_any_order_give_their_photo_back(tmp_path):
    whole = photo("astronaut")
    for name, start in (("a", 0), ("b", 252), ("c", 130)):
        write_image(tmp_path / f"{name}.png", whole[:, start : start + 260])
    stitch([tmp_path / f"{name}.png" for name in "abc"], tmp_path / "out", method="sift")
    assert cv2.PSNR(read_image(tmp_path / "out/panorama.png"), whole) > 32
    starts = [locate(tmp_path / "out/rig.json", view, [0, 0])[0, 0] for view in (1, 2, 3)]
    assert starts == pytest.approx([0, 252, 130], abs=0.5)


def test_poissons_equation_recovers_an_image_from_its_gradients():
    image = photo("cat").astype(np.float32)
    start = np.broadcast_to(image.mean(axis=(0, 1), dtype=np.float64), image.shape).astype(np.float32)
    assert np.abs(solve_poisson(*gradients(image), start) - image).max() < 0.5


def test_a_ghost_is_painted_out_and_the_rest_is_left_alone():
    ground = cv2.GaussianBlur(photo("brick"), (0, 0), 1)[:240, :400]
    walker = cv2.resize(person(), (36, 48))
    views = [paste(ground, walker, 165, 100)[:, :300], paste(ground, walker, 205, 100)[:, 100:]]
    homographies = np.array([np.eye(3), shift(100, 0)])
    blend, warped, masks = Canvas([(300, 240)] * 2, homographies).blend(dict(enumerate(views)), homographies)
    panorama = paint_out(blend, find_ghosts(warped, masks, GhostSettings()), np.any(masks, axis=0))
    before, after = (cv2.absdiff(image, ground).max(axis=2) for image in (blend, panorama))
    assert (after > 25).sum() < (before > 25).sum() / 4
    assert after[:, :120].max() <= 2


def test_a_difference_in_exposure_is_no_ghost():
    views = [photo("coffee"), cv2.convertScaleAbs(photo("coffee"), alpha=0.7)]
    assert not find_ghosts(views, [np.ones((400, 600), bool)] * 2, GhostSettings()).any()


def test_cameras_with_different_rates_are_paired_by_time(tmp_path):
    for name, rate in (("slow", 10), ("fast", 30)):
        frames = [(n / rate, np.full((32, 32, 3), 20 + 200 * n // rate, np.uint8)) for n in range(rate)]
        write_video(tmp_path / f"{name}.mp4", frames)
    frames = list(open_source([tmp_path / "slow.mp4", tmp_path / "fast.mp4"], frames=":10"))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(10) / 10)
    assert max(abs(a.mean() - b.mean()) for a, b in (frame.images for frame in frames)) < 3


def test_views_too_wide_for_a_plane_are_refused():
    across_the_horizon = np.array([np.eye(3), [[1, 0, 0], [0, 1, 0], [-0.02, 0, 1]]])
    with pytest.raises(TiepointError, match="too wide"):
        Canvas([(100, 100)] * 2, across_the_horizon)


def test_the_learned_descriptor_stitches_the_weir_and_names_a_stranger(samples, weights, tmp_path):
    views = [samples / f"panorama/weir/weir_{n}.jpg" for n in (1, 2, 3, "noise")]
    settings = StitchSettings().changed(registration={"keypoints": 1500})
    stitch(views[:3], tmp_path, method="paper", weights=weights, settings=settings)
    rig = json.loads((tmp_path / "rig.json").read_text())
    middles = [locate(tmp_path / "rig.json", view, [666, 375])[0, 0] for view in (1, 2, 3)]
    assert (np.abs(np.diff(middles)) > 300).all()
    assert read_image(tmp_path / "panorama.png").shape[1::-1] == tuple(rig["size"])
    with pytest.raises(TiepointError, match=r"weir_noise\.jpg: too few matches"):
        stitch(views[1:], tmp_path, method="paper", weights=weights, settings=settings)


def test_the_walkway_is_registered_and_its_ghosts_are_found(samples, weights, tmp_path):
    videos = [samples / f"multicam/walkway/{side}.mp4" for side in ("left", "right")]
    scores = stitch(videos, tmp_path, method="paper", weights=weights, frames="40:44", video=True)["scores"]
    assert scores["overlap_error_px"] < 1
    assert 0.005 < scores["painted_out_share"] < 0.3
    assert [frame.time_s for frame in open_source(tmp_path / "panorama.mp4")] == pytest.approx(
        [0, 0.1, 0.2, 0.3]
    )
