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
    """Higher calls a doubtful target lost sooner, and follows fewer wrong things."""
    start_score: Share = 0.5
    """With `--find`, the detector's score that starts a track. Lower ones only continue tracks."""
    speck_salience: PositiveFloat = 10.0
    """How many times its surroundings' clutter a small bird must stand out. Lower finds fainter ones."""
    model: str = "facebook/sam2.1-hiera-tiny"
    """The default method's SAM 2 network: a name on the Hugging Face hub, or a folder."""
    features: FeatureSettings = FeatureSettings(type="surf", count=5000)
    """This and the rest are the paper's."""
    ratio: Share = 0.6
    meanshift: MeanshiftSettings = MeanshiftSettings()


class TrackSettings(TrackerSettings):
    detector: DetectorSettings = DetectorSettings(size=480, score=0.1)
    """For `--find`."""
