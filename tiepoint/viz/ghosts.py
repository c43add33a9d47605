"""Pictures of ghost removal."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from tiepoint.commands.fuse_run import read_registered, start_fuser
from tiepoint.io.tables import read_table
from tiepoint.papers.stitching.fusion import Fused
from tiepoint.sources.inputs import Inputs, Instant
from tiepoint.stitching.settings import GhostSettings
from tiepoint.viz.drawing import YELLOW, panels


def telling_frame(fusion: Path) -> int:
    """The frame with the median area of ghosts, among those that have any."""
    rows = read_table(fusion / "overlaps.parquet", "overlaps")
    order = np.argsort(rows["ghost_px"], kind="stable")
    haunted = order[rows["ghost_px"][order] > 0]
    return int(rows["frame"][haunted[len(haunted) // 2] if len(haunted) else 0])


def fuse_again(
    inputs: Inputs, registration: Path, method: str, settings: GhostSettings, only: int | None = None
) -> Iterator[tuple[Instant, Fused]]:
    """The steps between inputs and panorama, which a run does not keep: for every frame, or `only` one."""
    fuser, registered = start_fuser(read_registered(inputs, registration), method, settings)
    for instant, reference_from_view in registered:
        if only in (None, instant.index):
            yield instant, fuser.step(list(instant.images.values()), reference_from_view)


def outline_ghosts(fused: Fused) -> np.ndarray:
    outlines, _ = cv2.findContours(fused.ghosts.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(fused.blend.copy(), outlines, -1, YELLOW, 1 + fused.blend.shape[1] // 1800)


def before_and_after(fused: Fused) -> np.ndarray:
    if not fused.ghosts.any():
        return panels({"panorama": fused.panorama})
    return panels({"blend, with the ghosts found": outline_ghosts(fused), "ghosts removed": fused.panorama})
