"""Where a benchmark's target starts: all that a tracker gets of the truth."""

from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.evaluation.true_boxes import read_true_boxes
from tiepoint.sources.base import Source


def first_box(truth: Path, source: Source) -> list[float]:
    boxes = read_true_boxes(truth)[source.start :]
    if not len(boxes) or not np.isfinite(boxes[0]).all():
        raise TiepointError(f"{truth}: has no box for frame {source.start}, so the sequence needs a `box`")
    return boxes[0].tolist()
