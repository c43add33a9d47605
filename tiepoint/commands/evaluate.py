"""`tiepoint evaluate` as a function."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.commands.options import Output, choice
from tiepoint.commands.runner import running
from tiepoint.core.errors import TiepointError
from tiepoint.core.options import Flag
from tiepoint.core.poses import Trajectory, rigid
from tiepoint.core.settings import check_name
from tiepoint.evaluation.pairing import describe_range
from tiepoint.evaluation.track_scores import score_box_files
from tiepoint.evaluation.trajectory import ALIGNMENTS, Comparison, compare, score_trajectory
from tiepoint.evaluation.trajectory_charts import drift_charts, paths_chart
from tiepoint.evaluation.truth import of_camera, read_true_poses
from tiepoint.io.text import read_text, split_fields, to_number
from tiepoint.io.trajectories import read_trajectory
from tiepoint.sources.addresses import refuse_addresses
from tiepoint.viz.charts import save_plots

SAMPLED_POSES = 1000


def evaluate(
    estimate: Annotated[str | Path, Flag("A file of poses, or of OTB or MOT boxes.")],
    truth: Annotated[str | Path, Flag("The true ones.")],
    output: Output,
    *,
    align: Annotated[str, choice(ALIGNMENTS)] = "rigid",
) -> dict[str, Any]:
    """Score an estimate against its truth. Returns the content of `metrics.json`.

    Example: tiepoint evaluate orbslam.txt groundtruth.txt --align similarity -o out
    """
    check_name(align, ALIGNMENTS, "alignment")
    refuse_addresses(estimate, truth)
    if _holds_boxes(Path(estimate)) and (Path(truth).is_dir() or _holds_boxes(Path(truth))):
        scores = score_box_files(Path(estimate), Path(truth))
        with running(output, "evaluate", [Path(estimate), Path(truth)], []) as run:
            return run.report(scores, {})
    estimated = read_trajectory(Path(estimate))
    true = read_true_poses(Path(truth))
    try:
        comparison = _compare(estimated, true, Path(truth))
        if comparison.possible(align) != align:
            raise TiepointError(f"{comparison.rotation_fault}, so use `align='rigid'`")
    except TiepointError as error:
        raise TiepointError(f"{estimate} and {truth}: {error}") from None
    true = comparison.truth
    with running(output, "evaluate", [Path(estimate), Path(truth)], ["preview.png"]) as run:
        save_plots(run.folder / "preview.png", paths_chart({"estimate": estimated}, true, align))
        if plots := drift_charts({"estimate": estimated}, true, align):
            save_plots(run.folder / "drift.png", *plots)
        notes = [f"only positions are scored: {fault}" for fault in [comparison.rotation_fault] if fault]
        return run.report(score_trajectory(estimated, true, align), {"alignment": align}, notes)


def _holds_boxes(path: Path) -> bool:
    """By its first row: OTB's has 4 values, and MOT's 6 to 10, from a frame and an identity.

    TUM's has 8 too, which end in a unit quaternion. A tracker that found nothing leaves an empty file.
    """
    rows = (split_fields(line) for line in read_text(path).splitlines())
    first = next((fields for fields in rows if fields and re.match(r"[-+.]?\d|nan", fields[0], re.I)), None)
    if first is None:
        return not path.stat().st_size
    if len(first) == 8:
        return bool(np.linalg.norm([to_number(field, path, 1) for field in first[4:]]) > 2)
    return 4 <= len(first) <= 10


def _compare(estimate: Trajectory, truth: Trajectory, truth_path: Path) -> Comparison:
    """An estimate of EuRoC may be the body's, as its truth is, or the camera's."""
    comparison = compare(estimate, truth)
    if len(comparison.rows) < 2:
        ranges = f"{describe_range(estimate)} against {describe_range(truth)}"
        raise TiepointError(f"fewer than two poses have a partner: {ranges}")
    if comparison.rotation_fault:
        comparison = replace(comparison, truth=of_camera(truth, truth_path))
    _check_quaternion_order(comparison)
    return comparison


def _check_quaternion_order(comparison: Comparison) -> None:
    """Eight columns with no header may put w first. Read wrongly, they turn unlike the other file."""
    stride = len(comparison.rows) // SAMPLED_POSES + 1
    own = comparison.estimate[::stride]
    true = comparison.partners[::stride]

    def error_deg(estimate: np.ndarray, truth: np.ndarray) -> float:
        return Comparison(estimate, np.arange(len(truth)), Trajectory(truth)).step_error("rigid")[1]

    def reread(poses: np.ndarray) -> np.ndarray:
        as_read = Rotation.from_matrix(poses[:, :3, :3]).as_quat()
        return rigid(Rotation.from_quat(as_read, scalar_first=True).as_matrix(), poses[:, :3, 3])

    if min(error_deg(reread(own), true), error_deg(own, reread(true))) < error_deg(own, true) / 4:
        raise TiepointError("one of them has its quaternions' w first; name its columns in a header line")
