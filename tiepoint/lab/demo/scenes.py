"""The demo's data, with exact truth, each set in its benchmark's own layout."""

from pathlib import Path

import cv2
import numpy as np
import yaml
from skimage import data

from tiepoint.core.camera import Camera
from tiepoint.core.poses import Trajectory, from_vector, transform
from tiepoint.geometry.homography import shift
from tiepoint.io.boxes import write_boxes
from tiepoint.io.images import write_image
from tiepoint.io.outputs import write_json
from tiepoint.io.trajectories import write_kitti, write_tum
from tiepoint.io.video import write_video
from tiepoint.lab.demo.photos import PHOTOS, write_photos
from tiepoint.lab.demo.render import Panel, paste, person, photo, render


def write_scenes(folder: Path, job: str | None = None) -> None:
    """Those of one job, or of all."""
    if job in (None, "cull"):
        write_room(folder / "tum/room")
    if job in (None, "stereo"):
        write_motorcycle(folder / "kitti-stereo/training")
    if job in (None, "stitch"):
        write_photos(folder / "photos")
        write_warps(folder / "oxford/astronaut")
        write_hall(folder / "multicam/hall")
    if job in (None, "odometry"):
        for seed, frames in enumerate((160, 120, 20)):
            write_street(folder / "kitti-odometry", f"{seed:02}", frames, seed)
    if job in (None, "track"):
        write_bird(folder / "otb/bird")


def write_room(folder: Path, frames: int = 40) -> None:
    """TUM layout: a camera sways in a room while someone crosses in front of it."""
    camera = Camera(fx=525, fy=525, cx=319.5, cy=239.5)
    room = [
        Panel(photo("coffee"), (-3, -2, 4), (3, 0, 0), (0, 3.2, 0)),
        Panel(photo("immunohistochemistry"), (0, -2, 4), (3, 0, 0), (0, 3.2, 0)),
        Panel(photo("brick"), (-3, 1.2, 4), (6, 0, 0), (0, 0, -4)),
        Panel(photo("rocket"), (-1.5, -0.9, 2.7), (0.9, 0, 0.2), (0, 0.7, 0)),
        Panel(photo("coins"), (0.7, 0.1, 2.8), (0.9, 0, -0.2), (0, 0.8, 0)),
    ]
    times = 1000 + np.arange(frames) / 30
    phase = np.arange(frames) / 20
    sway = np.sin(phase[:, None] * [1.5, 2.5, 1, 2, 1.2, 1.7]) * [0.15, 0.05, 0.12, 0.02, -0.05, 0.02]
    truth = Trajectory(from_vector(sway), times=times)
    cutout = person()
    for time, progress, pose in zip(times, phase, truth.world_from_camera, strict=True):
        walker = Panel(cutout, (-0.85 + 0.45 * progress, -0.45, 1.5), (0.9, 0, 0.1), (0, 1.2, 0))
        image, depth_m, seen = render([*room, walker], camera, pose, (640, 480))
        write_image(folder / f"rgb/{time:.6f}.jpg", image)
        write_image(folder / f"depth/{time:.6f}.png", np.rint(depth_m * 5000).astype(np.uint16))
        write_image(folder / f"moving/{time:.6f}.png", (seen == len(room)).astype(np.uint8) * 255)
    for kind, suffix in (("rgb", "jpg"), ("depth", "png")):
        (folder / f"{kind}.txt").write_text("".join(f"{t:.6f} {kind}/{t:.6f}.{suffix}\n" for t in times))
    write_tum(folder / "groundtruth.txt", truth)
    (folder / "camera.yaml").write_text(
        yaml.safe_dump(camera.model_dump(exclude_defaults=True) | {"depth_scale": 5000})
    )


def write_motorcycle(folder: Path) -> None:
    """KITTI stereo layout: Middlebury's real pair and its measured disparity."""
    left, right, disparity = data.stereo_motorcycle()
    write_image(folder / "image_2/000000_10.png", left[..., ::-1])
    write_image(folder / "image_3/000000_10.png", right[..., ::-1])
    known = np.where(np.isfinite(disparity), disparity, 0)
    write_image(folder / "disp_noc_0/000000_10.png", np.rint(known * 256).astype(np.uint16))


def write_warps(folder: Path, views: int = 4) -> None:
    """Oxford layout: one photo turned, shrunk, tilted and dimmed more and more."""
    first = photo("astronaut")
    write_image(folder / "img1.png", first)
    for step in range(1, views):
        turn = np.vstack([cv2.getRotationMatrix2D((0, 0), 20 * step, 1 - 0.1 * step), [4e-4 * step, 0, 1]])
        homography = shift(256, 256) @ turn @ shift(-256, -256)
        view = cv2.warpPerspective(first, homography, (512, 512), flags=cv2.INTER_CUBIC)
        write_image(folder / f"img{step + 1}.png", cv2.convertScaleAbs(view, alpha=1 - 0.1 * step))
        np.savetxt(folder / f"H1to{step + 1}p", homography / homography[2, 2])


def write_hall(folder: Path, frames: int = 12) -> None:
    """Two fixed cameras; the right one is darker and early, so a walker in the overlap ghosts."""
    scene = np.ascontiguousarray(data.stereo_motorcycle()[0][:480, :, ::-1])
    walker = cv2.resize(person(), (60, 80), interpolation=cv2.INTER_AREA)
    left_from_right = np.array([[0.93, -0.015, 250], [0.005, 0.95, 8], [-8e-5, 0, 1]])
    instants = [paste(scene, walker, 290 + 6 * step, 390) for step in range(frames + 4)]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    rights = (cv2.warpPerspective(image, left_from_right, (480, 480), flags=flags) for image in instants[4:])
    folder.mkdir(parents=True)
    write_video(folder / "left.mp4", ((n / 10, image[:, :480]) for n, image in enumerate(instants[:frames])))
    write_video(
        folder / "right.mp4", ((n / 10, cv2.convertScaleAbs(v, alpha=0.9)) for n, v in enumerate(rights))
    )
    write_json(folder / "truth.json", {"left_from_right": left_from_right.tolist()})


def write_street(root: Path, name: str, frames: int, seed: int) -> None:
    """KITTI odometry layout: a drive between walls along a winding road, at about 10 m/s."""
    random = np.random.default_rng(seed)
    steps = np.arange(-10, frames + 60)
    speed = 1 + 0.25 * np.sin(steps / 13 + random.uniform(0, 6))
    heading = np.cumsum(0.02 * np.sin(steps / 11 + random.uniform(0, 6)))
    x = np.cumsum(speed * np.sin(heading))
    z = np.cumsum(speed * np.cos(heading))
    zero = 0 * heading
    road = from_vector(np.column_stack([x, zero, z, zero, heading, zero]))
    road = np.linalg.inv(road[10]) @ road

    textures = [cv2.resize(photo(n), (96, 96), interpolation=cv2.INTER_AREA) for n in PHOTOS["train"]]
    ground = Panel(textures[4], (-300, 1.65, -100), (600, 0, 0), (0, 0, 600), repeats=60)
    walls = []
    for first in range(0, len(road) - 8, 8):
        for side in (-7, 7):
            start, end = (transform(road[n], np.array([side, -5, 0])) for n in (first, first + 8))
            walls.append(
                (
                    first - 10,
                    Panel(textures[random.integers(len(textures))], start, end - start, (0, 6.65, 0)),
                )
            )

    folder = root / "sequences" / name
    truth = Trajectory(road[10 : 10 + frames])
    camera = Camera(fx=360, fy=360, cx=319.5, cy=95.5)
    for frame, pose in enumerate(truth.world_from_camera):
        near = [wall for at, wall in walls if -8 < at - frame < 50]
        image = cv2.GaussianBlur(render([ground, *near], camera, pose, (640, 192))[0], (0, 0), 0.7)
        write_image(folder / f"image_2/{frame:06}.png", image)
    np.savetxt(folder / "times.txt", np.arange(frames) / 10, "%.6e")
    (folder / "calib.txt").write_text("P2: 360 0 319.5 0 0 360 95.5 0 0 0 1 0\n")
    (root / "poses").mkdir(exist_ok=True)
    write_kitti(root / f"poses/{name}.txt", truth)


def bird_sprite() -> np.ndarray:
    """A silhouette of 80x56, filled with a photo, as BGRA."""
    alpha = np.zeros((56, 80), np.uint8)
    cv2.ellipse(alpha, (40, 32), (30, 14), 0, 0, 360, 255, -1)
    cv2.circle(alpha, (68, 24), 11, 255, -1)
    for wing in ([[25, 28], [18, 0], [55, 24]], [[28, 38], [22, 55], [52, 42]], [[16, 32], [0, 22], [0, 42]]):
        cv2.fillPoly(alpha, [np.array(wing, np.int32)], 255)
    plumage = cv2.resize(photo("cat")[60:280, 110:400], (80, 56), interpolation=cv2.INTER_AREA)
    return np.dstack([cv2.convertScaleAbs(plumage, alpha=1.5), alpha])


def write_bird(folder: Path, frames: int = 30) -> None:
    """OTB layout: a bird swoops across a launch pad."""
    bird = bird_sprite()
    sky = photo("rocket")
    progress = np.arange(frames) / 29
    corners = np.rint([20 + 520 * progress, 150 + 110 * np.sin(7 * progress)]).astype(int).T
    for frame, (x, y) in enumerate(corners, 1):
        write_image(folder / f"img/{frame:04}.jpg", paste(sky, bird, x, y))
    write_boxes(folder / "groundtruth_rect.txt", np.column_stack([corners, np.tile([80, 56], (frames, 1))]))
