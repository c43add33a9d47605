"""A training clip: a sequence's frames at the network's size, with their true poses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import size_of
from tiepoint.core.poses import Trajectory, partner_rows
from tiepoint.io.tables import TableWriter, read_about
from tiepoint.io.trajectories import read_poses
from tiepoint.papers.deepca.inputs import to_input
from tiepoint.sources.footage import Footage


@dataclass(frozen=True)
class Clip:
    """RGB frames (N, H, W, 3), mapped from disk, their numbers in the sequence, and poses (N, 4, 4).

    `camera` is for the resized frames.
    """

    name: str
    images: np.ndarray
    frames: np.ndarray
    world_from_camera: np.ndarray
    camera: Camera | None


def write_clip(folder: Path, footage: Footage, truth: Trajectory, size: tuple[int, int]) -> None:
    """Frames without a true pose are left out."""
    own_size = size_of(footage.frame(footage.span[0]).image)
    camera = footage.camera and footage.camera.fitted(own_size, footage.path).resized(own_size, size)
    about = {"width": size[0], "height": size[1], "camera": camera and camera.model_dump()}
    kept = 0
    with (
        (folder / "frames.rgb").open("wb") as pixels,
        TableWriter(folder / "poses.parquet", "poses", about) as table,
    ):
        for frame in footage.frames():
            when = Trajectory(np.eye(4)[None], np.array([frame.index]), np.array([frame.time]))
            [row] = partner_rows(when, truth)
            if row >= 0:
                kept += 1
                pixels.write(to_input(frame.image, size).tobytes())
                table.add(
                    frame=frame.index, time=frame.time, world_from_camera=truth.world_from_camera[[row]]
                )
    if not kept:
        raise TiepointError(f"{footage.path}: none of its frames has a true pose to train on")


def read_clip(folder: Path) -> Clip:
    about, poses = read_about(folder / "poses.parquet", "poses"), read_poses(folder / "poses.parquet")
    images = np.memmap(folder / "frames.rgb", np.uint8, "r").reshape(-1, about["height"], about["width"], 3)
    assert poses.frames is not None
    camera = Camera(**about["camera"]) if about["camera"] else None
    return Clip(folder.name, images, poses.frames, poses.world_from_camera, camera)
