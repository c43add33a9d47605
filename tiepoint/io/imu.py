"""A text file of an IMU's samples, as EuRoC, TUM-VI and ETH3D have them."""

import re
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.text import read_numbers, read_text, to_seconds
from tiepoint.io.times import stated_unit

LONGEST_SWAP_S = 1.0  # Samples that are out of order by less than this only arrived late.


def read_imu_samples(path: Path, per_second: float | None = None) -> np.ndarray:
    """(N, 7) in order of time: seconds, the rates of turn about x, y, z, and then the accelerations.

    `per_second` is the times' unit where the header states none. Without it, their size shows it.
    """
    rows = read_numbers(path, [7], may_be_cut=True)
    rows = rows[np.isfinite(rows).all(axis=1)]
    if not len(rows):
        raise TiepointError(f"{path}: holds no sample whose values are all numbers")
    titles = re.split(r"""(?m)^[\s"']*[-+.]?\d""", read_text(path), maxsplit=1)[0]
    unit = stated_unit(titles) or per_second
    rows[:, 0] = rows[:, 0] / unit if unit else to_seconds(rows[:, 0])
    steps_s = np.diff(rows[:, 0], append=np.inf)
    if steps_s.min() < -LONGEST_SWAP_S:
        raise TiepointError(f"{path}: its clock steps back at {rows[steps_s.argmin(), 0]:.3f} s")
    return rows[np.unique(rows[:, 0], return_index=True)[1]]
