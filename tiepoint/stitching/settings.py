"""Settings of `tiepoint register` and `tiepoint stitch`."""

from typing import Literal

from pydantic import Field, FiniteFloat, PositiveFloat, PositiveInt, field_validator

from tiepoint.core.settings import Settings, Share
from tiepoint.features.registry import Count


class HomographySettings(Settings):
    keypoints: Count = 4000
    inlier_px: PositiveFloat = 3.0
    least_inliers: int = Field(default=15, ge=5)


class RegistrationSettings(HomographySettings):
    ratio: Share = 0.8
    """Lowe's, for all methods but the default."""


class GhostSettings(Settings):
    threshold: PositiveFloat = 30.0
    """How many grey levels two views must differ by."""
    tolerance_px: int = Field(default=2, ge=0, le=50)
    """Misalignment up to this is no ghost."""
    least_area_px: int = Field(default=150, ge=1)


class RigSettings(Settings):
    registration: HomographySettings = HomographySettings()
    projection: Literal["plane", "cylinder", "sphere"] | None = None
    scale: Share | None = None
    """Of the full size. None is the full size, or a saved rig's own."""
    crop: bool = False
    """To the largest rectangle that is all picture."""
    leave_out: bool = False
    centre: tuple[FiniteFloat, ...] | None = None
    """An input's number, from 1, and perhaps a pixel's x and y in it."""
    horizon: tuple[FiniteFloat, ...] | None = None
    """Two points on it, each as an input's number, x and y."""
    exposure: PositiveInt | None = None
    """The number of the photo whose exposure and white balance the others take."""

    @field_validator("centre")
    @classmethod
    def _is_one_mark(cls, centre: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if centre is not None and len(centre) not in (1, 3):
            raise ValueError("takes an input's number, or that and a pixel's x and y, as in 2,640,300")
        return centre

    @field_validator("horizon")
    @classmethod
    def _is_two_marks(cls, horizon: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if horizon is not None and len(horizon) != 6:
            raise ValueError(
                "takes an input's number, x and y for each of two points, as in 1,20,400,3,900,380"
            )
        return horizon


class BlendSettings(Settings):
    registration: RegistrationSettings = RegistrationSettings()
    register_every: int = Field(default=1, ge=1)


class DeghostSettings(BlendSettings):
    ghosts: GhostSettings = GhostSettings()


class StitchSettings(DeghostSettings, RigSettings):
    """Of all the methods, each of which reads only its own."""

    registration: RegistrationSettings = RegistrationSettings()
