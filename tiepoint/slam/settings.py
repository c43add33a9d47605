"""Settings of the keyframe tracker."""

from pydantic import Field, PositiveFloat, PositiveInt

from tiepoint.core.settings import Settings, Share


class MappingSettings(Settings):
    cells: PositiveInt = 530
    """Landmarks are spread over a grid of about this many cells, whatever the image's size."""
    most_pixels: int = Field(default=1_000_000, ge=10_000)
    """A larger image is tracked at a half, a third or less of its width. Results are in its own pixels."""
    pixel_noise: PositiveFloat = 0.4
    disparity_noise: PositiveFloat = 0.3
    depth_noise_m: PositiveFloat | None = None
    """A depth camera's error at 1 m, which grows with the distance squared. By default it is estimated."""
    least_inliers: int = Field(default=20, ge=6)
    keyframe_share: Share = 0.45
    """A frame becomes a keyframe when this share of its cells with a corner have no landmark."""
    window: PositiveInt = 5
    """How many keyframes each local bundle adjustment moves."""
    patience_s: PositiveFloat = 2.0
    """A lost camera keeps its velocity for this long, or waits where it is if movers block its view."""
    closes_loops: bool = True
    """Without it, a lost camera is still found again, but no map is corrected or joined to another."""
    refines_lens: bool = True
    """Without it, a given calibration is used as it is."""
    seed: int = Field(default=0, ge=0)
