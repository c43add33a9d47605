"""The default masker where there is depth: judge every pixel against the keyframes and the last frame."""

from dataclasses import replace

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.homography import Size, size_of
from tiepoint.core.pixels import sample
from tiepoint.core.poses import relative
from tiepoint.features.corners import cell_side_px, one_per_cell
from tiepoint.masking.low_resolution import Reducer, grow
from tiepoint.masking.motion import BackgroundModel
from tiepoint.masking.segmenter import OUTLINE_PX, Segmenter, with_outlines
from tiepoint.masking.settings import CullSettings
from tiepoint.slam.map import Keyframe
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.verdicts import CODES
from tiepoint.slam.view import View

FRAMES_WITHOUT_MAP = 20


class DepthMasker:
    def __init__(self, camera: Camera, size: Size, settings: CullSettings) -> None:
        self._settings = settings
        self._reducer = Reducer(camera, size)
        self._segmenter = Segmenter(self._reducer)
        self._backgrounds: dict[Keyframe, BackgroundModel] = {}
        self._last_pose: np.ndarray | None = None
        self._frames = 0

    def judge(
        self, view: View, located: TrackingResult, found: Detections | None
    ) -> tuple[np.ndarray, Detections]:
        """Each pixel's reason, and the movable objects."""
        assert view.depth_m is not None
        small, flowed = self._segmenter.prepare(view.grey, view.depth_m)
        pose = located.world_from_camera
        if found is not None:
            found = replace(found, boxes=(found.boxes + 0.5) * self._reducer.scale - 0.5)
        backgrounds = [
            (self._backgrounds[keyframe], relative(keyframe.world_from_camera, pose))
            for keyframe in located.neighbours
            if keyframe in self._backgrounds
        ]
        motion = (
            relative(self._last_pose, pose) if located.is_measured and self._last_pose is not None else None
        )
        bare = self._segmenter.step(small, flowed, found, backgrounds, motion)
        reasons = with_outlines(bare, small)
        if self._segmenter.objects.tracked and self._has_little_left(view, located, reasons):
            # A map begun on a walker would call the room moving, so the room gets time to show itself.
            unproven = not self._backgrounds and self._frames >= FRAMES_WITHOUT_MAP
            reasons = with_outlines(self._segmenter.release_still_objects(bare, unproven), small)
        self._background = BackgroundModel(small, reasons < CODES["still object"])
        full_size = cv2.resize(reasons, size_of(view.grey), interpolation=cv2.INTER_NEAREST_EXACT)
        return full_size, self._segmenter.objects.as_detections(self._reducer.scale)

    def keep(self, kept: TrackingResult) -> None:
        """Remember a new keyframe's static surfaces, and let go of those out of use."""
        self._frames += 1
        self._last_pose = kept.world_from_camera if kept.is_measured else None
        if kept.keyframe:
            self._backgrounds = {k: seen for k, seen in self._backgrounds.items() if k.image is not None}
            self._backgrounds[kept.keyframe] = self._background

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
