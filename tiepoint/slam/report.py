"""Turn what the front end and the map hold into results, which claim only what was measured."""

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import angle_rad
from tiepoint.slam.backend.mapper import Mapper
from tiepoint.slam.frontend.tracker import FrontEnd
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.results import ARBITRARY, DETACHED, LOST, TRACKED, CameraPath, PoseEstimate, TrackingResult
from tiepoint.slam.saved import save
from tiepoint.slam.scale import Scale
from tiepoint.slam.surfaces import Surfaces
from tiepoint.slam.trajectory import FramePose, twists
from tiepoint.slam.uncertainty import pose_covariance

STILL_RAD = 0.005  # A camera that turns less, and never travels, is at rest whatever its lens.


class Reporter:
    """`count` steps have been completed."""

    def __init__(self, mapper: Mapper, tracker: FrontEnd, viewer: Viewer, scale: Scale) -> None:
        self.count = 0
        self._mapper = mapper
        self._world = mapper.world
        self._tracker = tracker
        self._viewer = viewer
        self._scale = scale
        self._odom_from_view = mapper.origin
        self._gaps = 0
        self._was_lost = False
        self._has_moved = False
        self._was_tracked = False

    def live(self, kept: TrackingResult) -> PoseEstimate:
        """The result of the frame that was just recorded."""
        frame = self._mapper.frames.frames[-1]
        scale = self._scale
        view_pose = frame.world_from_camera
        view_pose[:3, 3] = scale.in_metres(view_pose[:3, 3])
        step = self._tracker.step.copy()
        step[:3, 3] *= scale.gain
        self._odom_from_view = self._odom_from_view @ step
        velocity = self._mapper.aid.velocity_m_s
        velocity = scale.gain * self._tracker.twist[:3] if velocity is None else velocity
        state = DETACHED if frame.inliers and self._tracker.is_on_trial else self._state(frame)
        if state != LOST:
            turn_rad = angle_rad(view_pose @ self._viewer.view_from_left)
            self._has_moved |= bool(turn_rad > STILL_RAD or view_pose[:3, 3].any())
        return PoseEstimate(
            view_pose @ self._viewer.view_from_left,
            state,
            scale.name(frame.keyframe.leg) != ARBITRARY,
            max(frame.keyframe.map, 0),
            self._viewer.to_raw(kept.observations.xy),
            scale.in_metres(self._world.points[kept.observations.ids]),
            odom_from_camera=self._odom_from_view @ self._viewer.view_from_left,
            velocity_m_s=view_pose[:3, :3] @ velocity,
            covariance=pose_covariance(frame, view_pose, scale.gain),
            gravity=self._down(frame.keyframe.map),
        )

    def complete(self, result: PoseEstimate) -> None:
        self.count += 1
        self._was_tracked |= result.tracked
        self._gaps += result.state == LOST and not self._was_lost
        self._was_lost = result.state == LOST

    def final(self, surfaces: Surfaces) -> CameraPath:
        mapper, world, viewer = self._mapper, self._world, self._viewer
        knows_lens = mapper.calibrator.knows_lens
        if not knows_lens and self._has_moved:
            raise TiepointError(
                "the intrinsics are unknown, and this motion does not tell them; add a camera.yaml or give"
                " `camera`, or film a camera that both turns and travels"
            )
        mapper.frames.interpolate_lost()
        measured_velocities = mapper.aid.finish()
        frames = [
            each for each in mapper.frames.frames if mapper.frames.has_history and each.number < self.count
        ]
        poses = np.array([frame.world_from_camera for frame in frames]).reshape(-1, 4, 4)
        velocities = [
            measured_velocities.get(frame.number, pose[:3, :3] @ twist[:3])
            for frame, pose, twist in zip(frames, poses, twists(frames), strict=True)
        ]
        keyframes = [each for each in world.keyframes if self._scale.is_tied(each)]
        cloud = surfaces.merged(keyframes)
        ids = world.well_placed(keyframes)
        points, colours = cloud or (world.points[ids], world.colours[ids])
        notes = [] if knows_lens else ["the camera did not move, so its lens is unknown"]
        if (zoomed_s := mapper.calibrator.zoomed_s) is not None:
            notes.append(
                f"the lens zoomed at {zoomed_s:.2f} s, so its calibration does not hold for later poses"
            )
        if self._scale.road and self._scale.road.may_be_wall:
            notes.append("the road may be a wall; if the camera lies on its side, turn its pictures upright")
        tally = {"gaps": self._gaps, "maps": len({each.map for each in world.keyframes})}
        return CameraPath(
            world_from_camera=poses @ viewer.view_from_left,
            times_s=np.array([frame.time_s for frame in frames]),
            states=np.array([self._state(frame) for frame in frames], object),
            inliers=np.array([frame.inliers for frame in frames], int),
            maps=np.array([max(frame.keyframe.map, 0) for frame in frames], int),
            scale=self._scale.name(),
            sensor="stereo" if viewer.pair else "depth" if viewer.sensor.has_range else "one camera",
            camera=viewer.calibration if knows_lens else None,
            points=points,
            colours=colours,
            map=save(world, viewer.sensor, self._scale.name(), keyframes, cloud) if knows_lens else None,
            loops=len(world.loops),
            disparity_offset_px=viewer.disparity_offset_px,
            velocities_m_s=np.reshape(velocities, (-1, 3)),
            covariances=np.reshape(
                [pose_covariance(*each) for each in zip(frames, poses, strict=True)], (-1, 6, 6)
            ),
            gravity=self._down(0),
            imu=mapper.aid.about,
            notes=(*notes, *mapper.aid.notes),
            is_anchored=self._was_tracked,
            tally=None if mapper.frames.has_history else tally,
        )

    def _state(self, frame: FramePose) -> str:
        return LOST if not frame.inliers else TRACKED if self._scale.is_tied(frame.keyframe) else DETACHED

    def _down(self, map_number: int) -> np.ndarray | None:
        gravity = self._world.gravity.get(map_number)
        return None if gravity is None else gravity / np.linalg.norm(gravity)
