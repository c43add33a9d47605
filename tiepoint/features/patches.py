"""Cut the 64x64 patches that a learned descriptor sees."""

import cv2
import numpy as np

from tiepoint.core.keypoints import Keypoints, to_grey

SIDE = 64
SPAN_IN_SIZES = 10  # A patch's side, in keypoint diameters. SIFT's own window is 6.


def cut_patches(image: np.ndarray, keypoints: Keypoints) -> np.ndarray:
    """Grey patches (N, 64, 64), turned to each keypoint's angle and scaled to its size, as Brown's are."""
    steps = keypoints.size * SPAN_IN_SIZES / SIDE
    levels = np.rint(np.log2(steps)).astype(int).clip(0)  # Coarser levels keep large patches from aliasing.
    pyramid = [to_grey(image)]
    while len(pyramid) <= levels.max(initial=0):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    patches = np.empty((len(keypoints), SIDE, SIDE), np.uint8)
    for index, angle in enumerate(np.radians(keypoints.angle_deg)):
        axes = steps[index] * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        image_from_patch = np.column_stack([axes, keypoints.xy[index] - axes.sum(axis=1) * (SIDE - 1) / 2])
        patches[index] = cv2.warpAffine(
            pyramid[levels[index]],
            image_from_patch / 2 ** levels[index],
            (SIDE, SIDE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
    return patches
