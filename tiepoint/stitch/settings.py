"""Settings and methods of `tiepoint register` and `tiepoint stitch`."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, PositiveFloat

from tiepoint.errors import TiepointError
from tiepoint.features.base import Extractor
from tiepoint.features.registry import NEED_WEIGHTS, Count, load_extractor
from tiepoint.settings import Settings, Share, check_name


@dataclass(frozen=True)
class Method:
    features: str
    removes_ghosts: bool


METHODS = {"paper": Method("learned", removes_ghosts=True), "sift": Method("sift", removes_ghosts=False)}


class RegistrationSettings(Settings):
    keypoints: Count = 4000
    ratio: Share = 0.8
    inlier_px: PositiveFloat = 3.0
    least_inliers: int = Field(default=15, ge=5)


class GhostSettings(Settings):
    threshold: PositiveFloat = 30.0
    """How many grey levels two views must differ by."""
    tolerance_px: int = Field(default=2, ge=0, le=50)
    """Misalignment up to this is no ghost."""
    least_area_px: int = Field(default=150, ge=1)


class StitchSettings(Settings):
    registration: RegistrationSettings = RegistrationSettings()
    register_every: int = Field(default=1, ge=1)
    ghosts: GhostSettings = GhostSettings()


def method_extractor(method: str, keypoints: int, weights: str | Path | None, device: str) -> Extractor:
    features = METHODS[check_name(method, METHODS, "method")].features
    if features not in NEED_WEIGHTS:
        return load_extractor(features, keypoints)
    if weights is None:
        raise TiepointError(
            f"method {method} needs --weights: `tiepoint demo` trains"
            " demo/weights/descriptor/weights.safetensors, and `make repro` in a checkout trains"
            " data/PROFILE/weights/descriptor/weights.safetensors; --method sift needs none"
        )
    return load_extractor(features, keypoints, weights=Path(weights), device=device)
