import shutil

import cv2
import numpy as np
import pytest

from tiepoint.core.errors import TiepointError
from tiepoint.evaluation.oxford import find_homography, list_pairs
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io import brown
from tiepoint.io.boxes import read_boxes
from tiepoint.io.images import write_image
from tiepoint.io.trajectories import read_trajectory
from tiepoint.io.video import write_video
from tiepoint.sources.factory import open_source


def grey(level):
    return np.full((48, 64, 3), level, np.uint8)


@pytest.mark.parametrize(
    ("folder", "frames", "fx", "shape"),
    [
        ("tum/rgbd_bonn_crowd", 340, 542.822841, (480, 640)),
        ("tum/rgbd_dataset_freiburg1_rpy", 60, 517.3, (480, 640)),
        ("kitti-odometry/sequences/06", 51, 707.0912, (370, 1226)),
        ("7scenes/redkitchen/seq-01", 200, 525, (480, 640)),
    ],
)
def test_benchmarks_are_recognised_with_their_calibration_and_truth(samples, folder, frames, fx, shape):
    source = open_source(samples / folder)
    assert (source.count, source.camera.fx, next(source.frames_at([3])).image.shape[:2]) == (
        frames,
        fx,
        shape,
    )
    assert len(find_true_poses(samples / folder).positions) >= frames


def test_depth_is_in_metres(samples):
    depth_m = next(iter(open_source(samples / "tum/rgbd_bonn_crowd"))).depth_m
    assert 1 < np.median(depth_m[depth_m > 0]) < 5


@pytest.mark.parametrize(
    ("folder", "frames", "first"),
    [("otb/Crossing", 120, [204, 150, 17, 50]), ("otb/Bird2/img", 99, [81, 217, 69, 73])],
)
def test_otb_boxes_become_zero_based(samples, folder, frames, first):
    assert open_source(samples / folder).count == frames
    assert find_true_boxes(samples / folder)[0].tolist() == first


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 0, 128)])
def test_davis_masks_of_either_edition_become_boxes(tmp_path, colour):
    for name in ("00000", "00001"):
        write_image(tmp_path / f"JPEGImages/480p/duck/{name}.jpg", grey(9))
        write_image(
            tmp_path / f"Annotations/480p/duck/{name}.png",
            cv2.rectangle(grey(0), (5, 7), (14, 10), colour, -1),
        )
    assert find_true_boxes(tmp_path / "JPEGImages/480p/duck").tolist() == [[5, 7, 10, 4]] * 2


def test_oxford_and_kitti_stereo_pairs(samples):
    pairs = list_pairs(samples / "oxford")
    assert len(pairs) == 20
    assert find_homography(pairs[10].first, pairs[10].second)[0, 2] == pytest.approx(-39.430589)
    source = open_source(samples / "kitti-stereo/training")
    assert (source.count, source.view_names) == (15, ("left", "right"))


def test_frames_come_in_natural_order_without_stray_files(tmp_path):
    folder = tmp_path / "мои кадры"
    for number in (10, 2, 1):
        write_image(folder / f"frame{number}.PNG", grey(number))
    (folder / ".DS_Store").write_text("")
    (folder / "._frame1.PNG").write_text("")
    assert [frame.image[0, 0, 0] for frame in open_source(folder)] == [1, 2, 10]


def test_a_video_keeps_its_own_uneven_times(tmp_path):
    times = [0, 0.04, 0.2, 0.21, 0.5]
    write_video(tmp_path / "clip.mp4", [(time, grey(40 * n)) for n, time in enumerate(times)])
    frames = list(open_source(tmp_path / "clip.mp4", frames="1:4"))
    assert [frame.index for frame in frames] == [1, 2, 3]
    assert [frame.time_s for frame in frames] == pytest.approx(times[1:4])
    assert [frame.image.mean() for frame in frames] == pytest.approx([40, 80, 120], abs=3)


def test_a_gap_in_kitti_frames_is_refused(street, tmp_path):
    shutil.copytree(street, tmp_path / "00")
    (tmp_path / "00/image_2/000007.png").unlink()
    with pytest.raises(TiepointError, match="000007 is missing"):
        open_source(tmp_path / "00")


@pytest.mark.parametrize(
    "text",
    [
        "11,21,30.5,40\n12,22,30,40\n",
        "\ufeffx,y,w,h\r\n11, 21, 30.5, 40 \r\n\r\n12,22,30,40\r\n,,,\r\n",
        "Bird boxes\n11\t21\t30.5\t40\n12  22 30 40",
        '# saved by a spreadsheet\n"11";"21";"30,5";"40"\n12;22;30;40;\n',
    ],
)
def test_boxes_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "boxes.txt").write_bytes(text.encode())
    assert read_boxes(tmp_path / "boxes.txt").tolist() == [[10, 20, 30.5, 40], [11, 21, 30, 40]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n1,2,3\n", "line 2 has 3 values"),
        ("l1,2,3,4\n1,2,3,4\n", "line 1: 'l1' is not a number"),
        ("#N/A,2,3,4\n1,2,3,4\n", "line 1: '#N/A' is not a number"),
        ("x,y,w,h\n", "no rows"),
    ],
)
def test_a_broken_row_is_named(tmp_path, text, cause):
    (tmp_path / "boxes.txt").write_text(text)
    with pytest.raises(TiepointError, match=cause):
        read_boxes(tmp_path / "boxes.txt")


def test_nanosecond_stamps_become_seconds(tmp_path):
    (tmp_path / "poses.csv").write_text("1403636579763555584,1,2,3,0,0,0,1\n")
    assert read_trajectory(tmp_path / "poses.csv").times == pytest.approx([1403636579.763556], abs=1e-5)


def test_brown_patches_lie_row_by_row_and_pairs_match_by_point(tmp_path):
    sheet = np.kron(np.arange(256).reshape(16, 16), np.ones((64, 64))).astype(np.uint8)
    write_image(tmp_path / "patches0000.bmp", sheet)
    write_image(tmp_path / "patches0001.bmp", 255 - sheet)
    (tmp_path / "m50_100000_100000_0.txt").write_text("17 4 0 258 4 0 0\n3 1 0 200 9 0 0\n")
    found = brown.read_pairs(tmp_path, 2, 0.5, seed=0)
    shades = {
        tuple(found.patches[pair, 9, 9]): same for pair, same in zip(found.pairs, found.matching, strict=True)
    }
    assert shades == {(17, 253): True, (3, 200): False}
    with pytest.raises(TiepointError, match="has 1 matching pairs, but 6 are needed"):
        brown.read_pairs(tmp_path, 10, 0.6, seed=0)
