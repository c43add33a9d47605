import numpy as np
import pytest

from tiepoint import TiepointError
from tiepoint.io.times import read_times


def times_in(tmp_path, *lines):
    (tmp_path / "t.csv").write_text("\n".join(lines), "utf-8")
    return read_times(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "lines",
    [
        ("0,00:00:59.960", "1,00:01:00.000", "2,00:01:00.080"),
        ("0;0:00:59,96", "1;0:01:00", "2;0:01:00,08"),
        ("frame,time", "0,59:59.96", "1,60:00.00", "2,60:00.08"),
        ("Made at 09:12:00", "0,23:59:59.960", "1,00:00:00.000", "2,00:00:00.080"),
        ("0,3/14/2024 11:59:59.96 AM", "1,3/14/2024 12:00:00.00 PM", "2,3/14/2024 12:00:00.08 PM"),
        ("0,03/04/2024 10:00:00.00", "1,03/04/2024 10:00:00.04", "2,03/04/2024 10:00:00.12"),
        ("0;31.03.2024;23:59:59,960", "1;01.04.2024;00:00:00,000", "2;01.04.2024;00:00:00,080"),
        ("31-Dec-2023 23:59:59.96", "01-Jan-2024 00:00:00.00", "01-Jan-2024 00:00:00.08"),
        ("2024:03:14 10:00:00.00", "2024:03:14 10:00:00.04", "2024:03:14 10:00:00.12"),
        ("2024-10-27T02:59:59.96+02:00", "2024-10-27T02:00:00+01:00", "2024-10-27T01:00:00.08Z"),
        ("0,0.00", "1,0.04", "3,0.12"),
        ("0,a.png,0.00", "1,b.png,0.04", "2,c.png,0.12"),
        ("a.png,0.00", "b.png,0.04", "c.png,0.12"),
        ("frame,exposure_ms,capture_time", "0,5,0.00", "1,5,0.04", "2,5,0.12"),
        ("frame,elapsed (ms)", "0,0", "1,40", "2,120"),
    ],
)
def test_a_time_is_read_however_it_is_spelled_and_whatever_stands_beside_it(tmp_path, lines):
    assert np.diff(times_in(tmp_path, *lines)) == pytest.approx([0.04, 0.08], abs=1e-6)


def test_a_frames_number_after_a_comma_is_no_fraction(tmp_path):
    assert times_in(tmp_path, "10:00:00,1", "10:00:05,2", "10:00:10,3").tolist() == [36000, 36005, 36010]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (("0,0.00s", "1,0.04s"), "line 1: '0.00s' is not a number"),
        (("0,2024-03-14", "1,2024-03-15"), "'2024-03-14' is not a number"),
        (("0,a.png", "1,b.png"), "a frame's number, but no time"),
        (("frame,time", "0,", "1,"), "a frame's number, but no time"),
        (("0,00:00:00:00", "1,00:00:00:01"), "timecode"),
        (("0,10:00", "1,10:01"), "hours or minutes"),
        (("0,03/04/2024 10:00", "1,03/05/2024 10:00"), "the day or the month"),
        (("0,45365.4166667", "1,45365.4166671"), "a spreadsheet's days"),
        (("0,10:00:00", "1,", "2,10:00:02"), "line 2: has no time"),
        (("0,10:00:05", "1,10:00:02"), "line 2: its time is not after"),
    ],
)
def test_a_time_that_cannot_be_read_is_never_replaced_by_the_frames_number(tmp_path, lines, cause):
    with pytest.raises(TiepointError, match=cause):
        times_in(tmp_path, *lines)
