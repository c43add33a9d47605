"""Su and Luo's rule for what moves, and its two baselines.

Each takes keypoints (N, 2), the depth image in metres and the movable objects' boxes (B, 4), and returns a
mask of the image. The rule is fitted to the keypoints, and the mask extends it to the tracker's own corners.
"""

import warnings
from functools import partial

import numpy as np

from tiepoint.core.pixels import inside, sample
from tiepoint.slam.masking.by_rule import RuleMasker
from tiepoint.slam.masking.objects import box_slices

COMPONENTS = 3
CENTRE_SHARE = 0.1
LEAST_SPREAD_M = 0.1


def cull_by_depth(xy: np.ndarray, depth_m: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """In each box, cull the cluster of keypoints' depths that is nearest the depth at the box's centre."""
    depths_m = sample(depth_m, xy)
    moving = np.zeros(depth_m.shape, bool)
    for box, members in zip(boxes, (inside(xy, boxes) & (depths_m[:, None] > 0)).T, strict=True):
        area = box_slices(box)
        is_object = depth_m[area] > 0
        if len(np.unique(depths_m[members])) >= COMPONENTS:
            centre_m = _centre_depth_m(depth_m, box)
            is_object[is_object] = _in_cluster(depths_m[members], centre_m, depth_m[area][is_object])
        moving[area] |= is_object
    return moving


def cull_boxes(xy: np.ndarray, depth_m: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    moving = np.zeros(depth_m.shape, bool)
    for box in boxes:
        moving[box_slices(box)] = True
    return moving


def cull_nothing(xy: np.ndarray, depth_m: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return np.zeros(depth_m.shape, bool)


paper = partial(RuleMasker, cull_by_depth)
box = partial(RuleMasker, cull_boxes)
none = partial(RuleMasker, cull_nothing)
assume_static = partial(RuleMasker, cull_nothing, detects=False)


def _in_cluster(keypoints_m: np.ndarray, centre_m: float, pixels_m: np.ndarray) -> np.ndarray:
    """Fit a Gaussian mixture to the keypoints' depths by EM: which pixels the object's component wins."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    column = keypoints_m[:, None].astype(np.float64)
    # The components start near, between and far, as the paper reasons about them. None may be thinner
    # than a body: three thin ones would share a person out, and two of them would survive.
    mixture = GaussianMixture(
        COMPONENTS,
        covariance_type="spherical",
        reg_covar=LEAST_SPREAD_M**2,
        means_init=np.linspace(column.min(), column.max(), COMPONENTS)[:, None],
        weights_init=np.full(COMPONENTS, 1 / COMPONENTS),
        precisions_init=np.full(COMPONENTS, LEAST_SPREAD_M**-2),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        used = np.unique(mixture.fit_predict(column))
    own = used[np.abs(mixture.means_[used, 0] - centre_m).argmin()]
    distinct_m, rows = np.unique(pixels_m, return_inverse=True)
    return (mixture.predict(distinct_m[:, None].astype(np.float64)) == own)[rows]


def _centre_depth_m(depth_m: np.ndarray, box: np.ndarray) -> float:
    """The median around the box's centre, in a window that grows until it holds a depth."""
    centre = (box[:2] + box[2:]) / 2
    reach = np.maximum((box[2:] - box[:2]) / 2 * CENTRE_SHARE, 1)
    while True:  # Ends, because the box holds a keypoint with depth.
        (x0, y0), (x1, y1) = np.rint([centre - reach, centre + reach + 1]).astype(int).clip(0)
        window = depth_m[y0:y1, x0:x1]
        if window.any():
            return float(np.median(window[window > 0]))
        reach = reach * 2
