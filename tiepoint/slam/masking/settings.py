"""Settings of `tiepoint cull`."""

from typing import Annotated

from pydantic import AfterValidator, PositiveInt

from tiepoint.core.settings import Settings
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.coco import coco_name
from tiepoint.features.registry import FeatureSettings
from tiepoint.slam.settings import MappingSettings

MOVABLE = ("person", "bicycle", "car", "motorcycle", "bus", "truck", "bird", "cat", "dog", "horse")


class MaskSettings(Settings):
    detector: DetectorSettings = DetectorSettings(size=256, score=0.3)
    features: FeatureSettings = FeatureSettings(type="orb", count=1000)
    movable: tuple[Annotated[str, AfterValidator(coco_name)], ...] = MOVABLE
    mapping: MappingSettings = MappingSettings()


class MotionMaskSettings(MaskSettings):
    detect_every: PositiveInt = 10
    """The paper's rule has no such setting, since it needs every frame's boxes."""


class CullSettings(MotionMaskSettings):
    """Of all the methods, each of which reads only its own."""
