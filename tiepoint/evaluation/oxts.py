"""A KITTI raw drive's true poses, from its inertial unit."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory, rigid
from tiepoint.core.times import nearest_in_time
from tiepoint.io.calibration.values import labelled_lines
from tiepoint.io.text import read_numbers, read_text
from tiepoint.io.times import read_times

EARTH_RADIUS_M = 6_378_137
LEAST_FRAME_STEP_S = 0.05  # Its cameras take ten frames a second, and the unit itself a hundred readings.


def read_oxts(folder: Path) -> Trajectory:
    """A pose for each frame, on Mercator's map as in the devkit.

    Where the day's calibration is there, the poses are those of camera 0.
    """
    files = sorted(folder.glob("data/[0-9]*.txt"))
    if not files:
        raise TiepointError(f"{folder}: holds no data")
    rows = np.array([read_numbers(file, [30])[0] for file in files])
    latitude, longitude = np.radians(rows[:, :2].T)
    radius_m = EARTH_RADIUS_M * np.cos(latitude[0])
    north_m = radius_m * np.log(np.tan(np.pi / 4 + latitude / 2))
    positions = np.column_stack([radius_m * longitude, north_m, rows[:, 2]])
    poses = rigid(Rotation.from_euler("xyz", rows[:, 3:6]).as_matrix(), positions - positions[0])
    drive = folder.absolute().parent
    is_extract = "_extract" in drive.name
    poses = poses @ np.linalg.inv(_camera_from_imu(drive.parent, is_rectified=not is_extract))
    listing = folder / "timestamps.txt"
    if not listing.is_file():
        if is_extract:
            raise TiepointError(f"{listing}: is missing, and an unsynchronised drive is paired by it")
        return Trajectory(poses)
    times_s = read_times(listing, must_rise=False)  # The unit's readings are out of order in places.
    if len(times_s) < 2 or np.median(np.diff(times_s)) > LEAST_FRAME_STEP_S:
        return Trajectory(poses)
    if len(times_s) < len(poses):
        raise TiepointError(f"{listing}: has {len(times_s)} times for {len(poses)} readings")
    order = np.argsort(times_s[: len(poses)], kind="stable")
    return _at_frames(poses[order], times_s[order], drive)


def _at_frames(poses: np.ndarray, times_s: np.ndarray, drive: Path) -> Trajectory:
    """An unsynchronised drive's readings at the camera's times, so that frame numbers pair too."""
    listing = min(drive.glob("image_0?/timestamps.txt"), default=None)
    if listing is None:
        return Trajectory(poses, times=times_s)
    frame_times_s = read_times(listing)
    rows = nearest_in_time(frame_times_s, times_s)
    frames = np.flatnonzero(rows >= 0)
    if not len(frames):
        raise TiepointError(f"{listing}: has no moment in common with oxts")
    positions = [np.interp(frame_times_s[frames], times_s, axis) for axis in poses[:, :3, 3].T]
    return Trajectory(
        rigid(poses[rows[frames], :3, :3], np.column_stack(positions)), frames, frame_times_s[frames]
    )


def _camera_from_imu(day: Path, is_rectified: bool) -> np.ndarray:
    files = [day / f"calib_{name}.txt" for name in ("imu_to_velo", "velo_to_cam", "cam_to_cam")]
    if not all(map(Path.is_file, files)):
        return np.eye(4)
    pose = _link(files[1], "r", "t") @ _link(files[0], "r", "t")
    return _link(files[2], "r_rect_00") @ pose if is_rectified else pose


def _link(path: Path, rotation: str, translation: str | None = None) -> np.ndarray:
    counts = {rotation: 9} | ({translation: 3} if translation else {})
    found = labelled_lines(read_text(path), path, counts)
    if len(found) < len(counts):
        raise TiepointError(f"{path}: does not say where the camera is mounted")
    return rigid(found[rotation].reshape(3, 3), found[translation] if translation else np.zeros(3))
