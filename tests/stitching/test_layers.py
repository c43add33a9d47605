"""Layers and projects, as Hugin's own tools read them."""

import shutil
import subprocess

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image
from test_rotations import SIZE, lens, turned
from test_stitch_default import GROUND

from tiepoint.api import stitch
from tiepoint.io.hugin import write_project
from tiepoint.io.images import write_image
from tiepoint.io.rigs import write_rig
from tiepoint.stitching.rig.rig import Rig, RigView

needs_hugin = pytest.mark.skipif(not shutil.which("pano_trafo"), reason="needs hugin-tools and enblend")


@pytest.fixture
def layered(tmp_path):
    write_image(tmp_path / "photos/a é.png", GROUND[:, :350])
    write_image(tmp_path / "photos/b.png", GROUND[:, 162:])
    camera = lens(1e4, (350, 300))
    views = [
        RigView(
            input="", number=n, size=(350, 300), camera=camera, rig_from_camera=turned(yaw, 0, 0).tolist()
        )
        for n, yaw in enumerate([-81e-4, 81e-4])
    ]
    rig = Rig(projection="plane", size=(512, 300), focal_px=1e4, centre=(255.5, 149.5), views=views)
    write_rig(tmp_path / "rig.json", rig)
    for _ in range(2):  # A second run replaces the first one's layers.
        stitch(tmp_path / "photos", tmp_path / "out", rig=tmp_path / "rig.json", layers=True)
    return tmp_path / "out"


def test_a_layer_holds_its_photo_its_mask_and_its_place(layered):
    with tifffile.TiffFile(layered / "layers/002.tif") as file:
        left = file.pages[0].tags["XPosition"].value[0]
        rgba = file.asarray()
    assert np.array_equal(rgba[..., 3].any(axis=0), np.arange(left, 512) >= 162)
    assert cv2.absdiff(rgba[:, 162 - left :, 2::-1].copy(), GROUND[:, 162:]).max() <= 3


@needs_hugin
def test_enblend_joins_the_layers_and_those_that_nona_makes_from_the_project(layered):
    subprocess.run(["nona", "-o", "nona", "panorama.pto"], cwd=layered, check=True)
    for pattern in ("layers/*.tif", "nona*.tif"):
        subprocess.run(
            ["enblend", "-o", "joined.png", *sorted(layered.glob(pattern))], cwd=layered, check=True
        )
        joined = cv2.imread(str(layered / "joined.png"))
        assert cv2.PSNR(joined[2:298, 2:510], GROUND[2:298, 2:510]) > 33, pattern


@needs_hugin
@pytest.mark.parametrize(
    ("projection", "fisheye", "orientation"),
    [("plane", False, 1), ("cylinder", False, 6), ("sphere", True, 8)],
)
def test_hugin_puts_a_pixel_where_the_rig_does(tmp_path, projection, fisheye, orientation):
    camera = lens(300, distortion=(-0.06, 0, 0, 0), fisheye=fisheye).changed(cx=165, cy=112)
    views = [
        RigView(
            input="", number=n, size=SIZE, camera=camera, rig_from_camera=turned(0.3 * n, 0.2, 0.1).tolist()
        )
        for n in range(2)
    ]
    rig = Rig(projection=projection, size=(700, 500), focal_px=300, centre=(249.5, 299.5), views=views)
    marked = np.zeros(SIZE[::-1], np.uint8)
    marked[40, 290] = 255
    stored = np.rot90(marked, {1: 0, 6: 1, 8: 3}[orientation])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(tmp_path / "a.jpg", exif=exif)
    write_project(tmp_path / "a.pto", rig, [tmp_path / "a.jpg"] * 2, tmp_path)
    ((y, x),) = np.argwhere(stored)
    said = subprocess.check_output(["pano_trafo", tmp_path / "a.pto", "1"], input=f"{x} {y}", text=True)
    left, _, top, _ = map(int, (tmp_path / "a.pto").read_text().split(" S")[1].split()[0].split(","))
    ours = rig.to_panorama(views[1], np.array([[290.0, 40]]))[0]
    assert np.float64(said.split()) - (left, top) == pytest.approx(ours, abs=0.3)
