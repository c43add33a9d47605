"""Pictures and depth of more than 8 bits."""

import av
import cv2
import numpy as np
import pytest
from av.video.reformatter import ColorPrimaries, ColorTrc
from media import BagWriter

import tiepoint as tp
from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import photo

CAT = cv2.resize(photo("cat"), (96, 64), interpolation=cv2.INTER_AREA)
GREY = cv2.normalize(CAT[..., 1], None, 0, 255, cv2.NORM_MINMAX)


def lossless(path, frames, layout, **tags):
    with av.open(str(path), "w") as video:
        stream = video.add_stream("ffv1", 10)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "gray16le" if layout == "gray16le" else "gbrp16le"
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        for image in frames:
            frame = av.VideoFrame.from_ndarray(image, layout).reformat(format=stream.pix_fmt)
            for name, value in tags.items():
                setattr(frame, name, value)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def shown(tmp_path, kind, frames):
    """The grey pictures that a job gets."""
    path = tmp_path / {"folder": "a", "bag": "a.bag", "stack": "a.tif", "video": "a.mkv", "arrays": ""}[kind]
    if kind == "arrays":
        return [tp.Frame(0.0, [image]).image[..., 0] for image in frames]
    if kind == "folder":
        for number, image in enumerate(frames):
            write_image(path / f"{number}.png", image)
    elif kind == "bag":
        with BagWriter(path) as bag:
            for number, image in enumerate(frames):
                bag.image("/image_raw", 5 + number / 10, image, "mono16")
    elif kind == "stack":
        cv2.imwritemulti(str(path), frames)
    else:
        lossless(path, frames, "gray16le")
    return [frame.image[..., 0] for frame in tp.open(path)]


KINDS = ["folder", "bag", "stack", "video", "arrays"]


@pytest.mark.parametrize("kind", KINDS)
def test_12_bit_frames_are_right_however_long_the_dark_before_them(tmp_path, kind):
    lit = GREY.astype(np.uint16) * 16
    lit[5, 5] = 65535  # A hot pixel.
    last = shown(tmp_path, kind, [lit // 300] * 40 + [lit])[-1]
    assert np.array_equal(last[8:], GREY[8:])


@pytest.mark.parametrize("kind", KINDS)
def test_radiometric_frames_keep_their_contrast_beside_a_fire_and_after_a_drift(tmp_path, kind):
    counts = 7900 + 2 * GREY.astype(np.uint16)
    counts[:6, :20] = 16000
    for image in shown(tmp_path, kind, [counts, counts + 5, counts + 900]):
        assert np.ptp(image[8:]) > 100
        assert np.corrcoef(image[8:].ravel(), GREY[8:].ravel())[0, 1] > 0.999


def test_a_warm_speck_does_not_make_the_sky_flicker(tmp_path):
    sky = 7900 + GREY.astype(np.uint16)
    with_bird = sky.copy()
    with_bird[:4, :4] = 8500
    before, after = shown(tmp_path, "folder", [sky, with_bird])
    assert np.array_equal(before[4:], after[4:]) and after[1, 1] > before.max()


@pytest.mark.parametrize("curve", [ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67])
def test_hdr_video_looks_as_its_ordinary_twin_does(tmp_path, curve):
    """The twin is carried into BT.2020 and through BT.2100's curves, with its white at 203 nits."""
    twin = (CAT * 0.75).astype(np.uint8)
    level = twin[..., ::-1] / 255
    light = np.where(level < 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    nits = (
        203
        * light
        @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]).T
    )
    if curve == ColorTrc.SMPTE2084:
        power = (nits / 10_000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        luminance = nits @ [0.2627, 0.678, 0.0593] / 1000 + 1e-12
        scene = nits / 1000 * luminance[..., None] ** (-0.2 / 1.2)
        logarithm = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithm)
    tags = {"color_trc": curve, "color_primaries": ColorPrimaries.BT2020}
    (frame,) = tp.open(lossless(tmp_path / "a.mkv", [np.uint16(signal * 65535)], "rgb48le", **tags))
    assert np.abs(frame.image.astype(int) - twin).max() <= 2


@pytest.mark.parametrize(("stored", "scale"), [(np.uint16, 10_000), (np.uint16, 1000), (np.float32, None)])
def test_depth_within_a_hands_breadth_is_read_in_its_stated_unit(tmp_path, stored, scale):
    metres = 0.07 + GREY / 5000
    write_image(tmp_path / "rgb/0.png", CAT)
    write_image(tmp_path / "depth/0.tif", stored(metres * (scale or 1)))
    (frame,) = tp.open(tmp_path, depth_scale=scale)
    assert frame.depth_m == pytest.approx(metres, abs=1e-3)
