"""The few measures that stand for each job, in the report's first table and in DVC's metrics."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Headline:
    """`rows` are those of the paper's method, the default and the baseline, in studies of `kind`."""

    kind: str
    measure: str
    text: str
    rows: tuple[str, str, str]
    published: str = "n/a"


HEADLINES = (
    Headline(
        "cull", "moving_culled", "Cull: moving keypoints culled", ("paper", "default", "box"), "over 0.94"
    ),
    Headline("cull", "ate_m", "Cull: ATE (m)", ("paper", "default", "none")),
    Headline(
        "stereo",
        "accuracy",
        "Stereo: correct matches at 200 keypoints",
        ("paper/200/all pairs", "default/200/all pairs", "plain/200/all pairs"),
        "0.872 to 0.893",
    ),
    Headline(
        "register",
        "correct_per_pair",
        "Register: correct inliers",
        ("paper", "default", "sift"),
        "1.33 times SIFT's",
    ),
    Headline("stitch", "ghosted_share", "Stitch: walkers not shown whole", ("paper", "default", "sift")),
    Headline(
        "odometry",
        "step_error_deg",
        "Odometry: rotation error of a step (°)",
        ("deepca-cons", "default", "mean-motion"),
    ),
    Headline("track", "success_auc", "Track: success AUC", ("paper", "default", "meanshift")),
)
