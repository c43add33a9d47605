"""One figure of merit for a contender's output, by tiepoint's own measures."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.inputs import FPS
from tiepoint.core.pixels import size_of
from tiepoint.evaluation.matches import corner_error_px, judge_stereo
from tiepoint.evaluation.track_scores import score_box_files
from tiepoint.evaluation.tracking import success_curve
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.boxes import read_boxes
from tiepoint.io.images import list_images, read_16bit, read_image
from tiepoint.io.tables import read_table, stack
from tiepoint.io.trajectories import read_trajectory


def ate(origin: Path, output: Path, alignment: str = "rigid") -> str:
    truth = find_true_poses(origin)
    assert truth is not None
    if truth.times is None:
        truth = replace(truth, times=np.arange(len(truth.positions)) / FPS)
    return (
        f"ATE {score_trajectory(read_trajectory(output / 'trajectory.txt'), truth, alignment)['ate_m']:.3f} m"
    )


def scaled_ate(origin: Path, output: Path) -> str:
    return ate(origin, output, "similarity")


def correct(origin: Path, output: Path) -> str:
    """Of the first pair's matches."""
    table = output / "matches.parquet"
    ends = (
        stack(read_table(table, "matches"), "x0", "y0", "x1", "y1")
        if table.exists()
        else np.load(output / "000000.npy")
    )
    truth = read_16bit(list_images(origin / "disp_noc_0")[0], "disparity") / 256
    return f"{judge_stereo(ends[:, :2], ends[:, 2:], truth)[1].mean():.1%} correct"


def corner_error(origin: Path, output: Path) -> str:
    size = size_of(read_image(list_images(origin)[0]))
    error_px = corner_error_px(np.loadtxt(output / "homography.txt"), np.loadtxt(origin / "H1to2p"), size)
    return f"{error_px:.2f} px"


def success(origin: Path, output: Path) -> str:
    boxes = read_boxes(output / "boxes.txt")
    return f"AUC {success_curve(boxes, np.asarray(find_true_boxes(origin))[: len(boxes)]).mean():.3f}"


def identities(origin: Path, output: Path) -> str:
    return f"IDF1 {score_box_files(output / 'mot.txt', origin)['idf1']:.3f}"
