"""A long memory of what is the target and what is not, as ridge regression on the network's features.

SAM remembers a few frames, so a neighbour that once touched the mask stays in it. This remembers them all.
"""

from collections import deque

import cv2
import numpy as np

from tiepoint.tracking.sam import SIDE, Features

CELLS = SIDE // 8
RATE = 0.03
FIRST_WEIGHT = 0.2  # The prompted frame is never forgotten.
RIDGE = 1e-3
SOLVE_EVERY = 3
KEPT_SOLUTIONS = 8


def cell_vectors(features: Features, pixels: np.ndarray) -> np.ndarray:
    """(CELLS², D): the three scales' features, each of unit length, the colours, and a constant."""
    coarse = features["coarse"][0].repeat(2, axis=1).repeat(2, axis=2)
    fine = features["fine"][0].reshape(-1, CELLS, 2, CELLS, 2).sum(axis=(2, 4))
    parts = [planes.reshape(len(planes), -1).T for planes in (coarse, features["middle"][0], fine)]
    units = [part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts]
    return np.hstack([*units, _colour_shares(pixels), np.ones((CELLS**2, 1), np.float32)])


def _colour_shares(pixels: np.ndarray) -> np.ndarray:
    """(CELLS², 64): the roots of each cell's colour histogram. To the network, all players look alike."""
    bins = (pixels >> 6) @ np.array([16, 4, 1])
    cells = np.arange(CELLS**2).reshape(CELLS, CELLS).repeat(8, axis=0).repeat(8, axis=1)
    counts = np.bincount((64 * cells + bins).ravel(), minlength=64 * CELLS**2)
    return np.sqrt(counts.reshape(-1, 64) / 64).astype(np.float32)


class Classifier:
    def __init__(self, vectors: np.ndarray, mask: np.ndarray) -> None:
        self._first = self._recent = _normal_equations(vectors, mask, ~mask)
        self._count = 0
        self._solutions: deque[np.ndarray] = deque(maxlen=KEPT_SOLUTIONS)
        self.solve()

    def scores(self, vectors: np.ndarray, earlier: bool = False) -> np.ndarray:
        """(SIDE, SIDE): about 1 on the target and -1 on its background.

        `earlier` asks the classifier of some 24 frames ago, which has not learned a recent mistake.
        """
        weights = self._solutions[0 if earlier else -1]
        return cv2.resize((vectors @ weights).reshape(CELLS, CELLS), (SIDE, SIDE))

    def learn(self, vectors: np.ndarray, mask: np.ndarray, background: np.ndarray) -> None:
        """Pixels in neither are left out: learning from its own verdicts would make them permanent."""
        self._count += 1
        rate = max(RATE, 1 / (self._count + 3))
        self._recent = (1 - rate) * self._recent + rate * _normal_equations(vectors, mask, background)
        if self._count % SOLVE_EVERY == 0:
            self.solve()

    def solve(self) -> None:
        system = self._recent + FIRST_WEIGHT * self._first
        matrix = system[:, :-1] + RIDGE * np.eye(len(system), dtype=np.float32)
        self._solutions.append(cv2.solve(matrix, system[:, -1:].copy(), flags=cv2.DECOMP_CHOLESKY)[1])


def _normal_equations(vectors: np.ndarray, mask: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(D, D + 1): X'WX beside X'Wy, where the target and its background weigh the same in all."""
    shares = (
        cv2.resize(np.float32(part), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        for part in (mask, background)
    )
    own, other = (share.ravel() / max(share.sum(), 1) for share in shares)
    weighted = vectors * np.sqrt(own + other)[:, None]
    return np.column_stack([weighted.T @ weighted, vectors.T @ (own - other)])
