"""Score a stitched scene."""

from pathlib import Path

import numpy as np

from tiepoint.metrics.matches import corner_error_px
from tiepoint.outputs import Scores, read_json
from tiepoint.stitch.inputs import Inputs
from tiepoint.tables import read_table


def score_scene(registration: Path, fusion: Path, inputs: Inputs) -> Scores:
    overlaps = read_table(fusion / "overlaps.parquet", "overlaps")
    frames = read_table(registration / "matches.parquet", "matches", ["frame"])["frame"]
    shared_px, squared_error = overlaps["overlap_px"].sum(), overlaps["squared_error"].sum()
    scores: Scores = {
        "frames": len(overlaps["frame"]),
        "inliers": len(frames) / len(np.unique(frames)),
        "overlap_psnr_db": 10 * np.log10(255**2 * shared_px / squared_error) if squared_error else None,
        "painted_out_share": overlaps["ghost_px"].sum() / shared_px,
    }
    truth = _find_left_from_right(inputs)
    if truth is not None:
        rows = read_table(registration / "homographies.parquet", "homographies")
        size = read_json(fusion / "rig.json")["views"][1]["size"]
        instants = rows["reference_from_view"].reshape(-1, 2, 3, 3)
        errors = [corner_error_px(np.linalg.solve(left, right), truth, size) for left, right in instants]
        scores["corner_error_px"] = float(np.mean(errors))
    return scores


def _find_left_from_right(inputs: Inputs) -> np.ndarray | None:
    """A `truth.json` beside inputs named `left` and `right` holds their true homography."""
    path = inputs.paths[0].with_name("truth.json")
    if [source.stem for source in inputs.paths] != ["left", "right"] or not path.is_file():
        return None
    truth = read_json(path).get("left_from_right")
    return None if truth is None else np.array(truth, np.float64)
