"""Say which pixels and keypoints lie on things that move."""

from collections.abc import Collection
from typing import Any

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector, AnyExtractor, Perception
from tiepoint.core.pixels import sample
from tiepoint.features.registry import load_extractor
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.masking.late import LateDetector
from tiepoint.slam.masking.methods import METHODS, MaskMethod
from tiepoint.slam.masking.objects import Sighting
from tiepoint.slam.masking.settings import CullSettings
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.verdicts import Culled, is_moving


class Masker:
    """Keeps what moves out of one `Slam`, whose results then have `culled`.

    `culled.moving` is a mask (H, W), and `culled.dynamic` (N,) judges the keypoints `culled.xy` (N, 2).

    Args:
        detector: Any callable from a list of images to a `Detections` for each. Without one, only
            geometry tells what moves.
        classes: The detector's labels that can move. By default people, vehicles and common animals.
        method: `default`, `paper`, `box`, `none` or `assume-static`.
        extractor: Finds the keypoints to be judged, in place of ORB.

    Example:
        >>> import cv2
        >>> from tiepoint import Camera, Detections, Slam
        >>> wall = cv2.resize(np.random.default_rng(0).integers(0, 256, (60, 80), np.uint8), (320, 240))
        >>> depth_m = np.full((240, 320), 3.0)
        >>> depth_m[60:200, 100:160] = 1.5
        >>> def detect(images):
        ...     return [Detections([[95, 55, 165, 205]], [0.9], ["forklift"]) for _ in images]
        >>> slam = Slam(Camera(fx=300, fy=300, cx=160, cy=120), masker=Masker(detect, classes=["forklift"]))
        >>> slam.step(Frame(0.0, [wall], depth_m)).culled.moving[120, [130, 250]].tolist()
        [True, False]
    """

    def __init__(
        self,
        detector: AnyDetector | None = None,
        *,
        classes: Collection[str] | None = None,
        method: str = "default",
        settings: CullSettings | None = None,
        extractor: AnyExtractor | None = None,
    ) -> None:
        settings = settings or CullSettings()
        self._method: MaskMethod = METHODS.make(method, settings)
        self._classes = [classes] if isinstance(classes, str) else list(classes or settings.movable)
        saving = {"describes": False} if settings.features.type == "orb" else {}
        self._detector = detector
        self._extractor = extractor or load_extractor(
            settings.features.type, settings.features.count, **saving
        )
        self._late: LateDetector | None = None
        self.perception = Perception(
            detector if self._method.detect_every else None,
            self._extractor,
            detect_every=self._method.detect_every or 1,
            batch=settings.detector.batch,
            views=1,
        )
        self.mapping = settings.mapping
        self.about: dict[str, Any] = {
            "method": method,
            **self.perception.about,
            "settings": settings.model_dump(exclude={"detector": {"model"}}),
        }

    def detect_in_background(self) -> None:
        """`Slam` calls this for `realtime`."""
        if self._detector and self._method.carries_boxes:
            self._late = LateDetector(self._detector, self._method.detect_every)
            self.perception = Perception(extractor=self._extractor, views=1)

    def judge(self, frame: Frame, view: View, viewer: Viewer, located: TrackingResult) -> np.ndarray:
        """`Slam` calls this once it has a rough pose, for a mask of what moves."""
        found = Sighting(frame.detections[0], frame.time_s) if frame.detections else None
        found = found or (self._late.step(frame) if self._late else None)
        if found:
            found = Sighting(found.detections[np.isin(found.detections.labels, self._classes)], found.time_s)
        self._reasons, self._movable = self._method.judge(frame, view, viewer, located, found)
        self._moving = is_moving(self._reasons)
        return self._moving

    def keep(self, frame: Frame, kept: TrackingResult, landmarks_xy: np.ndarray) -> Culled:
        """`Slam` calls this once it has taken in the rest."""
        assert frame.keypoints
        self._method.keep(kept)
        xy = np.vstack([frame.keypoints[0].xy, landmarks_xy])
        return Culled(
            xy=xy,
            depths_m=sample(frame.depth_or_zeros(), xy),
            reasons=sample(self._reasons, xy),
            topped_up=np.arange(len(xy)) >= len(frame.keypoints[0]),
            movable=self._movable,
            moving=self._moving,
        )
