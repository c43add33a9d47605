"""Lay footage out as ours and the peers read it: without its truth, and played to and fro if it is short."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from tiepoint.api import odometry, stitch, track
from tiepoint.core.poses import Trajectory, from_vector
from tiepoint.core.times import nearest_in_time
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.io.calibration.own import Calibration, write_calibration
from tiepoint.io.images import list_images
from tiepoint.io.trajectories import write_tum
from tiepoint.io.video import read_video, write_video
from tiepoint.lab.demo import site
from tiepoint.sources.factory import open_source

SAMPLES = "TIEPOINT_DATA"
WIDE = "TIEPOINT_WIDE_DATA"
FPS = 10
TUM_FPS = 30
TUM_DEPTH_SCALE = 5000

Item = TypeVar("Item")


@dataclass(frozen=True)
class Input:
    """`lay_out` fills a folder with `count` frames or photos, from `place` under the variable `root`."""

    label: str
    root: str
    place: str
    lay_out: Callable[[Path, Path, int], None]
    count: int

    @property
    def origin(self) -> Path:
        return Path(os.environ[self.root], self.place).resolve()

    @property
    def is_there(self) -> bool:
        return bool(os.environ.get(self.root)) and self.origin.exists()

    def folder(self, scratch: Path) -> Path:
        folder = scratch / f"{self.lay_out.__name__}-{self.place.replace('/', '-')}-{self.count}"
        if not folder.exists():
            folder.mkdir()
            self.lay_out(self.origin, folder, self.count)
        return folder


def frames(origin: Path, folder: Path, count: int) -> None:
    _link(folder / "img", _to_and_fro(list_images(origin), count))


def colour_frames(origin: Path, folder: Path, count: int) -> None:
    _link(folder / "img", _to_and_fro(sorted(origin.glob("*.color.*")), count))


def target(origin: Path, folder: Path, count: int) -> None:
    frames(origin / "img", folder, count)
    np.savetxt(folder / "box.txt", np.asarray(find_true_boxes(origin))[:1], "%d", ",")


def two_photos(origin: Path, folder: Path, count: int) -> None:
    for side, photo in zip(("left", "right"), list_images(origin), strict=False):
        (folder / f"{side}.jpg").symlink_to(photo)


def pairs(origin: Path, folder: Path, count: int) -> None:
    """From a KITTI benchmark, a raw drive, or folders named `left` and `right`."""
    views = sorted(
        view for name in ("image_[23]", "image_0[01]/data", "left", "right") for view in origin.glob(name)
    )
    for side, view in zip(("image_2", "image_3"), views, strict=True):
        _link(folder / side, _to_and_fro(list_images(view), count))


def drive(origin: Path, folder: Path, count: int) -> None:
    _link(folder / "image_0", _to_and_fro(list_images(origin / "image_0"), count))
    np.savetxt(folder / "times.txt", np.arange(count) / FPS)
    (folder / "calib.txt").symlink_to(origin / "calib.txt")


def rgbd(origin: Path, folder: Path, count: int) -> None:
    images, depths = (list_images(origin / kind) for kind in ("rgb", "depth"))
    times, depth_times = (np.array([float(file.stem) for file in files]) for files in (images, depths))
    depths = [depths[row] for row in nearest_in_time(times, depth_times, np.inf)]
    times = np.append(times, times[-1] + np.arange(1, count) / TUM_FPS)[:count]
    for kind, files in (("rgb", images), ("depth", depths)):
        links = _link(folder / kind, _to_and_fro(files, count))
        rows = (f"{time:.6f} {kind}/{link.name}\n" for time, link in zip(times, links, strict=True))
        (folder / f"{kind}.txt").write_text("".join(rows))
    write_calibration(
        folder / "camera.yaml", Calibration(open_source(origin).require_camera(), TUM_DEPTH_SCALE)
    )


def mapped(origin: Path, folder: Path, count: int) -> None:
    """RGB-D footage, with its odometry in `result`."""
    rgbd(origin, folder, count)
    odometry(folder, folder / "result")


def video(origin: Path, folder: Path, count: int) -> None:
    (folder / "video.mp4").symlink_to(origin / "video.mp4")


def tracked(origin: Path, folder: Path, count: int) -> None:
    """A video, with its birds' tracks in `result`."""
    video(origin, folder, count)
    track(folder / "video.mp4", folder / "result", find="bird", frames=f":{count}")


def station(origin: Path, folder: Path, count: int) -> None:
    site.demo_site(folder, seconds=count / site.FPS)


def videos(origin: Path, folder: Path, count: int) -> None:
    """A raw stream may start between keyframes, which the peers cannot read, so all are encoded anew."""
    for side in ("left", "right"):
        images = [image for _, image in islice(read_video(next(origin.glob(f"{side}.*"))), count)]
        timed = ((number / FPS, image) for number, image in enumerate(_to_and_fro(images, count)))
        write_video(folder / f"{side}.mp4", timed)


def rigged(origin: Path, folder: Path, count: int) -> None:
    """Two videos, with their `rig.json`."""
    videos(origin, folder, count)
    stitch([folder / "left.mp4", folder / "right.mp4"], folder, frames=":1")


def poses(origin: Path, folder: Path, count: int) -> None:
    """A made-up drive at 100 Hz, and an estimate of it that drifts."""
    times = np.arange(count) / 100
    truth = np.sin(times[:, None] / [30, 1, 47, 1, 20, 3]) * [300, 1, 200, 0.1, 1, 0.1]
    drift = np.random.default_rng(0).normal(0, [2e-3] * 3 + [1e-5] * 3, truth.shape).cumsum(axis=0)
    for name, motion in (("truth", truth), ("estimate", truth + drift)):
        write_tum(folder / f"{name}.txt", Trajectory(from_vector(motion), times=times))


def nothing(origin: Path, folder: Path, count: int) -> None:
    """For a command that makes its own input."""


def _to_and_fro(items: list[Item], count: int) -> list[Item]:
    return list(islice(cycle(items + items[-2:0:-1]), count))


def _link(folder: Path, files: Sequence[Path]) -> list[Path]:
    folder.mkdir()
    links = [folder / f"{number:06}{file.suffix}" for number, file in enumerate(files)]
    for link, file in zip(links, files, strict=True):
        link.symlink_to(file)
    return links
