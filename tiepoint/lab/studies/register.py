"""Registration methods side by side, on pairs with a true homography."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tiepoint.core.pixels import size_of
from tiepoint.core.scores import Scores
from tiepoint.evaluation.matches import CORRECT_PX
from tiepoint.evaluation.oxford import ImagePair, find_homography
from tiepoint.evaluation.registration import score_pair
from tiepoint.io.images import read_image
from tiepoint.io.outputs import read_json
from tiepoint.io.registrations import read_registration
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.viz.charts import Gallery
from tiepoint.viz.stitch import inlier_lines


def study_pairs(runs: Mapping[str, Path], pairs: Sequence[ImagePair]) -> Study:
    """Each run has a folder for every pair that it could register, and its settings in `about.json`."""
    scores = {
        method: {p.name: _score(run, p) for p in pairs if (run / p.name).exists()}
        for method, run in runs.items()
    }
    # The error of a method that registers harder pairs is not to be compared with one that gives them up.
    shared = [pair for pair in pairs if all(own.get(pair.name, {}).get("correct") for own in scores.values())]
    counts = {
        method: {
            "pair": range(1, len(pairs) + 1),
            "correct": [own.get(p.name, {}).get("correct", 0) for p in pairs],
        }
        for method, own in scores.items()
    }
    results = {method: _summarise(own, len(pairs), shared) for method, own in scores.items()}
    study = Study(results, read_json(next(iter(runs.values())) / "about.json"), long_form(counts))
    for pair in shared[len(shared) // 2 :][:1]:
        images = [read_image(pair.first), read_image(pair.second)]
        lines = {
            method: inlier_lines(images, read_registration(run / pair.name)) for method, run in runs.items()
        }
        study.show("inliers.jpg", f"Some of the inliers of pair {pair.name}", Gallery(lines))
    return study


def _score(run: Path, pair: ImagePair) -> Scores:
    truth = find_homography(pair.first, pair.second)
    return score_pair(read_registration(run / pair.name), truth, size_of(read_image(pair.first)))


def _summarise(scores: Mapping[str, Scores], total: int, shared: Sequence[ImagePair]) -> Scores:
    corner_errors = np.array([pair.get("corner_error_px", np.nan) for pair in scores.values()], float)
    return {
        "pairs": total,
        "registered": len(scores),
        "within_3px": (corner_errors <= CORRECT_PX).sum() / total,
        "wrong_by_30px": int((corner_errors > 30).sum()),
        "correct_per_pair": sum(pair.get("correct") or 0 for pair in scores.values()) / total,
        "rmse_px": np.array([scores[pair.name]["rmse_px"] for pair in shared], float).mean()
        if shared
        else None,
    }
