"""A site as its pages draw it. Points in a picture are shares of its sides, so any size of it will do."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tiepoint.core.pixels import Size
from tiepoint.site.cameras import Viewed
from tiepoint.site.floor import Floor
from tiepoint.site.observer import Look
from tiepoint.site.overlay import outline_in, to_view
from tiepoint.site.settings import Shape

FLOOR = ""
"""Stands for the floor among the views' names, none of which is empty."""
Marker = dict[str, Any]
"""A `target` with its `label`, and its `box` or the point that it stands `at`."""


def shares(xy: np.ndarray, size: Size) -> list[list[float]]:
    return ((xy + 0.5) / size).round(4).tolist()


def floor_shares(places_m: Any, floor: Floor) -> list[list[float]]:
    corner, extent, _ = floor.frame
    return ((np.reshape(places_m, (-1, 2)) - corner) / extent).round(4).tolist()


def describe_floor(floor: Floor) -> dict[str, Any]:
    corner, extent, _ = floor.frame
    cameras = {name: floor_shares(each.position_m[:2], floor)[0] for name, each in floor.placements.items()}
    return {"corner": corner.tolist(), "extent": extent.tolist(), "cameras": cameras}


def outlines(
    floor: Floor, views: Mapping[str, Viewed], sizes: Mapping[str, Size]
) -> dict[str, list[dict[str, Any]]]:
    """By view, the lines and zones that it shows, each as `pieces` of its edge."""

    def pieces(shape: Shape, view: str) -> list[list[list[float]]]:
        if view == FLOOR:
            return [] if shape.view else [floor_shares(shape.corners, floor)]
        return [shares(piece, sizes[view]) for piece in outline_in(shape, floor, view, views[view])]

    # A line's arrow points where crossings count as forward. From above, a floor whose y runs up mirrors it.
    floor_turn = int(np.sign(floor.frame[1][1]))
    return {
        view: [
            {"name": name, "kind": kind, "pieces": own, "turn": 1 if shape.view else floor_turn}
            for kind, shapes in (("line", floor.site.lines), ("zone", floor.site.zones))
            for name, shape in shapes.items()
            if (own := pieces(shape, view))
        ]
        for view in (FLOOR, *sizes)
    }


def live_markers(look: Look, floor: Floor, sizes: Mapping[str, Size]) -> dict[str, list[Marker]]:
    markers = {
        view: [
            {"target": box.target, "label": box.label, "box": shares(box.corners.reshape(2, 2), sizes[view])}
            for box in boxes
        ]
        for view, boxes in look.boxes.items()
    }
    markers[FLOOR] = [
        {"target": step.target, "label": step.label, "at": floor_shares(step.xy, floor)[0]}
        for step in look.targets
    ]
    return markers


def recorded_markers(
    rows: Iterable[tuple[float, int, str, float, float]],
    floor: Floor,
    views: Mapping[str, Viewed],
    sizes: Mapping[str, Size],
) -> dict[str, list[Marker]]:
    """From rows of `floor.csv`, of which each target's last counts."""
    latest = {(target, label): (x, y) for _, target, label, x, y in rows}
    places_m = np.reshape(list(latest.values()), (-1, 2))
    points = {view: shares(to_view(places_m, floor, view, views[view]), size) for view, size in sizes.items()}
    points[FLOOR] = floor_shares(places_m, floor)
    return {
        view: [
            {"target": target, "label": label, "at": at}
            for (target, label), at in zip(latest, own, strict=True)
            if np.isfinite(at).all()
        ]
        for view, own in points.items()
    }
