"""What int8 costs the default detector: `python -m benchmarks.int8 SIZE IMAGE...`.

For scale, the float32 model is also compared with itself on the same images saved as JPEG at quality 90.
"""

import sys
import time
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from tiepoint.core.detections import Detections, Detector
from tiepoint.core.pixels import intersection_over_union
from tiepoint.detectors.registry import load_detector

SURE = 0.7


def overlaps(first: Sequence[Detections], second: Sequence[Detections]) -> np.ndarray:
    """For each sure box of either side, its IoU with its partner of that class on the other side, or 0."""
    values: list[float] = []
    for own, other in zip([*first, *second], [*second, *first], strict=True):
        sure = own[own.scores > SURE]
        table = intersection_over_union(sure.boxes[:, None], other.boxes)
        table *= sure.labels[:, None] == other.labels
        paired = table[linear_sum_assignment(table, maximize=True)]
        values += [*paired, *[0] * (len(sure) - len(paired))]
    return np.array(values)


def timed(detector: Detector, images: list[np.ndarray]) -> tuple[Sequence[Detections], float]:
    start = time.process_time()
    return detector(images), (time.process_time() - start) / len(images)


def main(size: int, files: list[str]) -> None:
    images = [cv2.imread(file) for file in files]
    saved = [
        cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 1) for image in images
    ]
    exact = load_detector(device="cpu", size=size, int8=False)
    reference, seconds = timed(exact, images)
    print(f"float32: {seconds:.3f} s of CPU an image")
    trials = {"int8": (load_detector(device="cpu", size=size), images), "float32 on JPEG": (exact, saved)}
    for name, (detector, inputs) in trials.items():
        found, seconds = timed(detector, inputs)
        values = overlaps(reference, found)
        paired = values[values > 0.5]
        print(f"{name}: {seconds:.3f} s; {len(paired)} of {len(values)} paired, at IoU {paired.mean():.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
