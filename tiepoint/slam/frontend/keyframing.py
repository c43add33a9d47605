"""When a frame should become a keyframe, and which corners it adds."""

import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.core.poses import angle_rad
from tiepoint.geometry.corners import cell_side_px, cells, one_per_cell
from tiepoint.slam.frontend.local_map import LocalMap
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import Map, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import Sensor

CORNERS_EVERY_S = 0.15  # They are looked for sooner when tracks are being lost.
FADING_SHARE = 0.7
UNPLACED_SHARE = 0.3
# In multiples of `keyframe_parallax_deg`: the parallax at which waiting tracks call for a keyframe, and the
# spacing of keyframes where none wait.
PLACING_PARALLAX = 1.5
SPACING = 2.5
CROWDED_SHARE = 0.5  # Of a cell's side.
ALONG_SHARE = 0.3
SAME_VIEW_RAD = (
    0.08  # An earlier keyframe from the same place and direction, a twin, makes a new one needless.
)
MOST_HIDDEN_TWINS = 4  # Where movers hide a part of each, it takes several.


class KeyframePolicy:
    """`has_movers` says that the masker has lately hidden a part of the view."""

    def __init__(
        self, world: Map, sensor: Sensor, local: LocalMap, cell_count: int, parallax_rad: float
    ) -> None:
        self.has_movers = False
        self._world = world
        self._sensor = sensor
        self._local = local
        self._cell_count = cell_count
        self._parallax_rad = parallax_rad
        self._least = sensor.settings.least_inliers
        self._corners_due_s = -np.inf
        self._count_at_corners = 0

    def wants(self, view: View, located: TrackingResult) -> bool:
        """Where no keyframe stood yet, or tracks can be placed, or much of the view has no landmark."""
        if located.is_first_step or (view.has_range and not self._sensor.has_range):
            return True
        self._local.centre_on(located.observations.ids, self._local.shared)
        verdict = self._by_position(located)
        return self._lacks_corners(view, located.observations) if verdict is None else verdict

    def note(self, time_s: float, seen: Observations) -> None:
        """Corners have just been looked for, beside these tracks."""
        self._corners_due_s = time_s + CORNERS_EVERY_S
        self._count_at_corners = len(seen)

    def thinned(self, view: View, seen: Observations) -> Observations:
        """Where the scene recedes, tracks crowd together. Of those in one spot, the oldest goes on."""
        seen = seen[np.argsort(seen.ids)]
        side_px = int(CROWDED_SHARE * cell_side_px(view.grey, self._cell_count))
        return seen[np.unique(cells(seen.xy, side_px), return_index=True)[1]]

    def new_corners(self, view: View, seen: Observations) -> tuple[np.ndarray, int]:
        """The best static corner of each cell that has no track, and how many cells have a corner."""
        side_px = cell_side_px(view.grey, self._cell_count)
        corners = one_per_cell(view.corners[sample(view.static, view.corners)], side_px)
        if view.depth_m is not None:
            deep = corners[view.depths_at(corners) > 0]
            corners = deep if len(deep) >= 2 * self._least or self.has_movers else corners
        return corners[~np.isin(cells(corners, side_px), cells(seen.xy, side_px))], len(corners)

    def _by_position(self, located: TrackingResult) -> bool | None:
        """None where the distances to the keyframes around it decide nothing."""
        seen = located.observations
        placed = self._world.placed(seen)
        if len(placed) < self._least:
            return None
        numbers, shared = np.array(list(self._local.shared.items())).T
        poses = self._world.poses([*numbers, -1])
        parallaxes = self._parallaxes(located, placed, poses) / self._parallax_rad
        angles_rad = angle_rad(np.linalg.inv(located.world_from_camera) @ poses[:-1])
        is_earlier = numbers < len(self._world.keyframes) - 2
        twins = np.count_nonzero(is_earlier & (parallaxes[:-1] < 1) & (angles_rad < SAME_VIEW_RAD))
        if twins >= (MOST_HIDDEN_TWINS if self.has_movers else 1) and len(placed) >= 3 * self._least:
            return False
        is_new_place = parallaxes[:-1][shared > shared.max() / 2].min() > SPACING
        has_unplaced = len(seen) - len(placed) > UNPLACED_SHARE * len(seen)
        return True if is_new_place or (has_unplaced and parallaxes[-1] > PLACING_PARALLAX) else None

    def _lacks_corners(self, view: View, seen: Observations) -> bool:
        is_steady = len(seen) > max(FADING_SHARE * self._count_at_corners, 2 * self._least)
        if is_steady and view.time_s < self._corners_due_s:
            return False
        self.note(view.time_s, seen)
        new, cell_count = self.new_corners(view, seen)
        if len(seen) < 2 * self._least:
            return len(new) >= self._least / 2
        return len(new) >= max(self._sensor.settings.keyframe_share * cell_count, self._least)

    def _parallaxes(self, located: TrackingResult, placed: Observations, poses: np.ndarray) -> np.ndarray:
        """The median angle at the landmarks between this view and each of the poses.

        A step along the rays counts in part: the tracks of a camera that faces backwards gather where
        it came from, and would show no parallax however far it went.
        """
        position = located.world_from_camera[:3, 3]
        rays = self._world.points[placed.ids[:: len(placed) // 50 + 1]] - position
        baselines = poses[:, :3, 3] - position
        squares = np.square(rays).sum(axis=1)
        lengths = np.square(baselines).sum(axis=1)[:, None]
        across = np.maximum(lengths - np.square(baselines @ rays.T) / squares, ALONG_SHARE**2 * lengths)
        return np.sqrt(np.sort(across / squares)[:, len(rays) // 2])
