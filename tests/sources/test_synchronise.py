import numpy as np

from tiepoint.sources.synchronise import DEPTH_REACH, STEREO_REACH, synchronise


def paired(*clocks, reach=None):
    streams = [[(time_s, f"{time_s:g}") for time_s in clock] for clock in clocks]
    return [items for _, items in synchronise(streams, "test", reach)]


def test_cameras_of_slightly_different_rates_stay_within_half_a_frame():
    pairs = paired(*(np.arange(int(120 * rate)) / rate for rate in (30, 29.8)))
    assert len(pairs) == 3600
    assert max(abs(float(a) - float(b)) for a, b in pairs[:-1]) < 0.018


def test_a_dropped_frame_is_a_gap_for_stereo_but_not_for_depth():
    clocks = [0, 0.03, 0.06, 0.09], [0, 0.03, 0.091]
    assert paired(*clocks, reach=STEREO_REACH)[2] == ["0.06", None]
    assert paired(*clocks, reach=DEPTH_REACH)[2] == ["0.06", "0.03"]


def test_the_next_camera_sets_a_rigs_pace_while_the_first_has_no_frames():
    assert paired([0, 0.5, 4], np.arange(9) / 2)[4:6] == [[None, "2"], [None, "2.5"]]
