"""Tracking on a panorama: the stitcher's results are the tracker's frames."""

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

import tiepoint as tp
from tiepoint import api
from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import photo
from tiepoint.stitching.rig.rig import Rig, RigView

TURN_PX = 960
FOCAL_PX = TURN_PX / 2 / np.pi
CAMERAS = 6
STEP_PX = 6
FRAMES = 24
START_X = TURN_PX - 12 * STEP_PX


@pytest.fixture(scope="module")
def mast(tmp_path_factory):
    """Six cameras in a ring, and a red square that passes where their panorama is cut."""
    folder = tmp_path_factory.mktemp("mast")
    names = ("astronaut", "camera", "gravel", "cat")
    world = (
        np.hstack([cv2.resize(photo(name), (240, 200), interpolation=cv2.INTER_AREA) for name in names]) // 2
    )
    camera = tp.Camera(fx=FOCAL_PX, fy=FOCAL_PX, cx=119.5, cy=59.5)
    rays = camera.bearings(np.indices((120, 240))[::-1].reshape(2, -1).T)
    views = []
    for number in range(CAMERAS):
        rotation = cv2.Rodrigues(np.array([0, 2 * np.pi * (number + 0.5) / CAMERAS, 0]))[0]
        x, y, z = (rays @ rotation.T).T
        places = np.column_stack([np.arctan2(x, z), np.arcsin(y)]) * FOCAL_PX + [(TURN_PX - 1) / 2, 100]
        lookup = places.reshape(120, 240, 2).astype(np.float32)
        for frame in range(FRAMES):
            scene = world.copy()
            scene[88:112, np.arange(-12, 12) + START_X + STEP_PX * frame - TURN_PX] = (0, 0, 255)
            view = cv2.remap(scene, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            write_image(folder / f"{number}/{frame:03}.png", view)
        views.append(
            RigView(
                input=str(number),
                number=number,
                size=(240, 120),
                camera=camera,
                rig_from_camera=rotation.tolist(),
            )
        )
    rig = Rig(
        projection="sphere",
        size=(TURN_PX, 80),
        focal_px=FOCAL_PX,
        centre=((TURN_PX - 1) / 2, 40),
        views=views,
    )
    tp.write_rig(folder / "rig.json", rig)
    return folder


def red_things(images):
    found = []
    for image in images:
        is_red = (image[..., 2] > 180) & (image[..., 1] < 60)
        x, y, w, h, area = cv2.connectedComponentsWithStats(is_red.view(np.uint8))[2][1:].T
        boxes = np.column_stack([x, y, x + w, y + h])[area > 40] - 0.5
        found.append(tp.Detections(boxes, [0.99] * len(boxes), ["square"] * len(boxes)))
    return found


@pytest.mark.parametrize(
    "target",
    [{"find": "square", "detector": red_things}, {"box": (START_X - 14, 26, 28, 28), "method": "fast"}],
    ids=["found", "given"],
)
def test_a_target_keeps_its_identity_and_its_speed_across_a_full_turns_cut(mast, tmp_path, target):
    cameras = [mast / str(number) for number in range(CAMERAS)]
    api.track(cameras, tmp_path, rig=mast / "rig.json", fps=25, **target)
    rows = pq.read_table(tmp_path / "boxes.parquet").to_pydict()
    assert (set(rows["target"]), rows["frame"], any(rows["lost"])) == ({1}, list(range(FRAMES)), False)
    assert rows["path_x"] == pytest.approx(START_X + STEP_PX * np.arange(FRAMES), abs=6)
    assert np.median(rows["speed_px_s"]) == pytest.approx(25 * STEP_PX, rel=0.1)
