"""From what a user points at to a target's box."""

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.tracking.boxes import LEAST_SIDE_PX, check_box, visible_part

LEAST_CONTRAST = 4  # Grey levels.
FIRST_REACH_PX = 16
AIM_PX = 4  # A click may miss a speck by this much.


def check_prompt(prompt: np.ndarray, image: np.ndarray) -> None:
    """A box or a point must lie in the image, on something that can be seen."""
    text = ",".join(f"{value:g}" for value in prompt.ravel())
    if prompt.shape not in ((2,), (4,)) or not np.isfinite(prompt).all():
        raise TiepointError(f"target {text}: expected a box X,Y,W,H or a point X,Y")
    if len(prompt) == 4:
        check_box(prompt, image)
        grown = np.append(prompt[:2] - prompt[2:] / 2, 2 * prompt[2:])
        x, y, width, height = np.rint(visible_part(grown, image)).astype(int)
        if np.ptp(image[y : y + height, x : x + width], axis=(0, 1)).max() < LEAST_CONTRAST:
            raise TiepointError(f"box {text}: the picture is blank there; start where the target shows")
    elif not ((prompt >= 0) & (prompt <= np.subtract(image.shape[1::-1], 1))).all():
        raise TiepointError(f"point {text}: lies outside the {image.shape[1]}x{image.shape[0]} image")


def box_of(prompt: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A box as it is. For a point, the bounds of the patch there that differs from its surroundings."""
    box = prompt if len(prompt) == 4 else patch_at(prompt, image)
    if box is None:
        raise TiepointError(f"point {prompt[0]:g},{prompt[1]:g}: nothing stands out there; give a box")
    return box


def patch_at(point: np.ndarray, image: np.ndarray) -> np.ndarray | None:
    """The window doubles until the patch lies inside it, against the median colour of the window's rim."""
    x, y = np.rint(point).astype(int)
    reach = FIRST_REACH_PX
    while reach < max(image.shape):
        left = max(x - reach, 0)
        top = max(y - reach, 0)
        window = image[top : y + reach + 1, left : x + reach + 1].astype(np.float32)
        rim = np.vstack([window[0], window[-1], window[:, 0], window[:, -1]])
        contrast = np.abs(window - np.median(rim, axis=0)).max(axis=2)
        aim = cv2.circle(np.zeros(contrast.shape, np.uint8), (x - left, y - top), AIM_PX, 1, cv2.FILLED)
        _, peak, _, place = cv2.minMaxLoc(contrast, aim)
        clutter = np.percentile(np.abs(rim - np.median(rim, axis=0)).max(axis=1), 75)
        threshold = max(peak / 4, 2 * clutter, LEAST_CONTRAST)
        if peak > 1.5 * threshold:
            _, patches, stats, _ = cv2.connectedComponentsWithStats((contrast > threshold).view(np.uint8))
            box = stats[patches[place[::-1]], :4].astype(float)
            if (box[:2] > 0).all() and (box[:2] + box[2:] < contrast.shape[::-1]).all():
                return np.append(box[:2] + np.array([left, top]), box[2:].clip(LEAST_SIDE_PX))
        reach *= 2
    return None
