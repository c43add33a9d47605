"""Coloured figures on a floor, filmed through OpenCV's own camera model, and a detector for them."""

import cv2
import numpy as np

import tiepoint as tp

SIZE = (320, 200)
COATS = {"red": (0, 0, 220), "green": (0, 200, 0), "blue": (220, 0, 0)}


class Pole:
    """A camera at `place` that faces `aim`. The floor's y runs up a graph, and z is the height."""

    def __init__(self, place, aim, focal_px=260, distortion=(0, 0, 0, 0), size=SIZE):
        ahead = np.subtract(aim, place) / np.linalg.norm(np.subtract(aim, place))
        right = np.cross(ahead, [0, 0, 1]) / np.hypot(*ahead[:2])
        self.rotation = np.array([right, np.cross(ahead, right), ahead])
        self.place = np.array(place, float)
        self.size = size
        self.matrix = np.array(
            [[focal_px, 0, size[0] / 2 - 0.5], [0, focal_px, size[1] / 2 - 0.5], [0, 0, 1]]
        )
        self.distortion = np.array(distortion, float)
        ground = np.random.default_rng(int(abs(sum(place)))).integers(
            90, 150, (size[1] // 8, size[0] // 8), np.uint8
        )
        self.ground = cv2.cvtColor(cv2.resize(ground, size), cv2.COLOR_GRAY2BGR)

    def pixels(self, places, height_m=0.0):
        points = np.column_stack([places, np.full(len(places), height_m)]) - self.place
        zero = np.zeros(3)
        return cv2.projectPoints(points @ self.rotation.T, zero, zero, self.matrix, self.distortion)[0][:, 0]

    def marks(self):
        places = np.mgrid[0:13:2, 0:9:2].reshape(2, -1).T.astype(float)
        ahead = (np.column_stack([places, 0 * places[:, 0]]) - self.place) @ self.rotation.T
        pixels = self.pixels(places)
        is_seen = (np.abs(ahead[:, 0]) < 0.9 * ahead[:, 2]) & (
            (pixels > 0) & (pixels < np.subtract(self.size, 1))
        ).all(1)
        return np.hstack([pixels.round(1), places])[is_seen].tolist()

    def film(self, people, hidden_m=0.0, height_m=1.75):
        """`people` are places by their coats. Each is hidden up to `hidden_m`."""
        image = self.ground.copy()
        for coat, place in sorted(people.items(), key=lambda each: -np.hypot(*(each[1] - self.place[:2]))):
            [foot], [low], [head] = (self.pixels([place], z) for z in (0, hidden_m, height_m))
            middle, half = (foot[0] + head[0]) / 2, 0.2 * (foot[1] - head[1])
            if half > 0:
                corners = (
                    np.rint([[middle - half, head[1]], [middle + half, low[1]]]).clip(-999, 9999).astype(int)
                )
                cv2.rectangle(image, *corners.tolist(), COATS[coat], cv2.FILLED)
        return image


WEST = Pole((-3, 1, 4), (4, 4, 0.5))
EAST = Pole((15, 1, 4), (8, 4, 0.5))


def coats(images):
    found = []
    for image in images:
        masks = (
            cv2.inRange(image, np.subtract(c, 70).clip(0), np.add(c, 70).clip(0, 255)) for c in COATS.values()
        )
        boxes = [(x, y, x + w - 1, y + h - 1) for x, y, w, h in map(cv2.boundingRect, masks) if min(w, h) > 3]
        found.append(tp.Detections(boxes, [0.9] * len(boxes), ["person"] * len(boxes)))
    return found


def walking(time_s, *stops):
    """The place at a time, from stops of seconds, x and y."""
    times_s, *axes = np.transpose(stops)
    return np.array([np.interp(time_s, times_s, axis) for axis in axes])


def site_text(sources, more=""):
    """Of the two poles' site, with a line across x = 6."""
    cameras = "".join(
        f'  {name}:\n    source: "{source}"\n    floor: {pole.marks()}\n'
        for name, source, pole in zip(("west", "east"), sources, (WEST, EAST), strict=True)
    )
    return f"# The yard\ncameras:\n{cameras}lines:\n  gate: [[6, 8], [6, 0]]  # Eastwards is forward.\n{more}"
