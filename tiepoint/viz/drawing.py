"""Marks on BGR images, in Okabe and Ito's colour-blind-safe palette."""

from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

Colour = tuple[int, int, int]
SKY: Colour = (233, 180, 86)
ORANGE: Colour = (0, 159, 230)
GREEN: Colour = (115, 158, 0)
VERMILION: Colour = (0, 94, 213)
YELLOW: Colour = (66, 228, 240)
WHITE: Colour = (255, 255, 255)
INK: Colour = (30, 30, 30)
GAP = 6
TAG_PX = 18
TITLE_PX = 28
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def from_hex(colour: str) -> Colour:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return blue, green, red


def draw_points(image: np.ndarray, xy: np.ndarray, colour: Colour, radius: int = 3) -> None:
    for point in np.rint(xy).astype(int).tolist():
        cv2.circle(image, point, radius, colour, 1, cv2.LINE_AA)


def draw_boxes(
    image: np.ndarray, boxes: np.ndarray, colours: Colour | np.ndarray, labels: Iterable[str] = ()
) -> None:
    """Boxes (N, 4) as x0, y0, x1, y1. The tallest have the first choice of a place for their label."""
    corners = np.rint(boxes).astype(int).tolist()
    paints = np.broadcast_to(colours, (len(corners), 3)).tolist()
    for (x0, y0, x1, y1), colour in zip(corners, paints, strict=True):
        cv2.rectangle(image, (x0, y0), (x1, y1), colour, 2)
    tags = []
    taken = np.zeros(image.shape[:2], bool)
    named = zip(corners, paints, labels, strict=False)
    for (x0, y0, _, _), colour, label in sorted(named, key=lambda each: each[0][1] - each[0][3]):
        width = cv2.getTextSize(label, _FONT, 0.5, 1)[0][0] + 6
        x, y = _free_place(taken, x0, y0, width)
        taken[y : y + TAG_PX, x : x + width] = True
        cv2.line(image, (x0, y0), (x0, y), colour)
        tags.append((x, y, width, colour, label))
    for x, y, width, colour, label in tags:
        cv2.rectangle(image, (x, y, width, TAG_PX - 1), colour, cv2.FILLED)
        cv2.putText(image, label, (x + 3, y + TAG_PX - 5), _FONT, 0.5, INK, 1, cv2.LINE_AA)


def _free_place(taken: np.ndarray, x: int, y: int, width: int) -> tuple[int, int]:
    """For a label: the nearest above the point, or else below it."""
    x = max(0, min(x, taken.shape[1] - width))
    y = max(0, y)
    rows = [*range(y - TAG_PX, -1, -2), *range(y, len(taken) - TAG_PX, 2)]
    return x, next((row for row in rows if not taken[row : row + TAG_PX, x : x + width].any()), y)


def draw_path(image: np.ndarray, xy: np.ndarray, colour: Colour, thickness: int = 1) -> None:
    cv2.polylines(image, [np.rint(xy).astype(np.int32)], False, colour, thickness, cv2.LINE_AA)


def draw_matches(
    images: Sequence[np.ndarray], first: np.ndarray, second: np.ndarray, colours: Colour | np.ndarray
) -> np.ndarray:
    """Two images, joined along their longer side, with a line for each match."""
    height, width = images[0].shape[:2]
    is_wide = width > 2 * height
    canvas = below(images) if is_wide else beside(images)
    moved = second + ([0, height + GAP] if is_wide else [width + GAP, 0])
    for start, end, colour in zip(first, moved, np.broadcast_to(colours, (len(first), 3)), strict=True):
        draw_path(canvas, np.array([start, end]), colour.tolist())
        draw_points(canvas, np.array([start, end]), colour.tolist())
    return canvas


def titled(image: np.ndarray, title: str) -> np.ndarray:
    picture = cv2.copyMakeBorder(image, TITLE_PX, 0, 0, 0, cv2.BORDER_CONSTANT, value=WHITE)
    cv2.putText(picture, title, (4, 20), _FONT, 0.6, INK, 1, cv2.LINE_AA)
    return picture


def panels(images: Mapping[str, np.ndarray], width: int = 1800) -> np.ndarray:
    """Titled images, in as many columns as fit into `width`."""
    tiles = [titled(shrink(image, width), title) for title, image in images.items()]
    columns = max(1, width // max(tile.shape[1] for tile in tiles))
    return below([beside(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])


def beside(images: Sequence[np.ndarray]) -> np.ndarray:
    height = max(len(image) for image in images)
    padded = [np.pad(i, ((0, height - len(i)), (0, GAP), (0, 0)), constant_values=255) for i in images]
    return np.ascontiguousarray(np.hstack(padded)[:, :-GAP])


def below(images: Sequence[np.ndarray]) -> np.ndarray:
    return np.ascontiguousarray(beside([image.swapaxes(0, 1) for image in images]).swapaxes(0, 1))


def shrink(image: np.ndarray, width: int) -> np.ndarray:
    scale = width / image.shape[1]
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) if scale < 1 else image
