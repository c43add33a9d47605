"""Freely licensed photos, from which the shipped descriptor is trained and chosen."""

from pathlib import Path

import cv2
import numpy as np

from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import photo

# No photo that trains or tests a descriptor appears in a scene that it is scored on.
PHOTOS = {
    "train": ("brick", "camera", "cat", "coffee", "grass", "immunohistochemistry"),
    "test": ("gravel", "coins"),
    "free": (
        *("brick", "camera", "cat", "coffee", "grass", "immunohistochemistry"),
        *("hubble_deep_field", "retina", "rocket", "text"),
    ),
}
COLLAGES = 50
SIDE = 512


def write_photos(folder: Path) -> None:
    """`free` also has collages of its photos, because ten of them hold too few different corners."""
    for use, names in PHOTOS.items():
        for name in names:
            write_image(folder / use / f"{name}.png", photo(name))
    random = np.random.default_rng(0)
    fills = [cv2.resize(photo(name)[..., 1], (SIDE, SIDE)) for name in PHOTOS["free"]]
    for number in range(COLLAGES):
        write_image(folder / f"free/collage{number}.png", _collage(fills, random))


def _collage(fills: list[np.ndarray], random: np.random.Generator) -> np.ndarray:
    """Overlapping shapes of all sizes, each a piece of a photo in a tone of its own."""
    image = fills[random.integers(len(fills))].copy()
    for size in np.sort(6 / random.uniform(0.001, 1, random.integers(100, 500)) ** 0.5)[::-1]:
        outline = random.normal(0, size, (random.integers(3, 7), 2))
        if random.random() < 0.4:
            axes = (random.uniform(0.2, 2, 2) * size).astype(int).tolist()
            outline = cv2.ellipse2Poly((0, 0), axes, int(random.integers(180)), 0, 360, 10)
        outline = (outline + random.uniform(0, SIDE, 2)).astype(np.int32)
        rows, columns = np.nonzero(cv2.fillPoly(np.zeros_like(image), [outline], 1))
        down, across = random.integers(SIDE, size=2)
        piece = fills[random.integers(len(fills))][(rows + down) % SIDE, (columns + across) % SIDE]
        image[rows, columns] = ((piece - 128.0) * random.random() + random.uniform(40, 215)).clip(0, 255)
    return cv2.GaussianBlur(image, (0, 0), 0.7)
