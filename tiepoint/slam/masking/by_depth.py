"""The default masker where there is depth: judge every pixel against the keyframes and the last frame."""

from dataclasses import replace

import cv2
import numpy as np

from tiepoint.core.clock import FrameClock
from tiepoint.core.detections import Detections
from tiepoint.core.pixels import sample, size_of
from tiepoint.core.poses import relative, transform
from tiepoint.geometry.corners import cell_side_px, one_per_cell
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.map import Keyframe
from tiepoint.slam.masking.low_resolution import Reducer, grow
from tiepoint.slam.masking.motion import BackgroundModel
from tiepoint.slam.masking.objects import Sighting
from tiepoint.slam.masking.segmenter import OUTLINE_PX, MotionSegmenter, with_outlines
from tiepoint.slam.masking.settings import MaskSettings
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.verdicts import CODES

LONGEST_WITHOUT_MAP_S = 0.65
NEIGHBOURS = 2
UNCOVER_EVERY_S = 0.15
REMEMBERED = 24  # Keyframes.


class DepthMasker:
    def __init__(self, viewer: Viewer, settings: MaskSettings) -> None:
        self._settings = settings
        self._raw_size = viewer.raw_size
        self._reducer = Reducer(viewer.sensor.camera, viewer.size)
        self._raw_scale = self._reducer.scale * viewer.size[0] / viewer.raw_size[0]
        self._segmenter = MotionSegmenter(self._reducer)
        self._backgrounds: dict[Keyframe, BackgroundModel] = {}
        self._samples: dict[Keyframe, np.ndarray] = {}
        self._last_pose: np.ndarray | None = None
        self._clock = FrameClock()
        self._age_s = self._since_uncovered_s = 0.0

    def judge(
        self, view: View, located: TrackingResult, found: Sighting | None
    ) -> tuple[np.ndarray, Detections]:
        """Each pixel's reason, and the movable objects."""
        self._clock.step(view.time_s)
        self._age_s += self._clock.elapsed_s
        self._since_uncovered_s += self._clock.elapsed_s
        small, flowed = self._segmenter.prepare(view.grey, view.depth_or_zeros())
        pose = located.world_from_camera
        if found is not None:
            boxes = (found.detections.boxes + 0.5) * self._raw_scale - 0.5
            found = replace(found, detections=replace(found.detections, boxes=boxes))
        backgrounds = [
            (self._backgrounds[k], relative(k.world_from_camera, pose)) for k in self._neighbours(pose)
        ]
        motion = (
            relative(self._last_pose, pose) if located.is_measured and self._last_pose is not None else None
        )
        bare = self._segmenter.step(self._clock, small, flowed, found, backgrounds, motion)
        reasons = with_outlines(bare, small)
        if self._segmenter.objects.tracked and self._has_little_left(view, located, reasons):
            # A map begun on a walker would call the room moving, so the room gets time to show itself.
            unproven = not self._backgrounds and self._age_s >= LONGEST_WITHOUT_MAP_S
            reasons = with_outlines(self._segmenter.release_still_objects(bare, unproven), small)
        self._background = BackgroundModel(small, reasons < CODES["still object"])
        if motion is not None and self._since_uncovered_s >= UNCOVER_EVERY_S:
            self._since_uncovered_s = 0
            for background, keyframe_from_camera in backgrounds:
                background.uncover(self._background, *self._reducer.carry(small, keyframe_from_camera))
        full_size = cv2.resize(reasons, self._raw_size, interpolation=cv2.INTER_NEAREST_EXACT)
        return full_size, self._segmenter.objects.as_detections(self._raw_scale)

    def keep(self, kept: TrackingResult) -> None:
        """Remember a new keyframe's static surfaces, and let go of those out of use."""
        self._last_pose = kept.world_from_camera if kept.is_measured else None
        if kept.keyframe:
            self._backgrounds[kept.keyframe] = self._background
            self._samples[kept.keyframe] = self._reducer.samples(
                self._background.frame, self._background.static
            )
            newest = kept.keyframe  # One with its number, or a later one, has been freed.
            self._samples = {
                k: own
                for k, own in self._samples.items()
                if k.map == newest.map and (k is newest or k.number < newest.number)
            }
            self._samples = dict(list(self._samples.items())[-REMEMBERED:])
            self._backgrounds = {keyframe: self._backgrounds[keyframe] for keyframe in self._samples}

    def _neighbours(self, pose: np.ndarray) -> list[Keyframe]:
        """One by one, the keyframe whose static surfaces cover most more of the view, and the newest.

        An older one wins a near tie, since whatever entered since then stands out against it.
        """
        keyframes = sorted(self._backgrounds, key=lambda keyframe: keyframe.number)
        camera_from_world = np.linalg.inv(pose)
        covers = [
            self._reducer.cells_seen(transform(camera_from_world @ k.world_from_camera, self._samples[k]))
            for k in keyframes
        ]
        chosen: list[Keyframe] = []
        while len(chosen) < NEIGHBOURS and (most := max(map(len, covers), default=0)):
            row = next(row for row, cover in enumerate(covers) if len(cover) >= 0.8 * most)
            chosen.append(keyframes[row])
            covers = [cover - covers[row] for cover in covers]
        chosen += keyframes[-1:] if covers and covers[-1] else []
        for keyframe in chosen:  # The last in use are the last to be let go.
            self._samples[keyframe] = self._samples.pop(keyframe)
        return chosen

    def _has_little_left(self, view: View, located: TrackingResult, reasons: np.ndarray) -> bool:
        """Optical flow is not counted: it would blame the room if the pose were following an object."""
        taken = grow((reasons == CODES["detected"]) | (reasons == CODES["free space"]), OUTLINE_PX)
        enough = 2 * self._settings.mapping.least_inliers
        if np.count_nonzero(~sample(taken, located.observations.xy * self._reducer.scale)) >= enough:
            return False
        static = cv2.resize(
            (~taken).view(np.uint8), size_of(view.grey), interpolation=cv2.INTER_NEAREST_EXACT
        )
        grid = cell_side_px(view.grey, self._settings.mapping.cells)
        corners = one_per_cell(view.corners[sample(static, view.corners) > 0], grid)
        return int(np.count_nonzero(view.depths_at(corners))) < enough
