"""What each paper reports, set against what was measured.

A claim holds, or fails, only if the 95% confidence interval of its margin leaves out zero.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.lab.report.studies import Stored

HOLDS = "holds"
FAILS = "does not hold"
OPEN = "not settled"
# Accuracy with and without the class filter, at 50, 100 and 200 keypoints.
STEREO_TABLE = {
    "one object": {50: (0.956, 0.842), 100: (0.922, 0.803), 200: (0.893, 0.765)},
    "two objects": {50: (0.947, 0.836), 100: (0.909, 0.781), 200: (0.886, 0.750)},
    "many objects": {50: (0.928, 0.813), 100: (0.899, 0.778), 200: (0.872, 0.732)},
}


@dataclass(frozen=True)
class Claim:
    """`margin` is positive where the claim is right, and uncertain by `uncertainty` either way."""

    text: str
    published: str
    measured: str
    margin: float
    uncertainty: float

    @property
    def verdict(self) -> str:
        return OPEN if abs(self.margin) <= self.uncertainty else HOLDS if self.margin > 0 else FAILS


def cull_claims(studies: Sequence[Stored]) -> Iterator[Claim]:
    culled = [(share, 0.94) for [share] in _measured(studies, "moving_culled", "paper")]
    yield from _paired("Over 94% of moving keypoints are culled", "over 0.94", culled, "sequence")
    text = "More static keypoints are kept than when whole boxes are culled"
    yield from _paired(text, "no figure", _measured(studies, "static_kept", "paper", "box"), "sequence")


def stereo_claims(studies: Sequence[Stored]) -> Iterator[Claim]:
    """By Agresti and Caffo's interval for two shares' difference, which takes matches as independent."""
    for study in studies:
        for group, by_count in STEREO_TABLE.items():
            for count, (filtered, plain) in by_count.items():
                rows = (f"paper/{count}/{group}", f"plain/{count}/{group}")
                for accuracy in _measured([study], "accuracy", *rows):
                    matches = np.array([study.results[row]["judged"] for row in rows])
                    shares = (matches * accuracy + 1) / (matches + 2)
                    yield Claim(
                        f"{study.sequence}, {group}, {count} keypoints: the filter beats plain ORB",
                        f"{filtered:.3f} / {plain:.3f}",
                        f"{accuracy[0]:.3f} / {accuracy[1]:.3f} (of {matches[0]:g} / {matches[1]:g} matches)",
                        shares[0] - shares[1],
                        1.96 * math.sqrt(np.sum(shares * (1 - shares) / (matches + 2))),
                    )


def register_claims(studies: Sequence[Stored]) -> Iterator[Claim]:
    both = [study for study in studies if {"paper", "sift"} <= set(study.results)]
    correct = [
        pair
        for s in both
        for pair in zip(s.plotted("paper", "correct"), s.plotted("sift", "correct"), strict=True)
    ]
    text = "The learned descriptor gives more correct matches than SIFT"
    yield from _paired(text, _against(287, 216), correct, "pair")
    errors = _measured(studies, "rmse_px", "paper", "sift")
    yield from _paired("Its matches have a lower RMSE", _against(0.792, 0.828), errors, "benchmark", sign=-1)


def odometry_claims(studies: Sequence[Stored]) -> Iterator[Claim]:
    """One training's luck shows on all its test sequences alike, so each training counts once."""
    by_training = defaultdict(list)
    for study in studies:
        for repeat in dict.fromkeys(row.partition("/")[2] for row in study.results if "/" in row) or [""]:
            own = {name: study.results.get(f"{name}/{repeat}", row) for name, row in study.results.items()}
            by_training[repr(study.about.get("networks")), repeat].append(replace(study, results=own))
    for text, measure, *methods in (
        ("Attention lowers the rotation error (°)", "step_error_deg", "deepca", "cnn-lstm"),
        ("Attention lowers the translation error (m)", "step_error_m", "deepca", "cnn-lstm"),
        ("Training both ways lowers the rotation error (°)", "step_error_deg", "deepca-cons", "deepca"),
        (
            "The network's rotation beats the mean motion's (°)",
            "step_error_deg",
            "deepca-cons",
            "mean-motion",
        ),
    ):
        tests = [_measured(own, measure, *methods) for own in by_training.values()]
        yield from _paired(
            text, "no figure", [np.mean(own, axis=0) for own in tests if own], "training", sign=-1
        )


def track_claims(studies: Sequence[Stored]) -> Iterator[Claim]:
    iterations = _measured(studies, "iterations", "paper", "meanshift")
    yield from _paired(
        "Meanshift needs fewer iterations", "2 against 7 in one frame", iterations, "sequence", -1
    )
    success = _measured(studies, "success_auc", "paper", "meanshift")
    text = "The target is held better than by plain Meanshift (success AUC)"
    yield from _paired(text, "pictures only", success, "sequence")


def _measured(studies: Sequence[Stored], measure: str, *methods: str) -> list[list]:
    """The methods' values, for each sequence on which all have the measure."""
    rows = ([study.value(method, measure) for method in methods] for study in studies)
    return [row for row in rows if None not in row]


def _paired(text: str, published: str, pairs: Sequence, unit: str, sign: int = 1) -> Iterator[Claim]:
    """That the first of each pair is the larger, or with `sign` -1 the smaller, by Student's interval."""
    from scipy.special import stdtrit

    if count := len(pairs):
        ours, others = np.array(pairs, float).T
        margins = sign * (ours - others)
        uncertainty = stdtrit(count - 1, 0.975) * margins.std(ddof=1) / count**0.5 if count > 1 else math.inf
        measured = f"{_against(ours.mean(), others.mean())}, over {count} {unit}{'s' * (count > 1)}"
        yield Claim(text, published, measured, margins.mean(), uncertainty)


def _against(ours: float, other: float) -> str:
    first, second = (f"{value:.0f}" if value >= 100 else f"{value:.3g}" for value in (ours, other))
    return f"{first} against {second}" + (f" (ratio {ours / other:.2f})" if other else "")
