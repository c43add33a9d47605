"""Layouts with their own times and calibration, and the options that stand in for them."""

import shutil

import numpy as np
import pytest
from media import encode, number_of, numbered, read_until_fault

import tiepoint as tp
from tiepoint.io.images import write_image

KITTI_RAW = """P_rect_00: 722 0 31 0 0 722 23 0 0 0 1 0
P_rect_01: 722 0 31 -388 0 722 23 0 0 0 1 0
S_rect_02: 64 48
P_rect_02: 722 0 31 43.32 0 722 23 0 0 0 1 0
S_rect_03: 64 48
P_rect_03: 722 0 31 -346.56 0 722 23 0 0 0 1 0
"""


def folder_of(path, names, first=0):
    for number, name in enumerate(names, first):
        write_image(path / f"{name}.png", numbered(number))
    return path


def times_of(source):
    return [frame.time_s for frame in source]


def test_a_euroc_sequence_is_a_calibrated_pair_and_its_cameras_open_alone(samples):
    sequence = samples / "euroc/V1_01_easy"
    for source in (tp.open(sequence), tp.open(sequence / "mav0/cam0/data", sequence / "mav0/cam1/data")):
        assert np.array(times_of(source)) - 1403715273.262143 == pytest.approx(np.arange(4) / 20, abs=1e-6)
        assert source.camera.describe() == (
            "pinhole with 4 radial-tangential coefficients, focal length 458.7 px, baseline 0.1101 m"
        )
    second = tp.open(sequence / "mav0/cam1")
    assert (second.camera.fx, second.camera.right, second.view_names) == (457.587, None, ("",))


def test_euroc_files_that_are_not_named_by_time_take_it_from_the_list(tmp_path):
    folder_of(tmp_path / "mav0/cam0/data", "abc")
    (tmp_path / "mav0/cam0/data.csv").write_text("#timestamp [ns],filename\n0,a.png\n50000000,b.png\n1000")
    assert times_of(tp.open(tmp_path)) == [0, 0.05]


def test_a_kitti_raw_drive_has_its_times_and_its_days_calibration(tmp_path):
    drive = tmp_path / "2011_09_26_drive_0001_sync"
    (tmp_path / "calib_cam_to_cam.txt").write_text(KITTI_RAW)
    for camera in ("image_02", "image_03"):
        folder_of(drive / camera / "data", ["0000000000", "0000000001"])
        (drive / camera / "timestamps.txt").write_text(
            "2011-09-26 13:02:25.961661696\n2011-09-26 13:02:26.064785152\n"
        )
    source = tp.open(drive)
    assert times_of(source) == pytest.approx([1317042145.961662, 1317042146.064785], abs=1e-5, rel=0)
    assert (source.camera.right.translation_m[0], source.camera_height_m) == (pytest.approx(-0.54), 1.65)
    alone = tp.open(drive / "image_02/data")
    assert (times_of(alone), alone.camera.fx, alone.camera.right) == (times_of(source), 722, None)


@pytest.mark.parametrize(("focal_px", "baseline_m", "height_m"), [(360, 0.537, 1.65), (719, 0.12, None)])
def test_only_kittis_own_car_has_kittis_camera_height(tmp_path, focal_px, baseline_m, height_m):
    folder_of(tmp_path / "image_0", ["000000"])
    rows = [
        f"P{n}: {focal_px} 0 31 {-focal_px * baseline_m * (n % 2)} 0 {focal_px} 23 0 0 0 1 0"
        for n in range(4)
    ]
    (tmp_path / "calib.txt").write_text("\n".join(rows))
    assert tp.open(tmp_path).camera_height_m == height_m


def test_a_mot_sequence_has_the_rate_that_it_states(tmp_path):
    folder_of(tmp_path / "img1", ["000001", "000002"])
    assert not tp.open(tmp_path).is_timed
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\r\nname=walk\r\nframeRate = 8\r\n")
    for source in (tp.open(tmp_path), tp.open(tmp_path / "img1")):
        assert (times_of(source), source.is_timed) == ([0, 0.125], True)


def test_freiburg2_has_its_distortion(room, tmp_path):
    folder = shutil.copytree(room, tmp_path / "rgbd_dataset_freiburg2_desk")
    (folder / "camera.yaml").unlink()
    assert tp.open(folder, reads_depth=False).camera.distortion == (0.2312, -0.7849, -0.0033, -0.0001, 0.9172)


@pytest.mark.parametrize(
    "text",
    [
        "0\n0.5\n0.75\n",
        "\ufeffframe;time\r\n1;0,0\r\n2;0,5\r\n3;0,75\r\n",
        "# time_ms file\n0 a.png\n500 b.png\n750 c.png\n",
        "1700000000000000\n1700000000500000\n1700000000750000\n",
        "2024-05-01T10:00:00Z\n2024-05-01T10:00:00.5Z\n2024-05-01T10:00:00.75Z\n",
    ],
)
def test_times_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    source = tp.open(folder_of(tmp_path / "a", "abc"), times=tmp_path / "t.csv")
    assert (np.diff(times_of(source)).tolist(), source.is_timed) == ([0.5, 0.25], True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0\n1\n", "2 times for 3 frames"),
        ("0\n1\n2\n3\n", "4 times"),
        ("0\n2\n1\n", "line 3: its time is not"),
        ("frame,time\n1,n/a\n2,0.1\n3,0.2\n", "line 2: 'n/a' is not a number"),
    ],
)
def test_times_that_cannot_be_the_frames_are_refused(tmp_path, text, cause):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(tp.TiepointError, match=cause):
        tp.open(folder_of(tmp_path / "a", "abc"), times=tmp_path / "t.txt")


def test_side_by_side_video_is_a_pair_with_the_calibration_of_its_halves(tmp_path):
    video = encode(tmp_path / "a.mp4", [np.hstack([numbered(1), numbered(7)])])
    lens = {"fx": 120, "fy": 120, "cx": 63.5, "cy": 47.5, "size": (128, 96)}
    pair = tp.Camera(**lens, right=tp.Camera(**lens, translation_m=(-0.1, 0, 0)))
    source = tp.open(video, side_by_side=True, camera=pair)
    assert [list(map(number_of, frame.views)) for frame in source] == [[1, 7]]
    assert (source.camera.fx, source.camera.right.cx) == (60, 31.5)


@pytest.mark.parametrize("text", ["fx: [", "{fx: 500, fy: 500, cx: 320, cy: 240}"])
def test_a_bad_calibration_in_the_folder_troubles_only_who_asks_for_it(tmp_path, text):
    folder_of(tmp_path / "rgb", "ab")
    folder_of(tmp_path / "depth", "ab")
    (tmp_path / "camera.yaml").write_text(text)
    source = tp.open(tmp_path, reads_depth=False)
    assert len(list(source)) == 2
    with pytest.raises(tp.TiepointError, match=r"not valid YAML|do not fit"):
        source.require_camera()


def test_a_right_camera_that_stopped_early_ends_the_pair_there(tmp_path):
    source = tp.open(folder_of(tmp_path / "a", "012"), folder_of(tmp_path / "b", "01"))
    frames, message = read_until_fault(source)
    assert len(frames) == 2 and "b/2.png" in message


def test_a_rig_goes_on_without_a_camera_whose_recording_is_cut(tmp_path):
    cameras = [folder_of(tmp_path / name, "0123") for name in "ab"]
    (tmp_path / "a/2.png").write_bytes(b"")
    frames, message = read_until_fault(tp.open(cameras, fps=5))
    assert [frame.images[0] is None for frame in frames] == [False, False, True, True]
    assert "a/2.png" in message


@pytest.mark.parametrize("late_s", [0.2, 60])
@pytest.mark.parametrize("is_rig", [True, False])
@pytest.mark.parametrize("kind", ["folders", "videos"])
def test_recordings_are_paired_on_their_common_clock_or_refused(tmp_path, kind, is_rig, late_s):
    if kind == "folders":
        names = [[f"{1.7e9 + start_s + n / 10:.1f}" for n in range(4)] for start_s in (0, late_s)]
        inputs = [folder_of(tmp_path / side, own) for side, own in zip("ab", names, strict=True)]
    else:
        clip = [numbered(number) for number in range(4)]
        inputs = [
            encode(tmp_path / "a.mkv", clip),
            encode(tmp_path / "b.mkv", clip, start=round(late_s * 10)),
        ]

    def opened():
        return tp.open(inputs) if is_rig else tp.open(*inputs)

    def pairs():
        frames = opened()
        return [list(map(number_of, f.images)) for f in frames if all(each is not None for each in f.images)]

    if late_s == 60:
        with pytest.raises(tp.TiepointError, match="no moment in common"):
            next(iter(opened()))
    else:
        assert pairs() == [[2, 0], [3, 1]]


def test_frames_without_times_take_the_rate_of_a_video_beside_them(tmp_path):
    video = encode(tmp_path / "a.mp4", [numbered(number) for number in range(4)])
    rig = tp.open([video, folder_of(tmp_path / "b", "0123")])
    assert [list(map(number_of, frame.images)) for frame in rig] == [[n, n] for n in range(4)]


def test_only_kittis_layout_leaves_out_each_scenes_second_instant(tmp_path):
    for side in "left", "right", "kitti/image_2", "kitti/image_3":
        folder_of(tmp_path / side, ["000000_10", "000000_11"])
    assert [tp.open(path).count for path in (tmp_path, tmp_path / "kitti")] == [2, 1]


def test_inputs_of_one_name_are_told_apart_by_their_folders(tmp_path):
    paths = [folder_of(tmp_path / side, ["a"]) / "a.png" for side in ("north", "west")]
    assert tp.open([*paths, folder_of(tmp_path, ["b"]) / "b.png"]).view_names == (
        "north/a.png",
        "west/a.png",
        "b.png",
    )


def test_a_list_whose_clock_steps_back_is_named(tmp_path):
    folder_of(tmp_path / "rgb", "abc")
    (tmp_path / "rgb.txt").write_text("5.0 rgb/a.png\n5.2 rgb/b.png\n5.1 rgb/c.png\n")
    source = tp.open(tmp_path)
    assert (times_of(source), "line 3: the clock steps back" in source.notes[0]) == ([5.0, 5.1, 5.2], True)
