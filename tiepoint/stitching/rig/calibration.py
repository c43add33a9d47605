"""Calibrate a rig from one image of each view: link, adjust, choose a projection, and warp locally."""

from collections.abc import Sequence

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.perception import Recorded
from tiepoint.core.pixels import size_of
from tiepoint.runtime.threads import in_parallel
from tiepoint.stitching.registration.registrar import Registrar
from tiepoint.stitching.rig.adjustment import Adjusted, adjust_rig
from tiepoint.stitching.rig.links import Links, find_links, strongest_tree
from tiepoint.stitching.rig.mesh import fit_meshes
from tiepoint.stitching.rig.rig import Projection, Rig, RigView, flatten, grid_over
from tiepoint.stitching.settings import RigSettings

PHOTO_PIXELS = (120_000, 300_000)  # The least and the most at which photos are matched.
SET_PIXELS = 900_000  # Of all the photos: in a large set, each is held by several others.
CAMERA_PIXELS = 1_000_000  # Nobody waits for a rig that is calibrated once, and then runs for days.
MOST_FLAT_DEG = 55
MOST_RISE_DEG = 45
MOST_ERROR_PX = 40  # For an image with a diagonal of 1,000.
LEAST_GAP_DEG = 3  # Views that leave no wider gap make a full turn.


def matching_pixels(count: int, still: bool) -> int:
    return int(np.clip(SET_PIXELS // count, *PHOTO_PIXELS)) if still else CAMERA_PIXELS


def calibrate_rig(
    names: Sequence[str],
    images: Sequence[np.ndarray],
    masks: Sequence[np.ndarray | None],
    known: Sequence[Camera] | None,
    registrar: Registrar,
    settings: RigSettings,
    still: bool,
    extractor: Recorded[Keypoints] | None,
    focals_px: Sequence[float | None],
) -> Rig:
    pixels = matching_pixels(len(images), still)
    numbers = range(len(images))
    found = [extractor.take(0, n) if extractor else None for n in numbers]
    described = in_parallel(lambda n: registrar.describe(images[n], found[n], pixels, masks[n]), numbers)
    links = find_links(described, registrar)
    tree = strongest_tree(names, {pair: own.strength for pair, own in links.items()}, settings.leave_out)

    kept = np.unique(tree).tolist()
    links = {(kept.index(a), kept.index(b)): own for (a, b), own in links.items() if a in kept}
    sizes = [size_of(images[number]) for number in kept]
    stated = [px / np.hypot(*size) for n, size in zip(kept, sizes, strict=True) if (px := focals_px[n])]
    fit = adjust_rig(
        sizes,
        [known[number] for number in kept] if known else None,
        {pair: own.matches for pair, own in links.items()},
        {pair: own.trust for pair, own in links.items()},
        float(np.median(stated)) if stated else None,
    )
    if fit.error_px > MOST_ERROR_PX:
        raise TiepointError(f"{', '.join(names)}: no one panorama fits them; were they taken from one spot?")

    bearings = [camera.bearings(grid_over(size)) for camera, size in zip(fit.cameras, sizes, strict=True)]
    projection, rotations = _surface(np.array(bearings), fit, settings.projection)
    views = [
        RigView(
            input=names[number], number=number, size=size, camera=camera, rig_from_camera=rotation.tolist()
        )
        for number, size, camera, rotation in zip(kept, sizes, fit.cameras, rotations, strict=True)
    ]
    focal_px = (settings.scale or 1) * float(np.median([camera.fx for camera in fit.cameras]))
    rig = Rig(projection=projection, size=(1, 1), focal_px=focal_px, centre=(0, 0), views=views)
    return _warped(rig, {pair: links[pair].dense for pair in fit.pairs})


def _surface(bearings: np.ndarray, fit: Adjusted, wanted: Projection | None) -> tuple[Projection, np.ndarray]:
    """The projection, and each `rig_from_camera` in it. `bearings` (V, N, 3) are spread over each view."""
    rotations = fit.rig_from_camera if fit.model.shears else _upright(fit.rig_from_camera)
    level = _upright(rotations, level=True)
    rays = (bearings @ rotations.mT).reshape(-1, 3)
    widest_deg = np.degrees(np.arccos((rays[:, 2] / np.linalg.norm(rays, axis=1)).min()))
    yaws, rises = flatten((bearings @ level.mT).reshape(-1, 3), "sphere").T
    rise_deg = np.degrees(np.abs(rises).max())
    if (wanted == "plane" and widest_deg > 80) or (wanted == "cylinder" and rise_deg > 80):
        raise TiepointError(f"the views span too wide an angle for a {wanted}")
    if wanted == "plane" or (not wanted and widest_deg < (80 if fit.model.shears else MOST_FLAT_DEG)):
        return "plane", rotations
    yaws = np.sort(yaws)
    if np.degrees(np.diff(yaws, append=yaws[0] + 2 * np.pi).max()) > LEAST_GAP_DEG:
        return wanted or ("cylinder" if rise_deg < MOST_RISE_DEG else "sphere"), level
    # A full turn is cut through the middle of a view, so that its two ends meet without a seam.
    x, _, z = level[level[:, 2, 2].argmin(), :, 2]
    cosine, sine = -np.array([z, x]) / np.hypot(x, z)
    return wanted or "sphere", np.array([[cosine, 0, -sine], [0, 1, 0], [sine, 0, cosine]]) @ level


def _upright(rotations: np.ndarray, level: bool = False) -> np.ndarray:
    """Looking at the views' middle. With `level`, about the axis that keeps their rows horizontal."""
    across, down, ahead = rotations.transpose(2, 0, 1)
    forward = ahead.mean(axis=0) + 1e-3 * ahead[0]
    if level:
        up = np.linalg.eigh(across.T @ across - 0.02 * down.T @ down)[1][:, 0]
        up *= np.sign(up @ down.sum(axis=0)) or 1
        right = np.cross(up, forward)
        axes = np.array([right, up, np.cross(right, up)])
    else:
        right = np.cross(down.mean(axis=0) + 1e-3 * down[0], forward)
        axes = np.array([right, np.cross(forward, right), forward])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True) @ rotations


def _warped(rig: Rig, links: Links) -> Rig:
    """With the meshes that make the matches meet, on a canvas that holds all the views."""
    views = rig.views
    placed = {
        pair: np.array([rig.unwrapped(views[view], xy) for view, xy in zip(pair, ends, strict=True)])
        for pair, ends in links.items()
    }
    meshes = fit_meshes([rig.unwrapped(view, grid_over(view.size)) for view in views], placed, rig.turn_px)
    views = [view.model_copy(update={"mesh": mesh}) for view, mesh in zip(views, meshes, strict=True)]
    rig = rig.model_copy(update={"views": views})
    outline = np.vstack([rig.unwrapped(view, grid_over(view.size)) for view in views])
    left, top = np.rint(outline.min(axis=0))
    width, height = np.rint(np.ptp(outline, axis=0)).astype(int) + 1
    if rig.turn_px and width >= rig.turn_px:
        turn_px = 2 * round(rig.turn_px / 2)  # A whole number of pixels, so that the ends meet.
        zoom = turn_px / rig.turn_px
        return rig.reframed(zoom, (-(turn_px - 1) / 2, top * zoom), (turn_px, round(height * zoom)))
    return rig.reframed(1, (left, top), (int(width), int(height)))
