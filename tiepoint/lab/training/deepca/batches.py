"""Windows of a clip as the network's batches, augmented so that their labels stay exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import from_vector, relative, to_vector
from tiepoint.lab.training.deepca.clips import TrainingClip
from tiepoint.papers.deepca.settings import Augmentation

_MIRROR = np.diag([-1.0, 1, 1, 1])

Window = tuple[TrainingClip, np.ndarray]
"""A clip, and consecutive rows of it."""


@dataclass(frozen=True)
class Batch:
    """RGB frames (B, T + 1, H, W, 3) of 0 to 255, and their poses (B, T + 1, 4, 4)."""

    frames: Tensor
    world_from_camera: np.ndarray

    @property
    def motions(self) -> np.ndarray:
        """`previous_from_current` (B, T, 6)."""
        return motions_along(self.world_from_camera)

    def with_reversed(self) -> Self:
        poses = np.concatenate([self.world_from_camera, self.world_from_camera[:, ::-1]])
        return type(self)(torch.cat([self.frames, self.frames.flip(1)]), poses)


def list_windows(clips: Sequence[TrainingClip], pairs: int) -> list[Window]:
    windows = [
        (clip, np.arange(first, first + pairs + 1))
        for clip in clips
        for first in np.flatnonzero(clip.frames[pairs:] - clip.frames[:-pairs] == pairs)
    ]
    if not windows:
        names = ", ".join(clip.name for clip in clips)
        raise TiepointError(f"{names}: no sequence has {pairs + 1} frames in a row with true poses")
    return windows


def motions_along(poses: np.ndarray) -> np.ndarray:
    steps = relative(poses[:, :-1], poses[:, 1:])
    return to_vector(steps.reshape(-1, 4, 4)).reshape(len(poses), -1, 6)


def plain_batch(windows: Sequence[Window], device: torch.device) -> Batch:
    frames = torch.from_numpy(np.stack([clip.images[rows] for clip, rows in windows]))
    return Batch(frames.to(device), np.stack([clip.world_from_camera[rows] for clip, rows in windows]))


def augmented_batch(
    windows: Sequence[Window], settings: Augmentation, random: np.random.Generator, device: torch.device
) -> Batch:
    """Skip frames, mirror whole windows, and turn each frame's camera. Only skipping needs no intrinsics."""
    batch = plain_batch([_skipping(window, settings, random) for window in windows], device)
    count, length = batch.frames.shape[:2]
    turns = (
        random.normal(size=(count, length, 3)) * np.radians(settings.turn_deg) * random.random((count, 1, 1))
    )
    old_from_new = from_vector(np.concatenate([0 * turns, turns], axis=-1).reshape(-1, 6))
    old_from_new = old_from_new.reshape(count, length, 4, 4)
    poses = batch.world_from_camera.copy()
    warps = np.tile(np.eye(3), (count, length, 1, 1))
    for number, (clip, _) in enumerate(windows):
        if clip.camera is None or clip.camera.fisheye:
            continue
        flip = _MIRROR if settings.mirror and random.random() < 0.5 else np.eye(4)
        changes = old_from_new[number] @ flip
        poses[number] = flip @ poses[number] @ changes
        warps[number] = clip.camera.matrix @ changes[:, :3, :3] @ np.linalg.inv(clip.camera.matrix)
    return Batch(_warp(batch.frames.flatten(0, 1), warps.reshape(-1, 3, 3)).view(batch.frames.shape), poses)


def _skipping(window: Window, settings: Augmentation, random: np.random.Generator) -> Window:
    clip, rows = window
    step = random.integers(1, settings.longest_step + 1) if random.random() < settings.skipping_share else 1
    spread = rows[0] + step * np.arange(len(rows))
    is_whole = spread[-1] < len(clip.frames) and np.ptp(clip.frames[spread]) == np.ptp(spread)
    return (clip, spread) if is_whole else window


def _warp(images: Tensor, old_from_new: np.ndarray) -> Tensor:
    """The border is reflected: an empty one would give the turn away."""
    height, width = images.shape[1:3]
    unit_from_pixel = np.array([[2 / (width - 1), 0, -1], [0, 2 / (height - 1), -1], [0, 0, 1]])
    warps = torch.from_numpy(unit_from_pixel @ old_from_new).float().to(images.device)[..., None, None]
    x, y = (torch.arange(side, device=images.device) for side in (width, height))
    where = warps[:, :, 0] * x + (warps[:, :, 1] * y[:, None] + warps[:, :, 2])
    grid = (where[:, :2] / where[:, 2:]).permute(0, 2, 3, 1)
    planes = images.permute(0, 3, 1, 2).float()
    warped = functional.grid_sample(planes, grid, padding_mode="reflection", align_corners=True)
    return warped.permute(0, 2, 3, 1).contiguous()
