"""The IMU's part in the SLAM.

It is first aligned with a few seconds of located frames, which gives gravity, the biases and one camera's
metres. From then on its links are factors in every bundle adjustment, and a filter carries the pose from
frame to frame, also while the camera sees nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from tiepoint.slam.backend.adjust import LensFit, LensPrior, adjust
from tiepoint.slam.inertial.agreement import compare_turns
from tiepoint.slam.inertial.aid import Unaided
from tiepoint.slam.inertial.factor import InertialFactor
from tiepoint.slam.inertial.filter import InertialFilter, InertialState, in_camera, in_world
from tiepoint.slam.inertial.samples import ImuSamples
from tiepoint.slam.inertial.smoother import InertialFit, smooth
from tiepoint.slam.map import NO_FRAME, Keyframe, Map
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.trajectory import RECENT, FramePose, FramePoses

RETRY_S = 0.4  # Between attempts at an alignment.
FAULTY_RETRY_S = 2.0
SPACING_S = 0.09  # Between the frames of an alignment.
LEAST_SCALE_SPAN_S = 1.5
MOST_SCALE_SIGMA = 0.05
MOST_GRAVITY_SIGMA = 0.04
MOST_MISFIT = 2.0
NOISE_GAINS = (1, 4, 16)  # An IMU may be noisier than its calibration says, or a little out of line.
MOST_SURPRISE = 30.0  # Standard deviations. The filter starts anew after a larger one.
LONGEST_CARRY_S = 3.0  # Without landmarks.
CHAIN = 10  # Keyframes whose motions a local adjustment moves.
# After an alignment, the newest keyframes are adjusted as a whole each time that their span has doubled.
FIRST_REVIEW_S = 2.0
REVIEWED = 80
REVIEW_ITERATIONS = 6


class Inertia(Unaided):
    def __init__(self, world: Map, sensor: Sensor, frames: FramePoses, samples: ImuSamples) -> None:
        super().__init__(world, sensor, frames)
        self._samples = samples
        self._filter: InertialFilter | None = None
        self._state: InertialState | None = None  # Of the frame at hand.
        self._bias = np.zeros(6)
        self._aligned_s: float | None = None
        self._due_s = -np.inf
        self._fault: str | None = None

    @property
    def is_carrying(self) -> bool:
        return self._state is not None

    @property
    def velocity_m_s(self) -> np.ndarray | None:
        if self._filter is None or self._state is None:
            return None
        time_s = self._filter.frame.time_s
        turn, lever = self._samples.camera_from_imu[:3, :3], self._samples.camera_from_imu[:3, 3]
        rate = self._samples.between(time_s, time_s)[1:4, -1] - self._bias[:3]
        return self._filter.motion[:3] - np.cross(turn @ rate, lever)

    @property
    def notes(self) -> list[str]:
        if self._aligned_s is not None:
            return []
        if not len(self._samples):
            return ["the IMU was not used: the frames hold no samples of it"]
        if self._fault:
            return [f"the IMU was not used: {self._fault}"]
        return ["the IMU could not be aligned, since the motion was too short or too steady"]

    @property
    def about(self) -> dict[str, object] | None:
        if self._aligned_s is None:
            return None
        gyro, accel = self._bias.reshape(2, 3).tolist()
        return {"gyro_bias": gyro, "accel_bias": accel, "time_offset_s": self._samples.offset_s}

    def take(self, samples: np.ndarray | None) -> None:
        if samples is not None:
            self._samples.add(samples)

    def predict(self, time_s: float) -> np.ndarray | None:
        self._state = None
        if self._filter and time_s - self._filter.located_s <= LONGEST_CARRY_S:
            gravity = self._world.gravity.get(self._filter.frame.keyframe.map)
            self._state = None if gravity is None else self._filter.predict(time_s, gravity)
        return self._state.world_from_camera if self._state else None

    def fuse(self, located: TrackingResult) -> TrackingResult:
        if self._state is None:
            return located
        if located.is_measured and not located.is_repeat:
            covariance = located.covariance + (0 if located.is_located else np.diag([1e4] * 3 + [0] * 3))
            self._state, surprise = self._state.updated(located.world_from_camera, covariance)
            if surprise > MOST_SURPRISE:
                self._state = None
                return located
        pose = self._state.world_from_camera
        return replace(located, world_from_camera=pose, covariance=self._state.covariance[:6, :6])

    def restart(self) -> None:
        self._state = None

    def attach(self, keyframe: Keyframe) -> None:
        if self._state:
            keyframe.motion = in_camera(self._state.world_from_camera, self._state.motion)
        self._relink(keyframe)

    def advance(self, frame: FramePose) -> None:
        if self._filter and self._state:
            self._filter.advance(frame, self._state)
            self._bias = self._filter.motion[3:]
        elif self._filter:
            self._filter = None
            self._due_s = frame.time_s + RETRY_S
        if frame.inliers and frame.time_s >= self._due_s:
            self._due_s = np.inf
            self._world.worker.submit(self._review if self._filter else self._start)

    def adjust(
        self,
        free: Sequence[Keyframe],
        held: Sequence[Keyframe],
        iterations: int,
        prior: LensPrior | None = None,
        is_local: bool = False,
    ) -> LensFit | None:
        world = self._world
        chain = world.keyframes[: free[0].number + 1][-CHAIN:] if is_local else free
        chain = sorted((each for each in chain if each.motion is not None), key=lambda each: each.number)
        for keyframe in chain[-2:] if is_local else chain:
            self._relink(keyframe)
        links = [
            new.link if (old.number + 1, old.leg) == (new.number, new.leg) else None
            for old, new in zip([*chain[:1], *chain], chain, strict=False)
        ]
        maps = sorted({keyframe.map for keyframe in chain})
        if all(link is None for link in links) or not set(maps) <= set(world.gravity):
            return super().adjust(free, held, iterations, prior)
        keyframes = list(dict.fromkeys([*free, *held, *chain]))
        rows = {keyframe: row for row, keyframe in enumerate(keyframes)}
        factor = InertialFactor(
            self._samples,
            [rows[each] for each in chain],
            links,
            np.array(
                [in_world(each.world_from_camera, each.motion) for each in chain if each.motion is not None]
            ),
            np.array([world.gravity[number] for number in maps]),
            [maps.index(each.map) for each in chain],
            is_known=is_local,
        )
        fit = adjust(world, free, keyframes[len(free) :], self._sensor, iterations, prior, factor)
        if fit:
            for keyframe, motion in zip(chain, factor.motions, strict=True):
                keyframe.motion = in_camera(keyframe.world_from_camera, motion)
            world.gravity.update(zip(maps, factor.gravities, strict=True))
        return fit

    def begin_finish(self) -> None:
        """With all frames at hand, clock and noise are measured best, and a leg may yet be aligned."""
        for frames in self._stretches():
            if frames[0].keyframe.motion is None:
                self._frames.refine(frames)
                self._align(_spaced(frames))
            elif (turns := compare_turns(self._samples, frames)) and not turns.fault:
                self._samples.offset_s += turns.lag_s
                self._fit(_spaced(frames), self._bias, fits_scale=not self._sensor.has_range)

    def finish(self) -> dict[int, np.ndarray]:
        velocities = {}
        for frames in self._stretches():
            if self._aligned_s is None or not self._is_metric(frames[0].keyframe):
                continue
            fit = self._fit(frames, self._bias, fits_scale=False)
            if fit is None:
                continue
            self._world.gravity[frames[0].keyframe.map] = fit.gravity
            self._bias = fit.motions[-1, 3:]
            imu_positions = (fit.world_from_camera @ self._samples.camera_from_imu)[:, :3, 3]
            times_s = np.array([frame.time_s for frame in frames]) + 1e-6 * np.arange(len(frames))
            swing = np.gradient(fit.world_from_camera[:, :3, 3] - imu_positions, times_s, axis=0)
            for frame, pose, velocity in zip(
                frames, fit.world_from_camera, fit.motions[:, :3] + swing, strict=True
            ):
                frame.place(pose)
                velocities[frame.number] = velocity
        return velocities

    def _is_metric(self, keyframe: Keyframe) -> bool:
        return self._sensor.has_range or keyframe.leg in self._world.metric_legs

    def _stretches(self) -> list[list[FramePose]]:
        """Runs of frames in one leg, the longest last."""
        runs = groupby(self._frames.frames, lambda frame: (frame.keyframe.map, frame.keyframe.leg))
        return sorted((list(run) for (number, _), run in runs if number >= 0), key=len)

    def _relink(self, keyframe: Keyframe) -> None:
        """The samples may have been let go since, and then the old link stays."""
        if keyframe.number:
            before = self._world.keyframes[keyframe.number - 1]
            bias = self._bias if before.motion is None else before.motion[3:]
            link = self._samples.link(before.time_s, keyframe.time_s, bias)
            keyframe.link = keyframe.link if link is None else link

    def _start(self) -> None:
        """Try to align the newest frames, and to start the filter from them."""
        recent = self._frames.since(self._frames.count - RECENT)
        leg = recent[-1].keyframe.leg
        frames = _spaced([each for each in recent if each.inliers and each.keyframe.leg == leg])
        self._frames.refine(frames)
        aligned = self._align(frames)
        self._due_s = recent[-1].time_s + (FAULTY_RETRY_S if self._fault else RETRY_S)
        if aligned:
            self._filter = InertialFilter(self._samples, *aligned)
            self._review()

    def _align(self, frames: list[FramePose]) -> tuple[FramePose, np.ndarray] | None:
        """If the frames show the scale, give their leg metres. Returns the last frame and its motion."""
        turns = compare_turns(self._samples, frames)
        self._fault = turns.fault if turns else self._fault
        if turns is None or turns.fault:
            return None
        self._samples.offset_s += turns.lag_s
        world = self._world
        keyframe = frames[-1].keyframe
        is_metric = self._is_metric(keyframe)
        located = [frame for frame in frames if frame.is_located]
        # A camera that has only turned so far shows gravity, but no scale.
        has_way = len(located) > 1 and located[-1].time_s - located[0].time_s >= LEAST_SCALE_SPAN_S * (
            not is_metric
        )
        if located and not has_way:
            return None
        frames = located or frames
        version = world.version
        with world.worker.released():
            fit = self._fit(frames, np.append(turns.bias, self._bias[3:]), has_way and not is_metric)
        if not fit and has_way and is_metric:
            self._fault = "its accelerometer does not feel the camera's motion; check `camera_from_imu`"
        if not fit or fit.gravity_sigma > MOST_GRAVITY_SIGMA or version != world.version:
            return None
        if has_way and fit.scale_sigma <= MOST_SCALE_SIGMA:
            self._adopt(fit, keyframe, frames[0].time_s)
            return frames[-1], in_camera(fit.world_from_camera[-1], fit.motions[-1])
        world.gravity[keyframe.map] = fit.gravity
        return None

    def _fit(self, frames: list[FramePose], bias: np.ndarray, fits_scale: bool) -> InertialFit | None:
        """Under the least noise that explains the residuals. None if none does."""
        for gain in NOISE_GAINS:
            self._samples.loosen(gain)
            fit = smooth(self._samples, frames, bias, fits_scale)
            if fit is None or fit.misfit <= MOST_MISFIT:
                return fit
        return None

    def _adopt(self, fit: InertialFit, near: Keyframe, time_s: float) -> None:
        world = self._world
        if not self._is_metric(near) or near.map not in world.gravity:
            world.gravity[near.map] = fit.gravity
        if not self._is_metric(near):
            world.stretch(near.leg, fit.scale)
            world.metric_legs.add(near.leg)
        self._bias = fit.motions[-1, 3:]
        self._aligned_s = time_s
        for keyframe in world.keyframes:
            if keyframe.leg == near.leg and keyframe.frame != NO_FRAME and keyframe.motion is None:
                keyframe.motion = np.append(keyframe.twist[:3], self._bias)

    def _review(self) -> None:
        """A local adjustment holds the scale and gravity of the keyframes before it. This one frees them."""
        assert self._aligned_s is not None
        now_s = self._frames.frames[-1].time_s
        self._due_s = now_s + max(now_s - self._aligned_s, FIRST_REVIEW_S) / 2
        leg = self._world.keyframes[-1].leg
        own = [each for each in self._world.keyframes if each.leg == leg]
        free = [each for each in own[-REVIEWED:] if each.frame != NO_FRAME]
        if turns := compare_turns(self._samples, self._frames.since(self._frames.count - RECENT)):
            self._samples.offset_s += 0 if turns.fault else turns.lag_s
        near = {number for each in free for number in each.covisible} - {each.number for each in free}
        if free:
            self.adjust(free, [self._world.keyframes[number] for number in sorted(near)], REVIEW_ITERATIONS)


def _spaced(frames: list[FramePose]) -> list[FramePose]:
    """The last frame, and those before it that lie far enough apart."""
    kept = frames[-1:]
    for frame in reversed(frames):
        if kept[-1].time_s - frame.time_s >= SPACING_S:
            kept.append(frame)
    return kept[::-1]
