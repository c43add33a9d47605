"""Settings of `tiepoint track`."""

from pydantic import Field, PositiveFloat, PositiveInt

from tiepoint.core.settings import Settings, Share
from tiepoint.detectors.base import DetectorSettings
from tiepoint.features.registry import FeatureSettings


class MeanshiftSettings(Settings):
    bins: int = Field(default=16, ge=2, le=64)
    """For each of the three colour channels."""
    converged_px: PositiveFloat = 1.0
    most_iterations: PositiveInt = 20


class TrackerSettings(Settings):
    lost_below: Share = 0.4
    """The confidence under which the default method calls its target lost. The rest is the paper's."""
    features: FeatureSettings = FeatureSettings(type="surf", count=5000)
    ratio: Share = 0.6
    meanshift: MeanshiftSettings = MeanshiftSettings()


class TrackSettings(TrackerSettings):
    detector: DetectorSettings = DetectorSettings(size=480)
    """For `--find`."""
