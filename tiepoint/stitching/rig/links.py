"""Which views join which."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csgraph

from tiepoint.core.errors import TiepointError


def strongest_tree(
    names: Sequence[str], inliers: Mapping[tuple[int, int], int], may_leave_out: bool = False
) -> list[tuple[int, int]]:
    """(parent, view) links with the most inliers, parents first, from the most central view."""
    costs = np.zeros((len(names),) * 2)
    for pair, count in inliers.items():
        costs[pair] = 1 / count
    tree = csgraph.minimum_spanning_tree(costs)
    groups = csgraph.connected_components(tree, directed=False)[1]
    joined = groups == np.bincount(groups).argmax()
    if not joined.all() and (not may_leave_out or joined.sum() < 2):
        apart = ", ".join(name for name, is_joined in zip(names, joined, strict=True) if not is_joined)
        raise TiepointError(f"{apart}: too few matches with the other inputs; do they overlap?")
    hops = csgraph.shortest_path(tree, directed=False, unweighted=True)[:, joined]
    order, parents = csgraph.breadth_first_order(tree, hops.max(axis=1).argmin(), directed=False)
    return [(int(parents[view]), int(view)) for view in order[1:]]
