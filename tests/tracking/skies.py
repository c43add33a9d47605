"""Small rendered scenes whose truth is known."""

import cv2
import numpy as np

from tiepoint import Detections, Frame


def sky(specks, seed=0, bright=False):
    """A noisy 320x240 sky over a textured hedge, with a spot of about four pixels at each place."""
    image = np.random.default_rng(seed).normal(140, 1.5, (240, 320))
    image[190:] = cv2.resize(np.random.default_rng(99).uniform(30, 110, (13, 80)), (320, 50))
    rows, columns = np.indices(image.shape)
    for x, y in specks:
        image += (70 if bright else -70) * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 4)
    return image.clip(0, 255).astype(np.uint8)


def run(tracker, images, fps=25):
    return [tracker.step(Frame(number / fps, [image])) for number, image in enumerate(images)]


def scripted(boxes_by_frame, label="heron"):
    """A detector that gives each frame in turn its listed corners."""
    remaining = iter(boxes_by_frame)

    def detect(images):
        listed = [next(remaining) for _ in images]
        return [Detections(boxes, [0.9] * len(boxes), [label] * len(boxes)) for boxes in listed]

    return detect


def flier(image, xy, wing_angle):
    """Draws a dark body with two wings of six pixels, raised by the angle."""
    tips = [np.add(xy, (side * 6 * np.cos(wing_angle), -6 * np.sin(wing_angle))) for side in (-1, 1)]
    fine = np.rint(np.array([tips[0], xy, tips[1]]) * 16).astype(np.int32)
    return cv2.polylines(image, [fine], False, 40, 2, cv2.LINE_AA, 4)


def ground(width, height=240, seed=1):
    """Blurred colour noise, which joins up from right to left."""
    noise = np.tile(np.random.default_rng(seed).normal(0, 1, (height, width, 3)), (1, 3, 1))
    return (120 + 150 * cv2.GaussianBlur(noise, (0, 0), 2))[:, width : 2 * width].astype(np.uint8)
