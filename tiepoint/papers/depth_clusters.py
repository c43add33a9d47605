"""Rules that say which keypoints lie on moving objects.

Each takes keypoints (N, 2), the depth image in metres and the movable objects' boxes (B, 4).
"""

import warnings
from collections.abc import Callable

import numpy as np

from tiepoint.core.pixels import inside, sample

Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
COMPONENTS = 3
CENTRE_SHARE = 0.1
LEAST_SPREAD_M = 0.1


def cull_by_depth(xy: np.ndarray, depth_m: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Su and Luo's rule: in each box, cull the cluster of depths nearest the depth at the box's centre."""
    depths = sample(depth_m, xy)
    dynamic = np.zeros(len(xy), bool)
    for box, members in zip(boxes, (inside(xy, boxes) & (depths[:, None] > 0)).T, strict=True):
        if len(np.unique(depths[members])) < COMPONENTS:
            dynamic |= members
            continue
        cluster_means_m = _cluster(depths[members])
        offsets = np.abs(cluster_means_m - _centre_depth_m(depth_m, box))
        dynamic[members] |= offsets == offsets.min()
    return dynamic


def cull_boxes(xy: np.ndarray, depth_m: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return np.any(inside(xy, boxes), axis=1)


def cull_nothing(xy: np.ndarray, depth_m: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return np.zeros(len(xy), bool)


def _cluster(depths_m: np.ndarray) -> np.ndarray:
    """For each depth, the mean of its component in a Gaussian mixture fitted by EM."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    column = depths_m[:, None].astype(np.float64)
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
        components = mixture.fit_predict(column)
    return mixture.means_[components, 0]


def _centre_depth_m(depth_m: np.ndarray, box: np.ndarray) -> float:
    """The median around the box's centre, in a window that grows until it holds a depth."""
    centre, reach = (box[:2] + box[2:]) / 2, np.maximum((box[2:] - box[:2]) / 2 * CENTRE_SHARE, 1)
    while True:  # Ends, because the box holds a keypoint with depth.
        (x0, y0), (x1, y1) = np.rint([centre - reach, centre + reach + 1]).astype(int).clip(0)
        window = depth_m[y0:y1, x0:x1]
        if window.any():
            return float(np.median(window[window > 0]))
        reach = reach * 2
