"""Score culling, against whatever truth its sequence has."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import sample
from tiepoint.core.poses import Trajectory
from tiepoint.core.scores import Scores
from tiepoint.core.times import nearest_in_time
from tiepoint.evaluation.odometry_scores import score_path
from tiepoint.io.images import decode_image, list_images
from tiepoint.io.text import to_seconds
from tiepoint.slam.verdicts import Culled
from tiepoint.sources.base import Source

MOVING = 255
STATIC = 0


class MotionMasks:
    """A sequence's `moving/TIME.png`, or those in `folder`: 255 moving, 0 static, else unknown."""

    def __init__(self, source: Source, folder: Path | None = None) -> None:
        beside = [path / "moving" for path in source.paths[:1] if (path / "moving").is_dir()]
        self._files = [file for each in ([folder] if folder else beside) for file in list_images(each)]
        self._times_s = np.array([_time_s(file) for file in self._files])

    def at(self, time_s: float) -> np.ndarray | None:
        [row] = nearest_in_time(np.array([time_s]), self._times_s, 1e-3) if self._files else [-1]
        return decode_image(self._files[row], cv2.IMREAD_GRAYSCALE) if row >= 0 else None


@dataclass(frozen=True)
class JudgedFrame:
    """Counts of keypoints. Topped-up ones are left out, so that every method is scored on the same."""

    keypoints: int = 0
    culled: int = 0
    moving: int = 0
    moving_culled: int = 0
    static: int = 0
    static_kept: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: count + getattr(other, name) for name, count in vars(self).items()})


def judge_frame(frame: Frame, culled: Culled, masks: MotionMasks | None) -> JudgedFrame:
    dynamic = culled.dynamic[~culled.topped_up]
    mask = masks.at(frame.time_s) if masks else None
    labels = np.full(len(dynamic), np.nan) if mask is None else sample(mask, culled.xy[~culled.topped_up])
    moving, static = (dynamic[labels == label] for label in (MOVING, STATIC))
    return JudgedFrame(len(dynamic), dynamic.sum(), len(moving), moving.sum(), len(static), (~static).sum())


def score_culling(
    frames: Sequence[JudgedFrame],
    estimate: Trajectory,
    tracked: np.ndarray,
    truth: Trajectory | None,
    alignment: str,
) -> Scores:
    def share(part: str, whole: str) -> float | None:
        count = sum(getattr(frame, whole) for frame in frames)
        return sum(getattr(frame, part) for frame in frames) / count if count else None

    path = score_path(estimate, tracked, truth, alignment)
    rates = {"moving_culled": share("moving_culled", "moving"), "static_kept": share("static_kept", "static")}
    return {
        "frames": path["frames"],
        "tracked_share": path["tracked_share"],
        "culled_share": share("culled", "keypoints"),
        **{name: rate for name, rate in rates.items() if rate is not None},
        **{name: path.get(name) for name in ("ate_m", "step_error_deg") if truth},
    }


def _time_s(file: Path) -> float:
    try:
        return float(to_seconds(np.array([float(file.stem)]))[0])
    except ValueError:
        raise TiepointError(f"{file}: a mask must be named by its frame's time") from None
