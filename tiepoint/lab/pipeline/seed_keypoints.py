"""Write the keypoints from which the default registration starts, as the views of one frame."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tiepoint.evaluation.oxford import ImagePair, images_of
from tiepoint.io.features import write_keypoints
from tiepoint.io.images import read_image
from tiepoint.sources.base import Source
from tiepoint.sources.derived import until_damaged
from tiepoint.stitching.registration.described import quick_keypoints
from tiepoint.stitching.registration.registrar import SEED_PIXELS
from tiepoint.stitching.rig.backgrounds import backgrounds
from tiepoint.stitching.rig.calibration import matching_pixels


def write_pairs_seeds(path: Path, pairs: Iterable[ImagePair], count: int) -> None:
    _write(path, map(read_image, images_of(pairs)), count, SEED_PIXELS)


def write_rig_seeds(path: Path, source: Source, count: int) -> None:
    images = backgrounds(until_damaged(source), source.view_names, source.is_still)
    _write(path, images, count, matching_pixels(len(images), source.is_still))


def _write(path: Path, images: Iterable[np.ndarray], count: int, pixels: int) -> None:
    write_keypoints(path, [(0, (quick_keypoints(image, count, pixels) for image in images))], "sift", count)
