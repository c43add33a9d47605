"""The default method: track against a map, judge every pixel with that pose, and map only what is static."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.homography import size_of
from tiepoint.core.keypoints import Keypoints, to_grey
from tiepoint.core.pixels import sample
from tiepoint.core.poses import relative, transform
from tiepoint.features.corners import cell_side_px, one_per_cell
from tiepoint.masking.low_resolution import Reducer, Small, grow
from tiepoint.masking.motion import Backdrop
from tiepoint.masking.segmenter import OUTLINE_PX, Segmenter, with_outlines
from tiepoint.masking.settings import CullSettings
from tiepoint.masking.verdicts import CODES, Culled, is_moving
from tiepoint.slam.history import refine_path
from tiepoint.slam.map import Keyframe
from tiepoint.slam.sensor import DEPTH_BASELINE_M, Sensor
from tiepoint.slam.tracker import Located, MapTracker, View

FRAMES_WITHOUT_MAP = 20
CLOUD_STRIDE = 4
CLOUD_VOXEL_M = 0.02


class SceneCuller:
    def __init__(self, camera: Camera, settings: CullSettings, culls: bool = True) -> None:
        """With `culls` off, everything counts as static: the same back end, for comparison."""
        self._camera, self._settings, self._culls = camera, settings, culls
        self._tracker = MapTracker(Sensor(camera, DEPTH_BASELINE_M, settings.mapping))
        self._backdrops: dict[Keyframe, Backdrop] = {}
        self._clouds: dict[Keyframe, tuple[np.ndarray, np.ndarray]] = {}
        self._helper = ThreadPoolExecutor(1)
        self._times: list[float] = []
        self._path: list[Located] = []

    def step(
        self,
        time: float,
        image: np.ndarray,
        depth_m: np.ndarray,
        keypoints: Keypoints,
        detections: Detections | None,
    ) -> Culled:
        """`detections` is None on the frames that the detector skips."""
        if not self._path:
            self._reducer = Reducer(self._camera, size_of(image))
            self._segmenter = Segmenter(self._reducer)
        grey = to_grey(image)
        prepared = self._helper.submit(self._segmenter.prepare, grey, depth_m)
        view = View(time, grey, depth_m)

        located = self._tracker.locate(view)
        small, flowed = prepared.result()
        small_reasons = self._judge(view, small, flowed, located, detections)
        reasons = cv2.resize(small_reasons, size_of(image), interpolation=cv2.INTER_NEAREST_EXACT)
        moving = is_moving(reasons)
        located = self._tracker.keep(view, located, ~moving)
        self._times.append(time)
        self._path.append(located)
        self._remember(image, small, small_reasons < CODES["still object"])

        added = located.sightings.xy
        xy = np.vstack([keypoints.xy, added])
        return Culled(
            xy=xy,
            depths_m=sample(depth_m, xy),
            reasons=sample(reasons, xy),
            topped_up=np.arange(len(xy)) >= len(keypoints),
            movable=self._segmenter.objects.as_detections(self._reducer.scale),
            world_from_camera=located.world_from_camera,
            tracked=bool(len(located.sightings)),
            moving=moving,
        )

    def finish(self) -> np.ndarray:
        """Every frame's `world_from_camera`, refined against the whole map."""
        return refine_path(self._tracker, np.array(self._times), self._path)

    def static_map(self) -> tuple[np.ndarray, np.ndarray]:
        """Points (N, 3) in the world, one in each small voxel, and their BGR colours."""
        seen: set[int] = set()
        points, colours = [np.empty((0, 3), np.float32)], [np.empty((0, 3), np.uint8)]
        for keyframe, (own, own_colours) in self._clouds.items():
            placed = transform(keyframe.world_from_camera, own)
            voxels = np.floor(placed / CLOUD_VOXEL_M).astype(np.int64) @ [1, 1 << 21, 1 << 42]
            voxels, first = np.unique(voxels, return_index=True)
            new = first[[voxel not in seen for voxel in voxels.tolist()]]
            seen.update(voxels.tolist())
            points.append(placed[new].astype(np.float32))
            colours.append(own_colours[new])
        return np.vstack(points), np.vstack(colours)

    def _judge(
        self,
        view: View,
        small: Small,
        flowed: np.ndarray | None,
        located: Located,
        detections: Detections | None,
    ) -> np.ndarray:
        if not self._culls:
            return np.full(small.grey.shape, CODES["no evidence"], np.uint8)
        pose = located.world_from_camera
        if detections is not None:
            detections = detections[np.isin(detections.labels, self._settings.movable)]
            detections = replace(detections, boxes=(detections.boxes + 0.5) * self._reducer.scale - 0.5)
        backdrops = [
            (self._backdrops[k], relative(k.world_from_camera, pose))
            for k in self._tracker.neighbours
            if k in self._backdrops
        ]
        runs_on = len(located.sightings) and len(self._path[-1].sightings)
        motion = relative(self._path[-1].world_from_camera, pose) if runs_on else None
        bare = self._segmenter.step(small, flowed, detections, backdrops, motion)
        reasons = with_outlines(bare, small)
        if self._segmenter.objects.tracked and self._has_little_left(view, located, reasons):
            # A map begun on a walker would call the room moving, so the room gets time to show itself.
            unproven = not self._backdrops and len(self._path) >= FRAMES_WITHOUT_MAP
            reasons = with_outlines(self._segmenter.release_still_objects(bare, unproven), small)
        return reasons

    def _has_little_left(self, view: View, located: Located, reasons: np.ndarray) -> bool:
        """Optical flow is not counted: it would blame the room if the pose were following an object."""
        taken = grow((reasons == CODES["detected"]) | (reasons == CODES["free space"]), OUTLINE_PX)
        enough = 2 * self._settings.mapping.least_inliers
        if np.count_nonzero(~sample(taken, located.sightings.xy * self._reducer.scale)) >= enough:
            return False
        static = cv2.resize(
            (~taken).view(np.uint8), size_of(view.grey), interpolation=cv2.INTER_NEAREST_EXACT
        )
        grid = cell_side_px(view.grey, self._settings.mapping.cells)
        corners = one_per_cell(view.corners[sample(static, view.corners) > 0], grid)
        return int(np.count_nonzero(view.depths_at(corners))) < enough

    def _remember(self, image: np.ndarray, small: Small, static: np.ndarray) -> None:
        """Keep a new keyframe's static surfaces, and let go of the pixels of those out of use."""
        for keyframe in self._tracker.world.keyframes[len(self._clouds) :]:
            self._backdrops = {k: backdrop for k, backdrop in self._backdrops.items() if k.image is not None}
            self._backdrops[keyframe] = Backdrop(small, static)
            chosen = np.zeros_like(static)
            chosen[::CLOUD_STRIDE, ::CLOUD_STRIDE] = (static & (small.depth_m > 0))[
                ::CLOUD_STRIDE, ::CLOUD_STRIDE
            ]
            colours = cv2.resize(image, self._reducer.size, interpolation=cv2.INTER_AREA)
            self._clouds[keyframe] = self._reducer.rays[chosen] * small.depth_m[chosen, None], colours[chosen]
