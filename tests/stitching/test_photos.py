import re

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms
from test_stitch_default import GROUND, QUICK, SIDE_BY_SIDE

import tiepoint as tp
from tiepoint.api import TiepointError, locate, stitch
from tiepoint.geometry.homography import shift
from tiepoint.io.images import decode_image, read_image, write_image
from tiepoint.io.panoramas import stated_focal_px
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.lab.demo.render import paste, person, photo
from tiepoint.stitching.compositing.crop import largest_rectangle
from tiepoint.stitching.registration.registrar import Registrar
from tiepoint.stitching.rig.rig import Rig

LEFT, RIGHT = GROUND[:, :350], GROUND[:, 162:]
STAGGERED = Rig.flat((512, 300), "ab", [(350, 260)] * 2, np.array([np.eye(3), shift(162, 40)]))


def captioned(image, places=((8, -14), (8, -44))):
    image = image.copy()
    for (x, y), words in zip(
        places, ["Quay 7 (c) 2031 Kx", "04:17:59 Wharf B", "#86 Jetty"] * 9, strict=False
    ):
        for colour, width in ((0, 5), (255, 2)):
            cv2.putText(image, words, (x, y % len(image)), cv2.FONT_HERSHEY_SIMPLEX, 0.8, [colour] * 3, width)
    return image


def stitched(rig, images, **options):
    return tp.Stitcher.from_rig(rig, still=True, **options).step(tp.Frame(0, images)).panorama


@pytest.fixture
def staggered(tmp_path):
    """Two photos as a camera saves them, and the options that stitch them."""
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Acme"
    exif[ExifTags.Base.Orientation] = 3
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (tmp_path / "photos").mkdir()
    for name, image in {"a": LEFT[:260], "b": RIGHT[40:]}.items():
        upside_down = Image.fromarray(image[::-1, ::-1, ::-1].copy())
        upside_down.save(tmp_path / f"photos/{name}.jpg", exif=exif, icc_profile=profile, quality=98)
    write_rig(tmp_path / "rig.json", STAGGERED)
    return {"inputs": tmp_path / "photos", "output": tmp_path / "out", "rig": tmp_path / "rig.json"}


@pytest.mark.parametrize("top", [0, 30], ids=["one size", "two sizes"])
def test_a_shared_caption_is_not_matched(top):
    faint = cv2.GaussianBlur(GROUND, (0, 0), 2)
    found = tp.register(captioned(faint[:, :350]), captioned(faint[top:, 162:]))
    assert found.second_from_first[:2, 2] == pytest.approx([-162, -top], abs=1)


@pytest.mark.parametrize("places", [[(8, -14), (8, -44)], [(9, 40), (70, 110), (20, 190), (90, 270)]])
def test_a_caption_does_not_join_unrelated_photos(places):
    photos = [captioned(image, places) for image in (LEFT, photo("cat")[:300, :350])]
    with pytest.raises(TiepointError, match="too few matches"):
        tp.Stitcher.calibrate(photos, settings=QUICK, still=True)


def test_two_frames_of_a_fixed_camera_still_register_under_their_caption():
    later = captioned(cv2.convertScaleAbs(LEFT, alpha=0.7))
    later[40:140, 200:300] = LEFT[40:140, 60:160]
    assert tp.register(captioned(LEFT), later).second_from_first == pytest.approx(np.eye(3), abs=0.1)


def test_gains_do_not_burn_out_a_sky_that_only_the_darker_photo_holds():
    darker = cv2.convertScaleAbs(LEFT, alpha=0.6)
    darker[:100, :150] = np.linspace(215, 245, 150)[:, None]
    sky = stitched(SIDE_BY_SIDE, [darker, RIGHT])[5:95, 5:145]
    assert (sky.max() < 252, np.ptp(sky[..., 1]) > 10) == (True, True), (sky.min(), sky.max())


def test_a_step_in_brightness_that_gains_leave_is_spread_over_a_wide_band():
    darker, brighter = np.full((2, 300, 350, 3), 100, np.uint8)
    darker[:110] = 150
    brighter[:110] = 225
    steepest = []
    for still in (False, True):
        panorama = (
            tp.Stitcher.from_rig(SIDE_BY_SIDE, still=still).step(tp.Frame(0, [darker, brighter])).panorama
        )
        row = panorama[40, :, 1].astype(int)
        steepest.append(np.abs(row[8:] - row[:-8]).max())
    assert steepest[1] < steepest[0] / 2, steepest


@pytest.mark.parametrize("x", [200, 240, 280])
@pytest.mark.parametrize(("view", "y"), [(0, 8), (1, 215)])
def test_someone_who_reaches_out_of_the_overlap_is_not_cut_at_the_waist(x, view, y):
    scenes = [GROUND, GROUND]
    scenes[view] = paste(GROUND, cv2.resize(person(), (40, 76)), x, y)
    panorama = stitched(STAGGERED, [scenes[0][:260, :350], scenes[1][40:, 162:]])
    assert (cv2.absdiff(panorama, scenes[view])[y : y + 76, x : x + 40].max(axis=2) > 30).sum() < 25


def metered(exposures, balance=(1, 1, 1)):
    """Two photos of a scene under an even sky, through dark corners and a curve with a shoulder."""
    scene = GROUND.copy()
    scene[:140] = (235, 225, 215)
    y, x = np.mgrid[-1:1:300j, -1:1:350j]
    lights = [
        (part / 255) ** 2.2 * (1 - 0.2 * (x * x + y * y))[..., None]
        for part in (scene[:, :350], scene[:, 162:])
    ]
    lights = [lights[0] * exposures[0], lights[1] * exposures[1] * balance]
    return [np.uint8(255 * np.minimum(1.6 * own / (1 + 0.6 * own), 1) ** (1 / 2.2)) for own in lights]


@pytest.mark.parametrize(
    ("exposures", "balance"), [((0.4, 0.9), (0.8, 1, 1.15)), ((0.7, 2), (1, 1, 1))], ids=["tinted", "clipped"]
)
def test_an_even_sky_comes_out_even(exposures, balance):
    sky = cv2.blur(stitched(SIDE_BY_SIDE, metered(exposures, balance)).astype(np.float32), (5, 5))[
        10:120, 5:-5
    ]
    assert np.abs(sky[:, 16:] - sky[:, :-16]).max() < 3
    assert np.ptp(sky, axis=1).max() < 12


@pytest.mark.parametrize("number", [1, 2])
def test_the_panorama_takes_the_light_of_the_reference_photo(number):
    photos = [cv2.multiply(LEFT, (0.5, 0.5, 0.5, 0)), cv2.multiply(RIGHT, (0.6, 0.7, 0.8, 0))]
    panorama = stitched(SIDE_BY_SIDE, photos, settings=QUICK.changed(exposure=number))
    expected = GROUND.mean(axis=(0, 1)) * [(0.5, 0.5, 0.5), (0.6, 0.7, 0.8)][number - 1]
    assert panorama.mean(axis=(0, 1)) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("suffix", ["heic", "png"])
def test_heic_and_a_large_profile_reach_a_jpeg(tmp_path, suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(150_000)
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: 43}
    paths = [tmp_path / f"{name}.{suffix}" for name in "ab"]
    for path, image in zip(paths, (LEFT, RIGHT), strict=True):
        picture = Image.fromarray(image)
        (pillow_heif.from_pillow(picture) if suffix == "heic" else picture).save(
            path, icc_profile=profile, exif=exif.tobytes()
        )
    write_rig(tmp_path / "rig.json", SIDE_BY_SIDE)
    stitch(paths, tmp_path / "out", rig=tmp_path / "rig.json", file_format="jpg")
    with Image.open(tmp_path / "out/panorama.jpg") as saved:
        assert saved.info["icc_profile"] == profile
    assert stated_focal_px(paths[0]) == pytest.approx(np.hypot(350, 300), rel=0.01)


def test_a_masked_finger_is_covered_by_the_other_photo_or_left_out():
    fingered, mask = LEFT.copy(), np.full((300, 350), 255, np.uint8)
    fingered[100:200, 120:300] = (0, 0, 255)
    mask[100:200, 120:300] = 0
    panorama = stitched(SIDE_BY_SIDE, [fingered, RIGHT], masks=[mask, None])
    assert cv2.absdiff(panorama, GROUND)[:, 165:].max() < 12
    assert not panorama[100:200, 120:160].any()
    with pytest.raises(TiepointError, match="view 1: is 350x300, but its mask is 350x200"):
        stitched(SIDE_BY_SIDE, [fingered, RIGHT], masks=[mask[:200]])


@pytest.mark.parametrize("file_format", ["png", "JPEG", "tif"])
def test_a_folder_of_photos_keeps_its_profile_and_exif_but_not_its_orientation(staggered, file_format):
    stitch(**staggered, file_format=file_format)
    with Image.open(next(staggered["output"].glob("panorama.*"))) as saved:
        exif = saved.getexif()
        assert saved.info["icc_profile"][16:20] == b"RGB "
        assert (exif[ExifTags.Base.Make], exif.get(ExifTags.Base.Orientation, 1)) == ("Acme", 1)
        assert exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] == "2020:01:02 03:04:05"
        assert cv2.PSNR(np.array(saved)[40:260, :, ::-1].copy(), GROUND[40:260]) > 32


@pytest.mark.parametrize(("file_format", "bits"), [("png", 8), ("tif", 8), ("png", 16), ("tif", 16)])
def test_outside_the_picture_is_transparent(staggered, tmp_path, file_format, bits):
    if bits == 16:
        write_image(tmp_path / "photos/b.png", RIGHT[40:] * np.uint16(257))
        (tmp_path / "photos/b.jpg").unlink()
    stitch(**staggered, file_format=file_format, transparent=True)
    alpha = decode_image(tmp_path / f"out/panorama.{file_format}", cv2.IMREAD_UNCHANGED)[..., 3]
    expected = np.full((300, 512), 2**bits - 1)
    expected[:40, 350:] = expected[260:, :162] = 0
    assert np.array_equal(alpha, expected)


def test_the_crop_is_the_largest_full_rectangle_and_its_rig_maps_into_it(staggered, tmp_path):
    stitch(**staggered, settings=QUICK.changed(crop=True))
    assert cv2.PSNR(read_image(tmp_path / "out/panorama.png"), GROUND[40:260]) > 32
    assert locate(tmp_path / "out/rig.json", 2, [0, 0])[0] == pytest.approx([162, 0])


def test_no_full_rectangle_is_larger_than_the_one_found():
    for seed in range(20):
        full = np.random.default_rng(seed).random((6, 7)) < 0.75
        left, top, right, bottom = largest_rectangle(full)
        parts = (full[a:b, c:d] for a, b, c, d in np.ndindex(7, 7, 8, 8))
        assert full[top:bottom, left:right].sum() == max(part.size for part in parts if part.all())


def test_scale_applies_to_a_saved_rig_and_only_once(staggered, tmp_path):
    for rig in (tmp_path / "rig.json", tmp_path / "half.json"):
        stitch(**staggered | {"rig": rig}, settings=QUICK.changed(scale=0.5))
        (tmp_path / "half.json").write_bytes((tmp_path / "out/rig.json").read_bytes())
        half = cv2.resize(GROUND, (256, 150), interpolation=cv2.INTER_AREA)
        assert cv2.PSNR(read_image(tmp_path / "out/panorama.png")[22:128], half[22:128]) > 32


def test_a_full_turn_is_linked_through_few_pairs_closes_and_opens_in_a_viewer(tmp_path, monkeypatch):
    names = ("astronaut", "coffee", "camera", "immunohistochemistry", "gravel", "cat")
    world = np.hstack([cv2.resize(photo(name), (260, 300), interpolation=cv2.INTER_AREA) for name in names])
    focal_px = world.shape[1] / 2 / np.pi
    camera = tp.Camera(fx=focal_px, fy=focal_px, cx=119.5, cy=89.5)
    rays = camera.bearings(np.indices((180, 240))[::-1].reshape(2, -1).T)
    for number in range(16):
        angles = np.column_stack(
            [np.arctan2(rays[:, 0], rays[:, 2]) + number * np.pi / 8, np.arcsin(rays[:, 1])]
        )
        lookup = (angles * focal_px + [0, 150]).reshape(180, 240, 2).astype(np.float32)
        view = cv2.remap(world, lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        write_image(tmp_path / f"turn/{number * 7 % 16}.png", view)
    tried, link = [], Registrar.link
    monkeypatch.setattr(Registrar, "link", lambda *given: tried.append(given[-1]) or link(*given))
    stitch(tmp_path / "turn", tmp_path / "out", settings=QUICK.changed(crop=True), file_format="jpg")
    assert (len(tried) < 90, any(tried)) == (True, False), f"{len(tried)} of 120 pairs, {sum(tried)} learned"

    with Image.open(tmp_path / "out/panorama.jpg") as saved:
        tags = dict(re.findall(r'GPano:(\w+)="(\w+)"', saved.info["xmp"].decode()))
        panorama = np.array(saved).astype(int)
    height, width = panorama.shape[:2]
    assert width == pytest.approx(world.shape[1], rel=0.01)
    assert tags["ProjectionType"] == read_rig(tmp_path / "out/rig.json").projection.replace(
        "sphere", "equirectangular"
    )
    assert int(tags["FullPanoWidthPixels"]) == int(tags["CroppedAreaImageWidthPixels"]) == width
    assert int(tags["CroppedAreaTopPixels"]) + height / 2 == pytest.approx(width / 4, abs=3)
    steps = [np.abs(panorama[:, a] - panorama[:, b]).mean() for a, b in ((-1, 0), (-2, -1), (0, 1))]
    assert steps[0] < 1.5 * max(steps[1:]) + 1, steps
