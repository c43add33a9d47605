"""Pictures of targets and their paths."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.tracking.boxes import centre_of, to_corners
from tiepoint.tracking.results import Paths, Tracks
from tiepoint.viz.drawing import WHITE, Colour, draw_boxes, draw_path, shrink

STRIP_FRAMES = 8
STRIP_WIDTH = 448
TRAIL_FRAMES = 25
MARGIN_PX = 3  # Between a box and its target, so that the line does not hide a speck.
MOST_LABELS = 60
GOLDEN_TURN = 0.381966


def target_colours(ids: np.ndarray) -> np.ndarray:
    """(N, 3) BGR. Successive ids lie far apart in hue, and those of like hue differ in shade."""
    shades = np.array([(190, 255), (100, 255), (150, 215)])[ids % 3]
    hsv = np.column_stack([(ids * GOLDEN_TURN % 1) * 180, shades]).astype(np.uint8)
    return cv2.cvtColor(hsv[None], cv2.COLOR_HSV2BGR)[0] if len(ids) else hsv


def draw_tracks(
    image: np.ndarray, tracks: Tracks, scale: float = 1.0, colour: Colour | None = None
) -> np.ndarray:
    """Each target that is not lost, with its id and class; or all in one `colour`, with no label."""
    seen = tracks[~tracks.lost]
    names = [f"{target} {label or ''}".strip() for target, label in zip(seen.ids, seen.labels, strict=True)]
    labels = names if len(seen) <= MOST_LABELS and not colour else ()
    corners = scale * to_corners(seen.boxes) + np.array([-1, -1, 1, 1]) * MARGIN_PX
    draw_boxes(image, corners, colour or target_colours(seen.ids), labels)
    return image


def annotate(
    frame: Frame,
    runs: Mapping[str, Paths],
    width: int | None = None,
    colours: Mapping[str, Colour] | None = None,
) -> np.ndarray:
    """The targets with their recent trails. `colours` tell them apart by method, instead of by target."""
    image = shrink(frame.image, width or frame.size[0]).copy()
    scale = image.shape[1] / frame.size[0]
    for method, paths in runs.items():
        colour = colours[method] if colours else None
        now = paths.between(frame.index, frame.index)
        recent = paths.between(frame.index - TRAIL_FRAMES, frame.index)
        for target, own_colour in zip(now.ids[~now.lost], target_colours(now.ids[~now.lost]), strict=True):
            rows = np.flatnonzero(recent.ids == target)
            unbroken = rows[max(np.flatnonzero(recent.has_jumped[rows]), default=0) :]
            trail = centre_of(recent.boxes[unbroken])
            if frame.wraps:  # Drawn back from the target, and not across the whole picture.
                trail[::-1, 0] = np.unwrap(trail[::-1, 0], period=frame.size[0])
            draw_path(image, scale * trail, colour or own_colour.tolist())
        draw_tracks(image, now, scale, colour)
    return image


def strip(
    frames: Iterable[Frame],
    runs: Mapping[str, Paths],
    truth: Mapping[int, np.ndarray] | None = None,
    colours: Mapping[str, Colour] | None = None,
) -> dict[str, np.ndarray]:
    """Small pictures by title. `truth` has each frame's true boxes, which are drawn in white."""
    pictures = {}
    for frame in frames:
        pictures[f"frame {frame.index}"] = image = annotate(frame, runs, STRIP_WIDTH, colours)
        if truth:
            draw_boxes(image, to_corners(truth[frame.index]) * image.shape[1] / frame.size[0], WHITE)
    return pictures
