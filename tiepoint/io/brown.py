"""Brown's Photo Tour layout: sheets of 16x16 patches, a point id for each, and lists of pairs."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import decode_image, write_image
from tiepoint.io.text import read_numbers

SIDE = 64
ACROSS = 16
PER_SHEET = ACROSS * ACROSS
STANDARD_PAIRS = "m50_100000_100000_0.txt"


@dataclass(frozen=True)
class PatchPairs:
    """`patches` (P, 64, 64) uint8; `pairs` (N, 2) indices into them; `matching` (N,) bool."""

    patches: np.ndarray
    pairs: np.ndarray
    matching: np.ndarray


def read_pairs(folder: Path, count: int, matching_share: float, seed: int) -> PatchPairs:
    """A random choice from the folder's list of pairs. Only the patches that it uses are loaded."""
    lists = sorted(folder.glob(STANDARD_PAIRS)) or sorted(folder.glob("m50_*.txt"))
    if not lists:
        raise TiepointError(f"{folder}: holds no list of pairs (m50_*.txt)")
    rows = read_numbers(lists[0], (6, 7)).astype(int)
    matching = rows[:, 1] == rows[:, 4]
    random = np.random.default_rng(seed)
    positives = round(count * matching_share)
    chosen = []
    for kind, pool, wanted in (("", matching, positives), ("non-", ~matching, count - positives)):
        if pool.sum() < wanted:
            raise TiepointError(f"{lists[0]}: has {pool.sum()} {kind}matching pairs, but {wanted} are needed")
        chosen.append(random.choice(np.flatnonzero(pool), wanted, replace=False))
    order = random.permutation(np.concatenate(chosen))
    used, pairs = np.unique(rows[order][:, [0, 3]], return_inverse=True)
    return PatchPairs(_read_patches(folder, used), pairs.reshape(-1, 2), matching[order])


def read_points(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Every patch (P, 64, 64), and the id of the point that each shows."""
    points = read_numbers(folder / "info.txt", [2])[:, 0].astype(int)
    return _read_patches(folder, np.arange(len(points))), points


def write_set(folder: Path, patches: np.ndarray, points: np.ndarray, pairs: np.ndarray) -> None:
    """Write patches (P, 64, 64), their point ids (P,) and pairs (N, 2) of patch numbers."""
    for number, start in enumerate(range(0, len(patches), PER_SHEET)):
        sheet = patches[start : start + PER_SHEET]
        sheet = np.pad(sheet, ((0, PER_SHEET - len(sheet)), (0, 0), (0, 0)))
        image = sheet.reshape(ACROSS, ACROSS, SIDE, SIDE).swapaxes(1, 2).reshape(ACROSS * SIDE, -1)
        write_image(_sheet_path(folder, number), image)
    np.savetxt(folder / "info.txt", points, "%d 0")
    rows = np.column_stack([pairs[:, 0], points[pairs[:, 0]], pairs[:, 1], points[pairs[:, 1]]])
    np.savetxt(folder / f"m50_{len(pairs)}_{len(pairs)}_0.txt", rows, "%d %d 0 %d %d 0 0")


def _read_patches(folder: Path, numbers: np.ndarray) -> np.ndarray:
    patches = np.empty((len(numbers), SIDE, SIDE), np.uint8)
    sheets, places = np.divmod(numbers, PER_SHEET)
    for number in np.unique(sheets):
        path = _sheet_path(folder, number)
        image = decode_image(path, cv2.IMREAD_GRAYSCALE)
        if image.shape != (ACROSS * SIDE, ACROSS * SIDE):
            raise TiepointError(f"{path}: a sheet of patches must be 1024x1024")
        sheet = image.reshape(ACROSS, SIDE, ACROSS, SIDE).swapaxes(1, 2).reshape(-1, SIDE, SIDE)
        patches[sheets == number] = sheet[places[sheets == number]]
    return patches


def _sheet_path(folder: Path, number: int) -> Path:
    return folder / f"patches{number:04}.bmp"
