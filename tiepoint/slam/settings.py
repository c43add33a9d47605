"""Settings of the keyframe tracker."""

from pydantic import Field, PositiveFloat, PositiveInt

from tiepoint.core.settings import Settings, Share


class MappingSettings(Settings):
    cells: PositiveInt = 530
    """Landmarks are spread over a grid of about this many cells, whatever the image's size."""
    most_pixels: int = Field(default=1_000_000, ge=10_000)
    """A larger image is tracked at a half, a third or less of its width. Results are in its own pixels."""
    pixel_noise: PositiveFloat = 0.5
    disparity_noise: PositiveFloat = 0.3
    least_inliers: int = Field(default=20, ge=6)
    keyframe_share: Share = 0.45
    """A frame becomes a keyframe when this share of its cells with a corner have no landmark."""
    window: PositiveInt = 6
    """How many keyframes each local bundle adjustment moves."""
    patience_s: PositiveFloat = 2.0
    """A lost camera keeps its velocity for this long, or with depth and a masker waits for its map."""
    seed: int = Field(default=0, ge=0)
