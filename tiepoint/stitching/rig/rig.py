"""Where each camera's pixels lie in the panorama. It is what `rig.json` holds."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from scipy.ndimage import map_coordinates

from tiepoint.core.camera import Camera
from tiepoint.core.homography import Size
from tiepoint.core.settings import Settings

RIG_VERSION = 1

Projection = Literal["plane", "cylinder", "sphere"]
Row = tuple[float, float, float]


class Mesh(Settings):
    """The local warp: `shifts` (2, rows, columns) of a view's content, at panorama pixels `step_px` apart."""

    origin: tuple[float, float]
    step_px: PositiveFloat
    shifts: list[list[list[float]]]

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        if len(np.shape(self.shifts)) != 3 or len(self.shifts) != 2:
            raise ValueError("shifts must be two grids of one size")
        return self

    def at(self, xy: np.ndarray) -> np.ndarray:
        cells = ((xy - self.origin) / self.step_px).T[::-1]
        return np.column_stack(
            [map_coordinates(np.array(own), cells, order=1, mode="nearest") for own in self.shifts]
        )


class RigView(Settings):
    """`number` is its place among the inputs, from 0. `rig_from_camera` turns rays, and may shear them."""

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
        turns = np.linalg.inv(camera.matrix) @ (homographies / homographies[:, 2:, 2:]) @ camera.matrix
        views = [
            RigView(input=name, number=number, size=own, camera=camera, rig_from_camera=turn.tolist())
            for number, (name, own, turn) in enumerate(zip(inputs, sizes, turns, strict=True))
        ]
        return cls(projection="plane", size=size, focal_px=camera.fx, centre=(0, 0), views=views)

    def to_panorama(self, view: RigView, xy: np.ndarray) -> np.ndarray:
        """A view's pixels (N, 2) in the panorama."""
        rays = view.camera.bearings(xy) @ np.transpose(view.rig_from_camera)
        placed = unwarped = flatten(rays, self.projection) * self.focal_px + self.centre
        for _ in range(20 if view.mesh else 0):
            assert view.mesh
            placed = unwarped + view.mesh.at(placed)
        return placed

    def to_view(self, view: RigView, xy: np.ndarray) -> np.ndarray:
        """The panorama's pixels (N, 2) in a view; far outside it where it cannot see them."""
        across, down = ((xy - (view.mesh.at(xy) if view.mesh else 0) - self.centre) / self.focal_px).T
        if self.projection == "plane":
            rays = [across, down, np.ones(len(xy))]
        else:
            level, down = (np.cos(down), np.sin(down)) if self.projection == "sphere" else (1, down)
            rays = [np.sin(across) * level, down, np.cos(across) * level]
        return view.camera.project(np.linalg.solve(view.rig_from_camera, rays).T)


def flatten(rays: np.ndarray, projection: Projection) -> np.ndarray:
    """Rays (N, 3) on the projection's surface of radius 1, (N, 2)."""
    x, y, z = rays.T
    if projection == "plane":
        return np.column_stack([x, y]) / z[:, None]
    rise = y / np.hypot(x, z).clip(1e-9)
    return np.column_stack([np.arctan2(x, z), np.arctan(rise) if projection == "sphere" else rise])
