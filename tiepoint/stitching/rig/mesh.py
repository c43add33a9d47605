"""The local warp: bend each view a little, so that matches meet in spite of parallax."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from tiepoint.stitching.rig.links import Links
from tiepoint.stitching.rig.rig import Mesh, bilinear

CELLS = 16  # Along a typical view's longer side.
STIFFNESS = 1.0
TENSION = 0.25
ANCHOR = 0.03
MOST_GAP_CELLS = 3


def fit_meshes(outlines: list[np.ndarray], links: Links, turn_px: float | None) -> list[Mesh]:
    """`outlines` (N, 2) and `links` are in the panorama's pixels, as the cameras alone put them."""
    step_px = float(np.median([np.ptp(outline, axis=0).max() for outline in outlines]) / CELLS)
    origins = [outline.min(axis=0) - step_px for outline in outlines]
    shapes = [(np.ptp(outline, axis=0)[::-1] // step_px).astype(int) + 4 for outline in outlines]
    starts = np.cumsum([0, *(shape.prod() for shape in shapes)])

    def weights_at(view: int, xy: np.ndarray) -> sparse.csr_array:
        nodes, shares = bilinear((xy - origins[view]) / step_px, shapes[view])
        rows = np.tile(np.arange(len(xy)), 4)
        return sparse.csr_array((shares.ravel(), (rows, starts[view] + nodes.ravel())), (len(xy), starts[-1]))

    link_gaps = [ends[1] - ends[0] for ends in links.values()]
    for own in link_gaps if turn_px else ():
        own[:, 0] -= np.rint(own[:, 0] / turn_px) * turn_px  # Views may meet across the cut of a full turn.
    meets = sparse.vstack(
        [
            weights_at(a, ends[0] + own / 2) - weights_at(b, ends[1] - own / 2)
            for ((a, b), ends), own in zip(links.items(), link_gaps, strict=True)
        ]
    )
    gaps = np.vstack(link_gaps)
    smooth = sparse.block_diag([smoothness(*shape) for shape in shapes])
    trust = 1.0 * (np.linalg.norm(gaps, axis=1) < MOST_GAP_CELLS * step_px)
    for _ in range(3):
        weighted = meets.T @ sparse.diags_array(trust)
        shifts = solve_symmetric(weighted @ meets + smooth, weighted @ gaps)
        trust = (trust > 0) / (1 + np.square((meets @ shifts - gaps) / (0.05 * step_px)).sum(axis=1))
    return [
        Mesh(origin=origin.tolist(), step_px=step_px, shifts=own.T.reshape(2, *shape).round(2).tolist())
        for origin, shape, own in zip(origins, shapes, np.split(shifts, starts[1:-1]), strict=True)
    ]


def solve_symmetric(matrix: sparse.sparray, values: np.ndarray) -> np.ndarray:
    factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve(values)


def smoothness(rows: int, columns: int, anchor: float = ANCHOR) -> sparse.csr_array:
    """The quadratic form that holds a grid's values against bending, stretching and leaving 0."""

    def along(count: int) -> np.ndarray:
        slope, bend = (np.diff(np.eye(count), order, axis=0) for order in (1, 2))
        return STIFFNESS**2 * bend.T @ bend + TENSION**2 * slope.T @ slope + anchor**2 / 2 * np.eye(count)

    return sparse.kronsum(along(columns), along(rows), "csr")
