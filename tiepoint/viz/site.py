"""Pictures of a site: an alert's snapshot, and the floor with its paths."""

from collections.abc import Sequence

import numpy as np

from tiepoint.site.floor import Floor
from tiepoint.site.paths import FloorPaths
from tiepoint.site.rules import Event
from tiepoint.viz.drawing import GREEN, ORANGE, SKY, VERMILION, WHITE, YELLOW, draw_boxes, draw_path

PATH_COLOURS = (SKY, ORANGE, GREEN, VERMILION)
MOST_PATHS = 200


def snapshot(picture: np.ndarray, event: Event, outline: Sequence[np.ndarray]) -> np.ndarray:
    """`outline` is the zone's, in the picture's pixels."""
    image = picture.copy()
    for piece in outline:
        draw_path(image, piece, YELLOW, 2)
    if "box" in event:
        draw_boxes(image, np.array([event["box"]]), VERMILION, [f"{event['label']} {event['target']}"])
    return image


def floor_with_paths(floor: Floor, from_above: np.ndarray, paths: FloorPaths) -> np.ndarray:
    image = from_above.copy()
    corner, extent, size = floor.frame

    def draw(places_m: np.ndarray, colour: tuple[int, int, int]) -> None:
        draw_path(image, ((places_m - corner) / extent * size - 0.5).clip(-1e5, 1e5), colour, 2)

    for target in np.unique(paths.targets)[-MOST_PATHS:]:
        draw(paths.places_m[paths.targets == target], PATH_COLOURS[target % len(PATH_COLOURS)])
    for shapes, colour in ((floor.site.lines, WHITE), (floor.site.zones, YELLOW)):
        for shape in (shape for shape in shapes.values() if shape.view is None):
            draw(shape.corners, colour)
    return image
