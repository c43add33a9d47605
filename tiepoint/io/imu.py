"""A text file of an IMU's samples, as EuRoC, TUM-VI and ETH3D have them."""

from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.text import find_columns, read_header, read_numbers, read_rows, to_number, to_seconds
from tiepoint.io.times import stated_unit

LONGEST_SWAP_S = 1.0  # Samples that are out of order by less than this only arrived late.
_COLUMNS = (
    r"t|ts|.*(time|stamp).*",
    *(rf"(w|g|w_\w+|.*(gyr|omega|angular)[a-z_ ]*)[._ ]?{axis}" for axis in "xyz"),
    *(rf"(a|a_\w+|.*(acc|alpha)[a-z_ ]*)[._ ]?{axis}" for axis in "xyz"),
)


def read_imu_samples(path: Path, per_second: float | None = None) -> np.ndarray:
    """(N, 7) in order of time: seconds, the rates of turn about x, y, z, and then the accelerations.

    A header may name them in another order, or among other columns. `per_second` is the times' unit where it
    states none. Without either, the times' size shows it.
    """
    names = read_header(path)
    places = find_columns(names, _COLUMNS)
    if places and len(names) > 7:
        whole = [(line, fields) for line, fields in read_rows(path) if len(fields) > max(places)]
        rows = np.reshape([[to_number(own[n], path, line) for n in places] for line, own in whole], (-1, 7))
    else:
        rows = read_numbers(path, [7], may_be_cut=True)[:, places or slice(None)]
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        raise TiepointError(f"{path}: holds no sample whose values are all numbers")
    unit = stated_unit(names[places[0] if places else 0] if names else "") or per_second
    rows[:, 0] = rows[:, 0] / unit if unit else to_seconds(rows[:, 0])
    steps_s = np.diff(rows[:, 0], append=np.inf)
    if steps_s.min() < -LONGEST_SWAP_S:
        raise TiepointError(f"{path}: its clock steps back at {rows[steps_s.argmin(), 0]:.3f} s")
    return rows[np.unique(rows[:, 0], return_index=True)[1]]
