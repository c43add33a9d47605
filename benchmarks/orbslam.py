"""`python -m benchmarks.orbslam INPUT OUTPUT`: ORB-SLAM3, with the settings of its own examples.

It is GPL, and runs only in the peers' environment. As in those examples, frames come no faster than the
camera took them, since its mapping thread would fall behind. So its CPU time is the figure to compare.
"""

import os
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pyorbslam3
import yaml

from benchmarks.vocabulary import vocabulary

EXTRACTOR = {"scaleFactor": 1.2, "nLevels": 8, "iniThFAST": 20, "minThFAST": 7}
VIEWER = (
    *("KeyFrameSize", "KeyFrameLineWidth", "GraphLineWidth", "PointSize", "CameraSize", "CameraLineWidth"),
    *("ViewpointX", "ViewpointY", "ViewpointZ", "ViewpointF"),
)


def main(source: Path, output: Path) -> None:
    depths = sorted(source.glob("depth/*"))
    images = sorted(source.glob("rgb/*" if depths else "image_0/*"))
    times = np.loadtxt(source / ("rgb.txt" if depths else "times.txt"), usecols=0)
    height, width = cv2.imread(images[0]).shape[:2]
    camera = {
        "type": '"PinHole"',
        "width": width,
        "height": height,
        "fps": 1 / np.median(np.diff(times)),
        "RGB": 0,
    }
    settings = {
        **(_rgbd_settings(source) if depths else _kitti_settings(source)),
        **{f"Camera.{name}": value for name, value in camera.items()},
        **{f"ORBextractor.{name}": value for name, value in EXTRACTOR.items()},
        **{f"Viewer.{name}": 1.0 for name in VIEWER},
    }
    file = output / "settings.yaml"
    file.write_text("%YAML:1.0\n" + "".join(f"{name}: {value}\n" for name, value in settings.items()))
    slam = pyorbslam3.Slam(
        vocabulary(), file, pyorbslam3.Sensor.RGBD if depths else pyorbslam3.Sensor.MONOCULAR
    )
    for number, step_s in enumerate(np.diff(times, append=times[-1])):
        due = time.monotonic() + step_s
        grey = cv2.imread(images[number], cv2.IMREAD_GRAYSCALE)
        if depths:
            slam.track_rgbd(grey, cv2.imread(depths[number], cv2.IMREAD_UNCHANGED), times[number])
        else:
            slam.track_monocular(grey, times[number])
        time.sleep(max(0, due - time.monotonic()))
    slam.shutdown()
    time.sleep(1)  # It does not wait for its threads, which may still be changing the map.
    slam.save_trajectory_euroc(str(output / "nanoseconds.txt"))  # Its TUM writer refuses one camera.
    np.savetxt(output / "trajectory.txt", np.loadtxt(output / "nanoseconds.txt") / [1e9, *[1] * 7], "%.6f")
    os._exit(0)  # Its destructors race with those threads.


def _rgbd_settings(source: Path) -> dict[str, float]:
    camera = yaml.safe_load((source / "camera.yaml").read_text())
    lens = _lens([camera[name] for name in ("fx", "fy", "cx", "cy")], camera.get("distortion", []))
    depth = {"Camera.bf": 40.0, "ThDepth": 40.0, "DepthMapFactor": float(camera["depth_scale"])}
    return lens | depth | {"ORBextractor.nFeatures": 1000}


def _kitti_settings(source: Path) -> dict[str, float]:
    projection = np.loadtxt(source / "calib.txt", usecols=range(1, 13), max_rows=1)
    return _lens(projection[[0, 5, 2, 6]].tolist(), []) | {"ORBextractor.nFeatures": 2000}


def _lens(pinhole: list[float], distortion: list[float]) -> dict[str, float]:
    names = ("fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3")
    values = [*pinhole, *distortion, *[0] * 5]
    return {f"Camera.{name}": float(value) for name, value in zip(names, values, strict=False)}


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
