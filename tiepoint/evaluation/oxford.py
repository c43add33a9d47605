"""The Oxford affine layout: `imgN` files, and the true homographies `H1toNp`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import list_images
from tiepoint.io.text import read_numbers


@dataclass(frozen=True)
class ImagePair:
    name: str
    first: Path
    second: Path


def list_pairs(folder: Path) -> list[ImagePair]:
    """The first image with each other one, for a scene or for a folder of scenes."""
    scenes = sorted({image.parent for pattern in ("img1.*", "*/img1.*") for image in folder.glob(pattern)})
    if not scenes:
        raise TiepointError(f"{folder}: holds no scene with an img1")
    pairs = []
    for scene in scenes:
        first, *others = (image for image in list_images(scene) if image.stem.startswith("img"))
        pairs += [
            ImagePair(f"{scene.name}-{other.stem.removeprefix('img')}", first, other) for other in others
        ]
    return pairs


def images_of(pairs: Iterable[ImagePair]) -> list[Path]:
    return sorted({image for pair in pairs for image in (pair.first, pair.second)})


def find_homography(first: Path, second: Path) -> np.ndarray | None:
    """The true `second_from_first`, if it lies beside the two images."""
    path = first.with_name(f"H{first.stem.removeprefix('img')}to{second.stem.removeprefix('img')}p")
    if first.absolute().parent != second.absolute().parent or not path.is_file():
        return None
    homography = read_numbers(path, [3])
    if len(homography) != 3:
        raise TiepointError(f"{path}: is not a 3x3 matrix")
    return homography
