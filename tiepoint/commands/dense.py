"""What `dense` adds to `cull` and `odometry`: a second pass over the footage, with the final poses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from tiepoint.commands.runner import Run
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag
from tiepoint.core.scores import Scores
from tiepoint.io.images import write_image
from tiepoint.io.meshes import GRID_FILES, MESH_FILE, MESH_PREVIEW, write_grid, write_mesh
from tiepoint.runtime.progress import progress
from tiepoint.slam.dense.fusion import HEIGHTS_M, Fusion, check_voxel
from tiepoint.slam.results import CameraPath
from tiepoint.sources.base import Source
from tiepoint.viz.dense import dense_preview

Dense = Annotated[bool, Flag("Also write a mesh of what stands still, and an occupancy grid.")]
VoxelSize = Annotated[float | None, Flag("The mesh's finest detail in metres. It suits the scene otherwise.")]
Heights = Annotated[
    str | Sequence[float] | None,
    Flag("Over the floor, between which the grid is occupied: 0.1,1.8.", "LOW,HIGH"),
]
DENSE_FILES = (MESH_FILE, *GRID_FILES, MESH_PREVIEW)


@dataclass(frozen=True)
class DensePass:
    source: Source
    voxel_m: float | None
    heights_m: tuple[float, float]

    @classmethod
    def asked(cls, source: Source, dense: bool, voxel_m: float | None, heights_m: Heights) -> Self | None:
        """What cannot be done is refused here, before the first pass."""
        if not dense:
            if voxel_m is not None or heights_m is not None:
                raise TiepointError("`voxel_m` and `heights_m` need `dense`")
            return None
        if source.is_live:
            raise TiepointError("`dense` reads the footage twice, so record a live camera first")
        if not source.has_depth and len(source.view_names) < 2:
            raise TiepointError(f"{source.name}: `dense` needs depth or a second camera")
        source.require_camera()
        check_voxel(voxel_m)
        return cls(source, voxel_m, _parse_heights(heights_m))

    def write(
        self, run: Run, path: CameraPath, moving: Callable[[Frame], np.ndarray | None] = lambda _: None
    ) -> tuple[Scores, list[str]]:
        """`DENSE_FILES`, from the tracked frames. Returns scores and notes."""
        fusion = Fusion(
            self.source.require_camera(), voxel_m=self.voxel_m, disparity_offset_px=path.disparity_offset_px
        )
        for frame in progress(self._wanted(path, fusion), "mesh"):
            if run.is_interrupted:
                return {}, ["the mesh was not finished"]
            fusion.add(frame, path.world_from_camera[frame.index - self.source.start], moving(frame))
        dense = fusion.finish(path.gravity, self.heights_m)
        write_mesh(run.folder / MESH_FILE, dense.mesh)
        if dense.grid:
            write_grid(run.folder, dense.grid)
        write_image(run.folder / MESH_PREVIEW, dense_preview(dense, path.world_from_camera[path.tracked]))
        return {"vertices": len(dense.mesh.vertices), "voxel_m": dense.voxel_m}, list(dense.notes)

    def _wanted(self, path: CameraPath, fusion: Fusion) -> Iterator[Frame]:
        """Where frames can be read singly, only those that the fusion would use are."""
        rows = np.flatnonzero(path.tracked).tolist()
        if self.source.count is None:
            yield from self.source.frames_at({self.source.start + row for row in rows})
            return
        for row in rows:
            if fusion.wants(path.times_s[row], path.world_from_camera[row]):
                yield from self.source.frames_at([self.source.start + row])


def _parse_heights(given: Heights) -> tuple[float, float]:
    if given is None:
        return HEIGHTS_M
    try:
        low, high = map(float, given.split(",") if isinstance(given, str) else given)
    except ValueError:
        low = high = np.nan
    if not 0 <= low < high < np.inf:
        raise TiepointError(f"`heights_m` {given}: give two rising heights in metres, as in 0.1,1.8")
    return low, high
