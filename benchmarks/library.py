"""`python -m benchmarks.library NAME FOLDER`: one of the library's names, in a loop as a user writes it."""

import os
import sys
from pathlib import Path

import numpy as np

import tiepoint as tp


def read(folder: Path) -> None:
    for _ in tp.open(folder / "img"):
        pass


def detect(folder: Path) -> None:
    detector = tp.load_detector()
    for frame in tp.open(folder / "img"):
        detector([frame.image])


def slam(folder: Path, masker: "tp.Masker | None" = None) -> None:
    source = tp.open(folder)
    job = tp.Slam(source.require_camera(), masker=masker)
    for frame in source:
        job.step(frame)
    job.finish()


def mask(folder: Path) -> None:
    slam(folder, tp.Masker(tp.load_detector(size=256)))


def match(folder: Path) -> None:
    matcher = tp.StereoMatcher()
    for frame in tp.open(folder / "image_2", folder / "image_3"):
        matcher.step(frame)


def register(folder: Path) -> None:
    tp.register(*(frame.image for side in ("left", "right") for frame in tp.open(folder / f"{side}.jpg")))


def stitch(folder: Path) -> None:
    source = tp.open([folder / "left.mp4", folder / "right.mp4"])
    stitcher = tp.Stitcher.calibrate(source)
    for frame in source:
        stitcher.step(frame)


def track(folder: Path) -> None:
    frames = iter(tp.open(folder / "img"))
    tracker = tp.Tracker()
    tracker.add(next(frames), np.loadtxt(folder / "box.txt", delimiter=","))
    for frame in frames:
        tracker.step(frame)
    tracker.finish()


def fuse(folder: Path) -> None:
    source = tp.open(folder)
    fusion = tp.Fusion(source.require_camera())
    for frame, pose in zip(source, np.loadtxt(folder / "result/poses.txt"), strict=True):
        fusion.add(frame, np.vstack([pose.reshape(3, 4), [0, 0, 0, 1]]))
    tp.write_mesh(folder / "mesh.ply", fusion.finish().mesh)


def watch(folder: Path) -> None:
    import yaml

    cameras = yaml.safe_load((folder / "site.yaml").read_text())["cameras"]
    detector = tp.load_detector(
        Path(os.environ["TIEPOINT_DATA"], "models/yolox-nano/yolox_nano.onnx"), score=0.1
    )
    watcher = tp.Watcher(tp.Site(cameras=cameras), detector)
    for frame in tp.open([folder / camera["source"] for camera in cameras.values()]):
        watcher.step(frame)
    watcher.finish()


LOOPS = {
    "open": read,
    "load_detector": detect,
    "Slam": slam,
    "Masker": mask,
    "StereoMatcher": match,
    "register": register,
    "Stitcher": stitch,
    "Tracker": track,
    "Fusion": fuse,
    "Watcher": watch,
}

if __name__ == "__main__":
    LOOPS[sys.argv[1]](Path(sys.argv[2]))
