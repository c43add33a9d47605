"""Find the links that agree with one another, and the focal lengths at which they do.

Repeated things, such as arches or curtains, link views that do not overlap. Such a link looks sound alone,
but the rotations around any cycle through it do not add up. So each spanning tree is a hypothesis, and the
links that it explains vote for it. Points and focal lengths are in image diagonals, from the image's middle.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from tiepoint.stitching.rig.links import Links, Pair, spanning_tree

SAMPLES = 24  # Matches of each link.
LOG_FOCALS = np.linspace(-1.4, 2, 18)
FINE_STEPS = np.linspace(
    -0.3, 0.3, 31
)  # A full turn closes only within a percent or two of its focal length.
LEAST_ZOOM = 0.1  # In log focal length. Less is put down to parallax.
NOISE = 0.001
MOST_DRIFT = 0.04  # Of one link; along a chain, it grows as a random walk does.
NEARLY_AS_WELL = 1.25
TREES = 30
LEAST_GAIN = 0.005  # Of the votes, for one tree to replace another.


@dataclass(frozen=True)
class AgreedLinks:
    """A start for the adjustment. A view's log focal length is `log_focal` plus its entry of `log_zooms`."""

    log_focal: float
    log_zooms: np.ndarray
    rig_from_camera: np.ndarray
    tree: list[Pair]
    pairs: list[Pair]
    score: float


def lens_rays(ideal: np.ndarray, focal: np.ndarray, is_fisheye: bool) -> np.ndarray:
    """Undistorted points (2, ...) as rays (3, ...)."""
    flat = ideal / focal
    if not is_fisheye:
        return np.concatenate([flat, np.ones_like(flat[:1])])
    angles = np.sqrt(np.square(flat).sum(axis=0, keepdims=True)) + 1e-12
    return np.concatenate([flat * (np.sin(angles) / angles), np.cos(angles)])


class LinkGraph:
    """`trust` says how much each link's vote counts."""

    def __init__(self, count: int, links: Links, trust: Mapping[Pair, float], is_fisheye: bool) -> None:
        self._count = count
        self._pairs = list(links)
        self._views = np.array(self._pairs).T
        self._trust = np.array([trust[pair] for pair in links])
        self._is_fisheye = is_fisheye
        picks = (ends[:, np.linspace(0, ends.shape[1] - 1, SAMPLES).astype(int)] for ends in links.values())
        self._ends = np.stack(list(picks)).transpose(3, 1, 0, 2)  # (xy, end, link, sample)

    def search(self, usual_log_focal: float) -> AgreedLinks:
        """For unknown lenses. `usual_log_focal`, such as EXIF's, decides where the matches do not."""

        def misfit(log_focal: float, log_focals: np.ndarray) -> float:
            misses = self._turns(log_focals)[1]
            typical = np.exp(np.average(np.log(misses + NOISE), weights=self._trust))
            return typical * (1 + 0.1 * (log_focal - usual_log_focal) ** 2)

        def zoomed(log_focal: float) -> np.ndarray:
            return log_focal + np.outer([-0.5, 0.5], self._link_zooms(log_focal))

        rough = min([*LOG_FOCALS, usual_log_focal], key=lambda each: misfit(each, zoomed(each)))
        log_zooms = self._view_zooms(self._link_zooms(rough))
        misfits = {each: misfit(each, (each + log_zooms)[self._views]) for each in rough + FINE_STEPS}
        least = min(misfits.values())
        found = self.at(min(misfits, key=misfits.__getitem__), log_zooms)
        if len(found.pairs) == len(self._pairs):
            return found
        # The links that are left over may close a full turn, at a focal length that fits nearly as well.
        likely = [each for each in misfits if misfits[each] < NEARLY_AS_WELL * least]
        tried = (
            self._judged(each, log_zooms, self._link_turns(each, log_zooms), found.tree) for each in likely
        )
        closing = max(tried, key=lambda each: each.score)
        return self.at(closing.log_focal, log_zooms) if len(closing.pairs) > len(found.pairs) else found

    def at(self, log_focal: float, log_zooms: np.ndarray) -> AgreedLinks:
        """The best tree for these lenses: the most trusted links', or one from a shaken order."""
        turns = self._link_turns(log_focal, log_zooms)
        best = self._judged(log_focal, log_zooms, turns, self._tree(self._trust))
        random = np.random.default_rng(0)
        for _ in range(TREES):
            is_kept = np.array([pair in best.pairs for pair in self._pairs])
            if self._trust[~is_kept].sum() < LEAST_GAIN * best.score:
                break
            # Favouring the best tree's links mends one fault at a time.
            shaken = self._trust * np.exp(random.normal(is_kept, 1.5))
            other = self._judged(log_focal, log_zooms, turns, self._tree(shaken))
            best = other if other.score > (1 + LEAST_GAIN) * best.score else best
        return best

    def _judged(
        self, log_focal: float, log_zooms: np.ndarray, turns: np.ndarray, tree: list[Pair]
    ) -> AgreedLinks:
        places = {pair: place for place, pair in enumerate(self._pairs)}
        rotations = np.tile(np.eye(3), (self._count, 1, 1))
        edges = np.zeros((self._count,) * 2)
        for parent, view in tree:
            turn = turns[places[parent, view]] if parent < view else turns[places[view, parent]].T
            rotations[view] = rotations[parent] @ turn
            edges[parent, view] = 1
        first, second = self._views
        log_focals = (log_focal + log_zooms)[self._views]
        rays = self._rays(log_focals)[1]
        apart = rays @ (rotations[first].mT @ rotations[second] - turns).mT
        misses = np.linalg.norm(apart, axis=2).mean(axis=1) * np.exp(log_focals[0])
        hops = csgraph.shortest_path(edges, directed=False, unweighted=True)[first, second]
        shares = misses / (MOST_DRIFT * np.sqrt(hops + 1))
        pairs = [pair for pair, share in zip(self._pairs, shares, strict=True) if share < 1]
        score = float(self._trust @ np.where(shares < 1, 1 - shares / 2, 0))
        return AgreedLinks(log_focal, log_zooms, rotations, tree, pairs, score)

    def _tree(self, weights: np.ndarray) -> list[Pair]:
        return spanning_tree(self._count, dict(zip(self._pairs, weights, strict=True)))

    def _rays(self, log_focals: np.ndarray) -> np.ndarray:
        """(end, link, sample, 3) unit rays, for the log focal length (end, link) at each end."""
        rays = lens_rays(self._ends, np.exp(log_focals)[..., None], self._is_fisheye)
        return np.moveaxis(rays / np.sqrt(np.square(rays).sum(axis=0)), 0, -1)

    def _link_turns(self, log_focal: float, log_zooms: np.ndarray) -> np.ndarray:
        return self._turns((log_focal + log_zooms)[self._views])[0]

    def _turns(self, log_focals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each link's `first_from_second` by Kabsch's method, and what it leaves, in diagonals."""
        first, second = self._rays(log_focals)
        left, _, right = np.linalg.svd(first.mT @ second)
        left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
        turns = left @ right
        angles = np.linalg.norm(first - second @ turns.mT, axis=2).mean(axis=1)
        return turns, angles * np.exp(log_focals.mean(axis=0))

    def _link_zooms(self, log_focal: float) -> np.ndarray:
        """How much longer each link's second lens is: its matches must span one angle in both views."""
        zooms = np.zeros(len(self._pairs))
        for _ in range(2):
            rays = self._rays(log_focal + np.outer([-0.5, 0.5], zooms))
            spans = rays.var(axis=2).sum(axis=2) + 1e-12
            zooms = (zooms + np.log(spans[1] / spans[0]) / 2).clip(-2.5, 2.5)
        return np.where(np.abs(zooms) > LEAST_ZOOM, zooms, 0)

    def _view_zooms(self, link_zooms: Sequence[float] | np.ndarray) -> np.ndarray:
        steps = dict(zip(self._pairs, link_zooms, strict=True))
        zooms = np.zeros(self._count)
        for parent, view in self._tree(self._trust):
            zooms[view] = zooms[parent] + (steps[parent, view] if parent < view else -steps[view, parent])
        return zooms - np.median(zooms)
