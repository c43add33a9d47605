"""Settings of `tiepoint track`."""

from tiepoint.core.settings import Settings, Share
from tiepoint.detectors.base import DetectorSettings
from tiepoint.features.registry import FeatureSettings
from tiepoint.papers.meanshift import MeanshiftSettings


class TrackerSettings(Settings):
    lost_below: Share = 0.4
    """The confidence under which the default method calls its target lost. The rest is the paper's."""
    features: FeatureSettings = FeatureSettings(type="surf", count=5000)
    ratio: Share = 0.6
    meanshift: MeanshiftSettings = MeanshiftSettings()


class TrackSettings(TrackerSettings):
    detector: DetectorSettings = DetectorSettings(size=480)
    """For `--find`."""
