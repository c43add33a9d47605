"""Where a camera stands over the floor, from marks whose pixels and places are known.

A homography takes the floor to the camera's rays. A lens with no calibration gets Fitzgibbon's division
model (2001), whose one coefficient is fitted if the marks show it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.optimize import least_squares

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size

LEAST_MARKS = 4
LEAST_MARKS_FOR_LENS = 6
BENDS = np.linspace(-0.9, 0.2, 23)
"""The division model's coefficients that are tried, with the picture's corner at radius 1."""
BEND_EVIDENCE = 8.0  # The F statistic at which distortion is believed.
LEAST_CLICK_PX = 0.5
CLICK_SHARE = 0.005  # Of the picture's diagonal. A mark is wrong if it is off by more than this and TAPE_M.
TAPE_M = 0.35
LEAST_BREADTH = 0.02  # Of the marks' spread across their longest direction, as a share of that along it.
FOCALS = np.geomspace(0.3, 30, 400)
USUAL_FOCAL = 1.6  # In half diagonals: a view of about 65 degrees.


@dataclass(frozen=True)
class _FittedLens:
    """Rays are right up to an unknown focal length, which the homography absorbs."""

    size: Size
    bend: float = 0.0

    def bearings(self, xy: np.ndarray) -> np.ndarray:
        offsets = (xy - np.subtract(self.size, 1) / 2) / (np.hypot(*self.size) / 2)
        return np.column_stack([offsets, 1 + self.bend * np.square(offsets).sum(axis=1)])

    def project(self, points: np.ndarray) -> np.ndarray:
        across, ahead = points[:, :2], points[:, 2:]
        root = np.sqrt((ahead**2 - 4 * self.bend * np.square(across).sum(axis=1, keepdims=True)).clip(0))
        offsets = 2 * across / (ahead + root).clip(1e-9)
        return offsets * np.hypot(*self.size) / 2 + np.subtract(self.size, 1) / 2


@dataclass(frozen=True, eq=False)
class Placement:
    """`ray_from_floor` (3, 3) takes a place x, y, 1 in metres to the lens's ray towards it.

    `left_out` has the rows of the marks that the others contradict, and that were not used.
    """

    lens: Camera | _FittedLens
    size: Size
    ray_from_floor: np.ndarray
    left_out: tuple[int, ...] = ()

    def to_pixels(self, places_m: np.ndarray, heights_m: np.ndarray | float = 0.0) -> np.ndarray:
        """(N, 2). What is behind the camera lands far outside the picture."""
        rays = places_m @ self.ray_from_floor[:, :2].T + self.ray_from_floor[:, 2]
        return self.lens.project(rays + np.reshape(heights_m, (-1, 1)) * self._up)

    def to_floor(self, xy: np.ndarray) -> np.ndarray:
        """(N, 2) metres, and NaN above the horizon."""
        places = self.lens.bearings(xy) @ np.linalg.inv(self.ray_from_floor).T
        return places[:, :2] / np.where(places[:, 2:] > 0, places[:, 2:], np.nan)

    def seen(self, places_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places' pixels, and which of them the picture shows."""
        xy = self.to_pixels(places_m).clip(-3e4, 3e4)
        is_inside = ((xy >= -0.5) & (xy <= np.subtract(self.size, 0.5))).all(axis=1)
        # Past its range a lens's model folds back into the picture.
        return xy, is_inside & (np.abs(self.to_floor(xy) - places_m).max(axis=1) < TAPE_M)

    def errors(self, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far off each mark is, in pixels and in metres."""
        pixels = np.linalg.norm(self.to_pixels(marks[:, 2:]) - marks[:, :2], axis=1)
        metres = np.linalg.norm(self.to_floor(marks[:, :2]) - marks[:, 2:], axis=1)
        return pixels, np.where(np.isnan(metres), np.inf, metres)

    @property
    def is_y_up(self) -> bool:
        """Whether the floor's y axis is to the left of its x axis, seen from above, as on a graph."""
        return bool(np.linalg.det(self.ray_from_floor) < 0)

    @property
    def has_fitted_distortion(self) -> bool:
        return isinstance(self.lens, _FittedLens) and bool(self.lens.bend)

    @property
    def position_m(self) -> np.ndarray:
        """The camera's x, y and height."""
        return np.linalg.solve(
            np.column_stack([self.ray_from_floor[:, :2], self._up]), -self.ray_from_floor[:, 2]
        )

    @cached_property
    def _up(self) -> np.ndarray:
        """What a metre of height adds to a ray."""
        focal = 1.0 if isinstance(self.lens, Camera) else _focal(self.ray_from_floor)
        stretch = np.array([focal, focal, 1])
        x_axis, y_axis, origin = self.ray_from_floor.T / stretch
        normal = np.cross(x_axis, y_axis)
        return -np.sign(normal @ origin) * normal / np.sqrt(np.linalg.norm(normal)) * stretch


def place_camera(marks: np.ndarray, size: Size, camera: Camera | None = None) -> Placement:
    """From marks (N, 4): pixel x, y, then floor x, y. A few that the rest contradict are left out.

    Raises `TiepointError` if they place no camera, or if it is unclear which of them are wrong.
    """
    _check(marks, size)
    kept = list(range(len(marks)))
    while (placement := _agreeing(marks[kept], size, camera)) is None:
        if len(kept) <= max(LEAST_MARKS + 1, 2 * len(marks) / 3):
            raise TiepointError(_contradiction(marks, size, camera))
        others = [[row for row in kept if row != gone] for gone in kept]
        kept = min(others, key=lambda rows: _cost(_linear_fit(marks[rows], size, camera), marks[rows]))
    return replace(placement, left_out=tuple(sorted(set(range(len(marks))) - set(kept))))


def describe_mark(marks: np.ndarray, row: int) -> str:
    return "mark {} [{:g}, {:g}, {:g}, {:g}]".format(row + 1, *marks[row])


def _check(marks: np.ndarray, size: Size) -> None:
    if len(marks) < LEAST_MARKS:
        raise TiepointError(f"give at least {LEAST_MARKS} marks, not {len(marks)}")
    for row in np.flatnonzero(((marks[:, :2] < -1) | (marks[:, :2] > size)).any(axis=1)).tolist():
        raise TiepointError(f"{describe_mark(marks, row)} is outside the picture of {size[0]}x{size[1]}")
    if not _are_spread(marks):
        raise TiepointError("the marks lie on one line, or all but one do; spread them over the floor")


def _are_spread(marks: np.ndarray) -> bool:
    for gone in range(len(marks)):
        for points in np.hsplit(np.delete(marks, gone, axis=0), 2):
            along, across = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
            if across <= LEAST_BREADTH * along:
                return False
    return True


def _agreeing(marks: np.ndarray, size: Size, camera: Camera | None) -> Placement | None:
    placement = _linear_fit(marks, size, camera)
    if not (_are_spread(marks) and np.isfinite(_cost(placement, marks))):
        return None
    placement = _refined(placement, marks)
    pixels, metres = placement.errors(marks)
    return None if ((pixels > CLICK_SHARE * np.hypot(*size)) & (metres > TAPE_M)).any() else placement


def _contradiction(marks: np.ndarray, size: Size, camera: Camera | None) -> str:
    pixels, _ = _linear_fit(marks, size, camera).errors(marks)
    suspects = np.sort(np.argsort(-pixels)[: LEAST_MARKS + 1])
    named = ", ".join(describe_mark(marks, row) for row in suspects)
    return f"these contradict each other: {named}; check them, or add marks to show which is wrong"


def _linear_fit(marks: np.ndarray, size: Size, camera: Camera | None) -> Placement:
    plain = _direct_fit(marks, size, camera or _FittedLens(size))
    if camera or len(marks) < LEAST_MARKS_FOR_LENS:
        return plain
    fits = (_direct_fit(marks, size, _FittedLens(size, bend)) for bend in BENDS)
    bent = min(fits, key=lambda fit: _cost(fit, marks))
    bent = _refined(bent, marks) if np.isfinite(_cost(bent, marks)) and len(marks) <= 12 else bent
    freedom = 2 * len(marks) - 9
    variance_px2 = max(_cost(bent, marks) / freedom, LEAST_CLICK_PX**2)
    return bent if _cost(plain, marks) > _cost(bent, marks) + BEND_EVIDENCE * variance_px2 else plain


def _direct_fit(marks: np.ndarray, size: Size, lens: Camera | _FittedLens) -> Placement:
    """The direct linear transform, on rays: each is parallel to its place's image under the homography."""
    rays = lens.bearings(marks[:, :2])
    middle = marks[:, 2:].mean(axis=0)
    centred_from_floor = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, marks[:, 2:].std(0).max()]])
    places = cv2.convertPointsToHomogeneous(marks[:, 2:].copy()).reshape(-1, 3) @ centred_from_floor.T
    crossed = np.cross(rays[:, None], np.eye(3))
    equations = (crossed[..., None] * places[:, None, None]).reshape(-1, 9)
    homography = np.linalg.eigh(equations.T @ equations)[1][:, 0].reshape(3, 3)
    facing = np.sign(np.median((places @ homography.T * rays).sum(axis=1))) or 1
    return Placement(lens, size, facing * homography @ centred_from_floor)


def _cost(placement: Placement, marks: np.ndarray) -> float:
    """The squared error in pixels; infinite if a mark would lie behind the camera."""
    if np.linalg.matrix_rank(placement.ray_from_floor[:, :2]) < 2:
        return np.inf
    rays = marks[:, 2:] @ placement.ray_from_floor[:, :2].T + placement.ray_from_floor[:, 2]
    if ((rays * placement.lens.bearings(marks[:, :2])).sum(axis=1) <= 0).any():
        return np.inf
    return float(np.square(placement.lens.project(rays) - marks[:, :2]).sum())


def _refined(first: Placement, marks: np.ndarray) -> Placement:
    """Least squares in pixels, about the marks' middle, since a survey's origin may be far away."""
    middle = marks[:, 2:].mean(axis=0)
    centred_from_floor = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, 1]])

    def changed(values: np.ndarray) -> Placement:
        lens = first.lens
        if isinstance(lens, _FittedLens) and lens.bend:
            lens = replace(lens, bend=lens.bend + values[9])
        return Placement(
            lens, first.size, first.ray_from_floor + values[:9].reshape(3, 3) @ centred_from_floor
        )

    def residuals(values: np.ndarray) -> np.ndarray:
        # The last terms hold the homography's scale, which the marks leave free.
        return np.append(changed(values).to_pixels(marks[:, 2:]) - marks[:, :2], 0.1 * values)

    return changed(least_squares(residuals, np.zeros(10), method="lm", max_nfev=300).x)


def _focal(ray_from_floor: np.ndarray) -> float:
    """The focal length at which the floor's axes are square and of one length (Zhang, 2000).

    A camera that looks straight down leaves it open, and gets a usual one.
    """
    stretches = np.column_stack([FOCALS, FOCALS, np.ones_like(FOCALS)])
    longer, shorter = np.linalg.svd(ray_from_floor[:, :2] / stretches[..., None], compute_uv=False).T
    misfit = np.square(np.log(longer / shorter) / 0.02) + np.square(np.log(FOCALS / USUAL_FOCAL))
    return float(FOCALS[misfit.argmin()])
