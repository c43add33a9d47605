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


class FindSettings(Settings):
    """For `find`, whatever the method."""

    detector: DetectorSettings = DetectorSettings(size=480, score=0.1)
    start_score: Share | None = None
    """Lower scores continue tracks, but start none. Unless given, 0.9 for DETR and otherwise 0.5."""
    speck_salience: PositiveFloat = 10.0
    """How many times its surroundings' clutter a small bird must stand out. Lower finds fainter ones."""


class FilterSettings(FindSettings):
    lost_below: Share = 0.4
    """Higher calls a doubtful target lost sooner, and follows fewer wrong things."""


class SegmentSettings(FilterSettings):
    model: str = "facebook/sam2.1-hiera-tiny"
    """The SAM 2 network: a name on the Hugging Face hub, or a folder."""


class KernelSettings(FindSettings):
    meanshift: MeanshiftSettings = MeanshiftSettings()


class SurfKernelSettings(KernelSettings):
    features: FeatureSettings = FeatureSettings(type="surf", count=5000)
    ratio: Share = 0.6


class TrackSettings(SegmentSettings, SurfKernelSettings):
    """Of all the methods, each of which reads only its own."""
