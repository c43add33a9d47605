"""The local warp: bend each view a little, so that matches meet in spite of parallax."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from tiepoint.stitching.rig.adjustment import Links
from tiepoint.stitching.rig.rig import Mesh

CELLS = 16  # Along a typical view's longer side.
STIFFNESS, TENSION, ANCHOR = 1.0, 0.25, 0.03


def fit_meshes(outlines: list[np.ndarray], links: Links) -> list[Mesh]:
    """`outlines` (N, 2) and `links` are in the panorama's pixels, as the cameras alone put them."""
    step_px = float(np.median([np.ptp(outline, axis=0).max() for outline in outlines]) / CELLS)
    origins = [outline.min(axis=0) - step_px for outline in outlines]
    shapes = [(np.ptp(outline, axis=0)[::-1] // step_px).astype(int) + 4 for outline in outlines]
    starts = np.cumsum([0, *(shape.prod() for shape in shapes)])

    def weights_at(view: int, xy: np.ndarray) -> sparse.csr_array:
        cells = ((xy - origins[view]) / step_px)[:, ::-1].clip(0, shapes[view] - 1.001)
        steps = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
        shares = np.where(steps, cells[:, None] % 1, 1 - cells[:, None] % 1).prod(axis=2)
        nodes = starts[view] + (cells.astype(int)[:, None] + steps) @ [shapes[view][1], 1]
        return sparse.csr_array(
            (shares.ravel(), (np.arange(nodes.size) // 4, nodes.ravel())), (len(xy), starts[-1])
        )

    meets = sparse.vstack(
        [weights_at(a, ends.mean(0)) - weights_at(b, ends.mean(0)) for (a, b), ends in links.items()]
    )
    gaps = np.vstack([ends[1] - ends[0] for ends in links.values()])
    smooth = sparse.block_diag([_smoothness(*shape) for shape in shapes])
    trust = 1.0 * (
        np.linalg.norm(gaps, axis=1) < 3 * step_px
    )  # A match across a full circle's cut is no parallax.
    for _ in range(3):
        weighted = meets.T @ sparse.diags_array(trust)
        shifts = spsolve((weighted @ meets + smooth).tocsc(), weighted @ gaps)
        trust = (trust > 0) / (1 + np.square((meets @ shifts - gaps) / (0.05 * step_px)).sum(axis=1))
    return [
        Mesh(origin=origin.tolist(), step_px=step_px, shifts=own.T.reshape(2, *shape).round(2).tolist())
        for origin, shape, own in zip(origins, shapes, np.split(shifts, starts[1:-1]), strict=True)
    ]


def _smoothness(rows: int, columns: int) -> sparse.csr_array:
    def along(count: int) -> np.ndarray:
        slope, bend = (np.diff(np.eye(count), order, axis=0) for order in (1, 2))
        return STIFFNESS**2 * bend.T @ bend + TENSION**2 * slope.T @ slope + ANCHOR**2 / 2 * np.eye(count)

    return sparse.kronsum(along(columns), along(rows), "csr")
