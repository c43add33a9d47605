import shutil

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

from tiepoint import Frame, Masker, Slam
from tiepoint.api import CullSettings, TiepointError, cull
from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.pixels import sample
from tiepoint.core.poses import from_vector
from tiepoint.io.images import decode_image, write_image
from tiepoint.lab.demo.render import Panel, person, photo, render
from tiepoint.slam.verdicts import CODES

CAMERA = Camera(fx=525, fy=525, cx=319.5, cy=239.5)
HALL = [
    Panel(photo("coffee"), (-3, -2, 3.5), (3, 0, 0), (0, 3.2, 0)),
    Panel(photo("immunohistochemistry"), (0, -2, 3.5), (2.5, 0, 0), (0, 3.2, 0)),
    Panel(photo("camera"), (2.5, -2, 3.5), (3, 0, 0), (0, 3.2, 0)),
    Panel(photo("brick"), (-3, 1.2, 3.5), (9, 0, 0), (0, 0, -4)),
    Panel(photo("coins"), (0.9, 0.3, 2.6), (0.8, 0, -0.2), (0, 0.7, 0)),
]


def step(slam, time_s, image, depth_m, found):
    return slam.step(Frame(time_s, [image], depth_m, detections=None if found is None else [found]))


def person_box(mask):
    rows, columns = np.nonzero(mask)
    box = np.array([[columns.min(), rows.min(), columns.max(), rows.max()]], np.float32)
    return Detections(box, np.ones(1, np.float32), np.array(["person"], object))


@pytest.fixture(scope="module")
def journey():
    """A camera travels 1.4 m. A box that no detector knows drifts by, and a board hides all for a second.

    As on a real sensor, depth is missing along outlines; it is also missing on a dark stripe of the box.
    """
    slam = Slam(CAMERA, Masker())
    box, board = photo("cat"), photo("gravel")
    box[::40], box[:, ::40] = 0, 0
    truth, frames = [], []
    for number in range(84):
        time = number / 30
        truth.append(from_vector([0.5 * time, 0.03 * np.sin(3 * time), 0.1 * time, 0, 0.05 * time, 0]))
        movers = [Panel(box, (-0.9 + 1.0 * time, -0.4 + 0.1 * time, 1.8), (0.6, 0, 0), (0, 0.5, 0))]
        if 28 <= number < 58:
            movers.append(Panel(board, (-1 + 0.9 * time, -1, 0.7), (2, 0, 0), (0, 2, 0)))
        image, depth_m, seen = render(HALL + movers, CAMERA, truth[-1], (640, 480))
        moving = seen >= len(HALL)
        outline = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((7, 7))) > 0
        depth_m[outline | ((seen == len(HALL)) & (np.arange(640) % 80 < 16))] = 0
        culled = step(slam, time, image, depth_m, Detections.none()).culled
        frames.append((culled, sample(moving | outline, culled.xy), sample(depth_m, culled.xy) == 0))
    return np.array(truth), slam.finish(), frames


def test_the_track_survives_a_second_of_occlusion(journey):
    truth, path, _ = journey
    assert path.tracked.tolist() == [not 28 <= number < 58 for number in range(84)]
    errors_m = np.linalg.norm((path.world_from_camera - truth)[:, :3, 3], axis=1)
    assert np.delete(errors_m, np.s_[28:58]).max() < 0.02
    assert errors_m.max() < 0.05


def test_an_undetected_mover_is_culled_with_its_outline_and_its_holes(journey):
    frames = journey[2][:28] + journey[2][58:]
    dynamic = np.concatenate([culled.dynamic[~culled.topped_up] for culled, *_ in frames])
    moving, no_depth = (np.concatenate([each[n][~each[0].topped_up] for each in frames]) for n in (1, 2))
    assert (moving & no_depth).sum() > 1000
    assert dynamic[moving & no_depth].mean() >= 0.95
    assert dynamic[moving].mean() >= 0.95
    assert dynamic[~moving].mean() <= 0.03


def test_what_hides_the_view_is_culled(journey):
    assert np.concatenate([culled.dynamic for culled, *_ in journey[2][28:58]]).mean() > 0.99


@pytest.mark.parametrize("alone", [True, False])
def test_a_still_person_is_used_only_when_little_else_is_left(alone):
    slam = Slam(CAMERA, Masker())
    wall = [Panel(np.full((2, 2, 3), 150, np.uint8), (-4, -3, 3), (8, 0, 0), (0, 6, 0))] if alone else HALL
    sitter = Panel(person(), (-0.5, -0.5, 1.4), (0.9, 0, 0.2), (0, 1.2, 0))
    for number in range(29 if alone else 9):  # With nothing else in view, the map starts at frame 20.
        image, depth_m, seen = render(
            [sitter, *wall], CAMERA, from_vector([0.01 * number, 0, 0, 0, 0, 0]), (640, 480)
        )
        found = person_box(seen == 0) if number % 5 == 0 else None
        culled = step(slam, number / 30, image, depth_m, found).culled
    assert slam.finish().world_from_camera[-1][:3, 3] == pytest.approx([0.08, 0, 0], abs=0.01)
    assert culled.dynamic[sample(seen == 0, culled.xy)].mean() == pytest.approx(0 if alone else 1, abs=0.05)


def test_a_box_is_carried_over_skipped_frames_and_a_missed_detection():
    slam = Slam(CAMERA, Masker())
    for number in range(9):
        walker = Panel(person(), (-0.8 + 0.03 * number, -0.4, 1.6), (0.75, 0, 0), (0, 1, 0))
        image, depth_m, seen = render([walker, *HALL], CAMERA, np.eye(4), (640, 480))
        found = {0: person_box(seen == 0), 5: Detections.none()}.get(number)
        culled = step(slam, number / 30, image, depth_m, found).culled
    assert culled.movable.boxes == pytest.approx(person_box(seen == 0).boxes, abs=8)
    assert (culled.reasons[sample(seen == 0, culled.xy)] >= CODES["outline"]).mean() > 0.99


def test_a_fixed_camera_learns_the_wall_that_a_walker_uncovers():
    slam = Slam(CAMERA, Masker())
    masks = []
    for number in range(22):
        walker = Panel(person(), (-0.8 + 0.05 * number, -0.4, 1.6), (0.75, 0, 0), (0, 1, 0))
        image, depth_m, seen = render([walker, *HALL], CAMERA, np.eye(4), (640, 480))
        masks.append(seen == 0)
        culled = step(slam, number / 30, image, depth_m, person_box(seen == 0)).culled
    uncovered = sample(masks[0] & ~masks[-1], culled.xy)
    assert len(slam.finish().map.arrays["frames"]) == 1
    assert (culled.reasons[uncovered] == CODES["background"]).mean() > 0.9


def test_the_default_meets_its_figures_on_crowd(samples, models, tmp_path):
    settings = CullSettings().changed(detector={"model": models["ssd"]})
    scores = cull(samples / "tum/rgbd_bonn_crowd", tmp_path, settings=settings)["scores"]
    assert scores["moving_culled"] >= 0.98
    assert scores["static_kept"] >= 0.985
    assert scores["ate_m"] <= 0.02


def test_a_start_among_walkers_does_not_take_one_for_the_world(samples, models, tmp_path):
    settings = CullSettings().changed(detector={"model": models["ssd"]})
    scores = cull(samples / "tum/rgbd_bonn_crowd", tmp_path, settings=settings, frames="200:260")["scores"]
    assert scores["ate_m"] <= 0.03
    assert scores["moving_culled"] >= 0.95


def test_a_fast_turn_is_tracked_through_its_blur(samples, models, tmp_path):
    settings = CullSettings().changed(detector={"model": models["ssd"]})
    scores = cull(samples / "tum/rgbd_dataset_freiburg1_rpy", tmp_path, settings=settings)["scores"]
    assert (scores["ate_m"] <= 0.012, scores["tracked_share"]) == (True, 1)


@pytest.fixture
def own_folder(room, tmp_path):
    """Four frames as a recorder exports them: no lists, and depth in millimetres."""
    for number, (colour, depth) in enumerate(
        zip(*(sorted((room / k).iterdir())[:4] for k in ("rgb", "depth")), strict=True)
    ):
        (tmp_path / "mine/rgb").mkdir(parents=True, exist_ok=True)
        shutil.copy(colour, tmp_path / f"mine/rgb/{number}.jpg")
        write_image(tmp_path / f"mine/depth/{number}.png", decode_image(depth, cv2.IMREAD_UNCHANGED) // 5)
    return tmp_path / "mine"


def test_a_users_folder_gives_a_path_masks_reasons_and_a_static_map(own_folder, room, tmp_path):
    out = tmp_path / "out"
    cull(own_folder, out, camera="525,525,319.5,239.5", depth_scale=1000)
    assert np.loadtxt(out / "trajectory.txt")[:, 1:4] == pytest.approx(
        np.loadtxt(room / "groundtruth.txt")[:4, 1:4], abs=0.01
    )

    usable, moving = (
        cv2.imread(str(out / "masks/3.jpg.png"), 0),
        cv2.imread(str(sorted((room / "moving").iterdir())[3]), 0),
    )
    assert (usable[moving == 255] == 0).mean() > 0.98
    assert (usable[moving == 0] == 255).mean() > 0.9
    rows = pq.read_table(out / "keypoints.parquet").to_pydict()
    assert rows["dynamic"] == [probability > 0.5 for probability in rows["probability"]]
    assert {"background", "detected"} <= set(rows["reason"])
    assert sum(rows["topped_up"]) > 100

    header, _, body = (out / "map.ply").read_bytes().partition(b"end_header\n")
    points = np.frombuffer(body, [("xyz", "<f4", 3), ("rgb", "u1", 3)])["xyz"]
    assert f"element vertex {len(points)}\n".encode() in header
    assert np.quantile(points[:, 2], [0.01, 0.9]) == pytest.approx([2.6, 4], abs=0.15), (
        "walls, and no walker at 1.5 m"
    )


@pytest.mark.parametrize(
    ("spoil", "depth_scale", "cause"),
    [
        (lambda depth: depth, None, "depth unit is unknown"),
        (lambda depth: depth, 1, "is the depth unit wrong"),
        (lambda depth: (np.minimum(depth // 10, 255)).astype(np.uint8), 1000, "is 8-bit"),
        (lambda depth: np.minimum(depth // 10, 255), 1000, "holds 8-bit values"),
        (
            lambda depth: cv2.applyColorMap(
                (np.minimum(depth // 10, 255)).astype(np.uint8), cv2.COLORMAP_JET
            ),
            1000,
            "in colour",
        ),
        (lambda depth: depth * 0, 1000, "all zeros"),
    ],
)
def test_implausible_depth_is_refused_with_its_cause(own_folder, tmp_path, spoil, depth_scale, cause):
    for path in (own_folder / "depth").iterdir():
        write_image(path, spoil(decode_image(path, cv2.IMREAD_UNCHANGED)))
    with pytest.raises(TiepointError, match=cause):
        cull(own_folder, tmp_path / "out", camera="525,525,319.5,239.5", depth_scale=depth_scale)
