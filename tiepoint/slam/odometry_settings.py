"""Settings of `tiepoint odometry`."""

from pydantic import Field, PositiveFloat, PositiveInt

from tiepoint.core.settings import Settings
from tiepoint.slam.settings import MappingSettings


class OdometrySettings(Settings):
    """Of the default method."""

    keypoints: int = Field(default=700, ge=50, le=100_000)
    """The image is divided into this many cells, which hold a track each."""
    keyframe_parallax_deg: PositiveFloat = 0.9
    """Keyframes lie 1.5 to 2.5 times this apart, as seen from their landmarks."""
    ground_keyframes: PositiveInt = 20
    """The road's scale is smoothed over this many keyframes to each side."""
    mapping: MappingSettings = MappingSettings()
