"""ORB-SLAM3's vocabulary: the published one if pyorbslam3 has it, or else one trained on the samples."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pyorbslam3

TRAINED = Path(sys.prefix, "orb-vocabulary.txt")
BRANCHES = 10
LEVELS = 5
PHOTOS = 400


def vocabulary() -> Path:
    with suppress(FileNotFoundError):
        return Path(pyorbslam3.vocabulary_path(download=False))
    if not TRAINED.exists():
        # DBoW2's header: the branches, the levels, L1 scores and TF-IDF weights. ORB-SLAM3 groups features
        # four levels above the last, so the count is the published vocabulary's.
        TRAINED.write_text("\n".join([f"{BRANCHES} 6 0 0", *_train(Path(os.environ["TIEPOINT_DATA"]))]))
    return TRAINED


def _train(samples: Path) -> Iterator[str]:
    """A line for each node of a k-means tree: its parent, whether it is a word, its centre and its weight."""
    files = sorted(samples.rglob("*.jpg"))
    orb = cv2.ORB_create(1000)
    found = [orb.detectAndCompute(cv2.imread(file), None)[1] for file in files[:: len(files) // PHOTOS + 1]]
    found = [own for own in found if own is not None]
    bits = np.unpackbits(np.vstack(found), axis=1)
    photos = np.repeat(np.arange(len(found)), [len(own) for own in found])
    numbers = count(1)

    def children(parent: int, rows: np.ndarray, level: int) -> Iterator[str]:
        stop = (cv2.TERM_CRITERIA_MAX_ITER, 5, 0)
        labels = cv2.kmeans(np.float32(bits[rows]), BRANCHES, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1].ravel()
        for own in (rows[labels == label] for label in np.unique(labels)):
            number = next(numbers)
            is_word = level == LEVELS or len(own) <= BRANCHES
            centre = " ".join(map(str, np.packbits(bits[own].mean(axis=0) > 0.5)))
            yield f"{parent} {is_word:d} {centre} {is_word * np.log(len(found) / len(set(photos[own]))):.4f}"
            yield from () if is_word else children(number, own, level + 1)

    return children(0, np.arange(len(bits)), 1)


if __name__ == "__main__":
    vocabulary()
