"""Which views join which."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import combinations

import cv2
import numpy as np
from scipy.sparse import coo_array, csgraph

from tiepoint.core.errors import TiepointError
from tiepoint.runtime.threads import in_parallel
from tiepoint.stitching.registration.described import Described
from tiepoint.stitching.registration.registrar import Link, Registrar

PARTNERS = 8  # How many others each view is matched with.
VOTERS = 600  # Keypoints of each view.
VOTES_EACH = 4
THIN_LINK = 40  # Matches.

Pair = tuple[int, int]
Links = Mapping[Pair, np.ndarray]
"""Matches (2, M, 2), by the two views' numbers, the lower first."""


def find_links(views: Sequence[Described], registrar: Registrar) -> dict[Pair, Link]:
    """Match each view with its likeliest partners. The learned descriptor then joins what is still apart."""
    votes = _votes(views)
    links: dict[Pair, Link] = {}

    def link(pair: Pair, learned: bool) -> None:
        found = registrar.link(views[pair[0]], views[pair[1]], learned)
        if found and (pair not in links or found.strength > links[pair].strength):
            links[pair] = found

    def groups() -> np.ndarray:
        return _groups(len(views), [pair for pair, own in links.items() if own.strength >= THIN_LINK])

    tried = _likeliest(votes, np.arange(len(views)))
    in_parallel(partial(link, learned=False), tried)
    for learned in (False, True):
        for a, b in _likeliest(votes, group := groups()):
            if group[a] != group[b] and (learned or (a, b) not in tried):
                link((a, b), learned)
                group = groups()
    return dict(sorted(links.items()))


def strongest_tree(
    names: Sequence[str], inliers: Mapping[Pair, int], may_leave_out: bool = False
) -> list[Pair]:
    """(parent, view) links with the most inliers, parents first, from the most central view."""
    groups = _groups(len(names), inliers)
    joined = groups == np.bincount(groups).argmax()
    if not joined.all() and (not may_leave_out or joined.sum() < 2):
        apart = ", ".join(name for name, is_joined in zip(names, joined, strict=True) if not is_joined)
        raise TiepointError(f"{apart}: too few matches with the other inputs; do they overlap?")
    return spanning_tree(len(names), inliers)


def spanning_tree(count: int, weights: Mapping[Pair, float]) -> list[Pair]:
    """The heaviest (parent, view) links of the largest group, parents first, from its most central view."""
    costs = np.zeros((count, count))
    for pair, weight in weights.items():
        costs[pair] = 1 + 1 / weight
    tree = csgraph.minimum_spanning_tree(costs)
    hops = csgraph.shortest_path(tree, directed=False, unweighted=True)
    largest = np.isfinite(hops[np.isfinite(hops).sum(axis=1).argmax()])
    order, parents = csgraph.breadth_first_order(tree, hops[:, largest].max(axis=1).argmin(), directed=False)
    return [(int(parents[view]), int(view)) for view in order[1:]]


def _groups(count: int, pairs: Iterable[Pair]) -> np.ndarray:
    """A label for each view, shared by those that the pairs connect."""
    ends = np.array(list(pairs), np.int32).reshape(-1, 2)
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def _votes(views: Sequence[Described]) -> np.ndarray:
    """(V, V): how often two views' keypoints are near neighbours among everyone's (Brown and Lowe, 2007)."""
    votes = np.zeros((len(views),) * 2)
    voters = [view.quick.descriptors[np.argsort(-view.quick.size, kind="stable")[:VOTERS]] for view in views]
    owners = np.repeat(np.arange(len(views)), [len(own) for own in voters])
    if len(views) > 2 and len(owners) > VOTES_EACH + 1:
        everyone = np.vstack(voters)
        cv2.setRNGSeed(0)  # FLANN's trees are random.
        index = cv2.flann_Index(everyone, {"algorithm": 1, "trees": 2})
        nearest, squares = index.knnSearch(everyone, VOTES_EACH + 2, params={"checks": 48})
        # The nearest is the keypoint itself. The last says how near an unrelated one comes.
        margins = 1 - squares[:, 1:-1] / (squares[:, -1:] + 1e-9)
        np.add.at(votes, (owners[:, None], owners[nearest[:, 1:-1]]), margins**2)
    return votes + votes.T


def _likeliest(votes: np.ndarray, groups: np.ndarray) -> list[Pair]:
    """Each group's `PARTNERS` best pairs with views outside it, the likeliest first."""
    room = np.full(len(votes), PARTNERS)
    chosen = []
    for a, b in sorted(combinations(range(len(votes)), 2), key=lambda pair: -votes[pair]):
        if groups[a] != groups[b] and max(room[groups[a]], room[groups[b]]) > 0:
            chosen.append((a, b))
            room[groups[[a, b]]] -= 1
    return chosen
