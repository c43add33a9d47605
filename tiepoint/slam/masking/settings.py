"""Settings of `tiepoint cull`."""

from typing import Annotated

from pydantic import AfterValidator, PositiveInt

from tiepoint.core.settings import Settings
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.coco import coco_name
from tiepoint.features.registry import FeatureSettings
from tiepoint.slam.settings import MappingSettings

MOVABLE = ("person", "bicycle", "car", "motorcycle", "bus", "truck", "bird", "cat", "dog", "horse")


class CullSettings(Settings):
    detector: DetectorSettings = DetectorSettings(size=256, score=0.3)
    features: FeatureSettings = FeatureSettings(type="orb", count=1000)
    movable: tuple[Annotated[str, AfterValidator(coco_name)], ...] = MOVABLE
    detect_every: PositiveInt = 10
    """For the default method. The paper's rule needs every frame's boxes."""
    mapping: MappingSettings = MappingSettings()
