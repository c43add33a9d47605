"""A rendered station for `tiepoint watch`: three cameras over a platform, its plan, and its `site.yaml`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np

from tiepoint.commands.options import Output
from tiepoint.core.camera import Camera
from tiepoint.core.options import Flag
from tiepoint.core.poses import transform
from tiepoint.io.folders import OutputFolder
from tiepoint.io.images import write_image
from tiepoint.io.video import write_video
from tiepoint.lab.demo.render import Panel, person, photo, render

SIZE = (640, 400)
LENS = Camera(fx=560, fy=560, cx=319.5, cy=199.5)
FPS = 7
PLATFORM_M = (16, 8)
PX_PER_M = 60
EDGE_M = 6.6
HEIGHT_M = 1.75
# The world is the plan's: x along the platform, y towards the track, and z down.
CAMERAS = {
    "west": ((-1.0, 0.6, -3.4), (5.0, 4.2, -0.3)),
    "middle": ((8.0, 12.0, -4.2), (8.0, 4.0, -0.3)),
    "east": ((17.0, 0.6, -3.4), (11.0, 4.2, -0.3)),
}
"""Where each stands, and what it faces."""
WALKS = [
    [(0, 0.5, 3.0), (14, 15.5, 3.6)],
    [(2, 15.5, 5.0), (17, 0.5, 4.6)],
    [(5, 0.5, 4.0), (10, 5.0, 5.6), (12, 5.6, 7.3), (18, 5.7, 7.3), (21, 7.0, 4.8), (29, 15.5, 4.0)],
    [(14, 15.5, 2.6), (21, 9.5, 2.8), (24, 9.4, 2.8), (33, 0.5, 3.4)],
    [(22, 0.5, 5.4), (36, 15.5, 5.2)],
]
"""For each traveller: seconds, x and y."""
SITE = """\
cameras:
{cameras}
plan: {{image: plan.png, metres_per_px: {metres_per_px:.6f}}}
find: [person]
lines:
  gate: [[8, 8], [8, 0]]
zones:
  platform edge: {{points: [[0, {edge}], [16, {edge}], [16, 8], [0, 8]], alert_after_s: 2}}
"""


def demo_site(
    output: Output, *, seconds: Annotated[float, Flag("How long the recordings last.")] = 38.0
) -> Path:
    """Render a station's recordings, and return the path of their `site.yaml`.

    Example: tiepoint demo-site -o station
    """
    writes = ["site.yaml", "plan.png", *(f"{name}.mp4" for name in CAMERAS)]
    with OutputFolder(Path(output), "demo-site", [], writes) as folder:
        entries = []
        for name, (place, aim) in CAMERAS.items():
            pose = _pose(np.array(place), np.array(aim))
            write_video(folder.work / f"{name}.mp4", _film(pose, max(seconds, 1)))
            entries.append(f"  {name}:\n    source: {name}.mp4\n    floor: {_marks(pose)}")
        write_image(folder.work / "plan.png", _plan())
        text = SITE.format(cameras="\n".join(entries), metres_per_px=1 / PX_PER_M, edge=EDGE_M)
        (folder.work / "site.yaml").write_text(text, "utf-8")
        folder.commit()
    return Path(output) / "site.yaml"


def _pose(place: np.ndarray, aim: np.ndarray) -> np.ndarray:
    ahead = (aim - place) / np.linalg.norm(aim - place)
    right = np.cross([0, 0, 1], ahead) / np.hypot(*ahead[:2])
    return np.vstack([np.column_stack([right, np.cross(ahead, right), ahead, place]), [0, 0, 0, 1]])


def _marks(pose: np.ndarray) -> list[list[int]]:
    """Corners of the floor's tiles."""
    places = np.mgrid[2:16:3, 1:8:3].reshape(2, -1).T
    points = transform(np.linalg.inv(pose), np.column_stack([places, np.zeros(len(places))]))
    pixels = LENS.project(points).round().astype(int)
    return np.hstack([pixels, places])[((pixels > 0) & (pixels < SIZE)).all(axis=1)].tolist()


def _film(pose: np.ndarray, seconds: float) -> Iterator[tuple[float, np.ndarray]]:
    length, width = PLATFORM_M
    station = [
        Panel(_tiles(), (0, 0, 0), (length, 0, 0), (0, width, 0)),
        Panel(photo("gravel") // 2, (-20, -10, 0.6), (56, 0, 0), (0, 40, 0), repeats=12),
        Panel(
            cv2.multiply(photo("brick"), (0.8, 1, 1.2, 0)), (-4, 0, -4), (24, 0, 0), (0, 0, 4.6), repeats=2
        ),
    ]
    empty = cv2.GaussianBlur(render(station, LENS, pose, SIZE)[0], (3, 3), 0)
    figures = [_traveller(number) for number in range(len(WALKS))]
    for time_s in np.arange(0, seconds, 1 / FPS).tolist():
        people = []
        for walk, poses in zip(WALKS, figures, strict=True):
            times_s, *axes = np.transpose(walk)
            if times_s[0] <= time_s <= times_s[-1]:
                x, y = (np.interp(time_s, times_s, axis) for axis in axes)
                across = 0.75 * pose[:3, 0]
                figure = poses[int(4 * (x + y)) % len(poses)]
                people.append(
                    Panel(figure, np.array([x, y, -HEIGHT_M]) - across / 2, across, (0, 0, HEIGHT_M))
                )
        image, _, seen = render(people, LENS, pose, SIZE)
        yield time_s, np.where(seen[..., None] < 0, empty, image)


def _traveller(number: int) -> list[np.ndarray]:
    """The astronaut's portrait in a coat of its own colour, on drawn legs: BGRA, through a stride."""
    top = cv2.resize(person(), (60, 84), interpolation=cv2.INTER_AREA)
    hsv = cv2.cvtColor(top[34:, :, :3], cv2.COLOR_BGR2HSV)
    hsv[..., 0] = (hsv[..., 0].astype(int) + 37 * number) % 180
    top[34:, :, :3] = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)
    trousers = (70 + 12 * number, 45, 35, 255)
    poses = []
    for stride in (2, 8, 13, 8):
        figure = np.zeros((175, 75, 4), np.uint8)
        for side in (-1, 1):
            hip, knee, ankle = (
                (37 + 10 * side, 86),
                (37 + side * (9 + stride // 2), 128),
                (37 + side * (8 + stride), 166),
            )
            cv2.line(figure, hip, knee, trousers, 19)
            cv2.line(figure, knee, ankle, trousers, 13)
            cv2.ellipse(figure, (ankle[0] + 2 * side, 170), (9, 4), 0, 0, 360, (20, 20, 20, 255), cv2.FILLED)
        np.copyto(figure[:84, 8:68], top, where=top[..., 3:] > 127)
        poses.append(figure)
    return poses


def _tiles() -> np.ndarray:
    length, width = PLATFORM_M
    shades = np.random.default_rng(0).integers(165, 200, (width, length, 1), np.uint8)
    floor = np.kron(shades, np.ones((PX_PER_M, PX_PER_M, 3), np.uint8))
    floor[::PX_PER_M] = floor[:, ::PX_PER_M] = 120
    floor[round(EDGE_M * PX_PER_M) :][: PX_PER_M // 5] = (40, 200, 235)
    return floor


def _plan() -> np.ndarray:
    plan = np.full_like(_tiles(), 235)
    cv2.rectangle(plan, (0, 0), (plan.shape[1] - 1, len(plan) - 1), (70, 70, 70), 8)
    cv2.putText(plan, "PLATFORM 1", (PX_PER_M // 2, PX_PER_M), cv2.FONT_HERSHEY_SIMPLEX, 1, (70, 70, 70), 2)
    return plan
