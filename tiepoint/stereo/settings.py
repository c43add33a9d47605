"""Settings of `tiepoint match`."""

from tiepoint.core.settings import Settings, Share
from tiepoint.detectors.base import DetectorSettings
from tiepoint.features.registry import FeatureSettings


class StereoSettings(Settings):
    detector: DetectorSettings = DetectorSettings(size=416, score=0.3)
    features: FeatureSettings = FeatureSettings(type="orb", count=2000)
    """The default method chooses its own points, and takes only the `count`."""
    nearest_share: Share = 0.3
    """The largest disparity that the default method looks for, as a share of the image's width."""
    label_score: Share = 0.5
    """The paper's method and its baseline take only the detections over this."""
