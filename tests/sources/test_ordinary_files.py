"""Files as users really have them, and their mistakes."""

import resource
import shutil
import signal
import struct
import subprocess
import sys
import time
import zlib

import av
import cv2
import numpy as np
import pytest
from media import encode
from PIL import Image

from tiepoint.api import TiepointError, evaluate, odometry, register, track
from tiepoint.commands.cli.main import COMMANDS
from tiepoint.geometry.homography import project
from tiepoint.io.images import read_image, write_image
from tiepoint.io.video import read_video, write_video
from tiepoint.lab.demo.render import photo
from tiepoint.sources.factory import open_source

CAT = photo("cat")[:300, :448]


def test_a_photo_and_a_video_with_a_rotation_tag_come_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be turned a quarter clockwise.
    Image.fromarray(np.rot90(CAT)[..., ::-1]).save(tmp_path / "phone.JPG", exif=exif, quality=95)
    encode(tmp_path / "phone.MOV", [np.rot90(CAT)], rotation=-90)
    assert cv2.PSNR(read_image(tmp_path / "phone.JPG"), CAT) > 30
    assert cv2.PSNR(next(read_video(tmp_path / "phone.MOV"))[1], CAT) > 30


@pytest.mark.parametrize(
    "save",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) * 4,
    ],
)
def test_grey_alpha_and_16_bit_images_of_another_size_register(tmp_path, save):
    folder = tmp_path / "мои фото 写真"
    write_image(folder / "a b.PNG", CAT)
    write_image(folder / "ü.png", save(cv2.resize(CAT, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))
    register(folder / "a b.PNG", folder / "ü.png", folder / "итог")
    there = project(np.loadtxt(folder / "итог/homography.txt"), np.array([[100.5, 200.5]]))
    assert there[0] == pytest.approx([50, 100], abs=0.2)


def test_a_raw_stream_that_starts_between_keyframes_keeps_its_clock(tmp_path):
    encode(tmp_path / "whole.h264", [np.full((64, 64, 3), 20 * number, np.uint8) for number in range(10)])
    with av.open(str(tmp_path / "whole.h264")) as video:
        (tmp_path / "late.h264").write_bytes(b"".join([bytes(packet) for packet in video.demux()][2:]))
    times, images = zip(*read_video(tmp_path / "late.h264"), strict=True)
    assert times == pytest.approx([0.3, 0.4, 0.5, 0.6, 0.7])
    assert [image.mean() for image in images] == pytest.approx([100, 120, 140, 160, 180], abs=4)


def test_frames_of_mixed_sizes_are_named(tmp_path):
    write_image(tmp_path / "in/1.png", CAT)
    write_image(tmp_path / "in/2.png", CAT[:200])
    with pytest.raises(TiepointError, match=r"2\.png is 448x200, not 448x300"):
        track(tmp_path / "in", tmp_path / "out", box="9,9,40,40")


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 2, 0, 0, 0)
    (tmp_path / "huge.png").write_bytes(
        b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header))
    )
    with pytest.raises(TiepointError, match="20000x20000, past the limit of 250 megapixels"):
        read_image(tmp_path / "huge.png")


def test_featureless_footage_gives_no_trajectory(tmp_path):
    write_video(
        tmp_path / "fog.mp4", [(number / 10, np.full((120, 160, 3), 99, np.uint8)) for number in range(4)]
    )
    with pytest.raises(TiepointError, match="no frame could be tracked"):
        odometry(tmp_path / "fog.mp4", tmp_path / "out", camera="100,100,80,60")


def test_a_list_saved_by_a_spreadsheet_with_a_missing_file_gives_the_same_footage(room, tmp_path):
    folder = shutil.copytree(room, tmp_path / "room")
    rows = [line.split() for line in (room / "rgb.txt").read_text().splitlines()] + [
        ["1000.9", "rgb/gone.jpg"]
    ]
    text = "\ufefftimestamp,file\r\n\r\n" + "".join(f"{stamp},{file} \r\n" for stamp, file in rows)
    (folder / "rgb.txt").write_bytes(text.encode())
    ours, clean = (
        [(frame.time_s, frame.name, frame.depth_m.sum()) for frame in open_source(f)] for f in (folder, room)
    )
    assert ours == clean


def test_a_keyframe_trajectory_is_scored_against_a_longer_truth(room, tmp_path):
    rows = np.loadtxt(room / "groundtruth.txt")[:9:2]
    np.savetxt(tmp_path / "keyframes.csv", rows, "%.9f", "\t", header="t x y z qx qy qz qw", comments="")
    scores = evaluate(tmp_path / "keyframes.csv", room / "groundtruth.txt", tmp_path / "out")["scores"]
    assert (scores["paired_share"], scores["ate_m"]) == (1, pytest.approx(0, abs=1e-6))


def start_tracking(source, output, **options):
    """Over an earlier result. Returns the process, and that result's files."""
    track(source, output, box="20,150,80,56", frames=":2", method="fast")
    command = [sys.executable, "-m", "tiepoint", "track", source, "--box", "20,150,80,56", "--video"]
    command += ["--method", "fast"]
    earlier = contents(output)
    return subprocess.Popen([*command, "-o", output], stderr=subprocess.PIPE, text=True, **options), earlier


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*") if file.is_file()}


def test_a_full_disk_gets_one_line_and_keeps_the_earlier_result(bird, tmp_path):
    def allow_20_kb():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    process, earlier = start_tracking(bird, tmp_path / "out", preexec_fn=allow_20_kb)
    (line,) = process.communicate()[1].splitlines()
    assert ("too large" in line, process.returncode) == (True, 1)
    assert earlier in map(contents, [tmp_path / "out", *tmp_path.glob("out/earlier/*")])


def test_ctrl_c_gets_one_line_and_keeps_the_earlier_result(bird, tmp_path):
    (tmp_path / "long").mkdir()
    for number in range(5000):
        (tmp_path / f"long/{number}.jpg").symlink_to(bird / "img/0001.jpg")
    process, earlier = start_tracking(tmp_path / "long", tmp_path / "out")
    while process.poll() is None and not list(tmp_path.glob("out/.partial-*")):
        time.sleep(0.05)
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    (line,) = process.communicate()[1].splitlines()
    assert (line.startswith("tiepoint: interrupted"), process.returncode) == (True, 130)
    assert earlier in map(contents, [tmp_path / "out", *tmp_path.glob("out/earlier/*")])


def test_help_lists_every_command_with_an_example_and_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tiepoint", "--help"], capture_output=True, text=True
    )
    assert all(word in done.stdout for word in ("Example", *COMMANDS))
    assert not any(module in done.stderr for module in ("numpy", "cv2", "pydantic"))


@pytest.mark.parametrize(
    "names",
    [
        ("1700000000.250000", "1700000000.300000"),
        ("1700000000250000000", "1700000000300000000"),
        ("IMG_1700000000250", "IMG_1700000000300"),
    ],
)
def test_frames_named_by_their_time_keep_it(tmp_path, names):
    for name in names:
        write_image(tmp_path / f"{name}.png", CAT[:9, :9])
    assert [frame.time_s - 1.7e9 for frame in open_source(tmp_path)] == pytest.approx([0.25, 0.3], abs=1e-6)


def test_12_bit_frames_fill_the_range_and_a_dark_one_stays_dark(tmp_path):
    for number, gain in enumerate((16, 2, 16)):
        write_image(tmp_path / f"{number}.tif", CAT.astype(np.uint16) * gain)
    bright, dark, _ = (frame.image for frame in open_source(tmp_path))
    assert np.array_equal(bright, CAT)
    assert np.array_equal(dark, CAT // 8)
