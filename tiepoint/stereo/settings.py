"""Settings of `tiepoint match`."""

from tiepoint.detectors.base import DetectorSettings
from tiepoint.features.registry import FeatureSettings
from tiepoint.settings import Settings


class StereoSettings(Settings):
    detector: DetectorSettings = DetectorSettings(size=416)
    features: FeatureSettings = FeatureSettings(type="orb", count=2000)
