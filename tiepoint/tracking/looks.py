"""What a detected object looks like, by its colours."""

import cv2
import numpy as np

STRIPES = 4
PATCH = (24, 48)
BINS = (6, 5, 5)
RANGES = (0, 256, 98, 158, 98, 158)  # Of Lab. Most things are nearly grey, so the hues' bins are fine there.


def describe(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N, D) unit vectors: for stripes across each box, the roots of its histogram of brightness and hue.

    A colour counts less the more of it lies to the left and right, or a walker would look like the road.
    """
    looks = np.zeros((len(boxes), STRIPES, *BINS), np.float32)
    for look, box in zip(looks, boxes, strict=True):
        width = 2 * PATCH[0]
        step = box[2:] / PATCH
        image_from_patch = np.column_stack([np.diag(step), box[:2] - [box[2] / 2, 0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(image, image_from_patch, (width, PATCH[1]), None, flags, cv2.BORDER_REPLICATE)
        for stripe, pixels in enumerate(np.split(cv2.cvtColor(patch, cv2.COLOR_BGR2Lab), STRIPES)):
            pixels = pixels.clip(RANGES[::2], np.subtract(RANGES[1::2], 1)).astype(np.uint8)
            left, own, right = np.hsplit(pixels, [width // 4, 3 * width // 4])
            inner, outer = (
                cv2.calcHist([np.hstack(parts)], [0, 1, 2], None, BINS, RANGES)
                for parts in ([own], [left, right])
            )
            look[stripe] = inner**2 / (inner + 4 * outer + 1)
    looks = np.sqrt(looks.reshape(len(boxes), STRIPES * np.prod(BINS)))
    return looks / np.linalg.norm(looks, axis=1, keepdims=True).clip(1e-9)
