"""Run geometric odometry over a sequence with whatever sensors it has, and write its trajectory."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import size_of
from tiepoint.core.keypoints import to_grey
from tiepoint.core.poses import Trajectory, rigid
from tiepoint.core.rectification import Rectifier
from tiepoint.io.trajectories import write_trajectory
from tiepoint.slam.depth_odometer import DepthOdometer
from tiepoint.slam.odometer import Odometer
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.sources.checks import require_camera, require_rgbd
from tiepoint.sources.footage import Footage, Frame, one_size

LEAST_PAIRED_SHARE = 0.1

Step = Callable[[Frame], tuple[np.ndarray, bool]]


def estimate_trajectory(
    footage: Footage, folder: Path, settings: OdometrySettings, height_m: float | None
) -> None:
    """`height_m` is the camera's over the road. A second camera or depth makes it needless."""
    height_m = footage.height_m if height_m is None else height_m
    if height_m is not None and not 0 < height_m < 20:
        raise TiepointError(f"camera height {height_m:g}: give it in metres, above 0 and under 20")
    sensor, odometer, step, left_from_own = _choose(footage, settings, height_m)
    rows = [(frame.index, frame.time, step(frame)[1]) for frame in one_size(footage)]
    numbers, times, tracked = map(np.array, zip(*rows, strict=True))
    if len(rows) > 1 and not tracked[1:].any():
        raise TiepointError(f"{footage.path}: no frame could be tracked; the images hold too few corners")
    if sensor == "stereo" and isinstance(odometer, Odometer) and odometer.paired_share < LEAST_PAIRED_SHARE:
        raise TiepointError(
            f"{footage.path}: its two views do not match; are they swapped, or not this calibration's?"
        )
    scale = "metres"
    if sensor == "one camera" and isinstance(odometer, Odometer):
        scale = f"metres, from a camera height of {height_m:g} m" if odometer.is_metric else "arbitrary"
    about = {"method": "default", "sensor": sensor, "scale": scale, "settings": settings.model_dump()}
    poses = left_from_own @ odometer.finish() @ left_from_own.T
    write_trajectory(folder, Trajectory(poses, numbers, times), tracked, about)


def _choose(
    footage: Footage, settings: OdometrySettings, height_m: float | None
) -> tuple[str, Odometer | DepthOdometer, Step, np.ndarray]:
    if any(shot.depth for shot in footage.shots or ()):
        rgbd = DepthOdometer(require_rgbd(footage), settings)
        return "depth", rgbd, lambda f: rgbd.step(f.time, to_grey(f.image), f.depth_or_zeros()), np.eye(4)
    camera = require_camera(footage)
    if not footage.is_stereo:
        single = Odometer(camera, settings, height_m=height_m)
        return "one camera", single, lambda frame: single.step(frame.time, to_grey(frame.image)), np.eye(4)
    if footage.right is None:
        raise TiepointError(f"{footage.path}: has two cameras, but its calibration is for one")
    pair = Rectifier(
        camera.changed(right=footage.right), size_of(footage.frame(footage.span[0]).image), footage.path
    )
    stereo = Odometer(pair.camera, settings, baseline_m=pair.baseline_m, offset_px=pair.offset_px)

    def step(frame: Frame) -> tuple[np.ndarray, bool]:
        return stereo.step(
            frame.time, *(pair.rectify(to_grey(image), view) for view, image in enumerate(frame.views))
        )

    return "stereo", stereo, step, rigid(pair.left_from_rectified, np.zeros(3))
