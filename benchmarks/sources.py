"""The samples as the contenders read them: without their truth, and if asked, played to and fro."""

from itertools import cycle, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from tiepoint.commands.stitch import stitch
from tiepoint.core.times import nearest_in_time
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.io.detections import detection_rows
from tiepoint.io.images import list_images
from tiepoint.io.tables import TableWriter
from tiepoint.io.video import read_video, write_video
from tiepoint.sources.factory import open_source

CROWD = "tum/rgbd_bonn_crowd"
DRIVE = "kitti-odometry/sequences/09"
PAIRS = "kitti-stereo/training"
OFFICE_FRAMES = 150

Item = TypeVar("Item")


def birds(samples: Path) -> list[Path]:
    return [*sorted(samples.glob("otb/*")), *sorted(samples.glob("davis/JPEGImages/480p/*"))]


def prepare(name: str, samples: Path, scratch: Path, times: int = 1) -> Path:
    """The folder for one kind of input, at `times` its length."""
    folder = scratch / f"{name}-{times}" / {"cull": "rgbd_bonn_crowd"}.get(name, name)
    if folder.exists():
        return folder
    folder.mkdir(parents=True)
    if name == "cull":
        images, depths = (list_images(samples / CROWD / kind) for kind in ("rgb", "depth"))
        image_times, depth_times = (np.array([float(f.stem) for f in files]) for files in (images, depths))
        depths = [depths[row] for row in nearest_in_time(image_times, depth_times, np.inf)]
        stamps = [f"{image_times[0] + number / 30:.6f}" for number in range(times * len(images))]
        for kind, files in (("rgb", _longer(images, times)), ("depth", _longer(depths, times))):
            names = _link(folder / kind, files, stamps)
            (folder / f"{kind}.txt").write_text(
                "".join(f"{t} {kind}/{n}\n" for t, n in zip(stamps, names, strict=True))
            )
    elif name == "odometry":
        names = _link(folder / "image_0", _longer(list_images(samples / DRIVE / "image_0"), times))
        np.savetxt(folder / "times.txt", np.arange(len(names)) / 10)
        (folder / "calib.txt").symlink_to(samples / DRIVE / "calib.txt")
    elif name == "track":
        for sequence in birds(samples):
            _link(
                folder / sequence.name / "img",
                _longer(list_images(next(sequence.glob("img"), sequence)), times),
            )
            np.savetxt(folder / sequence.name / "start.txt", np.asarray(find_true_boxes(sequence))[0], "%d")
    elif name == "surf":
        _link(folder, list_images(samples / "davis/JPEGImages/480p/mallard-fly")[::2])
    elif name == "match":
        _prepare_pairs(samples, folder, times)
    else:
        _prepare_videos(samples / "multicam" / name, folder, times)
    return folder


def _prepare_pairs(samples: Path, folder: Path, times: int) -> None:
    detector = load_detector(DetectorSettings(model=str(samples / "models/yolo-fastest")))
    found = _longer([detector(frame.views) for frame in open_source(samples / PAIRS)], times)
    for side in ("image_2", "image_3"):
        _link(folder / side, _longer(list_images(samples / PAIRS / side), times))
    with TableWriter(folder / "detections.parquet", "detections", {"detector": "given"}) as table:
        for frame, views in enumerate(found):
            for view, own in enumerate(views):
                table.add(frame=frame, view=view, **detection_rows(own))


def _prepare_videos(source: Path, folder: Path, times: int) -> None:
    """The office's streams start between keyframes, which the peers cannot read, so all are encoded anew."""
    for side in ("left", "right"):
        frames = islice(
            read_video(next(source.glob(f"{side}.*"))), OFFICE_FRAMES if source.name == "office" else None
        )
        images = _longer([image for _, image in frames], times)
        write_video(folder / f"{side}.mp4", ((number / 10, image) for number, image in enumerate(images)))
    if source.name == "office":
        stitch([folder / "left.mp4", folder / "right.mp4"], folder, frames=":1")


def _longer(items: list[Item], times: int) -> list[Item]:
    return list(islice(cycle(items + items[-2:0:-1]), times * len(items)))


def _link(folder: Path, files: list[Path], stems: list[str] | None = None) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    names = [(stems[number] if stems else f"{number:06}") + file.suffix for number, file in enumerate(files)]
    for name, file in zip(names, files, strict=True):
        (folder / name).symlink_to(file)
    return names
