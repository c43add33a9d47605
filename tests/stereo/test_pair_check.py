import cv2
import numpy as np
import pytest

from tiepoint import Frame, StereoMatcher, TiepointError
from tiepoint.core.errors import VoidError
from tiepoint.features.pair_check import PairCheck, SynchronyCheck


@pytest.fixture(scope="module")
def drive(samples):
    sides = [sorted((samples / f"kitti-odometry/sequences/06/image_{n}").iterdir())[:9] for n in "01"]
    return [[cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) for file in side] for side in sides]


def feed(check, lefts, rights):
    for left, right in zip(lefts, rights, strict=False):
        check.step(left, right)


@pytest.mark.parametrize(("left", "right", "said"), [(0, 1, "later"), (1, 0, "earlier")])
def test_views_a_frame_apart_are_refused_and_views_in_step_are_not(drive, left, right, said):
    feed(PairCheck(), *drive)
    with pytest.raises(VoidError, match=rf"out of step: .* (0\.[89]|1\.[012]) frames {said}"):
        feed(SynchronyCheck(), drive[0][left:], drive[1][right:])


def test_pairs_after_a_late_slip_have_no_matches_and_those_before_it_stand(drive):
    matcher = StereoMatcher()
    pairs = zip(drive[0], drive[1][:5] + drive[1][6:], strict=False)
    counts = []
    with pytest.raises(TiepointError, match="out of step") as refusal:
        for number, pair in enumerate(pairs):
            counts.append(len(matcher.step(Frame(number / 10, list(pair))).left_xy))
    assert not isinstance(refusal.value, VoidError)
    assert [count > 0 for count in counts] == [True] * 5 + [False] * 2


def test_the_same_footage_twice_is_refused_though_it_was_encoded_again(drive):
    again = cv2.imdecode(cv2.imencode(".jpg", drive[0][0], [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 0)
    with pytest.raises(TiepointError, match="no disparity"):
        PairCheck().step(drive[0][0], again)
    with pytest.raises(TiepointError, match="no disparity"):
        StereoMatcher().step(Frame(0, [drive[0][0], again]))


def test_a_vertical_rig_is_named(drive):
    with pytest.raises(TiepointError, match="vertical rig"):
        StereoMatcher().step(Frame(0, [np.rot90(side[0]) for side in drive]))


@pytest.mark.parametrize("gains", [(1.3, 0.5), (0.3, 1), (1, 0.75)])
def test_unequal_exposure_gives_the_true_disparities(samples, gains):
    folder = samples / "kitti-stereo/training"
    views = [cv2.imread(str(folder / f"image_{side}/000006_10.jpg")) for side in "23"]
    found = StereoMatcher().step(
        Frame(0, [cv2.convertScaleAbs(view, alpha=gain) for view, gain in zip(views, gains, strict=True)])
    )
    columns, rows = np.rint(found.left_xy).astype(int).T
    truth = cv2.imread(str(folder / "disp_noc_0/000006_10.png"), -1)[rows, columns] / 256
    errors = np.abs(found.left_xy[:, 0] - found.right_xy[:, 0] - truth)[truth > 0]
    assert len(errors) > 100
    assert (errors < 3).mean() > 0.93
