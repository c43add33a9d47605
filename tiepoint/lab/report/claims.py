"""What each paper reports, set against what was measured. Verdicts are computed, never typed in."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

from tiepoint.lab.report.studies import Results

# Accuracy with and without the class filter, at 50, 100 and 200 keypoints.
STEREO_TABLE = {
    "one object": {50: (0.956, 0.842), 100: (0.922, 0.803), 200: (0.893, 0.765)},
    "two objects": {50: (0.947, 0.836), 100: (0.909, 0.781), 200: (0.886, 0.750)},
    "many objects": {50: (0.928, 0.813), 100: (0.899, 0.778), 200: (0.872, 0.732)},
}


@dataclass(frozen=True)
class Claim:
    text: str
    published: str
    measured: str
    holds: bool


def cull_claims(results: Results) -> Iterator[Claim]:
    for name, culled in _measured(results, "moving_culled", "paper"):
        yield Claim(
            f"{name}: over 94% of moving keypoints are culled", "over 94%", f"{culled:.1%}", culled > 0.94
        )
    for name, paper, box in _measured(results, "static_kept", "paper", "box"):
        text = f"{name}: more static keypoints are kept than when whole boxes are culled"
        yield Claim(text, "no figure", f"{paper:.1%} against {box:.1%}", paper > box)


def stereo_claims(results: Results) -> Iterator[Claim]:
    for group, by_count in STEREO_TABLE.items():
        for count, (filtered, plain) in by_count.items():
            rows = (f"paper/{count}/{group}", f"plain/{count}/{group}")
            for name, ours, ours_plain in _measured(results, "accuracy", *rows):
                matches = " / ".join(f"{results[name][row]['matches']:g}" for row in rows)
                yield Claim(
                    f"{name}, {group}, {count} keypoints: the filter beats plain ORB",
                    f"{filtered:.3f} / {plain:.3f}",
                    f"{ours:.3f} / {ours_plain:.3f} ({matches} matches)",
                    ours > ours_plain,
                )


def register_claims(results: Results) -> Iterator[Claim]:
    for name, learned, sift in _measured(results, "correct_per_pair", "paper", "sift"):
        text = f"{name}: the learned descriptor gives more correct matches than SIFT"
        yield Claim(text, _ratio(287, 216), _ratio(learned, sift), learned > sift)
    for name, learned, sift in _measured(results, "rmse_px", "paper", "sift"):
        yield Claim(
            f"{name}: its matches have a lower RMSE",
            _ratio(0.792, 0.828),
            _ratio(learned, sift),
            learned < sift,
        )


def odometry_claims(results: Results) -> Iterator[Claim]:
    comparisons = (
        ("attention lowers the rotation error", "step_error_deg", "deepca", "cnn-lstm"),
        ("attention lowers the translation error", "step_error_m", "deepca", "cnn-lstm"),
        ("training both ways lowers the rotation error", "step_error_deg", "deepca-cons", "deepca"),
        ("the network's rotation beats the mean motion's", "step_error_deg", "deepca-cons", "mean-motion"),
    )
    for text, measure, better, worse in comparisons:
        if rows := list(_measured(results, measure, better, worse)):
            ours, other = (mean(row[column] for row in rows) for column in (1, 2))
            yield Claim(f"{text} (mean {measure})", "no figure", _ratio(ours, other), ours < other)


def track_claims(results: Results) -> Iterator[Claim]:
    if rows := list(_measured(results, "iterations", "paper", "meanshift")):
        ours, plain = (sum(row[column] for row in rows) for column in (1, 2))
        yield Claim(
            "fewer Meanshift iterations in all", "2 against 7 in one frame", _ratio(ours, plain), ours < plain
        )
    for name, ours, plain in _measured(results, "success_auc", "paper", "meanshift"):
        text = f"{name}: the target is held at least as well as by plain Meanshift (success AUC)"
        yield Claim(
            text, "pictures only", f"{ours:.3f} against {plain:.3f}", round(ours, 3) >= round(plain, 3)
        )


def _measured(results: Results, measure: str, *methods: str) -> Iterator[tuple]:
    """The name and values of each sequence on which all the methods have the measure."""
    for name, rows in results.items():
        if all(measure in rows.get(method, {}) for method in methods):
            yield name, *(rows[method][measure] for method in methods)


def _ratio(ours: float, other: float) -> str:
    first, second = (f"{value:.0f}" if value >= 100 else f"{value:.3g}" for value in (ours, other))
    return f"{first} against {second}" + (f" (ratio {ours / other:.2f})" if other else "")
