"""A training clip: a sequence's frames at the network's size, with their true poses."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory
from tiepoint.evaluation.pairing import partner_rows
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import TableWriter, read_about
from tiepoint.io.trajectories import read_poses
from tiepoint.papers.deepca.inputs import to_input
from tiepoint.sources.base import Source


@dataclass(frozen=True)
class TrainingClip:
    """RGB frames (N, H, W, 3), mapped from disk, their numbers in the sequence, and poses (N, 4, 4).

    `camera` is for the resized frames.
    """

    name: str
    images: np.ndarray
    frames: np.ndarray
    world_from_camera: np.ndarray
    camera: Camera | None


def write_clip(folder: Path, source: Source, truth: Trajectory, size: Sequence[int]) -> None:
    """`size` is a width and a height. Frames without a true pose are left out."""
    width, height = size
    indices, times_s = map(np.array, zip(*((frame.index, frame.time_s) for frame in source), strict=True))
    rows = partner_rows(Trajectory(np.tile(np.eye(4), (len(indices), 1, 1)), indices, times_s), truth)
    kept = rows >= 0
    if not kept.any():
        raise TiepointError(f"{source.name}: none of its frames has a true pose to train on")
    camera = source.camera and source.camera.resized(next(iter(source)).size, (width, height))
    about = {"width": width, "height": height, "camera": camera and camera.model_dump()}
    with atomic_directory(folder) as scratch:
        with TableWriter(scratch / "poses.parquet", "poses", about) as table:
            table.add(
                frame=indices[kept], time=times_s[kept], world_from_camera=truth.world_from_camera[rows[kept]]
            )
        with (scratch / "frames.rgb").open("wb") as pixels:
            pixels.writelines(
                to_input(frame.image, (width, height)).tobytes() for frame in compress(source, kept)
            )


def read_clip(folder: Path) -> TrainingClip:
    about = read_about(folder / "poses.parquet", "poses")
    poses = read_poses(folder / "poses.parquet")
    images = np.memmap(folder / "frames.rgb", np.uint8, "r").reshape(-1, about["height"], about["width"], 3)
    assert poses.frames is not None
    camera = Camera(**about["camera"]) if about["camera"] else None
    return TrainingClip(folder.name, images, poses.frames, poses.world_from_camera, camera)
