"""Where each camera's pixels lie in the panorama. It is what `rig.json` holds."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.core.settings import Settings

RIG_VERSION = 1
GRID_STEPS = 32
MESH_ROUNDS = 20

Projection = Literal["plane", "cylinder", "sphere"]
Row = tuple[float, float, float]


class Mesh(Settings):
    """The local warp: `shifts` (2, rows, columns) of a view's content, at panorama pixels `step_px` apart."""

    origin: tuple[float, float]
    step_px: PositiveFloat
    shifts: list[list[list[float]]]

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        if len(np.shape(self.shifts)) != 3 or len(self.shifts) != 2 or min(np.shape(self.shifts)) < 2:
            raise ValueError("shifts must be two grids of one size")
        return self

    @property
    def middle_x(self) -> float:
        return self.origin[0] + self.step_px * (len(self.shifts[0][0]) - 1) / 2

    def at(self, xy: np.ndarray) -> np.ndarray:
        shifts = np.array(self.shifts)
        nodes, shares = bilinear((xy - self.origin) / self.step_px, shifts.shape[1:])
        return np.column_stack([(own.ravel()[nodes] * shares).sum(axis=0) for own in shifts])

    def moved(self, xy: np.ndarray) -> np.ndarray:
        """Where content goes. The shifts are given at its destination, so this iterates."""
        placed = xy
        for _ in range(MESH_ROUNDS):
            before = placed
            placed = xy + self.at(placed)
            if not np.abs(placed - before).max(initial=0) > 1e-7:
                break
        return placed


class RigView(Settings):
    """`number` is its place among the inputs, from 0. `rig_from_camera` rotates rays, and may shear them."""

    input: str
    number: int = Field(ge=0)
    size: tuple[PositiveInt, PositiveInt]
    camera: Camera
    rig_from_camera: tuple[Row, Row, Row]
    mesh: Mesh | None = None


class Rig(Settings):
    """The rig's z axis meets the panorama at `centre`, where a radian is `focal_px` pixels."""

    version: Annotated[int, Field(ge=1, le=RIG_VERSION)] = RIG_VERSION
    projection: Projection
    size: tuple[PositiveInt, PositiveInt]
    focal_px: PositiveFloat
    centre: tuple[float, float]
    views: list[RigView] = Field(min_length=2)

    @classmethod
    def flat(cls, size: Size, inputs: Sequence[str], sizes: Sequence[Size], homographies: np.ndarray) -> Self:
        """From each view's homography into a flat panorama."""
        camera = Camera(fx=1e4, fy=1e4, cx=0, cy=0)
        matrices = np.linalg.inv(camera.matrix) @ (homographies / homographies[:, 2:, 2:]) @ camera.matrix
        views = [
            RigView(input=name, number=number, size=own, camera=camera, rig_from_camera=matrix.tolist())
            for number, (name, own, matrix) in enumerate(zip(inputs, sizes, matrices, strict=True))
        ]
        return cls(projection="plane", size=size, focal_px=camera.fx, centre=(0, 0), views=views)

    @property
    def turn_px(self) -> float | None:
        """The width of 360°. A plane has none."""
        return None if self.projection == "plane" else 2 * np.pi * self.focal_px

    @property
    def is_full_turn(self) -> bool:
        return self.turn_px is not None and self.size[0] > self.turn_px - 1.5

    def describe(self) -> str:
        """Its size, projection, field of view and lens, in one line."""
        sides = (np.array([(0, 0), self.size]) - 0.5 - self.centre) / self.focal_px
        is_angle = [self.projection != "plane", self.projection == "sphere"]
        across, down = np.degrees(np.ptp(np.where(is_angle, sides, np.arctan(sides)), axis=0))
        focals_px = [view.camera.fx for view in self.views]
        lens = f"{np.median(focals_px):.0f}"
        if max(focals_px) > 1.15 * min(focals_px):
            lens = f"{min(focals_px):.0f} to {max(focals_px):.0f}"
        return (
            f"{self.size[0]}x{self.size[1]} {self.projection}, {across:.0f} by {down:.0f} degrees,"
            f" focal length {lens} px"
        )

    def scaled(self, scale: float) -> Self:
        """At a share of the full size, which is the one at which the views keep their own resolution."""
        zoom = scale * float(np.median([view.camera.fx for view in self.views])) / self.focal_px
        width = max(2, 2 * round(self.size[0] * zoom / 2))
        if abs(width - self.size[0]) <= 1:
            return self
        zoom = width / self.size[0]
        corner = (1 - zoom) / 2  # Of the new first pixel, whose outer edges stay where they were.
        return self.reframed(zoom, (corner, corner), (width, max(1, round(self.size[1] * zoom))))

    def reframed(self, zoom: float, corner: tuple[float, float], size: Size) -> Self:
        """The panorama in which this one's pixel `xy` lies at `zoom * xy - corner`."""
        views = []
        for view in self.views:
            mesh = view.mesh and Mesh(
                origin=(np.multiply(view.mesh.origin, zoom) - corner).tolist(),
                step_px=view.mesh.step_px * zoom,
                shifts=np.multiply(view.mesh.shifts, zoom).round(2).tolist(),
            )
            views.append(view.model_copy(update={"mesh": mesh}))
        centre = (np.multiply(self.centre, zoom) - corner).tolist()
        return type(self)(
            projection=self.projection, size=size, focal_px=self.focal_px * zoom, centre=centre, views=views
        )

    def to_panorama(self, view: RigView, xy: np.ndarray) -> np.ndarray:
        """A view's pixels (N, 2) in the panorama."""
        return self._nearest_turn(self.unwrapped(view, xy), (self.size[0] - 1) / 2)

    def unwrapped(self, view: RigView, xy: np.ndarray) -> np.ndarray:
        """The same, but a view that lies across the cut of a full turn stays whole, past the edge."""
        rays = view.camera.bearings(xy) @ np.transpose(view.rig_from_camera)
        placed = flatten(rays, self.projection) * self.focal_px + self.centre
        if view.mesh:
            return view.mesh.moved(self._nearest_turn(placed, view.mesh.middle_x))
        ahead_x, _, ahead_z = np.transpose(view.rig_from_camera)[2]
        return self._nearest_turn(placed, np.arctan2(ahead_x, ahead_z) * self.focal_px + self.centre[0])

    def to_view(self, view: RigView, xy: np.ndarray) -> np.ndarray:
        """The panorama's pixels (N, 2) in a view; far outside it where it cannot see them."""
        if view.mesh:
            xy = xy - view.mesh.at(self._nearest_turn(xy, view.mesh.middle_x))
        across, down = ((xy - self.centre) / self.focal_px).T
        if self.projection == "plane":
            rays = [across, down, np.ones(len(xy))]
        else:
            level, down = (np.cos(down), np.sin(down)) if self.projection == "sphere" else (1, down)
            rays = [np.sin(across) * level, down, np.cos(across) * level]
        return view.camera.project(np.einsum("ij,jn->ni", np.linalg.inv(view.rig_from_camera), rays))

    def cameras_at(self, x: float, y: float) -> list[tuple[RigView, np.ndarray]]:
        """The views that see a pixel of the panorama, each with its own pixel, the most central first."""
        if not (-0.5 <= x <= self.size[0] - 0.5 and -0.5 <= y <= self.size[1] - 0.5):
            return []
        seen = [(view, self.to_view(view, np.array([[x, y]], float))[0]) for view in self.views]
        margins = [np.minimum(xy + 0.5, np.subtract(view.size, 0.5) - xy).min() for view, xy in seen]
        return [seen[place] for place in np.argsort(margins)[::-1] if margins[place] >= 0]

    def _nearest_turn(self, xy: np.ndarray, x: float) -> np.ndarray:
        """Points moved by whole turns, to within half a turn of column `x`."""
        if self.turn_px is None:
            return xy
        return xy - np.rint((xy[:, :1] - x) / self.turn_px) * [self.turn_px, 0]


def flatten(rays: np.ndarray, projection: Projection) -> np.ndarray:
    """Rays (N, 3) on the projection's surface of radius 1, (N, 2)."""
    x, y, z = rays.T
    if projection == "plane":
        return np.column_stack([x, y]) / z[:, None]
    rise = y / np.hypot(x, z).clip(1e-9)
    return np.column_stack([np.arctan2(x, z), np.arctan(rise) if projection == "sphere" else rise])


def grid_over(size: Size) -> np.ndarray:
    """(N, 2) pixels spread evenly over an image, its edges among them."""
    return np.indices((GRID_STEPS + 1,) * 2).reshape(2, -1).T / GRID_STEPS * (np.array(size) - 1)


def bilinear(xy: np.ndarray, shape: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """(4, N) each: the flat indices of the grid's nodes around each point, and their shares in it."""
    rows, columns = shape
    left, across = np.divmod(np.nan_to_num(xy[:, 0]).clip(0, columns - 1 - 1e-9), 1)
    top, down = np.divmod(np.nan_to_num(xy[:, 1]).clip(0, rows - 1 - 1e-9), 1)
    nodes = (top * columns + left).astype(int) + np.array([[0], [1], [columns], [columns + 1]])
    return nodes, np.array(
        [(1 - across) * (1 - down), across * (1 - down), (1 - across) * down, across * down]
    )
