"""Derive which pixels move from true poses and depth alone, so that culling can be scored without labels.

A point is moving if other frames see through its place, and static if they find it there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import disc, sample
from tiepoint.core.poses import Trajectory, from_vector, relative, to_vector, transform
from tiepoint.evaluation.cull_scores import MOVING, STATIC
from tiepoint.evaluation.pairing import partner_rows
from tiepoint.io.images import write_image
from tiepoint.io.outputs import atomic_directory
from tiepoint.sources.base import Source

UNKNOWN = 128
EVERY = 10  # Frames.
WITNESSES = 24  # Frames, spread over the sequence.
LEAST_VOTES = 2
GRID_PX = 2
OUTLINE_CELLS = 2
POSE_ERROR_PX = 8
CLOCK_ERROR_S = 0.04  # Between the depth's instant and the pose's.
DEPTH_ERROR_M = 0.1
DEPTH_ERROR_SHARE = 0.05


@dataclass(frozen=True)
class _Posed:
    """`slip_px` is how far the clocks' error may shift its depth, at the speed at which it turns."""

    frame: Frame
    world_from_camera: np.ndarray
    slip_px: float


def write_motion_masks(
    folder: Path, source: Source, truth: Trajectory, marker_from_camera: Sequence[float] | None = None
) -> None:
    """As `TIME.png`. `marker_from_camera`, in metres and then a rotation vector, is for a marker's truth."""
    if not source.has_depth or truth.times is None:
        raise TiepointError(f"{source.name}: motion masks need depth, and true poses with times")
    camera = source.require_camera()
    poses = truth.world_from_camera @ from_vector(np.array(marker_from_camera or [0] * 6, float))
    turns_rad = np.linalg.norm(to_vector(relative(poses[:-1], poses[1:]))[:, 3:], axis=1)
    turned_rad = np.append(0, turns_rad.cumsum())
    before, after = (
        np.interp(truth.times + side * CLOCK_ERROR_S, truth.times, turned_rad) for side in (-1, 1)
    )
    slips_px = camera.fx * (after - before) / 2

    def posed(indices: range) -> list[_Posed]:
        frames = list(source.frames_at(indices))
        times_s = np.array([frame.time_s for frame in frames])
        rows = partner_rows(Trajectory(np.tile(np.eye(4), (len(frames), 1, 1)), times=times_s), truth)
        return [_Posed(f, poses[row], slips_px[row]) for f, row in zip(frames, rows, strict=True) if row >= 0]

    indices = range(source.start, source.start + (source.count or sum(1 for _ in source)))
    witnesses = posed(indices[:: max(1, len(indices) // WITNESSES)])
    if len(witnesses) <= LEAST_VOTES:
        raise TiepointError(f"{source.name}: too few frames have a true pose to derive motion masks from")
    with atomic_directory(folder) as scratch:
        for own in posed(indices[::EVERY]):
            write_image(scratch / f"{own.frame.time_s:.6f}.png", _mask(own, witnesses, camera))


def _mask(own: _Posed, witnesses: Sequence[_Posed], camera: Camera) -> np.ndarray:
    depth_m = own.frame.depth_or_zeros()[::GRID_PX, ::GRID_PX]
    rows, columns = np.nonzero(depth_m)
    points = camera.lift(camera.undistort(GRID_PX * np.column_stack([columns, rows])), depth_m[rows, columns])
    seen_through = np.zeros(len(points))
    found = np.zeros(len(points))
    for witness in witnesses:
        there = transform(np.linalg.inv(witness.world_from_camera) @ own.world_from_camera, points)
        xy = camera.project(there)
        seen_m = witness.frame.depth_or_zeros()
        is_measured = ((xy >= 0) & (xy < witness.frame.size)).all(axis=1) & (sample(seen_m, xy) > 0)
        error_m = DEPTH_ERROR_M + DEPTH_ERROR_SHARE * there[:, 2]
        # The nearest depth around, so that an edge under a slightly wrong pose is not taken for empty space.
        side = 2 * round(POSE_ERROR_PX + own.slip_px + witness.slip_px) + 1
        nearest_m = cv2.erode(
            np.where(seen_m > 0, seen_m, np.float32(np.inf)), np.ones((side, side), np.uint8)
        )
        seen_through += is_measured & (sample(nearest_m, xy) > there[:, 2] + error_m)
        found += is_measured & (np.abs(sample(seen_m, xy) - there[:, 2]) < error_m)
    labels = np.full(depth_m.shape, UNKNOWN, np.uint8)
    is_static = (found > LEAST_VOTES) & (seen_through == 0)
    labels[rows, columns] = np.select([seen_through >= LEAST_VOTES, is_static], [MOVING, STATIC], UNKNOWN)
    # Colour and depth are not taken at one instant, so a moving outline's surroundings are in doubt.
    is_moving = (labels == MOVING).astype(np.uint8)
    labels[cv2.morphologyEx(is_moving, cv2.MORPH_GRADIENT, disc(OUTLINE_CELLS)) > 0] = UNKNOWN
    return cv2.resize(labels, own.frame.size, interpolation=cv2.INTER_NEAREST)
