"""The back end: make keyframes and landmarks, adjust them, and close loops."""

import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.core.poses import transform
from tiepoint.geometry.two_view import triangulate
from tiepoint.slam.backend.adjust import adjust
from tiepoint.slam.backend.calibration import LensEstimator
from tiepoint.slam.backend.cross_check import correct_step
from tiepoint.slam.backend.loops import LoopCloser
from tiepoint.slam.frontend.local_map import LocalMap
from tiepoint.slam.frontend.patches import cut_patches, distortions, patch_warps
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import DISCARDED, Keyframe, Map, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import AT_REST, Sensor
from tiepoint.slam.trajectory import FramePoses

HELD = 6  # Keyframes that anchor a local adjustment.
LOCAL_ITERATIONS = 2
YOUNG_ITERATIONS = 10  # While one camera's first landmarks still rest on little parallax.
GLOBAL_ITERATIONS = 10
START_DEPTH = 10.0
LEAST_PARALLAX_PX = 2.0
TELLING_BASELINE_PX = 8.0
LEAST_DISPARITY_PX = 1.0
MOST_MISS_PX = 2.0
STALE_MAGNIFICATION = 1.4  # A patch that is seen this much larger or smaller is cut anew.


class Mapper:
    """`origin` is the first view's pose. `world` may hold a saved map, in which the views are then found."""

    def __init__(
        self, world: Map, sensor: Sensor, cell_count: int, origin: np.ndarray, fits_lens: bool
    ) -> None:
        self.world = world
        self.sensor = sensor
        self.cell_count = cell_count
        self.origin = origin
        self.random = np.random.default_rng(sensor.settings.seed)
        self.local = LocalMap(world, sensor, cell_count, self.random)
        self.frames = FramePoses(world, sensor)
        self.calibrator = LensEstimator(world, sensor, self.frames, fits_lens)
        self.nowhere = Keyframe(-1, -1, 0, origin, AT_REST, Observations.none(), START_DEPTH)
        """Stands in for a keyframe until there is one."""
        self._loops = LoopCloser(world, sensor, self.local, self.random)
        self._since_start = 0

    def start_map(self, view: View, guess: TrackingResult, corners: np.ndarray) -> Keyframe:
        keyframe = self._new_keyframe(guess, Observations.none())
        keyframe.map = max((each.map + 1 for each in self.world.keyframes[:-1]), default=0)
        keyframe.is_anchor = True
        self.sensor.has_range |= view.has_range
        self._since_start = 0
        return self._complete(keyframe, view, corners)

    def discard_newest_map(self) -> bool:
        """A map that was lost at once may have been begun on a mover, so its poses count as guesses."""
        anchor = next((each for each in reversed(self.world.keyframes) if each.is_anchor), None)
        if anchor is None or anchor.map != self.world.keyframes[-1].map:
            return False
        for keyframe in self.world.keyframes[anchor.number :]:
            keyframe.map = DISCARDED
            keyframe.place = None
        for frame in self.frames.frames[anchor.frame :]:
            if frame.keyframe.map == DISCARDED:
                frame.inliers = 0
        return True

    def add_keyframe(self, view: View, located: TrackingResult, corners: np.ndarray) -> Keyframe:
        """Tracks on traffic leave the map here: they miss their epipolar line, or their landmark."""
        seen = view.observe(self.sensor, located.observations.ids, located.observations.xy, is_keyframe=True)
        last = self.world.keyframes[-1]
        keyframe = self._new_keyframe(located, seen)
        self._since_start = 1 if located.starts_scale else self._since_start + 1
        if view.has_range and not self.sensor.has_range:
            self._take_range(keyframe)
        if not self.sensor.has_range and correct_step(self.world, self.sensor, last, keyframe):
            self._since_start = 1
        self._place_by_disparity(keyframe, seen)
        self._triangulate(keyframe)
        self.world.connect(keyframe, self.local.shared)
        self._adjust_around(keyframe)
        self._renew_patches(keyframe, view)
        self.calibrator.update()
        return self._complete(keyframe, view, corners)

    def relocalise(self, view: View) -> TrackingResult | None:
        return self._loops.relocalise(view)

    def finish(self) -> None:
        """Adjust the whole map, and locate the frames in it again."""
        if self.world.keyframes:
            self.calibrator.finish(GLOBAL_ITERATIONS)
            self.frames.refine()

    def _new_keyframe(self, located: TrackingResult, seen: Observations) -> Keyframe:
        near = self.local.reference if self.local.shared else self.nowhere
        keyframe = Keyframe(
            number=len(self.world.keyframes),
            frame=len(self.frames.frames),
            map=near.map,
            world_from_camera=located.world_from_camera,
            twist=located.twist,
            observations=seen,
            depth=near.depth,
            starts_scale=located.starts_scale,
        )
        self.world.keyframes.append(keyframe)
        return keyframe

    def _complete(self, keyframe: Keyframe, view: View, corners: np.ndarray) -> Keyframe:
        """Start tracks at the corners, and see whether the place is known."""
        world = self.world
        ids = world.add_landmarks(
            keyframe, cut_patches(view.high_passed, corners), sample(view.image, corners)
        )
        new = view.observe(self.sensor, ids, corners, is_keyframe=True)
        self._place_by_disparity(keyframe, new)
        keyframe.observations += new
        if len(placed := world.placed(keyframe.observations)):
            keyframe.depth = float(
                np.median(np.linalg.norm(world.points[placed.ids] - keyframe.position, axis=1))
            )
        if self._loops.visit(keyframe, view):
            self._adjust_around(keyframe)
        self.local.centre_on(keyframe.observations.ids, [keyframe.number])
        return keyframe

    def _take_range(self, keyframe: Keyframe) -> None:
        """Depth that begins late brings the map made so far to metres."""
        self.sensor.has_range = True
        seen = self.world.placed(keyframe.observations)
        seen = seen[seen.measured[:, 2] > LEAST_DISPARITY_PX]
        if len(seen):
            own = np.linalg.norm(self.world.points[seen.ids] - keyframe.position, axis=1)
            scale = np.median(np.linalg.norm(self.sensor.lift(seen.measured, AT_REST), axis=1) / own)
            self.world.move(np.diag([scale, scale, scale, 1]) @ self.world.poses())

    def _place_by_disparity(self, keyframe: Keyframe, seen: Observations) -> None:
        new = seen[~self.world.is_placed(seen.ids) & (seen.measured[:, 2] > LEAST_DISPARITY_PX)]
        local = self.sensor.lift(new.measured, keyframe.twist)
        self.world.points[new.ids] = transform(keyframe.world_from_camera, local)

    def _triangulate(self, keyframe: Keyframe) -> None:
        """Each track without a place is set against the first keyframe that saw it."""
        world = self.world
        seen = keyframe.observations
        waiting = np.flatnonzero(~world.is_placed(seen.ids))
        hosts = world.hosts[seen.ids[waiting]]
        rays = self.sensor.rays(seen.measured, keyframe.twist)
        sound = np.ones(len(seen), bool)
        for number in np.unique(hosts):
            host = world.keyframes[number]
            rows = waiting[hosts == number]
            own, other = seen[rows].shared_with(host.observations)
            rows = rows[own]
            earlier = self.sensor.rays(host.observations.measured[other], host.twist)
            points, *angles = triangulate(
                host.world_from_camera, earlier, keyframe.world_from_camera, rays[rows]
            )
            parallax_px, miss_px = np.multiply(angles, self.sensor.camera.fx)
            sound[rows] = (miss_px < MOST_MISS_PX) & (parallax_px > -MOST_MISS_PX)
            # A point with no parallax over a real baseline is far away, and holds the rotation best of all.
            typical_px = (
                self.sensor.camera.fx * np.linalg.norm(keyframe.position - host.position) / host.depth
            )
            ready = sound[rows] & ((parallax_px > LEAST_PARALLAX_PX) | (typical_px > TELLING_BASELINE_PX))
            world.points[seen.ids[rows[ready]]] = points[ready]
        keyframe.observations = seen[sound]

    def _adjust_around(self, keyframe: Keyframe) -> None:
        """The newest of its covisible keyframes move with it, and an even spread of the others is held."""
        window = self.sensor.settings.window
        near = [self.world.keyframes[number] for number in sorted(keyframe.covisible, reverse=True)]
        is_young = not self.sensor.has_range and self._since_start <= 2 * window
        count = min(2 * window if is_young else window - 1, len(near) - 1)
        held = near[count:][:: len(near[count:]) // (HELD + 1) + 1]
        adjust(
            self.world,
            [keyframe, *near[:count]],
            held,
            self.sensor,
            YOUNG_ITERATIONS if is_young else LOCAL_ITERATIONS,
        )
        seen = keyframe.observations
        rows = np.flatnonzero(self.world.is_placed(seen.ids))
        points = self.world.points[seen.ids[rows]]
        agree = self.sensor.agree(keyframe.world_from_camera, keyframe.twist, points, seen.measured[rows])
        keyframe.observations = seen[np.delete(np.arange(len(seen)), rows[~agree])]

    def _renew_patches(self, keyframe: Keyframe, view: View) -> None:
        seen = self.world.placed(keyframe.observations)
        warps = patch_warps(self.world, self.sensor, keyframe.world_from_camera, seen.ids)
        stale = seen[distortions(warps) > STALE_MAGNIFICATION]
        self.world.patches[stale.ids] = cut_patches(view.high_passed, stale.xy)
        self.world.hosts[stale.ids] = keyframe.number
