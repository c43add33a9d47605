"""A truncated signed distance field (Curless and Levoy, 1996) in hashed blocks (Nießner and others, 2013).

Blocks exist only near surfaces, so memory grows with the surface and not with the space or the time.
"""

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.poses import transform
from tiepoint.runtime.compiled import compiled
from tiepoint.slam.dense.views import DepthView

SIDE = 8  # Voxels along a block's edge.
TRUNCATION = 3.0  # In voxels.
MOST_WEIGHT = 40.0  # Beyond this a voxel forgets, so that it can still change.
LEAST_COSINE = 0.15
BESIDE_AN_EDGE = 0.25  # The weight of a ray that passes close by something nearer.
CARVED_AFTER = 3  # Views in a row that see through a voxel.
SAMPLE_EVERY = 3  # Pixels, for finding the blocks that a view touches.
_KEY_BITS = 21
VOXEL = np.dtype(
    [("distance", "f4"), ("weight", "f4"), ("colour", "u2", 3), ("views", "u1"), ("seen_through", "u1")]
)
"""`distance` is in truncations, and positive in free space. `colour` is BGR times 256, and `views`
counts those that saw a surface near it.
"""


class Volume:
    def __init__(self, voxel_m: float) -> None:
        self.voxel_m = voxel_m
        self._rows: dict[int, int] = {}
        self._places = np.zeros((256, 3), np.int64)
        self._voxels = np.zeros((256, SIDE, SIDE, SIDE), VOXEL)

    @property
    def places(self) -> np.ndarray:
        """(B, 3): each block's first voxel, in blocks from the world's origin."""
        return self._places[: len(self._rows)]

    @property
    def voxels(self) -> np.ndarray:
        return self._voxels[: len(self._rows)]

    def neighbours(self) -> np.ndarray:
        """(B, 3, 3, 3): the rows of the blocks around each, or -1."""
        keys = _keys(self.places)
        order = np.argsort(keys)
        wanted = _keys(self.places[:, None] + np.indices((3, 3, 3)).reshape(3, -1).T - 1)
        found = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
        return np.where(keys[found] == wanted, found, -1).reshape(-1, 3, 3, 3)

    def add(
        self, view: DepthView, pinhole: Camera, world_from_view: np.ndarray, usual_m: float, farthest_m: float
    ) -> None:
        """Depths past `farthest_m` make no surface, but they still show what is empty before them."""
        surface_m = np.where(view.depth_m <= farthest_m, view.depth_m, np.float32(0))
        self._allocate(transform(world_from_view, sampled_points(surface_m, pinhole, SAMPLE_EVERY)))
        lens = np.array([pinhole.fx, pinhole.fy, pinhole.cx, pinhole.cy])
        # What is empty is judged by the nearest depth around, or a pose's small error would eat edges.
        nearest_m = cv2.erode(
            np.where(view.depth_m > 0, view.depth_m, np.float32(np.inf)), np.ones((5, 5), np.uint8)
        )
        cosines = _cosines(cv2.medianBlur(view.depth_m, 3), lens)
        view_from_world = np.linalg.inv(world_from_view)
        _integrate(
            self.voxels,
            self.places,
            self.voxel_m,
            view_from_world,
            lens,
            view.image,
            view.depth_m,
            nearest_m,
            cosines,
            usual_m,
            farthest_m,
        )

    def _allocate(self, points: np.ndarray) -> None:
        corners = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * TRUNCATION / 2
        coarse = np.floor(points / (2 * self.voxel_m)).astype(np.int64)
        coarse = coarse[np.unique(_keys(coarse), return_index=True)[1]]
        places = np.floor((2 * coarse[:, None] + 1 + corners) / SIDE).astype(np.int64).reshape(-1, 3)
        keys, firsts = np.unique(_keys(places), return_index=True)
        is_new = np.array([key not in self._rows for key in keys.tolist()], bool)
        start, count = len(self._rows), int(is_new.sum())
        if start + count > len(self._places):
            room = (start + count) * 3 // 2
            voxels = np.zeros((room, SIDE, SIDE, SIDE), VOXEL)
            voxels[:start] = self.voxels
            self._voxels = voxels
            self._places = np.resize(self._places, (room, 3))
        self._places[start : start + count] = places[firsts[is_new]]
        self._rows |= dict(zip(keys[is_new].tolist(), range(start, start + count), strict=True))


def sampled_points(depth_m: np.ndarray, pinhole: Camera, every: int) -> np.ndarray:
    """(N, 3) in the view's frame, of the known depths on a grid."""
    rows, columns = np.nonzero(depth_m[::every, ::every])
    return pinhole.lift(every * np.column_stack([columns, rows]), depth_m[every * rows, every * columns])


def _keys(places: np.ndarray) -> np.ndarray:
    return (places[..., 0] << 2 * _KEY_BITS) + (places[..., 1] << _KEY_BITS) + places[..., 2]


@compiled(fastmath=True)
def _cosines(depth_m: np.ndarray, lens: np.ndarray) -> np.ndarray:
    """What turns a difference in depth into a distance from the surface: small on a road seen at a slant.

    Each slope is the gentler of its two sides', so that an edge in depth is not taken for a slant.
    """
    height, width = depth_m.shape
    cosines = np.ones((height, width), np.float32)
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            z = depth_m[y, x]
            if z > 0:
                across = min(abs(depth_m[y, x + 2] - z), abs(depth_m[y, x - 2] - z)) * lens[0] / (2 * z)
                down = min(abs(depth_m[y + 2, x] - z), abs(depth_m[y - 2, x] - z)) * lens[1] / (2 * z)
                cosines[y, x] = max(1 / np.sqrt(1 + across * across + down * down), LEAST_COSINE)
    return cosines


@compiled(error_model="numpy")
def _integrate(
    voxels: np.ndarray,
    places: np.ndarray,
    voxel_m: float,
    view_from_world: np.ndarray,
    lens: np.ndarray,
    image: np.ndarray,
    depth_m: np.ndarray,
    nearest_m: np.ndarray,
    cosines: np.ndarray,
    usual_m: float,
    farthest_m: float,
) -> None:
    """Every voxel in view takes its distance to the surface at its pixel into a running mean."""
    height, width = depth_m.shape
    fx, fy, cx, cy = lens
    half_width = max(cx, width - cx) / fx
    half_height = max(cy, height - cy) / fy
    truncation_m = TRUNCATION * voxel_m
    axes = view_from_world[:3, :3] * voxel_m
    radius_m = SIDE * voxel_m
    corner = np.empty(3)
    for block in range(len(places)):
        for row in range(3):
            place = places[block]
            corner[row] = (
                SIDE * (axes[row, 0] * place[0] + axes[row, 1] * place[1] + axes[row, 2] * place[2])
                + view_from_world[row, 3]
            )
        reach_m = corner[2] + 2 * radius_m
        is_aside = (
            abs(corner[0]) > reach_m * half_width + 2 * radius_m
            or abs(corner[1]) > reach_m * half_height + 2 * radius_m
        )
        if is_aside or not 0 < reach_m < farthest_m + 4 * radius_m:
            continue
        for i in range(SIDE):
            for j in range(SIDE):
                for k in range(SIDE):
                    z = corner[2] + axes[2, 0] * i + axes[2, 1] * j + axes[2, 2] * k
                    u = (corner[0] + axes[0, 0] * i + axes[0, 1] * j + axes[0, 2] * k) / z * fx + cx + 0.5
                    v = (corner[1] + axes[1, 0] * i + axes[1, 1] * j + axes[1, 2] * k) / z * fy + cy + 0.5
                    if not (z > 0 and 0 <= u < width and 0 <= v < height):
                        continue
                    x, y = int(u), int(v)
                    measured_m = depth_m[y, x]
                    distance = (measured_m - z) * cosines[y, x] / truncation_m
                    if measured_m == 0 or distance < -1:
                        continue
                    voxel = voxels[block, i, j, k]
                    clear = (nearest_m[y, x] - z) * cosines[y, x] / truncation_m
                    if clear > 2 or (clear > 0.5 and clear - voxel.distance > 1):
                        voxel.seen_through = min(voxel.seen_through + 1, CARVED_AFTER)
                        if voxel.seen_through == CARVED_AFTER:  # Whatever stood here has left.
                            voxel.distance = min(distance, 1.0)
                            voxel.weight = min(voxel.weight, CARVED_AFTER)
                    elif measured_m > farthest_m:
                        continue
                    else:
                        voxel.seen_through = 0
                    weight = min(1.0, (usual_m / z) ** 2) * (BESIDE_AN_EDGE if distance - clear > 2 else 1.0)
                    share = weight / (voxel.weight + weight)
                    if distance < 2:
                        voxel.views = min(voxel.views + 1, 255)
                    if distance < 1:
                        blend = 1.0 if voxel.distance == 1 else share
                        for channel in range(3):
                            voxel.colour[channel] += blend * (
                                256.0 * image[y, x, channel] - voxel.colour[channel]
                            )
                    voxel.distance += share * (min(distance, 1.0) - voxel.distance)
                    voxel.weight = min(voxel.weight + weight, MOST_WEIGHT)
