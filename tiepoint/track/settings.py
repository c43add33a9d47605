"""Settings of `tiepoint track`."""

from tiepoint.features.registry import FeatureSettings
from tiepoint.settings import Settings, Share
from tiepoint.track.meanshift import MeanshiftSettings


class TrackSettings(Settings):
    features: FeatureSettings = FeatureSettings(type="surf", count=5000)
    ratio: Share = 0.6
    meanshift: MeanshiftSettings = MeanshiftSettings()
