"""Calibrate a rig from one image of each view: link, adjust, verify, frame, and warp locally."""

from collections.abc import Sequence

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.perception import Recorded
from tiepoint.core.pixels import size_of
from tiepoint.runtime.threads import in_parallel
from tiepoint.stitching.registration.registrar import Registrar
from tiepoint.stitching.rig.adjustment import Adjusted
from tiepoint.stitching.rig.fitting import adjust_rig
from tiepoint.stitching.rig.framing import framed
from tiepoint.stitching.rig.links import Links, find_links, strongest_tree
from tiepoint.stitching.rig.mesh import fit_meshes
from tiepoint.stitching.rig.rig import Rig, RigView, grid_over
from tiepoint.stitching.rig.verification import clashing_pairs
from tiepoint.stitching.settings import RigSettings

PHOTO_PIXELS = (120_000, 300_000)  # The least and the most at which photos are matched.
SET_PIXELS = 900_000  # Of all the photos: in a large set, each is held by several others.
CAMERA_PIXELS = 1_000_000  # Nobody waits for a rig that is calibrated once, and then runs for days.
MOST_ERROR_PX = 40  # For an image with a diagonal of 1,000.
MOST_CLASHING = 0.2  # Pairs of views whose pixels contradict the rig, for each link that bears it out.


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
    views = [
        RigView(
            input=names[number], number=number, size=size, camera=camera, rig_from_camera=rotation.tolist()
        )
        for number, size, camera, rotation in zip(kept, sizes, fit.cameras, fit.rig_from_camera, strict=True)
    ]
    _verify(fit, views, [described[number].grey for number in kept])
    projection, views = framed(views, fit.model.shears, settings)
    focal_px = (settings.scale or 1) * float(np.median([camera.fx for camera in fit.cameras]))
    rig = Rig(projection=projection, size=(1, 1), focal_px=focal_px, centre=(0, 0), views=views)
    return _warped(rig, {pair: links[pair].dense for pair in fit.pairs})


def _verify(fit: Adjusted, views: Sequence[RigView], greys: Sequence[np.ndarray]) -> None:
    if fit.error_px > MOST_ERROR_PX:
        names = ", ".join(view.input for view in views)
        raise TiepointError(f"{names}: no one panorama fits them; were they taken from one spot?")
    clashing = clashing_pairs(views, greys, fit.pairs)
    if len(clashing) > MOST_CLASHING * len(fit.pairs):
        first, second = (views[place].input for place in clashing[0])
        raise TiepointError(
            f"no one panorama fits them: the matches lay {first} over {second}, which shows something else;"
            " do parts of the scene look alike?"
        )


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
