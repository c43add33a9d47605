"""Bundle adjustment: Levenberg-Marquardt on poses, landmarks, perhaps the lens, and a factor's unknowns.

Landmarks' factors are eliminated by compiled loops (`schur`), under a Cauchy loss. GTSAM would do the same,
but building its graph from Python and solving it takes many times as long: see docs/slam.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tiepoint.core.poses import transform
from tiepoint.slam.backend.factors import Factor
from tiepoint.slam.backend.linear import solve_dense, solve_sparse
from tiepoint.slam.backend.reprojection import (
    CENTRE,
    DISPARITY,
    FOCAL,
    RADIAL,
    READOUT,
    ROBUST_SIGMAS,
    small_motion,
)
from tiepoint.slam.backend.schur import eliminate_points, move_points, squared_errors
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.sensor import Sensor

LEAST_LANDMARKS = 10  # A keyframe that sees fewer is held.
LEAST_DAMPING = 1e-8
LEAST_GAIN = 2e-3  # Of the cost, for another iteration to be worth its time.
RETURNS = 2
DENSE_UP_TO = 16  # Keyframes. A larger dense solve would use threads, and round as their number has it.


@dataclass(frozen=True)
class LensPrior:
    """For the lens's six unknowns: standard deviations, with 0 for what is known, and the present offsets.

    With `is_raw`, the camera's distortion is among them, and is fitted to the raw pixels.
    """

    sigmas: np.ndarray
    offsets: np.ndarray
    is_raw: bool


@dataclass(frozen=True)
class LensFit:
    """By how much the same six changed, their standard deviations, and the robust sum of squared errors."""

    change: np.ndarray
    sigmas: np.ndarray
    chi_squared: float


class _Estimate(NamedTuple):
    camera_from_world: np.ndarray
    points: np.ndarray
    lens_change: np.ndarray
    values: np.ndarray
    cost: float


def adjust(
    world: Map,
    free: Sequence[Keyframe],
    held: Sequence[Keyframe],
    sensor: Sensor,
    iterations: int,
    prior: LensPrior | None = None,
    factor: Factor | None = None,
) -> LensFit | None:
    """Move the `free` keyframes and their landmarks. `held` ones that see those landmarks stay put.

    The `factor` takes the poses of the free keyframes and then those of the held. If there is nothing to
    adjust, or the optimisation fails, the map stays as it is and the result is None.
    """
    problem = _Bundle(world, free, held, sensor, prior, factor)
    if not len(problem.ids):
        return None
    poses = np.linalg.inv([keyframe.world_from_camera for keyframe in problem.keyframes])
    values = factor.values if factor else np.zeros(0)
    start = _Estimate(poses, world.points[problem.ids], np.zeros(6), values, np.inf)
    version = world.version
    with world.worker.released():
        best = _minimise(problem, start, iterations, RETURNS if prior else 0)
    if not np.isfinite(best.cost) or version != world.version:
        return None

    for keyframe, pose in zip(free, np.linalg.inv(best.camera_from_world), strict=False):
        ids = keyframe.observations.ids
        alone = ids[(world.hosts[ids] == keyframe.number) & (world.latest[ids] == keyframe.number)]
        world.points[alone] = transform(pose @ np.linalg.inv(keyframe.world_from_camera), world.points[alone])
        keyframe.world_from_camera = pose
    world.points[problem.ids] = best.points
    if factor:
        factor.values = best.values
    return LensFit(best.lens_change, problem.lens_sigmas, best.cost * ROBUST_SIGMAS**2)


def _minimise(problem: "_Bundle", best: _Estimate, iterations: int, returns: int) -> _Estimate:
    damping = 10 * LEAST_DAMPING
    for _ in range(iterations):
        cost, trial = problem.step(best, damping, moves_lens=True)
        # Lens and scene trade off along a curved valley, which a good step leaves. These lead back into it.
        for _ in range(returns):
            trial = trial if trial.cost < cost else problem.step(trial, damping, moves_lens=False)[1]
        gain = 1 - trial.cost / (cost + 1e-9)
        best = trial if gain > 0 else best._replace(cost=cost)
        if abs(gain) < problem.least_gain:
            break
        damping = max(damping / 10, LEAST_DAMPING) if gain > 0 else damping * 100
    return best


class _Bundle:
    """The landmarks that a free keyframe and one more have seen, laid out as `schur` takes them."""

    def __init__(
        self,
        world: Map,
        free: Sequence[Keyframe],
        held: Sequence[Keyframe],
        sensor: Sensor,
        prior: LensPrior | None,
        factor: Factor | None,
    ) -> None:
        self.keyframes = [*free, *held]
        self.lens_sigmas = np.zeros(6)
        self._sensor = sensor
        self._prior = prior
        self._factor = factor
        # A factor's few residuals are a small part of the cost, yet they decide the scale.
        self.least_gain = LEAST_GAIN / 10 if factor else LEAST_GAIN
        seen = [keyframe.observations for keyframe in self.keyframes]
        ids = np.concatenate([each.ids for each in seen])
        views = np.repeat(np.arange(len(seen)), [len(each) for each in seen])
        order = np.argsort(ids, kind="stable")
        firsts = np.flatnonzero(np.diff(ids[order], prepend=-1))
        counts = np.diff(firsts, append=len(order))
        is_used = (counts > 1) & (views[order[firsts]] < len(free)) & world.is_placed(ids[order[firsts]])
        self.ids = ids[order[firsts[is_used]]]
        order = order[np.repeat(is_used, counts)]
        measured = np.concatenate([each.measured for each in seen])[order]
        self._lens = sensor.lens
        if prior and prior.is_raw:
            measured[:, :2] = np.concatenate([each.xy for each in seen])[order]
            self._lens[4:6] = sensor.camera.distortion[:2]
        self._observations = np.append(0, counts[is_used].cumsum()), views[order], measured
        self._twists = np.array([keyframe.twist for keyframe in self.keyframes])

        self._moves = np.bincount(views[order], minlength=len(seen)) >= LEAST_LANDMARKS
        self._moves &= [number < len(free) and not k.is_fixed for number, k in enumerate(self.keyframes)]
        self._slots = np.where(self._moves, self._moves.cumsum() - 1, -1)
        self._size = int(self._moves.sum()) + bool(prior)
        self._pattern = self._find_pattern()

    def step(self, start: _Estimate, damping: float, moves_lens: bool) -> tuple[float, _Estimate]:
        """The cost at the start, and the estimate after one step."""
        poses, points, change, values, _ = start
        state = poses, self._twists, points, self._changed(change), self._sensor.sigmas, *self._observations
        lens_slot = self._size - 1 if self._prior else -1
        blocks, gradient, inverses, cost = eliminate_points(
            *state, self._slots, lens_slot, *self._pattern, damping
        )
        diagonal = self._pattern[0][:-1, None], np.arange(6), np.arange(6)
        blocks[diagonal] = blocks[diagonal] * (1 + damping) + 1e-9
        sides = -gradient.reshape(-1, 1)
        if self._prior:
            is_free = (self._prior.sigmas > 0) & moves_lens
            stiffness = 1 / np.where(is_free, self._prior.sigmas, 1e-12) ** 2
            blocks[-1] += np.diag(stiffness)
            sides[-6:, 0] -= stiffness * (self._prior.offsets + change) * is_free
            # The last six columns of the inverse hold the lens's covariance.
            sides = np.hstack([sides, np.eye(len(sides), 6, 6 - len(sides))])
        cost += self._prior_cost(change) + self._factor_cost(poses, values)
        solved = self._solve(blocks, sides, start, damping)
        if solved is None:
            return cost, start._replace(cost=np.inf)
        solved, own_steps = np.split(solved, [len(sides)])
        steps = np.zeros((len(poses) + 1, 6))
        steps[np.append(self._moves, bool(self._prior))] = solved[:, 0].reshape(-1, 6)
        if self._prior:
            steps[-1] *= is_free
            self.lens_sigmas = np.maximum(self.lens_sigmas, np.sqrt(np.abs(np.diag(solved[-6:, 1:]))))
        points = move_points(*state, inverses, np.ascontiguousarray(np.linalg.inv(poses)[:, :3, 3]), steps)
        poses = np.array([small_motion(step) for step in steps[:-1]]) @ poses
        change = change + steps[-1]
        values = values + own_steps[:, 0]
        squared = squared_errors(
            poses, self._twists, points, self._changed(change), self._sensor.sigmas, *self._observations
        )
        after = np.log1p(squared / ROBUST_SIGMAS**2).sum()
        after += self._prior_cost(change) + self._factor_cost(poses, values)
        return cost, _Estimate(poses, points, change, values, after if np.isfinite(points).all() else np.inf)

    def _factor_cost(self, poses: np.ndarray, values: np.ndarray) -> float:
        return np.square(self._factor.residuals(poses, values) / ROBUST_SIGMAS).sum() if self._factor else 0

    def _prior_cost(self, change: np.ndarray) -> float:
        if not self._prior:
            return 0
        unknown = self._prior.sigmas > 0
        return np.square(
            (self._prior.offsets + change)[unknown] / self._prior.sigmas[unknown] / ROBUST_SIGMAS
        ).sum()

    def _changed(self, change: np.ndarray) -> np.ndarray:
        lens = self._lens + np.hstack(
            [0, 0, change[CENTRE], change[RADIAL], 0, change[READOUT], change[DISPARITY], 0, 0]
        )
        lens[:2] *= 1 if self._sensor.is_pair else np.exp(change[FOCAL])
        return lens

    def _find_pattern(self) -> tuple[np.ndarray, np.ndarray]:
        """Which blocks of the upper triangle may be filled, as a CSR matrix's row starts and columns."""
        if self._size <= DENSE_UP_TO:
            rows, columns = np.triu_indices(self._size)
        else:
            from scipy import sparse

            starts, views, _ = self._observations
            sees = sparse.csr_array(
                (np.ones(len(views), bool), views, starts), (len(self.ids), len(self._moves))
            )
            sees = sparse.hstack(
                [sees[:, self._moves], np.ones((len(self.ids), int(bool(self._prior))), bool)]
            )
            rows, columns = sparse.triu(sees.T @ sees, format="csr").sorted_indices().nonzero()
        return np.searchsorted(rows, np.arange(self._size + 1)), columns.astype(np.int64)

    def _solve(
        self, blocks: np.ndarray, sides: np.ndarray, at: _Estimate, damping: float
    ) -> np.ndarray | None:
        """The steps of the moving poses, of the lens, and of the factor's unknowns."""
        row_starts, columns = self._pattern
        blocks[row_starts[:-1]] /= 2  # The transpose adds the diagonal again.
        if self._size <= DENSE_UP_TO and not self._factor:
            grid = np.zeros((self._size, self._size, 6, 6))
            grid[np.triu_indices(self._size)] = blocks
            upper = grid.swapaxes(1, 2).reshape(len(sides), len(sides))
            return solve_dense(upper + upper.T, sides)
        from scipy import sparse

        upper = sparse.bsr_array((blocks, columns, row_starts), (len(sides), len(sides)))
        normal = (upper + upper.T).tocsc()
        if self._factor:
            residuals, slopes = self._factor.linearise(at.camera_from_world, at.values)
            slopes = slopes.tocsc()
            first_own = 6 * len(self._moves)
            by_poses = slopes[:, np.flatnonzero(np.repeat(self._moves, 6))]
            by_lens = sparse.csc_array((len(residuals), len(sides) - by_poses.shape[1]))
            slopes = sparse.hstack([by_poses, by_lens, slopes[:, first_own:]], "csc")
            own = slopes.T @ slopes
            normal.resize(own.shape)
            normal = normal + own + sparse.diags_array(damping * own.diagonal() + 1e-9)
            sides = np.pad(sides, ((0, len(at.values)), (0, 0)))
            sides[:, 0] -= slopes.T @ residuals
        return solve_sparse(normal, sides)
