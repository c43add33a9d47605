"""Calibrate a rig from one image of each view: link, adjust, choose a projection, and warp locally."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import size_of
from tiepoint.stitching.registration.registrar import Registrar
from tiepoint.stitching.rig.adjustment import Adjusted, adjust_rig
from tiepoint.stitching.rig.links import strongest_tree
from tiepoint.stitching.rig.mesh import fit_meshes
from tiepoint.stitching.rig.rig import Projection, Rig, RigView, flatten
from tiepoint.stitching.settings import StitchSettings

MOST_FLAT_DEG = 55
MOST_RISE_DEG = 45
MOST_ERROR_PX = 40  # For an image with a diagonal of 1,000.


def calibrate_rig(
    names: Sequence[str],
    images: Sequence[np.ndarray],
    known: Sequence[Camera] | None,
    registrar: Registrar,
    settings: StitchSettings,
) -> Rig:
    described = [registrar.describe(image) for image in images]
    tried = {
        (a, b): registrar.link(described[a], described[b]) for a, b in combinations(range(len(images)), 2)
    }
    links = {pair: ends for pair, ends in tried.items() if ends is not None}
    tree = strongest_tree(names, {pair: ends.shape[1] for pair, ends in links.items()}, settings.leave_out)

    kept = np.unique(tree).tolist()
    links = {(kept.index(a), kept.index(b)): ends for (a, b), ends in links.items() if a in kept}
    tree = [(kept.index(parent), kept.index(view)) for parent, view in tree]
    sizes = [size_of(images[number]) for number in kept]
    fit = adjust_rig(sizes, [known[number] for number in kept] if known else None, links, tree)
    if fit.error_px > MOST_ERROR_PX:
        raise TiepointError(f"{', '.join(names)}: no one panorama fits them; were they taken from one spot?")

    grids = [np.indices((33, 33)).reshape(2, -1).T / 32 * (np.array(size) - 1) for size in sizes]
    turns = fit.rig_from_camera if fit.model.shears else _upright(fit.rig_from_camera)
    rays = np.vstack(
        [camera.bearings(grid) @ turn.T for camera, grid, turn in zip(fit.cameras, grids, turns, strict=True)]
    )
    projection = _projection(rays / np.linalg.norm(rays, axis=1, keepdims=True), fit, settings.projection)
    if projection != "plane":
        turns = _upright(turns, level=True)
    views = [
        RigView(input=names[number], number=number, size=size, camera=camera, rig_from_camera=turn.tolist())
        for number, size, camera, turn in zip(kept, sizes, fit.cameras, turns, strict=True)
    ]
    focal_px = settings.scale * float(np.median([camera.fx for camera in fit.cameras]))
    rig = Rig(projection=projection, size=(1, 1), focal_px=focal_px, centre=(0, 0), views=views)

    placed = {
        pair: np.array([rig.to_panorama(views[view], xy) for view, xy in zip(pair, ends, strict=True)])
        for pair, ends in links.items()
    }
    meshes = fit_meshes(
        [rig.to_panorama(view, grid) for view, grid in zip(views, grids, strict=True)], placed
    )
    views = [view.model_copy(update={"mesh": mesh}) for view, mesh in zip(views, meshes, strict=True)]
    outline = np.vstack([rig.to_panorama(view, grid) for view, grid in zip(views, grids, strict=True)])
    start, size = np.rint(outline.min(axis=0)), np.rint(np.ptp(outline, axis=0)).astype(int) + 1
    views = [
        view.changed(mesh={"origin": (mesh.origin - start).tolist()})
        for view, mesh in zip(views, meshes, strict=True)
    ]
    return rig.changed(size=size.tolist(), centre=(-start).tolist(), views=views)


def _upright(turns: np.ndarray, level: bool = False) -> np.ndarray:
    """Looking at the views' middle. With `level`, about the axis that keeps their rows horizontal."""
    across, down, ahead = turns.transpose(2, 0, 1)
    forward = ahead.mean(axis=0) + 1e-3 * ahead[0]
    if level:
        up = np.linalg.eigh(across.T @ across - 0.02 * down.T @ down)[1][:, 0]
        up *= np.sign(up @ down.sum(axis=0)) or 1
        right = np.cross(up, forward)
        axes = np.array([right, up, np.cross(right, up)])
    else:
        right = np.cross(down.mean(axis=0) + 1e-3 * down[0], forward)
        axes = np.array([right, np.cross(forward, right), forward])
    return axes / np.linalg.norm(axes, axis=1, keepdims=True) @ turns


def _projection(rays: np.ndarray, fit: Adjusted, wanted: Projection | None) -> Projection:
    widest_deg = np.degrees(np.arccos(rays[:, 2].min()))
    rise_deg = np.degrees(np.abs(flatten(rays, "sphere")[:, 1]).max())
    if (wanted == "plane" and widest_deg > 80) or (wanted == "cylinder" and rise_deg > 80):
        raise TiepointError(f"the views span too wide an angle for a {wanted}")
    if wanted:
        return wanted
    if widest_deg < (80 if fit.model.shears else MOST_FLAT_DEG):
        return "plane"
    return "cylinder" if rise_deg < MOST_RISE_DEG else "sphere"
