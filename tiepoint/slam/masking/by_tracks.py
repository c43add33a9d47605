"""The default masker without a depth image: a detected object is masked unless its corners stand still."""

from dataclasses import dataclass

import numpy as np

from tiepoint.core.camera import NOWHERE
from tiepoint.core.clock import FrameClock
from tiepoint.core.detections import Detections
from tiepoint.core.pixels import inside
from tiepoint.core.poses import relative, transform
from tiepoint.slam.frontend.tracks import track_points
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.masking.objects import CarriedObject, Objects, Sighting, box_slices
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.verdicts import CODES

CORNERS = 24
LEAST_CORNERS = 3
CORE = 0.15  # So much of a box's size is left out on each side, since it is mostly background.
DISPARITY_SLACK_PX = 0.5
DISTANCE_SLACK = 2.0  # An object lies within this factor of the distance of the ground at its foot.
FOOT_LANDMARKS = 9
LEAST_STRAY_PX = 0.8
STRAY_SHARE_OF_FLOW = 0.05
MEMORY_S = 0.45
FASTEST_ZOOM = 3.4  # Of a box, as a logarithm per second.
MOST_GROWTH = 1.3  # Of a box that no detection has renewed.
SAME_OBJECT = 0.5  # Of two boxes' union.


@dataclass(frozen=True)
class _Corners:
    """Pixels (N, 2) of a view, and the least and most inverse depth (N, 2) that each has if it is still."""

    xy: np.ndarray
    nearness: np.ndarray


class TrackMasker:
    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._objects = Objects()
        self._clock = FrameClock()
        self._image = np.empty((0, 0), np.uint8)
        self._last_pose: np.ndarray | None = None
        self._corners = _Corners(np.empty((0, 2), np.float32), np.empty((0, 2)))

    def judge(
        self, view: View, located: TrackingResult, found: Sighting | None
    ) -> tuple[np.ndarray, Detections]:
        """Each pixel's reason, and the movable objects."""
        self._clock.step(view.time_s)
        step = None
        if located.is_measured and self._last_pose is not None and not located.is_first_step:
            step = relative(located.world_from_camera, self._last_pose)
        self._carry(*self._track(self._image, view.high_passed, step))
        self._objects.update(
            view.time_s, found and Sighting(found.detections.distinct(SAME_OBJECT), found.time_s)
        )
        if found is not None:
            # Only what moves just now is worth carrying past a detector that no longer sees it.
            self._objects.tracked = [
                o for o in self._objects.tracked if not o.misses or o.still_s == -MEMORY_S
            ]
        self._choose_corners(view, located)
        if found is not None and step is not None:  # A newcomer is judged by where it came from.
            went, strays = self._track(view.high_passed, self._image, np.linalg.inv(step))
            for each in self._objects.tracked:
                if not each.still_s:
                    _weigh(each, went, strays, self._clock.elapsed_s)
        self._image = view.high_passed
        reasons = np.full(self._viewer.raw_size[::-1], CODES["no evidence"], np.uint8)
        for each in sorted(self._objects.tracked, key=_reason):
            reasons[box_slices(each.box)] = _reason(each)
        return reasons, self._objects.as_detections(1)

    def keep(self, kept: TrackingResult) -> None:
        # The corners of a map's first keyframes were chosen before any landmark could bound their distance.
        is_bounded = not kept.is_first_step
        self._last_pose = kept.world_from_camera if kept.is_measured and is_bounded else None

    def _track(
        self, own: np.ndarray, other: np.ndarray, other_from_own: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Where the corners are in another image, and which of them stray if the camera's step is known.

        A still point must appear on the piece of its epipolar line that its distance allows.
        """
        xy = self._corners.xy
        went = track_points(own, other, xy, xy)
        if other_from_own is None:
            return went, None
        camera = self._viewer.sensor.camera
        turned = camera.lift(camera.undistort(xy), np.ones(len(xy))) @ other_from_own[:3, :3].T
        far, near = (
            camera.project(turned + each[:, None] * other_from_own[:3, 3])
            for each in self._corners.nearness.T
        )
        line = np.where(near == NOWHERE, 0, near - far)
        lost = np.isnan(went[:, 0])
        went[lost] = track_points(own, other, xy[lost], (far + line / 3)[lost])
        along = ((went - far) * line).sum(axis=1) / (np.square(line).sum(axis=1) + 1e-9)
        misses_px = np.linalg.norm(far + along.clip(0, 1)[:, None] * line - went, axis=1)
        return went, misses_px > LEAST_STRAY_PX + STRAY_SHARE_OF_FLOW * np.linalg.norm(went - xy, axis=1)

    def _carry(self, went: np.ndarray, strays: np.ndarray | None) -> None:
        """Move each box with its corners. One that has lost them for long is let go."""
        for each in self._objects.tracked:
            rows = _weigh(each, went, strays, self._clock.elapsed_s)
            old, new = map(self._viewer.to_raw, (self._corners.xy[rows], went[rows]))
            zoom = _zoom(old, new)
            if not abs(np.log(zoom)) < FASTEST_ZOOM * self._clock.elapsed_s:
                each.unfollowed_s += self._clock.elapsed_s
                continue
            # Corners on the background spread as the camera nears it, and would inflate the box for ever.
            zoom = min(zoom, MOST_GROWTH / each.growth)
            each.growth *= zoom
            each.box = zoom * each.box + np.tile(np.median(new - zoom * old, axis=0), 2)
        self._objects.tracked = [each for each in self._objects.tracked if each.unfollowed_s <= MEMORY_S]

    def _choose_corners(self, view: View, located: TrackingResult) -> None:
        xy = [np.empty((0, 2), np.float32)]
        nearness = [np.empty((0, 2))]
        for each in self._objects.tracked:
            box = self._viewer.from_raw(each.box.reshape(2, 2)).ravel()
            core = box + np.tile(box[2:] - box[:2], 2) * [CORE, CORE, -CORE, -CORE]
            corners = view.corners[inside(view.corners, core[None])[:, 0]][:CORNERS]
            each.pixels = np.arange(len(corners)) + sum(map(len, xy))
            xy.append(corners)
            nearness.append(np.tile(_nearness_of_foot(box, located), (len(corners), 1)))
        corners = np.concatenate(xy)
        sensor = self._viewer.sensor
        disparities = view.observe(sensor, np.arange(len(corners)), corners, is_keyframe=True).measured[:, 2:]
        measured = (disparities + np.array([-1, 1]) * DISPARITY_SLACK_PX).clip(0) / sensor.disparity_at_1m
        self._corners = _Corners(corners, np.where(np.isnan(measured), np.concatenate(nearness), measured))


def _weigh(each: CarriedObject, went: np.ndarray, strays: np.ndarray | None, elapsed_s: float) -> np.ndarray:
    """Let its corners say whether it moves. Returns the rows of those that were found."""
    rows = each.pixels[np.isfinite(went[each.pixels, 0])]
    if len(rows) >= LEAST_CORNERS and strays is not None:
        each.still_s = -MEMORY_S if strays[rows].mean() > 0.5 else each.still_s + elapsed_s
    return rows


def _nearness_of_foot(box: np.ndarray, located: TrackingResult) -> np.ndarray:
    """Bounds on an object's inverse depth, from the landmarks beside its box's lower edge."""
    around = np.isfinite(located.points[:, 0]) & ~inside(located.observations.xy, box[None])[:, 0]
    if not around.any():
        return np.zeros(2)
    # The ground's distance changes with the row, and hardly along it.
    gaps_px = np.linalg.norm(
        (located.observations.xy[around] - [box[[0, 2]].mean(), box[3]]) * [0.1, 1], axis=1
    )
    points = located.points[around][np.argsort(gaps_px)[:FOOT_LANDMARKS]]
    depth = np.median(transform(np.linalg.inv(located.world_from_camera), points)[:, 2])
    return np.array([1 / DISTANCE_SLACK, DISTANCE_SLACK]) / depth


def _zoom(old: np.ndarray, new: np.ndarray) -> float:
    """By how much corners have spread; NaN if they are too few."""
    if len(old) < LEAST_CORNERS:
        return np.nan
    old_spread, new_spread = (np.linalg.norm(xy[:, None] - xy, axis=2) for xy in (old, new))
    return max(float(np.median(new_spread[old_spread > 0] / old_spread[old_spread > 0])), 1e-6)


def _reason(each: CarriedObject) -> int:
    if each.still_s < 0:
        return CODES["optical flow" if each.still_s == -MEMORY_S else "moved lately"]
    return CODES["still object" if each.still_s else "detected"]
