"""What a detector's box says of where someone stands.

A body is an upright cylinder, with a place x, y and a height. Its box in a picture is compared with the
detector's, edge by edge. The top edge still gives the distance when the feet are hidden.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tiepoint.site.placement import Placement

MIDDLE, TOP, BOTTOM, WIDTH = range(4)
"""The parts of an outline: a box's middle column, its top and bottom rows, and its width."""
EDGE_SPREAD = np.array([0.055, 0.035, 0.035])  # The detector's error, as shares of the box's height.
LEAST_SPREAD_PX = 1.5
UNKNOWN_PX2 = 1e8
BORDER_PX = 3.0
HIDDEN_FEET_COST = 6.0  # Twice the negative log odds that a box ends above the feet.
STEP_M = 0.01
_AROUND = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


class Build(NamedTuple):
    """A class's usual size and speed, each with the spread that is allowed for."""

    height_m: float
    height_spread_m: float
    radius_m: float
    slimness: float
    """Width over height."""
    width_spread: float
    """As a share of the width."""
    speed_m_s: float


BUILDS = {
    "person": Build(1.75, 0.2, 0.12, 0.42, 0.3, 1.2),
    "bicycle": Build(1.1, 0.2, 0.4, 1.0, 0.6, 4.0),
    "motorcycle": Build(1.2, 0.2, 0.5, 1.0, 0.6, 8.0),
    "car": Build(1.5, 0.4, 1.3, 2.0, 0.6, 8.0),
    "truck": Build(2.8, 1.0, 2.0, 2.0, 0.8, 8.0),
    "bus": Build(3.1, 0.6, 2.5, 2.5, 0.8, 8.0),
}
OTHER_BUILD = Build(0.8, 0.8, 0.2, 1.0, 1.0, 2.0)


def build_of(label: str) -> Build:
    return BUILDS.get(label, OTHER_BUILD)


@dataclass(frozen=True, eq=False)
class Outlines:
    """Detections as measurements: `values` and `variances` are (N, 4)."""

    values: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, boxes: np.ndarray, placement: Placement, build: Build) -> "Outlines":
        """An edge at the picture's border says nothing of where the body ends."""
        x0, y0, x1, y1 = boxes.astype(float).T
        widths = x1 - x0
        spreads = np.column_stack([np.maximum(y1 - y0, widths)[:, None] * EDGE_SPREAD, widths])
        spreads[:, WIDTH] *= build.width_spread
        right, bottom = np.subtract(placement.size, 1)
        is_cut_at_side = (np.abs(x0) < BORDER_PX) | (np.abs(x1 - right) < BORDER_PX)
        spreads[is_cut_at_side, MIDDLE] *= 2.5
        variances = np.square(spreads) + LEAST_SPREAD_PX**2
        variances[is_cut_at_side, WIDTH] = UNKNOWN_PX2
        variances[np.abs(y0) < BORDER_PX, TOP] = UNKNOWN_PX2
        variances[np.abs(y1 - bottom) < BORDER_PX, BOTTOM] = UNKNOWN_PX2
        return cls(np.column_stack([(x0 + x1) / 2, y0, y1, widths]), variances)

    def without_feet(self) -> "Outlines":
        variances = self.variances.copy()
        variances[:, BOTTOM] = UNKNOWN_PX2
        return Outlines(self.values, variances)


def expected_outlines(
    bodies: np.ndarray, placement: Placement, build: Build
) -> tuple[np.ndarray, np.ndarray]:
    """For bodies (T, 3) as x, y and height: their outlines (T, 4), and the Jacobians (T, 4, 3)."""
    nudged = (bodies[:, None] + STEP_M * np.eye(4, 3, -1)).reshape(-1, 3)
    rim = (nudged[:, None, :2] + build.radius_m * _AROUND).reshape(-1, 2)
    heights = np.repeat(nudged[:, 2], len(_AROUND))
    pixels = placement.to_pixels(np.vstack([rim, rim]), np.append(0 * heights, heights))
    soles, crown = pixels.reshape(2, -1, len(_AROUND), 2)
    both = np.hstack([soles, crown])
    px_per_m = np.ptp(soles + crown, axis=1)[:, 0] / (4 * build.radius_m)
    lean_px = np.abs((crown - soles)[:, 0, 0])
    outlines = np.column_stack(
        [
            both[..., 0].mean(axis=1),
            both[..., 1].min(axis=1),
            both[..., 1].max(axis=1),
            np.hypot(build.slimness * nudged[:, 2] * px_per_m, lean_px),
        ]
    ).reshape(-1, 4, 4)
    return outlines[:, 0], (outlines[:, 1:] - outlines[:, :1]).transpose(0, 2, 1) / STEP_M


def first_body(
    outline: np.ndarray, variances: np.ndarray, placement: Placement, build: Build
) -> tuple[np.ndarray, np.ndarray] | None:
    """The body (3,) that one box shows, and its covariance; None if it stands nowhere on the floor.

    A short box is a child's if it is narrow too, and an adult's with hidden feet if it is not.
    """
    [place] = placement.to_floor(outline[None, [MIDDLE, BOTTOM]])
    if not np.isfinite(place).all():
        return None
    usual = np.append(place, build.height_m)
    prior = np.diag([1e-4, 1e-4, build.height_spread_m**-2])
    guesses = []
    for has_feet in (True, False):
        weights = 1 / np.where((np.arange(4) == BOTTOM) & (not has_feet), UNKNOWN_PX2, variances)
        body = usual.copy()
        for _ in range(5):  # Gauss-Newton.
            [expected], [jacobian] = expected_outlines(body[None], placement, build)
            information = prior + jacobian.T * weights @ jacobian
            residual = outline - expected
            body += np.linalg.solve(information, jacobian.T * weights @ residual + prior @ (usual - body))
        cost = residual**2 @ weights + (body - usual) @ prior @ (body - usual)
        if has_feet or residual[BOTTOM] < 0:
            guesses.append((cost + (0 if has_feet else HIDDEN_FEET_COST), body, np.linalg.inv(information)))
    cost, body, covariance = min(guesses, key=lambda guess: guess[0])
    return (body, covariance) if cost < 4 * HIDDEN_FEET_COST else None
