"""What the solver asks of a measurement that is not a landmark's. A new sensor is a new `Factor`."""

from typing import Any, Protocol

import numpy as np


class Factor(Protocol):
    """Residuals, in standard deviations, of some poses and of unknowns that the factor brings along.

    Poses (K, 4, 4) are `camera_from_world`. A step of one is a translation and a rotation, on its left.
    """

    values: np.ndarray
    """(V,): its own unknowns, to which steps are added. The solver leaves its result here."""

    def residuals(self, poses: np.ndarray, values: np.ndarray) -> np.ndarray: ...

    def linearise(self, poses: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, Any]:
        """The residuals (R,), and their sparse Jacobian (R, 6 K + V)."""


def block_jacobian(blocks: np.ndarray, columns: np.ndarray, width: int) -> Any:
    """Blocks (N, R, C), one below the other, whose columns lie at `columns` (N, C), as a sparse matrix."""
    from scipy import sparse

    count, rows, each = blocks.shape
    indices = np.broadcast_to(columns[:, None], blocks.shape).ravel()
    return sparse.csr_array(
        (blocks.ravel(), indices, np.arange(count * rows + 1) * each), (count * rows, width)
    )
