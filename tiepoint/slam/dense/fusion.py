"""Fuse posed frames into a mesh of what stands still."""

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.poses import transform
from tiepoint.slam.dense.floor import FloorPlane, find_floor
from tiepoint.slam.dense.grid import occupancy_grid
from tiepoint.slam.dense.results import DenseMap
from tiepoint.slam.dense.surface_nets import extract_mesh
from tiepoint.slam.dense.views import DepthViewer
from tiepoint.slam.dense.volume import TRUNCATION, Volume, sampled_points

VOXELS_IN_DEPTH = 70  # Along the way to the usual depth, within which a third of the first view lies.
MOST_VOXEL_M = 0.15  # A coarser one would lose posts and low walls.
HEIGHTS_M = (0.1, 1.8)
RAY_EVERY = 16  # Pixels.
MOST_VIEWS_WITH_RAYS = 2000
LEAST_VIEWS = 2  # That must have seen a surface.
NEW_VIEW_VOXELS = 4.0  # A view that has moved or turned less, at the usual depth, adds little.
NEW_VIEW_S = 0.4  # A camera at rest still looks this often, to see what has left.
LEAST_KNOWN_SHARE = 0.05


def check_voxel(voxel_m: float | None) -> None:
    if voxel_m is not None and not 0.001 <= voxel_m <= 10:
        raise TiepointError(f"`voxel_m` {voxel_m:g}: give it in metres, from 0.001 to 10")


class Fusion:
    """Builds a coloured mesh and an occupancy grid from a depth camera's or a pair's frames and their poses.

    What later views see through is carved away, so someone who stood still and then left is gone. To follow
    loop closures, give it the poses of `Slam.finish`, in a second pass over the frames.

    Args:
        camera: The calibration, with `right` for a pair.
        voxel_m: The finest detail. By default it suits the first view's depth.
        disparity_offset_px: A pair's correction, from the `Slam`'s path.

    Example:
        >>> fusion = Fusion(Camera(fx=100, fy=100, cx=80, cy=60))
        >>> fusion.add(Frame(0.0, [np.zeros((120, 160), np.uint8)], np.full((120, 160), 2.0)), np.eye(4))
        >>> round(float(np.median(fusion.finish().mesh.vertices[:, 2])), 2)
        2.0
    """

    def __init__(
        self, camera: Camera, *, voxel_m: float | None = None, disparity_offset_px: float = 0
    ) -> None:
        check_voxel(voxel_m)
        self._camera = camera
        self._voxel_m = voxel_m
        self._offset_px = disparity_offset_px
        self._viewer: DepthViewer | None = None
        self._volume: Volume | None = None
        self._usual_m = 0.0
        self._count = 0
        self._last: tuple[float, np.ndarray] | None = None
        self._views: list[tuple[np.ndarray, np.ndarray]] = []
        self._stride = 1

    def wants(self, time_s: float, world_from_camera: np.ndarray) -> bool:
        """Whether `add` would use a frame, so that one that it would not need not be read."""
        if self._last is None or time_s - self._last[0] >= NEW_VIEW_S:
            return True
        step = np.linalg.solve(self._last[1], world_from_camera)
        turn = np.arccos(np.clip((np.trace(step[:3, :3]) - 1) / 2, -1, 1))
        return bool(np.linalg.norm(step[:3, 3]) / self._usual_m + turn > NEW_VIEW_VOXELS / VOXELS_IN_DEPTH)

    def add(self, frame: Frame, world_from_camera: np.ndarray, moving: np.ndarray | None = None) -> None:
        """Frames come in order, with poses in metres. `moving` (H, W) is True on what is to be left out."""
        if not self.wants(frame.time_s, world_from_camera):
            return
        self._viewer = viewer = self._viewer or DepthViewer(self._camera, frame, self._offset_px)
        view = viewer.view(frame, moving)
        if self._volume is None:
            if (view.depth_m > 0).mean() < LEAST_KNOWN_SHARE:
                return
            self._usual_m = float(np.quantile(view.depth_m[view.depth_m > 0], 1 / 3))
            self._volume = Volume(
                self._voxel_m or float(f"{min(self._usual_m / VOXELS_IN_DEPTH, MOST_VOXEL_M):.2g}")
            )
        # Depth is used as far as its noise fits into the truncation.
        farthest_m = max(np.sqrt(TRUNCATION * self._volume.voxel_m / viewer.noise_at_1m), 1.5 * self._usual_m)
        world_from_view = world_from_camera @ viewer.camera_from_view
        self._volume.add(view, viewer.pinhole, world_from_view, self._usual_m, farthest_m)
        seen = sampled_points(view.depth_m * (view.depth_m <= farthest_m), viewer.pinhole, RAY_EVERY)
        self._remember(world_from_view, transform(world_from_view, seen).astype(np.float32))
        self._last = frame.time_s, world_from_camera

    def finish(
        self, gravity: np.ndarray | None = None, heights_m: tuple[float, float] = HEIGHTS_M
    ) -> DenseMap:
        """`gravity` points down in the world. Without it the grid is levelled by the floor, if that shows."""
        if self._volume is None:
            raise TiepointError("no frame had enough depth for a dense map")
        voxel_m = self._volume.voxel_m
        mesh = extract_mesh(self._volume, least_views=min(LEAST_VIEWS, self._count))
        poses = np.array([pose for pose, _ in self._views])
        down = None if gravity is None else np.divide(gravity, np.linalg.norm(gravity))
        floor = find_floor(mesh, voxel_m, poses, down)
        notes = []
        if floor is None and down is not None and len(mesh.vertices):
            floor = FloorPlane(-down, float(np.quantile(mesh.vertices @ -down, 0.01)))
            notes.append("no floor was seen, so the grid's heights count from the lowest surface")
        if floor is None:
            return DenseMap(
                mesh, None, voxel_m, ("there is no grid: neither an IMU nor a floor shows what is level",)
            )
        rays = [(pose[:3, 3], seen) for pose, seen in self._views]
        return DenseMap(mesh, occupancy_grid(mesh, voxel_m, floor, rays, heights_m), voxel_m, tuple(notes))

    def _remember(self, world_from_view: np.ndarray, seen: np.ndarray) -> None:
        """An even sample of the views, for the grid's free space."""
        if self._count % self._stride == 0:
            self._views.append((world_from_view, seen))
        if len(self._views) > MOST_VIEWS_WITH_RAYS:
            self._views = self._views[::2]
            self._stride *= 2
        self._count += 1
