"""Choose a panorama's projection, its horizon and its centre."""

from collections.abc import Sequence

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.stitching.rig.rig import Projection, RigView, flatten, grid_over
from tiepoint.stitching.settings import RigSettings

MOST_FLAT_DEG = 55  # From the centre. There a plane stretches the picture threefold.
MOST_RISE_DEG = 45  # From the horizon. There a cylinder doubles its height.
MOST_FORCED_DEG = 80
LEAST_GAP_DEG = 3  # Views that leave no wider gap make a full turn.
LEAST_HORIZON_DEG = 2


def framed(
    views: Sequence[RigView], is_flat_scene: bool, settings: RigSettings
) -> tuple[Projection, list[RigView]]:
    """The first of plane, cylinder and sphere that stretches little, and the views turned into it."""
    rotations = np.array([view.rig_from_camera for view in views])
    rays = np.vstack([_rays(view, grid_over(view.size)) for view in views])
    across, down, ahead = rotations.transpose(2, 0, 1)
    forward = (
        _marked(views, settings.centre, "centre") if settings.centre else ahead.mean(axis=0) + 1e-3 * ahead[0]
    )
    # Photographers keep the rows of their photos level, however they tilt them.
    plumb = np.linalg.eigh(across.T @ across - 0.02 * down.T @ down)[1][:, 0]
    plumb = _plumb(views, settings.horizon) if settings.horizon else plumb
    plumb *= np.sign(plumb @ down.sum(axis=0)) or 1
    level = _axes(plumb, forward)
    if settings.horizon:
        facing = level
    elif is_flat_scene and not settings.centre:
        facing = np.eye(3)
    else:
        facing = _axes(np.cross(forward, np.cross(down.mean(axis=0) + 1e-3 * down[0], forward)), forward)

    widest_deg = np.degrees(np.arccos((rays @ facing[2]).min()))
    yaws, rises = flatten(rays @ level.T, "sphere").T
    rise_deg = np.degrees(np.abs(rises).max())
    wanted = settings.projection
    if {"plane": widest_deg, "cylinder": rise_deg}.get(wanted or "", 0) > MOST_FORCED_DEG:
        raise TiepointError(f"the views span too wide an angle for a {wanted}")
    if wanted == "plane" or (
        not wanted and widest_deg < (MOST_FORCED_DEG if is_flat_scene else MOST_FLAT_DEG)
    ):
        return "plane", _turned(views, facing)
    gaps = np.diff(yaws := np.sort(yaws), append=yaws[0] + 2 * np.pi)
    is_full_turn = np.degrees(gaps.max()) <= LEAST_GAP_DEG
    if not settings.centre and is_full_turn:
        # A full turn is cut through the middle of a view, so that its two ends meet without a seam.
        is_low = np.abs(ahead @ plumb) < np.abs(ahead @ plumb).min() + 0.3
        level = _axes(plumb, -ahead[is_low][(ahead[is_low] @ level[2]).argmin()])
    elif not settings.centre:
        behind = yaws[gaps.argmax()] + gaps.max() / 2
        level = _axes(plumb, -np.sin(behind) * level[0] - np.cos(behind) * level[2])
    return wanted or ("sphere" if is_full_turn or rise_deg > MOST_RISE_DEG else "cylinder"), _turned(
        views, level
    )


def _axes(down: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """Rows x, y and z of a frame whose y is `down`, and whose z is as near to `forward` as that allows."""
    right = np.cross(down, forward + 1e-9)
    axes = np.array([right, down, np.cross(right, down)])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True)


def _turned(views: Sequence[RigView], axes: np.ndarray) -> list[RigView]:
    return [view.changed(rig_from_camera=(axes @ view.rig_from_camera).tolist()) for view in views]


def _rays(view: RigView, xy: np.ndarray) -> np.ndarray:
    rays = view.camera.bearings(xy) @ np.transpose(view.rig_from_camera)
    return rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _plumb(views: Sequence[RigView], horizon: Sequence[float]) -> np.ndarray:
    plumb = np.cross(_marked(views, horizon[:3], "horizon"), _marked(views, horizon[3:], "horizon"))
    if np.linalg.norm(plumb) < np.radians(LEAST_HORIZON_DEG):
        raise TiepointError("`horizon`: its points must lie apart, and not opposite each other")
    return plumb / np.linalg.norm(plumb)


def _marked(views: Sequence[RigView], mark: Sequence[float], option: str) -> np.ndarray:
    """The ray through an input, counted from 1: through the pixel that follows its number, or its middle."""
    view = views[place_of(views, mark[0], option)]
    xy = np.array(mark[1:] or np.subtract(view.size, 1) / 2)
    if not ((xy >= -0.5) & (xy <= view.size)).all():
        raise TiepointError(
            f"`{option}`: a point lies outside {view.input}, which is {view.size[0]}x{view.size[1]}"
        )
    return _rays(view, xy[None])[0]


def place_of(views: Sequence[RigView], number: float, option: str) -> int:
    """Where an input, counted from 1, is among the rig's views."""
    numbers = [view.number + 1 for view in views]
    if number not in numbers:
        raise TiepointError(
            f"`{option}`: the panorama has no input {number:g}; they count from 1 to {numbers[-1]}"
        )
    return numbers.index(int(number))
