"""The back end: make keyframes and landmarks, adjust them, and close loops."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.core.poses import transform
from tiepoint.geometry.two_view import triangulate
from tiepoint.slam.backend.calibration import LensEstimator
from tiepoint.slam.backend.cross_check import correct_step
from tiepoint.slam.backend.loops import LoopCloser
from tiepoint.slam.backend.redundancy import is_one_place, is_redundant
from tiepoint.slam.frontend.local_map import LocalMap
from tiepoint.slam.frontend.patches import cut_patches, distortions, patch_warps
from tiepoint.slam.frontend.view import View
from tiepoint.slam.inertial.aid import Unaided
from tiepoint.slam.map import NO_FRAME, NO_MAP, Keyframe, Map, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import AT_REST, Sensor
from tiepoint.slam.trajectory import FramePoses
from tiepoint.slam.uncertainty import inherit_drift

HELD = 6  # Keyframes that anchor a local adjustment.
LOCAL_ITERATIONS = 2
YOUNG_ITERATIONS = 10  # While one camera's first landmarks still rest on little parallax.
GLOBAL_ITERATIONS = 10
START_DEPTH = 10.0
FIRST_TIDY = 5000  # Landmarks.
LEAST_PARALLAX_PX = 2.0
TELLING_BASELINE_PX = 8.0
LEAST_DISPARITY_PX = 1.0
MOST_MISS_PX = 2.0
STALE_MAGNIFICATION = 1.4  # A patch that is seen this much larger or smaller is cut anew.


class Mapper:
    """`origin` is the first view's pose. `world` may hold a saved map, in which the views are then found.

    A keyframe is inserted at once, with all that the next frame needs. The rest is a job for the map's
    worker, which ends by calling `on_keyframe`.
    """

    def __init__(
        self,
        world: Map,
        sensor: Sensor,
        frames: FramePoses,
        aid: Unaided,
        cell_count: int,
        origin: np.ndarray,
        fits_lens: bool,
        on_keyframe: Callable[[Keyframe, View], None],
    ) -> None:
        self.world = world
        self.sensor = sensor
        self.frames = frames
        self.aid = aid
        self.cell_count = cell_count
        self.origin = origin
        self.random = np.random.default_rng(sensor.settings.seed)
        self.local = LocalMap(world, sensor, cell_count, self.random)
        self.calibrator = LensEstimator(world, sensor, frames, aid, fits_lens)
        self._nowhere = Keyframe(-1, -1, NO_MAP, origin, AT_REST, Observations.none(), START_DEPTH)
        self._loops = LoopCloser(world, sensor, self.local, self.random)
        self._on_keyframe = on_keyframe
        self._since_start = 0
        self._tidy_at = 2 * world.count + FIRST_TIDY

    @property
    def reference(self) -> Keyframe:
        """The keyframe that shares most with the view, or a stand-in until there is one."""
        return self.local.reference if self.local.shared else self._nowhere

    def start_map(self, view: View, guess: TrackingResult, corners: np.ndarray) -> Keyframe:
        keyframe = self._new_keyframe(view, guess, Observations.none())
        keyframe.map = max((each.map + 1 for each in self.world.keyframes[:-1]), default=0)
        keyframe.leg = keyframe.number
        keyframe.is_anchor = True
        keyframe.scatter = np.zeros((6, 6))
        self.sensor.has_range |= view.has_range
        self._since_start = 0
        return self._complete(keyframe, view, corners)

    def bridge(self, view: View, carried: TrackingResult, corners: np.ndarray) -> Keyframe:
        """A keyframe that only the IMU ties to the map."""
        self._since_start = 0
        return self._complete(self._new_keyframe(view, carried, Observations.none()), view, corners)

    def add_keyframe(self, view: View, located: TrackingResult, corners: np.ndarray) -> Keyframe:
        """Tracks on traffic leave the map here: they miss their epipolar line, or their landmark."""
        world = self.world
        seen = view.observe(self.sensor, located.observations.ids, located.observations.xy, is_keyframe=True)
        last = world.keyframes[-1]
        keyframe = self._new_keyframe(view, located, seen)
        if located.starts_scale and any(
            len(world.placed(k.observations))
            for k in world.keyframes[keyframe.leg :]
            if k.leg == keyframe.leg
        ):
            keyframe.leg = keyframe.number
        self._since_start = 1 if located.is_first_step else self._since_start + 1
        if view.has_range and not self.sensor.has_range:
            self._take_range(keyframe)
        if not self.sensor.has_range and correct_step(world, self.sensor, last, keyframe):
            self._since_start = 1
        self._place_by_disparity(keyframe, seen)
        self._triangulate(keyframe)
        if world.worker.is_idle and is_redundant(world, last):
            self._replace(last, keyframe)
        world.connect(keyframe, self.local.shared)
        return self._complete(keyframe, view, corners)

    def discard_newest_map(self, is_young: bool) -> bool:
        """Free a map that was lost at once: it may have been begun on a mover, so its poses were guesses.

        Without a history, a later map of one place is freed too, or a camera that is often lost would grow.
        """
        world = self.world
        world.worker.drain()
        anchor = next((each for each in reversed(world.keyframes) if each.is_anchor), None)
        if anchor is None or any(each.map != anchor.map for each in world.keyframes[anchor.number :]):
            return False
        is_trifle = (
            anchor.map > 0 and not self.frames.has_history and is_one_place(world.keyframes[anchor.number :])
        )
        if not (is_young or is_trifle):
            return False
        self.local.shared = {}
        self._nowhere.depth = anchor.depth
        for frame in self.frames.since(anchor.frame):
            if frame.keyframe.number >= anchor.number:
                frame.inliers = 0
                frame.observations = None
                frame.refer_to(world.keyframes[anchor.number - 1] if anchor.number else self._nowhere)
        world.drop_keyframes(anchor.number, heir=0)
        self._loops.forget(anchor.number)
        return is_young

    def abandon_lens(self, time_s: float) -> None:
        """The lens has zoomed. Nothing that is seen from now on can be tied to what was seen before."""
        self.world.worker.drain()
        self.calibrator.abandon(time_s)
        self.aid.restart()
        self.frames.tracks = Observations.none()
        self._loops.forget(0)

    def relocalise(self, view: View) -> TrackingResult | None:
        return self._loops.relocalise(view)

    def tidy(self) -> None:
        """Call between frames. Each time that the landmarks have doubled, those out of use are freed."""
        if self.world.count >= self._tidy_at and self.world.worker.is_idle:
            self.frames.renumber(self.world.free_landmarks(self.frames.tracks.ids))
            self._tidy_at = 2 * self.world.count + FIRST_TIDY
            if self.local.shared:
                self.local.centre_on(self.frames.tracks.ids, self.local.shared)

    def finish(self) -> None:
        """Adjust the whole map, and locate the frames in it again."""
        if any(keyframe.frame != NO_FRAME for keyframe in self.world.keyframes):
            self.aid.begin_finish()
            self.calibrator.finish(GLOBAL_ITERATIONS)
            self.frames.refine()
        for keyframe in self.world.keyframes:
            inherit_drift(self.world, keyframe)

    def _new_keyframe(self, view: View, located: TrackingResult, seen: Observations) -> Keyframe:
        near = self.reference
        keyframe = Keyframe(
            number=len(self.world.keyframes),
            frame=self.frames.count,
            map=near.map,
            world_from_camera=located.world_from_camera,
            twist=located.twist,
            observations=seen,
            depth=near.depth,
            starts_scale=located.starts_scale,
            time_s=view.time_s,
            leg=near.leg,
            scatter=located.covariance,
        )
        self.world.keyframes.append(keyframe)
        return keyframe

    def _replace(self, old: Keyframe, new: Keyframe) -> None:
        """The newest keyframe takes the number of the one before it, which stood in the same place."""
        new.number = old.number
        self.world.drop_keyframes(old.number, heir=new.number)
        self.world.keyframes.append(new)
        self._loops.forget(old.number)
        for frame in self.frames.since(old.frame):
            if frame.keyframe is old:
                frame.refer_to(self.world.keyframes[-2])

    def _complete(self, keyframe: Keyframe, view: View, corners: np.ndarray) -> Keyframe:
        """Start tracks at the corners, and leave the rest to the worker."""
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
        self.aid.attach(keyframe)
        inherit_drift(world, keyframe)
        world.worker.submit(partial(self._refine, keyframe, view))
        self.local.centre_on(keyframe.observations.ids, [keyframe.number])
        return keyframe

    def _refine(self, keyframe: Keyframe, view: View) -> None:
        if keyframe.covisible:
            self._adjust_around(keyframe)
            self._renew_patches(keyframe, view)
            self.calibrator.update()
        if self._loops.visit(keyframe, view):
            self._adjust_around(keyframe)
            inherit_drift(self.world, keyframe)
        self._on_keyframe(keyframe, view)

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
        iterations = YOUNG_ITERATIONS if is_young else LOCAL_ITERATIONS
        self.aid.adjust([keyframe, *near[:count]], held, iterations, is_local=True)
        seen = keyframe.observations
        is_older = self.world.born_s[seen.ids] < keyframe.time_s  # Its own new landmarks fit by construction.
        rows = np.flatnonzero(self.world.is_placed(seen.ids) & is_older)
        points = self.world.points[seen.ids[rows]]
        self.sensor.learn_depth_noise(keyframe.world_from_camera, points, seen.measured[rows])
        agree = self.sensor.agree(keyframe.world_from_camera, keyframe.twist, points, seen.measured[rows])
        keyframe.observations = seen[np.delete(np.arange(len(seen)), rows[~agree])]

    def _renew_patches(self, keyframe: Keyframe, view: View) -> None:
        seen = self.world.placed(keyframe.observations)
        warps = patch_warps(self.world, self.sensor, keyframe.world_from_camera, seen.ids)
        stale = seen[distortions(warps) > STALE_MAGNIFICATION]
        self.world.patches[stale.ids] = cut_patches(view.high_passed, stale.xy)
        self.world.hosts[stale.ids] = keyframe.number
