"""The report's five sections: what each job is, and which studies it shows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tiepoint.lab.report import claims
from tiepoint.lab.report.studies import Stored


@dataclass(frozen=True)
class Chapter:
    """`kinds` are folders under `results/`; the claims are tested on the studies of kind `judged`."""

    title: str
    method: str
    kinds: tuple[str, ...]
    judged: str
    claims: Callable[[Sequence[Stored]], Iterator[claims.Claim]]
    best_published: str = ""


SECTIONS = (
    Chapter(
        "Culling moving keypoints",
        "Su and Luo cluster the depths in each detected box, and cull the cluster at the box's centre. The"
        " baselines cull whole boxes, or nothing. The default adds geometry and a keyframe map, and"
        " assume-static is that map with culling off. All are scored on the same keypoints."
        " ATE is after rigid alignment.",
        ("cull",),
        "cull",
        claims.cull_claims,
        "ATE on the whole of Bonn crowd: NGD-SLAM 0.024 m, ACEFusion 0.016 m. On TUM fr3 walking xyz,"
        " static, rpy and halfsphere: ORB-SLAM2 0.721, 0.387, 0.784 and 0.467 m; DynaSLAM 0.016, 0.007, 0.035"
        " and 0.030 m; NGD-SLAM 0.015, 0.007, 0.034 and 0.024 m.",
    ),
    Chapter(
        "Stereo matching by object",
        "Zhang and Niu keep an ORB match only if both ends lie in boxes of one class. Here a match is correct"
        " within 3 px of the true disparity, and pairs are grouped by how many objects were detected in the"
        " left view. The paper's two objects are a person and a bicycle, and its many are an indoor rig's."
        " The default searches along the rows, keeps the background, and ranges each object.",
        ("stereo",),
        "stereo",
        claims.stereo_claims,
    ),
    Chapter(
        "Stitching with a learned descriptor",
        "He, Fan, Qin and Shen describe SIFT keypoints with a two-tower network, and paint ghosts out in the"
        " gradient domain. The baseline is SIFT with a plain blend. The paper does not explain its test, so"
        " only the ratios can be compared. The default confirms its matches by the pixels, and steers"
        " its seams around people; hardnet is its descriptor alone, in the baseline's place.",
        ("descriptors", "register", "stitch"),
        "register",
        claims.register_claims,
        "False positives at 95% recall on Brown's patches: SIFT 26.55%, MatchNet 8.05%, TFeat 6.64%,"
        " HardNet+ 1.51%. Patches cut from warped photos are much easier than those.",
    ),
    Chapter(
        "Visual odometry",
        "Xiong and Liu regress relative poses with a FlowNet encoder, channel attention and an LSTM. The"
        " baseline, cnn-lstm, has no attention, and mean-motion sees no image. The default is geometric."
        " A network's figures are means over its trainings, and it takes several to settle a claim.",
        ("odometry-training", "odometry"),
        "odometry",
        claims.odometry_claims,
        "Drift on KITTI 03-07 and 10, in % and degrees per 100 m: VISO2-M 17.48 / 16.52, DeepVO 5.96 / 6.12,"
        " VISO2-S 1.89 / 1.96, DF-VO 1.49 / 0.31, ORB-SLAM2 stereo 0.53 / 0.20. The paper places its"
        " full-size network ahead of VISO2-M, close to DeepVO and behind VISO2-S.",
    ),
    Chapter(
        "Bird tracking",
        "Zhou and others predict the bird's jump from SURF matches, and start Meanshift there. The baseline"
        " is plain kernel Meanshift. The default is a correlation filter with a colour model.",
        ("track",),
        "track",
        claims.track_claims,
        "Success AUC on OTB-100: kernel Meanshift 0.326, CSRT 0.510, ECO 0.678,"
        " SiamRPN++ 0.696, LoRAT-L 0.723.",
    ),
)
