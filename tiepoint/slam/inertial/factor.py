"""The IMU as a factor between poses. Its own unknowns are velocities, biases and gravity."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tiepoint.slam.backend.factors import block_jacobian
from tiepoint.slam.inertial.preintegration import link_equations
from tiepoint.slam.inertial.samples import ImuSamples

GRAVITY_M_S2 = 9.81
GRAVITY_SPREAD_M_S2 = 0.02  # From the equator to the poles.
BIAS_SPREADS = np.repeat([0.1, 0.1], 3)  # Of MEMS parts as they are switched on, in rad/s and m/s².
# A window that is part of a longer chain holds on to what was known before it.
KNOWN_BIAS_SPREADS = np.repeat([5e-4, 0.01], 3)
KNOWN_GRAVITY_SPREAD_M_S2 = 0.01
ROBUST_SQUARED = 1000.0  # A link that misses by more, as after a shock, counts for less: a Cauchy loss.


class InertialFactor:
    """A chain of S states, of which state n has the pose in row `rows[n]`.

    Args:
        links: For each state, the link from the one before it, or None.
        motions: (S, 9), with velocities in the world.
        gravities: (G, 3), of which state n lies under number `under[n]`.
        is_known: Whether the biases and gravity rest on earlier evidence, and may change only a little.
    """

    def __init__(
        self,
        samples: ImuSamples,
        rows: Sequence[int],
        links: Sequence[np.ndarray | None],
        motions: np.ndarray,
        gravities: np.ndarray,
        under: Sequence[int],
        is_known: bool = False,
    ) -> None:
        self.values = np.append(motions, gravities)
        self.is_robust = True
        self._samples = samples
        self._rows = np.array(rows)
        self._ends = np.flatnonzero([link is not None for link in links])
        self._links = np.array([link for link in links if link is not None])
        self._under = np.array(under)[self._ends]
        stiffness = np.zeros(motions.shape)
        stiffness[:, :3] = 1e-3  # Fixes the velocity of a state with no link.
        stiffness[[link is None for link in links], 3:] = 1 / (
            KNOWN_BIAS_SPREADS if is_known else BIAS_SPREADS
        )
        self._stiffness = np.append(stiffness, np.full(gravities.size, is_known / KNOWN_GRAVITY_SPREAD_M_S2))
        self._expected = self.values * is_known

    @property
    def motions(self) -> np.ndarray:
        return self._split(self.values)[0]

    @property
    def gravities(self) -> np.ndarray:
        return self._split(self.values)[1]

    def residuals(self, poses: np.ndarray, values: np.ndarray) -> np.ndarray:
        errors, _ = self._equations(poses, values)
        shares = self._shares(errors)
        return np.concatenate([(errors * np.sqrt(np.log1p(shares) / shares)).ravel(), *self._priors(values)])

    def linearise(self, poses: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, Any]:
        from scipy import sparse

        errors, blocks = self._equations(poses, values)
        weights = 1 / np.sqrt(1 + self._shares(errors))
        first_own = 6 * len(poses)
        width = first_own + len(values)
        gravities = self._split(values)[1]
        own = first_own + np.arange(len(values))
        of_motions, of_gravities = self._split(own)
        of_states = np.hstack([6 * self._rows[:, None] + np.arange(6), of_motions])
        columns = np.hstack([of_states[self._ends - 1], of_states[self._ends], of_gravities[self._under]])
        by_length = gravities / np.linalg.norm(gravities, axis=1, keepdims=True) / GRAVITY_SPREAD_M_S2
        slopes = [
            block_jacobian(blocks * weights[..., None], columns, width),
            block_jacobian(self._stiffness[:, None, None], own[:, None], width),
            block_jacobian(by_length[:, None], of_gravities, width),
        ]
        return np.concatenate([(errors * weights).ravel(), *self._priors(values)]), sparse.vstack(
            slopes, "csr"
        )

    def _split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = 9 * len(self._rows)
        return values[:count].reshape(-1, 9), values[count:].reshape(-1, 3)

    def _equations(self, poses: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples = self._samples
        motions, gravities = self._split(values)
        world_from_imu = np.linalg.inv(poses[self._rows]) @ samples.camera_from_imu
        return link_equations(
            self._links,
            self._ends,
            world_from_imu,
            motions,
            gravities[self._under],
            samples.by_step,
            samples.noises,
        )

    def _shares(self, errors: np.ndarray) -> np.ndarray:
        return self.is_robust * np.square(errors).sum(axis=1, keepdims=True) / ROBUST_SQUARED + 1e-12

    def _priors(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.linalg.norm(self._split(values)[1], axis=1)
        return self._stiffness * (values - self._expected), (lengths - GRAVITY_M_S2) / GRAVITY_SPREAD_M_S2
