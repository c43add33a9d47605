"""Videos, stacks, HEIC and depth files, whole and cut."""

import os
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import BagWriter, encode, number_of, numbered, read_until_fault
from PIL import Image

import tiepoint as tp
from tiepoint.io.folders import OutputFolder
from tiepoint.io.images import read_image, write_image
from tiepoint.io.video import read_video, write_video

B_FRAMES = "bframes=3:b-adapt=0"
CLIP = [numbered(number) for number in range(24)]
CORNER = cv2.rectangle(np.full((48, 64, 3), 40, np.uint8), (0, 0), (15, 7), (30, 90, 220), -1)


@pytest.mark.parametrize("suffix", ["avi", "asf", "mp4", "mkv", "h264"])
def test_b_frames_come_in_order_and_evenly_timed(tmp_path, suffix):
    frames = list(tp.open(encode(tmp_path / f"a.{suffix}", CLIP, x264=B_FRAMES)))
    assert [number_of(frame.image) for frame in frames] == list(range(24))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(24) / 10)


def test_joined_recordings_go_on_in_time(tmp_path):
    part = encode(tmp_path / "a.ts", CLIP[:5]).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    source = tp.open(tmp_path / "joined.ts")
    assert np.diff([frame.time_s for frame in source]) == pytest.approx([0.1] * 9)
    assert "joined.ts: its clock steps back" in source.notes[0]


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("flip", [{}, {"hflip": True}, {"vflip": True}])
def test_a_video_is_turned_and_then_mirrored_as_its_tag_says(tmp_path, rotation, flip):
    shown = np.rot90(CORNER, rotation // 90)
    shown = shown[:, ::-1] if "hflip" in flip else shown[::-1] if flip else shown
    (frame,) = tp.open(encode(tmp_path / "a.mp4", [CORNER], rotation=rotation, **flip))
    assert cv2.PSNR(frame.image, np.ascontiguousarray(shown)) > 30


@pytest.mark.parametrize(("aspect", "width"), [(Fraction(3, 2), 96), (Fraction(3, 4), 48)])
def test_pixels_are_made_square(tmp_path, aspect, width):
    (frame,) = tp.open(encode(tmp_path / "a.mp4", [CORNER], aspect=aspect))
    assert cv2.PSNR(frame.image, cv2.resize(CORNER, (width, 48))) > 30


@pytest.mark.parametrize("x264", ["bframes=0", B_FRAMES])
@pytest.mark.parametrize("suffix", ["avi", "asf", "mp4", "mkv", "flv", "h264"])
def test_a_cut_video_yields_its_whole_frames_and_then_says_so(tmp_path, suffix, x264):
    clip = [numbered(number, (160, 120)) for number in range(24)]
    path = encode(tmp_path / f"a.{suffix}", clip, {"movflags": "faststart"} if suffix == "mp4" else {}, x264)
    whole = {round(time_s, 3): image for time_s, image in read_video(path)}
    os.truncate(path, path.stat().st_size * 55 // 100)
    frames, message = read_until_fault(tp.open(path))
    assert "cut short" in message and len(frames) >= 8
    assert all(np.array_equal(frame.image, whole[round(frame.time_s, 3)]) for frame in frames)


def test_written_video_states_its_colours_and_keeps_them(tmp_path):
    image = np.full((720, 1280, 3), (40, 180, 220), np.uint8)
    write_video(tmp_path / "a.mp4", [(0, image)])
    with av.open(str(tmp_path / "a.mp4")) as video:
        codec = video.streams.video[0].codec_context
        assert (codec.colorspace, codec.color_range, codec.color_primaries) == (6, 1, 1)
    assert next(read_video(tmp_path / "a.mp4"))[1][9, 9] == pytest.approx(image[0, 0], abs=3)


def test_a_tiled_heic_photo_is_read_whole(tmp_path):
    image = cv2.resize(CORNER, (256, 192), interpolation=cv2.INTER_NEAREST)
    pillow_heif.from_pillow(Image.fromarray(image[..., ::-1])).save(
        tmp_path / "a.HEIC", quality=90, tile_size=64
    )
    assert b"grid" in (tmp_path / "a.HEIC").read_bytes()
    (frame,) = tp.open(tmp_path / "a.HEIC")
    assert cv2.PSNR(frame.image, image) > 30


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("bits", [8, 12])
def test_a_tiff_stack_is_a_sequence(tmp_path, bits):
    pages = CLIP if bits == 8 else [image[..., 0].astype(np.uint16) << 4 for image in CLIP]
    cv2.imwritemulti(str(tmp_path / "a.tif"), pages)
    source = tp.open(tmp_path / "a.tif", fps=500)
    assert np.array_equal([frame.image for frame in source], CLIP)
    assert [frame.time_s for frame in source.frames_at([5])] == [0.01]
    os.truncate(tmp_path / "a.tif", (tmp_path / "a.tif").stat().st_size // 2)
    frames, message = read_until_fault(tp.open(tmp_path / "a.tif"))
    assert len(frames) >= 10 and "cut short" in message
    assert np.array_equal([frame.image for frame in frames], CLIP[: len(frames)])


@pytest.mark.parametrize(
    ("suffix", "stored", "unknown", "scale"),
    [
        ("png", lambda metres: np.rint(metres * 1000).astype("u2"), 65535, 1000),
        ("npy", lambda metres: np.rint(metres * 1000).astype("i4")[..., None], 0, 1000),
        ("npy", lambda metres: metres, np.inf, None),
        ("npy", lambda metres: metres * 1000, 65535, 1000),
        ("tiff", lambda metres: metres.astype("f4"), np.nan, 1000),
    ],
)
def test_every_kind_of_depth_file_gives_the_same_metres(tmp_path, suffix, stored, unknown, scale):
    metres = np.random.default_rng(0).uniform(1, 3, (48, 64))
    values = stored(metres.copy())
    values[:30] = unknown
    metres[:30] = 0
    write_image(tmp_path / "rgb/0.png", CORNER)
    (tmp_path / "depth").mkdir()
    (np.save if suffix == "npy" else write_image)(tmp_path / f"depth/0.{suffix}", values)
    (frame,) = tp.open(tmp_path, depth_scale=scale)
    assert frame.depth_m == pytest.approx(metres, abs=1e-3)


@pytest.mark.parametrize("victim", ["rgb", "depth"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_file_is_named_once_it_is_reached(tmp_path, capfd, victim, share):
    for number in range(4):
        write_image(tmp_path / f"rgb/{number}.png", CLIP[number])
        write_image(tmp_path / f"depth/{number}.png", CLIP[number][..., 0] + np.uint16(2000))
    file = tmp_path / f"{victim}/3.png"
    os.truncate(file, int(file.stat().st_size * share))
    frames, message = read_until_fault(tp.open(tmp_path, depth_scale=1000))
    assert (len(frames), message, capfd.readouterr().err) == (3, f"{file}: not an image, or cut short", "")


@pytest.mark.parametrize("suffix", ["mp4", "h264", "png", "tif", "heic", "bag", "mcap", "db3", "txt"])
@pytest.mark.parametrize("content", [b"", b"some notes\n" * 200])
def test_an_empty_or_foreign_file_is_refused_by_name(tmp_path, suffix, content):
    (tmp_path / f"a.{suffix}").write_bytes(content)
    with pytest.raises(tp.TiepointError, match=rf"a\.{suffix}: "):
        list(tp.open(tmp_path / f"a.{suffix}"))


@pytest.mark.parametrize("name", ["10:30", "take:", os.fsdecode(b"caf\xe9")])
def test_colons_and_names_that_are_not_utf8_are_only_names(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_image(tmp_path / name / f"{name}.png", CLIP[2])
    write_video(tmp_path / name / f"{name}.mp4", [(0, CLIP[3])])
    found = [number_of(frame.image) for each in (name, f"{name}/{name}.mp4") for frame in tp.open(each)]
    assert found == [2, 3]


def test_a_runs_own_pictures_are_not_frames(tmp_path):
    write_image(tmp_path / "0.png", CLIP[0])
    with OutputFolder(tmp_path, "track", [], []) as folder:
        write_image(folder.work / "preview.jpg", CLIP[5])
        assert tp.open(tmp_path).count == 1
        folder.commit()
    assert [frame.name for frame in tp.open(tmp_path)] == ["0.png"]
    assert number_of(read_image(tmp_path / "preview.jpg")) == 5


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for suffix in ("mp4", "avi", "mkv", "ts"):
        encode(folder / f"a.{suffix}", CLIP[:6], x264=B_FRAMES)
    for suffix in ("png", "jpg", "avif"):
        write_image(folder / f"a.{suffix}", CORNER)
    cv2.imwritemulti(str(folder / "a.tif"), CLIP[:3])
    for kind in ("ros1", "mcap"):
        with BagWriter(folder / {"ros1": "a.bag", "mcap": "ros2"}[kind], kind) as bag:
            bag.info("/camera_info", 8, (8, 6))
            for number in range(3):
                bag.image("/image_raw", 5 + number, CORNER[:6, :8])
                bag.image("/depth", 5 + number, np.full((6, 8), 2000, "u2"), "16UC1")
    return {path.name: path.read_bytes() for path in sorted(folder.rglob("*.*")) if path.suffix != ".yaml"}


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_in_one_line(originals, data):
    name = data.draw(st.sampled_from(list(originals)))
    content = bytearray(originals[name])
    places = st.integers(0, len(content) - 1)
    for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=8)):
        content[place] = value
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content[: data.draw(st.none() | places)])
        try:
            assert list(tp.open(Path(folder, name)))
        except tp.TiepointError as error:
            assert name in str(error) and "\n" not in str(error)


def test_a_videos_length_is_guessed_from_its_header(tmp_path):
    write_video(tmp_path / "a.mp4", ((n / 10, np.zeros((64, 64, 3), np.uint8)) for n in range(40)))
    assert tp.open(tmp_path / "a.mp4", frames="10:").expected_count == 30
