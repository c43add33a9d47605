"""Where things on the floor appear in a view."""

import numpy as np

from tiepoint.site.cameras import Viewed
from tiepoint.site.floor import Floor
from tiepoint.site.settings import Shape

POINTS_PER_EDGE = 24  # A lens bends a straight edge.


def to_view(places_m: np.ndarray, floor: Floor, name: str, view: Viewed) -> np.ndarray:
    """(N, 2) pixels, and NaN where none of the view's placed cameras shows the place."""
    pixels = np.full(places_m.shape, np.nan)
    in_rig = {each.number: each for each in view.rig.views} if view.rig else {}
    for number, camera in enumerate(floor.site.views[name]):
        if (placement := floor.placements.get(camera)) and (in_rig or camera == name) and len(places_m):
            xy, is_seen = placement.seen(places_m)
            if is_seen.any():
                pixels[is_seen] = (
                    view.rig.to_panorama(in_rig[number], xy[is_seen]) if view.rig else xy[is_seen]
                )
    return pixels


def outline_in(shape: Shape, floor: Floor, name: str, view: Viewed) -> list[np.ndarray]:
    """The pieces (N, 2) of a line, or of a zone's edge, that a view shows."""
    corners = shape.corners
    if shape.view is not None:
        return [corners] if shape.view == name else []
    places_m = np.linspace(corners[:-1], corners[1:], POINTS_PER_EDGE, axis=1).reshape(-1, 2)
    pixels = to_view(places_m, floor, name, view)
    pieces = np.split(pixels, np.flatnonzero(np.diff(np.isnan(pixels[:, 0]))) + 1)
    return [piece for piece in pieces if np.isfinite(piece).all()]
