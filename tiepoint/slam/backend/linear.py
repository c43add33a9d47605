"""Solve normal equations. A failure gives None, so that the optimisation that asked can be undone."""

from typing import Any

import numpy as np


def solve_sparse(normal: Any, sides: np.ndarray) -> np.ndarray | None:
    """For a symmetric positive definite matrix. SuperLU uses one thread, so its results repeat."""
    from scipy.sparse.linalg import splu

    try:
        solved = splu(normal.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(sides)
    except RuntimeError:  # SuperLU's word for a singular matrix.
        return None
    return solved if np.isfinite(solved).all() else None


def solve_dense(normal: np.ndarray, sides: np.ndarray) -> np.ndarray | None:
    try:
        solved = np.linalg.solve(normal, sides)
    except np.linalg.LinAlgError:
        return None
    return solved if np.isfinite(solved).all() else None
