import json

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch

from tiepoint.api import StitchSettings, TiepointError, locate, register, stitch
from tiepoint.core.camera import Camera
from tiepoint.evaluation.stitch_scores import judge_video
from tiepoint.features.hardnet import SHIPPED
from tiepoint.geometry.homography import project, shift
from tiepoint.io.images import decode_image, write_image
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.io.video import read_video, write_video
from tiepoint.lab.demo.render import paste, person, photo
from tiepoint.lab.demo.scenes import write_hall
from tiepoint.lab.training.descriptor.hardnet_training import hardest_negative_loss
from tiepoint.sources.factory import open_source
from tiepoint.stitching.compositing.compositor import Compositor
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.compositing.torch_painter import TorchPainter
from tiepoint.stitching.rig.bumps import BumpWatch
from tiepoint.stitching.rig.rig import Rig

QUICK = StitchSettings().changed(registration={"keypoints": 800})
GROUND = cv2.GaussianBlur(photo("immunohistochemistry"), (0, 0), 1)[:300]
SIDE_BY_SIDE = Rig.flat((512, 300), "ab", [(350, 300)] * 2, np.array([np.eye(3), shift(162, 0)]))


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 2e6


def test_the_loss_counts_only_the_hardest_negative():
    first = torch.eye(3)
    second = torch.nn.functional.normalize(torch.tensor([[1.0, 0, 0], [1, 1, 0], [0, 0, 1]]))
    near = (2 - 2**0.5) ** 0.5
    assert hardest_negative_loss(first, second).item() == pytest.approx((1 - near + 1 + 0) / 3, abs=2e-3)


def test_four_16_bit_tiles_in_any_order_give_their_photo_back_and_a_stranger_is_named(tmp_path):
    whole = photo("astronaut").astype(np.uint16) * 256 + 77
    corners = {"d": (202, 202), "a": (0, 0), "c": (0, 202), "b": (202, 0)}
    for name, (x, y) in corners.items():
        write_image(tmp_path / f"{name}.png", whole[y : y + 310, x : x + 310])
    write_image(tmp_path / "cat.png", photo("cat"))
    inputs = [tmp_path / f"{name}.png" for name in ("cat", *corners)]
    with pytest.raises(TiepointError, match=r"^cat\.png: too few matches"):
        stitch(inputs, tmp_path / "out", settings=QUICK)

    result = stitch(inputs, tmp_path / "out", settings=QUICK.changed(leave_out=True))
    panorama = decode_image(tmp_path / "out/panorama.png", cv2.IMREAD_UNCHANGED)
    assert result["notes"] == ["cat.png is left out"]
    assert (panorama.dtype, len(np.unique(panorama)) > 1000) == (np.uint16, True)
    xy = np.array([[60.0, 60], [250, 250]])
    for number, corner in enumerate(corners.values(), 2):
        placed = locate(tmp_path / "out/rig.json", number, xy)
        assert placed == pytest.approx(xy + corner, abs=3)
        for (x, y), there in zip((xy + corner).astype(int), placed, strict=True):
            patch = cv2.getRectSubPix(panorama.astype(np.float32), (21, 21), tuple(there))
            assert np.abs(cv2.blur(patch - whole[y - 10 : y + 11, x - 10 : x + 11], (3, 3))).mean() < 4 * 256


@pytest.mark.parametrize(
    ("camera", "turns", "projection"),
    [
        (Camera(fx=330, fy=330, cx=199.5, cy=149.5, distortion=(-0.08, 0, 0, 0)), (0.7, -0.7, 0), "cylinder"),
        (Camera(fx=170, fy=170, cx=199.5, cy=149.5, fisheye=True), (-0.55, 0.55), "sphere"),
    ],
)
def test_wide_views_through_a_bent_lens_get_their_projection_and_their_focal_length(
    tmp_path, camera, turns, projection
):
    names = ("astronaut", "coffee", "camera", "immunohistochemistry")
    world = np.hstack([cv2.resize(photo(name), (400, 640), interpolation=cv2.INTER_AREA) for name in names])
    rays = camera.bearings(np.indices((300, 400))[::-1].reshape(2, -1).T)
    for number, turn in enumerate(turns):
        angles = np.column_stack([np.arctan2(rays[:, 0], rays[:, 2]) + turn, np.arcsin(rays[:, 1])])
        lookup = (angles * 300 + [800, 320]).reshape(300, 400, 2).astype(np.float32)
        write_image(tmp_path / f"{number}.png", cv2.remap(world, lookup, None, cv2.INTER_LINEAR))
    stitch(sorted(tmp_path.glob("*.png")), tmp_path / "out", settings=QUICK)
    rig = read_rig(tmp_path / "out/rig.json")
    assert (rig.projection, rig.views[0].camera.fisheye) == (projection, camera.fisheye)
    assert rig.focal_px == pytest.approx(camera.fx, rel=0.05)
    middles = [
        locate(tmp_path / "out/rig.json", n + 1, [199.5, 149.5])[0, 0] / rig.focal_px
        for n in range(len(turns))
    ]
    assert np.diff(middles) == pytest.approx(np.diff(turns), rel=0.05)


def test_a_homography_that_rests_on_one_small_patch_is_refused(tmp_path):
    image = np.full((600, 800, 3), 128, np.uint8)
    image[20:110, 20:110] = photo("gravel")[:90, :90]
    write_image(tmp_path / "a.png", image)
    write_image(
        tmp_path / "b.png", cv2.warpPerspective(image, shift(30.3, 10.6), (800, 600), borderValue=[128] * 3)
    )
    with pytest.raises(TiepointError, match="too few matches agree"):
        register(tmp_path / "a.png", tmp_path / "b.png", tmp_path / "out")


def test_a_walker_is_shown_once_and_whole_and_the_seam_otherwise_keeps_still():
    walker, compositor = cv2.resize(person(), (33, 44)), Compositor(Layout(SIDE_BY_SIDE))
    seams = []
    for x in [None] * 3 + list(range(110, 370, 6)):
        instants = [GROUND if x is None else paste(GROUND, walker, x + lead, 130) for lead in (0, 40)]
        panorama = compositor.step(
            {0: instants[0][:, :350], 1: cv2.convertScaleAbs(instants[1][:, 162:], alpha=0.8)}
        )
        levelled = panorama * (GROUND.mean() / panorama.mean())
        assert min((np.abs(levelled - each).max(axis=2) > 30).sum() for each in instants) < 25, x
        seams.append(compositor.seams[0].cells_xy)
    assert np.array_equal(seams[0], seams[2])
    assert all(np.array_equal(seam[seam[:, 1] < 10], seams[0][seams[0][:, 1] < 10]) for seam in seams[:15])


def test_no_line_shows_where_four_views_meet():
    places = [(0, 0), (200, 0), (0, 150), (200, 150)]
    rig = Rig.flat((500, 400), "abcd", [(300, 250)] * 4, np.array([shift(*place) for place in places]))
    panorama = Compositor(Layout(rig)).step(dict.fromkeys(range(4), np.full((250, 300, 3), 200, np.uint8)))
    assert np.abs(panorama - 200.0).max() <= 1


def test_the_torch_painter_gives_opencvs_picture():
    layout = Layout(Rig.flat((512, 300), "ab", [(350, 300)] * 2, np.array([np.eye(3), shift(161.6, 0)])))
    views = {0: GROUND[:, :350], 1: cv2.convertScaleAbs(GROUND[:, 162:], alpha=0.8)}
    ours, theirs = (
        Compositor(layout, TorchPainter(layout, torch.device("cpu"))).step(views),
        Compositor(layout).step(views),
    )
    assert cv2.absdiff(ours, theirs).max() <= 2


def test_a_camera_that_drops_out_leaves_a_marked_gap_and_rejoins(tmp_path):
    write_rig(tmp_path / "rig.json", SIDE_BY_SIDE)
    write_video(tmp_path / "a.mp4", [(n / 2, GROUND[:, :350]) for n in range(12) if not 1 < n < 9])
    write_video(tmp_path / "b.mp4", [(n / 2, GROUND[:, 162:]) for n in range(12)])
    inputs = [tmp_path / "a.mp4", tmp_path / "b.mp4"]
    stitch(inputs, tmp_path / "out", rig=tmp_path / "rig.json", video=True)
    frames = dict(read_video(tmp_path / "out/panorama.mp4"))
    assert [cv2.PSNR(frames[time][:, :150], GROUND[:, :150]) > 28 for time in (0, 2.5, 5.5)] == [
        True,
        False,
        True,
    ]
    assert cv2.PSNR(frames[2.5][:, 170:], GROUND[:, 170:]) > 28
    states = pq.read_table(tmp_path / "out/cameras.parquet").to_pylist()
    assert [row["state"] for row in states if row["view"] == 0] == ["ok", "missing", "ok"]
    with pytest.raises(TiepointError, match="does not fit the inputs"):
        stitch(inputs[::-1], tmp_path / "out", rig=tmp_path / "rig.json")


def test_a_bumped_camera_is_noticed_and_put_back():
    watch, scene, states = BumpWatch(), photo("coffee"), []
    bumped = cv2.warpPerspective(scene, shift(9, -5), (600, 400))
    for second, image in enumerate([scene, paste(scene, person()[::2, ::2], 99, 99), scene, bumped, bumped]):
        watch.check(second, image)
        steady = watch.steady(image)
        states.append(watch.state)
    assert states == ["ok"] * 4 + ["realigned"]
    assert cv2.PSNR(steady[20:-20, 20:-20], scene[20:-20, 20:-20]) > 35
    for second in range(5, 11):
        watch.check(second, scene[::-1].copy())
    assert watch.state == "moved"


def test_a_saved_rig_gives_the_same_video_and_maps_points(tmp_path):
    write_hall(tmp_path / "hall", frames=4)
    inputs = [tmp_path / "hall/left.mp4", tmp_path / "hall/right.mp4"]
    stitch(inputs, tmp_path / "a", settings=QUICK)
    stitch(inputs, tmp_path / "b", rig=tmp_path / "a/rig.json")
    assert (tmp_path / "a/panorama.mp4").read_bytes() == (tmp_path / "b/panorama.mp4").read_bytes()
    truth, xy = (
        np.array(json.loads((tmp_path / "hall/truth.json").read_text())["left_from_right"]),
        np.array([[90.0, 200]]),
    )
    assert locate(tmp_path / "a/rig.json", 2, xy) == pytest.approx(
        locate(tmp_path / "a/rig.json", 1, project(truth, xy)), abs=0.7
    )


def test_no_walker_on_the_walkway_is_ghosted(samples, tmp_path):
    inputs = [samples / f"multicam/walkway/{side}.mp4" for side in ("left", "right")]
    scores = stitch(inputs, tmp_path)["scores"]
    scores |= judge_video(read_rig(tmp_path / "rig.json"), open_source(inputs), tmp_path / "panorama.mp4")
    assert (scores["walkers"] > 100, scores["ghosted_share"] <= 0.01, scores["overlap_error_px"] < 0.5) == (
        True,
    ) * 3


def test_raw_fisheye_streams_that_start_between_keyframes_are_stitched(samples, tmp_path):
    office = samples / "multicam/office"
    stitch(
        [office / "left.h265", office / "right.h265"],
        tmp_path,
        frames=":12",
        settings=StitchSettings(scale=0.5),
    )
    found, owners = read_rig(tmp_path / "rig.json").views[0].camera, (744.8, 964.6, 726.6)
    assert (found.fisheye, (found.fx, found.cx, found.cy)) == (True, pytest.approx(owners, rel=0.06))


def test_a_view_from_sixty_degrees_aside_is_registered(samples, tmp_path):
    scores = register(*(next(samples.glob(f"oxford/graf/img{n}.*")) for n in (1, 6)), tmp_path)["scores"]
    assert (scores["corner_error_px"] < 3, scores["correct"] > 300) == (True, True)


def test_12_bit_photos_give_a_panorama_of_the_same_values(tmp_path):
    whole = GROUND.astype(np.uint16) * 16
    write_image(tmp_path / "a.png", whole[:, :350])
    write_image(tmp_path / "b.png", whole[:, 162:])
    stitch([tmp_path / "a.png", tmp_path / "b.png"], tmp_path / "out", settings=QUICK)
    panorama = decode_image(tmp_path / "out/panorama.png", cv2.IMREAD_UNCHANGED)
    assert np.median(panorama) == pytest.approx(np.median(whole), rel=0.02)


def test_a_folder_of_frames_runs_at_the_rate_of_the_video_beside_it(tmp_path):
    images = [np.full((64, 64, 3), 20 * number, np.uint8) for number in range(9)]
    write_video(tmp_path / "a.mp4", ((number / 10, image) for number, image in enumerate(images)))
    for number, image in enumerate(images):
        write_image(tmp_path / f"b/{number}.png", image)
    frames = open_source([tmp_path / "b", tmp_path / "a.mp4"])
    levels = np.array([[image.mean() for image in frame.images] for frame in frames])
    assert levels == pytest.approx(20 * np.arange(9)[:, None].repeat(2, axis=1), abs=4)
