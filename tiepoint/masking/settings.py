"""Settings of `tiepoint cull`."""

from typing import Annotated

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt

from tiepoint.core.settings import Settings, Share
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.coco import coco_name
from tiepoint.features.registry import FeatureSettings
from tiepoint.slam.settings import MappingSettings

MOVABLE = ("person", "bicycle", "car", "motorcycle", "bus", "truck", "bird", "cat", "dog", "horse")


class OdometrySettings(Settings):
    inlier_px: PositiveFloat = 2.5
    least_inliers: int = Field(default=20, ge=6)
    keyframes: PositiveInt = 8
    keyframe_share: Share = 0.3
    """A frame becomes a keyframe when less than this share of its keypoints agree with the pose."""
    fastest_m_s: PositiveFloat = 3.0
    patience_frames: PositiveInt = 10
    """After this many lost frames, tracking starts again from the last pose."""


class CullSettings(Settings):
    detector: DetectorSettings = DetectorSettings(size=256, score=0.3)
    features: FeatureSettings = FeatureSettings(type="orb", count=1000)
    movable: tuple[Annotated[str, AfterValidator(coco_name)], ...] = MOVABLE
    detect_every: PositiveInt = 10
    """With `mapping`, for the default method. `odometry` is for the paper's and its baselines."""
    mapping: MappingSettings = MappingSettings()
    odometry: OdometrySettings = OdometrySettings()
