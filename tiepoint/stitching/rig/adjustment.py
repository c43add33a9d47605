"""Fit all the cameras to all their matches at once, by sparse Levenberg-Marquardt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.stitching.rig.consensus import Consensus, LinkGraph, lens_rays
from tiepoint.stitching.rig.links import Links, Pair

MOST_MATCHES = 3000
MATCHES_PER_LINK = (30, 200)  # The fewest and the most that are used, where a link has them.
MATCH_WEIGHT = 0.4  # Below 1, because neighbouring matches share their errors.
FLAT_PX = 2.5
STRAIGHT = 0.01  # The distortion at a corner, as a share of its radius.
GOOD_ENOUGH_PX = 0.35  # Errors are in pixels of an image with a diagonal of 1,000.
STRAY_PX = 15  # A link that misses by more, and by several times the usual error, is contradicted.
MOST_STEPS = 20
NUDGE = 1e-6  # Of the finite differences.
SHARED = 4  # Values: the log of the focal length, the distortion at a corner, and the centre's x and y.


@dataclass(frozen=True)
class Model:
    """`sigmas` say how freely the shared values move. A higher `handicap` must fit that much better."""

    fisheye: bool
    shears: bool
    sigmas: tuple[float, float, float, float]
    handicap: float


MODELS = (
    Model(False, False, (0.4, 0.02, 0.01, 0.01), 1),  # A camera that turns.
    Model(True, False, (1, 0.02, 0.02, 0.05), 2),
    Model(False, True, (0.1, 0.001, 0.001, 0.001), 2),  # A flat scene, from anywhere.
)


@dataclass(frozen=True)
class Adjusted:
    """`pairs` are the links that it rests on."""

    cameras: list[Camera]
    rig_from_camera: np.ndarray
    error_px: float
    model: Model
    pairs: list[Pair]


def adjust_rig(
    sizes: Sequence[Size],
    known: Sequence[Camera] | None,
    links: Links,
    trust: Mapping[Pair, float],
    stated_focal: float | None = None,
) -> Adjusted:
    """The simplest lens that explains the links that agree. `known` intrinsics are kept as they are.

    `stated_focal`, in image diagonals, holds where the matches leave the focal length open.
    """
    usual_log_focal = float(np.log(stated_focal)) if stated_focal and not known else 0.0
    points = {
        pair: np.array(
            [_normalised(xy, sizes[n], known[n] if known else None) for n, xy in zip(pair, ends, strict=True)]
        )
        for pair, ends in links.items()
    }
    fits: list[Adjusted] = []
    for model in MODELS[::2] if known else MODELS:
        if fits and _rules_out(fits[0], model, sizes[0]):
            continue
        graph = LinkGraph(len(sizes), points, trust, model.fisheye or bool(known))
        if known:
            start = graph.at(0, np.log([camera.fx for camera in known] / np.hypot(*np.transpose(sizes))))
        else:
            start = graph.search(usual_log_focal)
        fits.append(_fit(sizes, known, points, model, start, usual_log_focal))
        if fits[-1].error_px < GOOD_ENOUGH_PX and len(fits[-1].pairs) >= 0.8 * len(links):
            break
    if fits[-1].model.shears and fits[-1].error_px > FLAT_PX and fits[0].error_px < 10 * FLAT_PX:
        fits.pop()  # The scene is not flat. Shear would lean it over, where the local warp keeps it upright.

    def cost(fit: Adjusted) -> float:
        """A model must not win by leaving out the links that it cannot explain."""
        explained = sum(trust[pair] for pair in fit.pairs)
        return fit.model.handicap * max(fit.error_px, GOOD_ENOUGH_PX) / explained**4

    return min(fits, key=cost)


def _rules_out(pinhole: Adjusted, model: Model, size: Size) -> bool:
    """A sound pinhole rules out a fisheye if its lens is straight, and a flat scene if it turns round."""
    if pinhole.error_px > 4 * FLAT_PX:
        return False
    if model.shears:
        ahead = pinhole.rig_from_camera[:, :, 2]
        return bool((ahead @ ahead.T).min() < -0.5) and pinhole.error_px < FLAT_PX
    camera = pinhole.cameras[0]
    return bool(abs(camera.distortion[0]) * (np.hypot(*size) / 2 / camera.fx) ** 2 < STRAIGHT)


def _fit(
    sizes: Sequence[Size],
    known: Sequence[Camera] | None,
    points: Links,
    model: Model,
    start: Consensus,
    usual_log_focal: float,
) -> Adjusted:
    """Adjust on the consensus, and then again on whichever links the adjusted cameras bear out."""
    everything = _Problem(sizes, known, points, model)
    values = everything.values_of(start)
    usual = np.append(usual_log_focal, values[1:])
    tree = {(min(pair), max(pair)) for pair in start.tree}
    pairs = start.pairs
    for _ in range(3):
        problem = _Problem(sizes, known, {pair: points[pair] for pair in pairs}, model)
        values = problem.solve(values, usual, anchor=start.tree[0][0])
        fit = problem.result(values)
        most_px = max(STRAY_PX, 5 * fit.error_px)
        pairs = [pair for pair, px in everything.link_errors(values).items() if px < most_px or pair in tree]
        if pairs == fit.pairs:
            break
    return fit


def _normalised(xy: np.ndarray, size: Size, known: Camera | None) -> np.ndarray:
    """In image diagonals, from the middle. A known lens's points are brought into an ideal fisheye."""
    if not known:
        return (xy - np.subtract(size, 1) / 2) / np.hypot(*size)
    rays = known.bearings(xy)
    aside = np.hypot(rays[:, :1], rays[:, 1:2]) + 1e-12
    return rays[:, :2] * np.arctan2(aside, rays[:, 2:]) / aside * known.fx / np.hypot(*size)


class _Problem:
    """Its values are the shared ones, then for each view a rotation vector, a zoom and five of shear.

    `links` hold normalised points. Each match is there twice, once in each direction.
    """

    def __init__(
        self, sizes: Sequence[Size], known: Sequence[Camera] | None, links: Links, model: Model
    ) -> None:
        self._sizes = np.array(sizes)
        self._diagonals = np.hypot(*self._sizes.T)
        self._known = known
        self._model = model
        self._width = 9 if model.shears else 4
        self._is_fisheye = model.fisheye or bool(known)
        fewest, most = MATCHES_PER_LINK
        count = int(np.clip(MOST_MATCHES // len(links), fewest, most))
        self._ends: dict[Pair, tuple[np.ndarray, np.ndarray]] = {}
        weights = []
        for (a, b), ends in links.items():
            used = ends[:, :: ends.shape[1] // count + 1]
            self._ends[a, b] = used[0], used[1]
            self._ends[b, a] = self._ends[a, b][::-1]
            weights += [MATCH_WEIGHT * max(1, min(ends.shape[1], most) / count) ** 0.5] * 2
        self._pairs = np.array(list(self._ends))
        self._pair_of = np.repeat(np.arange(len(self._pairs)), [len(own) for own, _ in self._ends.values()])
        self._own, self._other = (
            np.vstack(points).T.copy() for points in zip(*self._ends.values(), strict=True)
        )
        self._weights = np.array(weights)[self._pair_of]

    def values_of(self, start: Consensus) -> np.ndarray:
        views = np.zeros((len(self._sizes), self._width))
        views[:, :3] = [cv2.Rodrigues(each)[0].ravel() for each in start.rig_from_camera]
        views[:, 3] = start.log_zooms
        return np.concatenate([[start.log_focal], np.zeros(SHARED - 1), views.ravel()])

    def solve(self, values: np.ndarray, usual: np.ndarray, anchor: int) -> np.ndarray:
        stiffness = np.tile([0, 0, 0, 10, 2, 2, 2, 2, 2][: self._width], (len(self._sizes), 1)).astype(float)
        stiffness[anchor] = 1000  # The most central view fixes the rig's frame and scale.
        stiffness = np.append(1 / np.array(self._model.sigmas), stiffness)
        for _ in range(2):
            # Parallax raises the noise, so that an odd lens is not invented to explain it.
            values = self._descend(values, usual, stiffness, noise_px=max(self._error(values), 0.2))
        return values

    def result(self, values: np.ndarray) -> Adjusted:
        pairs = list(self._ends)[::2]
        return Adjusted(
            self._cameras(values), self._views(values)[0], self._error(values), self._model, pairs
        )

    def link_errors(self, values: np.ndarray) -> dict[Pair, float]:
        misses = np.hypot(*self._misses(values))
        each = np.split(misses, np.flatnonzero(np.diff(self._pair_of // 2)) + 1)
        return {pair: float(np.median(own)) for pair, own in zip(list(self._ends)[::2], each, strict=True)}

    def _descend(
        self, values: np.ndarray, usual: np.ndarray, stiffness: np.ndarray, noise_px: float
    ) -> np.ndarray:
        def residuals(misses: np.ndarray) -> np.ndarray:
            misses = misses / noise_px
            return (self._weights * misses / np.sqrt(np.sqrt(1 + np.square(misses).sum(axis=0)))).ravel()

        def cost(values: np.ndarray) -> float:
            return (
                np.square(residuals(self._misses(values))).sum()
                + np.square(stiffness * (values - usual)).sum()
            )

        damping = 1e-6
        now = cost(values)
        for _ in range(MOST_STEPS):
            base = residuals(self._misses(values))
            slopes, columns = zip(*self._nudged(values), strict=True)
            slopes = np.column_stack([(residuals(misses) - base) / NUDGE for misses in slopes])
            columns = np.tile(np.column_stack(columns)[self._pair_of], (2, 1))
            row_starts = np.arange(0, slopes.size + 1, slopes.shape[1])
            jacobian = sparse.csr_array(
                (slopes.ravel(), columns.ravel(), row_starts), (len(base), len(values))
            )
            normal = jacobian.T @ jacobian + sparse.diags_array(stiffness**2 + 1e-9)
            gradient = jacobian.T @ base + stiffness**2 * (values - usual)
            before = now
            while now >= before and damping < 1e3:
                tried = values - spsolve(
                    (normal + damping * sparse.diags_array(normal.diagonal())).tocsc(), gradient
                )
                if (lower := cost(tried)) < now:
                    values = tried
                    now = lower
                damping *= 0.1 if now < before else 10
            if now > before * (1 - 1e-3):
                break
        return values

    def _nudged(self, values: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The misses with one value nudged, and that value's index for each pair.

        A match depends on its two views alone, so one evaluation serves for the same value of every view.
        """
        nudged = []
        for index in range(SHARED):
            moved = values + NUDGE * (np.arange(len(values)) == index)
            nudged.append((self._misses(moved), np.full(len(self._pairs), index)))
        views = self._views(values)
        for slot in range(self._width):
            moved = values.copy()
            moved[SHARED + slot :: self._width] += NUDGE
            changed = self._views(moved)
            own, other = SHARED + slot + self._width * self._pairs.T
            nudged.append((self._transfer(values, changed, views), own))
            nudged.append((self._transfer(values, views, changed), other))
        return nudged

    def _views(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each view's `rig_from_camera` and focal length."""
        views = values[SHARED:].reshape(-1, self._width)
        matrices = np.array([cv2.Rodrigues(vector)[0] for vector in views[:, :3]])
        if self._model.shears:
            symmetric = np.pad(views[:, 4:], ((0, 0), (0, 1)))[:, [[0, 2, 3], [2, 1, 4], [3, 4, 5]]]
            matrices = matrices @ (np.eye(3) + symmetric)
        if self._known:
            return matrices, np.array([camera.fx for camera in self._known]) / self._diagonals
        return matrices, np.exp(np.clip(values[0] + views[:, 3], -3, 5))

    def _misses(self, values: np.ndarray) -> np.ndarray:
        views = self._views(values)
        return self._transfer(values, views, views)

    def _transfer(
        self,
        values: np.ndarray,
        sources: tuple[np.ndarray, np.ndarray],
        targets: tuple[np.ndarray, np.ndarray],
    ) -> np.ndarray:
        """(2, N): each match carried from its source view into its target view, less where it was seen."""
        bulge, centre = (0.0, 0.0) if self._known else (4 * values[1], values[2:SHARED, None])
        source, target = self._pairs.T
        seen = self._own - centre
        squares = np.square(seen).sum(axis=0)
        shrink = np.ones_like(squares)
        for _ in range(3):  # Newton's method on shrink * (1 + bulge * squares * shrink**2) = 1.
            bent = bulge * squares * shrink**2
            shrink -= (shrink * (1 + bent) - 1) / np.maximum(1 + 3 * bent, 0.2)
        rays = lens_rays(seen * shrink, sources[1][source][self._pair_of], self._is_fisheye)
        target_from_source = np.linalg.solve(targets[0][target], sources[0][source])
        x, y, z = np.einsum("nij,jn->in", target_from_source[self._pair_of], rays)
        aside = np.sqrt(x * x + y * y) + 1e-12
        reach = np.arctan2(aside, z) / aside if self._is_fisheye else 1 / np.maximum(z, 0.05 * aside)
        ideal = np.array([x, y]) * (reach * targets[1][target][self._pair_of])
        there = ideal * (1 + bulge * np.minimum(np.square(ideal).sum(axis=0), 0.5)) + centre
        return 1000 * (there - self._other)

    def _cameras(self, values: np.ndarray) -> list[Camera]:
        if self._known:
            return list(self._known)
        cameras = []
        for size, diagonal, focal in zip(self._sizes, self._diagonals, self._views(values)[1], strict=True):
            cx, cy = (size - 1) / 2 + values[2:SHARED] * diagonal
            focal_px = focal * diagonal
            lens = (values[1] * (2 * focal) ** 2, 0, 0, 0)
            cameras.append(
                Camera(fx=focal_px, fy=focal_px, cx=cx, cy=cy, distortion=lens, fisheye=self._model.fisheye)
            )
        return cameras

    def _error(self, values: np.ndarray) -> float:
        return float(np.quantile(np.hypot(*self._misses(values)), 0.7))
