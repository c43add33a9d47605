"""Fit all the cameras to all their matches at once, by sparse Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.stitching.rig.consensus import AgreedLinks, lens_rays
from tiepoint.stitching.rig.links import Links, Pair

MOST_MATCHES = 3000
MATCHES_PER_LINK = (30, 200)  # The fewest and the most that are used, where a link has them.
MATCH_WEIGHT = 0.4  # Below 1, because neighbouring matches share their errors.
DRIFT_PX = 15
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


@dataclass(frozen=True)
class Adjusted:
    """`pairs` are the links that it rests on."""

    cameras: list[Camera]
    rig_from_camera: np.ndarray
    error_px: float
    model: Model
    pairs: list[Pair]


def undistorted(seen: np.ndarray, bulge: float) -> np.ndarray:
    """Points (2, ...), by Newton's method on shrink * (1 + bulge * squares * shrink**2) = 1."""
    squares = np.square(seen).sum(axis=0)
    shrink = np.ones_like(squares)
    for _ in range(3):
        bent = bulge * squares * shrink**2
        shrink -= (shrink * (1 + bent) - 1) / np.maximum(1 + 3 * bent, 0.2)
    return seen * shrink


def normalised_points(xy: np.ndarray, size: Size, known: Camera | None) -> np.ndarray:
    """In image diagonals, from the middle. A known lens's points are brought into an ideal fisheye."""
    if not known:
        return (xy - np.subtract(size, 1) / 2) / np.hypot(*size)
    rays = known.bearings(xy)
    aside = np.hypot(rays[:, :1], rays[:, 1:2]) + 1e-12
    return rays[:, :2] * np.arctan2(aside, rays[:, 2:]) / aside * known.fx / np.hypot(*size)


class RigProblem:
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

    def values_of(self, start: AgreedLinks) -> np.ndarray:
        views = np.zeros((len(self._sizes), self._width))
        views[:, :3] = [cv2.Rodrigues(each)[0].ravel() for each in start.rig_from_camera]
        views[:, 3] = start.log_zooms
        return np.concatenate([[start.log_focal], np.zeros(SHARED - 1), views.ravel()])

    def solve(self, values: np.ndarray, usual: np.ndarray, anchor: int) -> np.ndarray:
        stiffness = np.tile([0, 0, 0, 10, 2, 2, 2, 2, 2][: self._width], (len(self._sizes), 1)).astype(float)
        stiffness[anchor] = 1000  # The most central view fixes the rig's frame and scale.
        stiffness = np.append(1 / np.array(self._model.sigmas), stiffness)
        # A tree leaves all its drift in the link that closes a turn, which a robust loss would give up on.
        if (worst_px := max(self.link_errors(values).values())) > DRIFT_PX:
            values = self._descend(values, usual, stiffness * 3 / worst_px, noise_px=worst_px)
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
        ideal = undistorted(self._own - centre, bulge)
        rays = lens_rays(ideal, sources[1][source][self._pair_of], self._is_fisheye)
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
