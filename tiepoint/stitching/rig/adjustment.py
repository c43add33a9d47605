"""Fit all the cameras to all their matches at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from tiepoint.core.camera import Camera
from tiepoint.core.homography import Size
from tiepoint.core.two_view import turn_between

MATCHES_PER_LINK = 200
MATCH_WEIGHT = 0.4  # Below 1, because neighbouring matches share their errors.
FLAT_PX = 2.5
GOOD_ENOUGH_PX = 0.35  # Errors are in pixels of an image with a diagonal of 1,000.

Links = Mapping[tuple[int, int], np.ndarray]
"""Matches (2, M, 2), by the two views' numbers."""


@dataclass(frozen=True)
class Model:
    """`sigmas` say how freely the focal length, the distortion and the centre's x and y move.

    A model with a higher `handicap` must fit that much better to be chosen.
    """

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
    cameras: list[Camera]
    rig_from_camera: np.ndarray
    error_px: float
    model: Model


def adjust_rig(
    sizes: Sequence[Size], known: Sequence[Camera] | None, links: Links, tree: Sequence[tuple[int, int]]
) -> Adjusted:
    """The simplest lens that explains the matches. `known` intrinsics are kept as they are."""
    links = {pair: ends[:, :: ends.shape[1] // MATCHES_PER_LINK + 1] for pair, ends in links.items()}
    fits = []
    for model in MODELS[::2] if known else MODELS:
        fits.append(_Problem(sizes, known, links, model).solve(tree))
        if fits[-1].error_px < GOOD_ENOUGH_PX:
            break
    if fits[-1].model.shears and fits[-1].error_px > FLAT_PX and fits[0].error_px < 10 * FLAT_PX:
        fits.pop()  # The scene is not flat. Shear would lean it over, where the local warp keeps it upright.
    return min(fits, key=lambda fit: fit.model.handicap * max(fit.error_px, GOOD_ENOUGH_PX))


class _Problem:
    """Its values are four for the shared lens, then for each view a rotation, a zoom and five of shear."""

    def __init__(self, sizes: Sequence[Size], known: Sequence[Camera] | None, links: Links, model: Model):
        self._sizes, self._known, self._links, self._model = sizes, known, links, model
        self._own = 9 if model.shears else 4

    def solve(self, tree: Sequence[tuple[int, int]]) -> Adjusted:
        focals = [0] if self._known else np.linspace(-1.4, 2, 18)
        start = min(
            (self._start(focal, tree) for focal in focals),
            key=lambda values: self._error(values) * (1 + 0.1 * values[0] ** 2),
        )
        weights = np.tile([0, 0, 0, 10, 2, 2, 2, 2, 2][: self._own], (len(self._sizes), 1)).astype(float)
        weights[tree[0][0]] = 1000  # The most central view fixes the rig's frame and scale.
        weights = np.append(1 / np.array(self._model.sigmas), weights)
        usual = np.append(0, start[1:])

        def residuals(values: np.ndarray, noise_px: float) -> np.ndarray:
            misses = self._misses(values) / noise_px
            misses /= (1 + np.square(misses).sum(axis=1, keepdims=True)) ** 0.25
            return np.append(misses * MATCH_WEIGHT, weights * (values - usual))

        # Parallax raises the noise, so that an odd lens is not invented to explain it.
        values = start
        for _ in range(2):
            noise_px = max(self._error(values), 0.2)
            values = least_squares(
                residuals, values, args=(noise_px,), x_scale="jac", ftol=1e-3, max_nfev=25
            ).x
        return Adjusted(*self._unpack(values), self._error(values), self._model)

    def _start(self, focal: float, tree: Sequence[tuple[int, int]]) -> np.ndarray:
        values = np.append(focal, np.zeros(3 + self._own * len(self._sizes)))
        cameras, turns = self._unpack(values)
        for parent, view in tree:
            ends = self._links[parent, view] if parent < view else self._links[view, parent][::-1]
            turn, _ = turn_between(cameras[parent].bearings(ends[0]), cameras[view].bearings(ends[1]))
            turns[view] = turns[parent] @ turn[:3, :3]
        values[4:].reshape(-1, self._own)[:, :3] = Rotation.from_matrix(turns).as_rotvec()
        return values

    def _unpack(self, values: np.ndarray) -> tuple[list[Camera], np.ndarray]:
        (focal, bulge, across, down), views = values[:4], values[4:].reshape(-1, self._own)
        turns = Rotation.from_rotvec(views[:, :3].copy()).as_matrix()
        if self._model.shears:
            turns = turns @ (
                np.eye(3) + np.pad(views[:, 4:], ((0, 0), (0, 1)))[:, [[0, 2, 3], [2, 1, 4], [3, 4, 5]]]
            )
        if self._known:
            return list(self._known), turns
        cameras = []
        for (width, height), zoom in zip(self._sizes, views[:, 3], strict=True):
            diagonal = np.hypot(width, height)
            focal_px = diagonal * np.exp(np.clip(focal + zoom, -3, 5))
            lens = (bulge * (2 * focal_px / diagonal) ** 2, 0, 0, 0)  # `bulge` is the distortion at a corner.
            centre = {"cx": (width - 1) / 2 + across * diagonal, "cy": (height - 1) / 2 + down * diagonal}
            cameras.append(
                Camera(fx=focal_px, fy=focal_px, distortion=lens, fisheye=self._model.fisheye, **centre)
            )
        return cameras, turns

    def _misses(self, values: np.ndarray) -> np.ndarray:
        """(N, 2): each match, carried both ways."""
        cameras, turns = self._unpack(values)
        misses = []
        for pair, ends in self._links.items():
            for own, other, (own_xy, other_xy) in ((*pair, ends), (*pair[::-1], ends[::-1])):
                rays = cameras[own].bearings(own_xy) @ np.linalg.solve(turns[other], turns[own]).T
                misses.append(
                    (cameras[other].project(rays) - other_xy) * 1000 / np.hypot(*self._sizes[other])
                )
        return np.vstack(misses)

    def _error(self, values: np.ndarray) -> float:
        return float(np.quantile(np.linalg.norm(self._misses(values), axis=1), 0.7))
