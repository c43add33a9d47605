"""Settings of `tiepoint match`."""

from tiepoint.core.settings import Settings, Share
from tiepoint.detectors.base import DetectorSettings
from tiepoint.features.registry import FeatureSettings


class PairSettings(Settings):
    detector: DetectorSettings = DetectorSettings(size=416, score=0.3)
    features: FeatureSettings = FeatureSettings(type="orb", count=2000)
    """The default method chooses its own points, and takes only the `count`."""


class EpipolarSettings(PairSettings):
    nearest_share: Share = 0.3
    """The largest disparity that is looked for, as a share of the image's width."""


class ClassFilterSettings(PairSettings):
    label_score: Share = 0.5
    """Only the detections over this are taken."""


class StereoSettings(EpipolarSettings, ClassFilterSettings):
    """Of all the methods, each of which reads only its own."""
