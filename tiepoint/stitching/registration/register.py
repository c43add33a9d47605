"""Find the homography between two images, by any method."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import as_bgr
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.methods import Method, MethodTable
from tiepoint.stitching.registration.pairs import Registration
from tiepoint.stitching.settings import HomographySettings, RegistrationSettings


class PairMethod(Protocol):
    def describe(self, image: np.ndarray, found: Keypoints | None = None) -> Any:
        """What the method needs of one BGR image, for any pair. `found` spares it extracting keypoints."""

    def register(self, first: Any, second: Any) -> Registration | None:
        """None where the two described images share too little for a result to be trusted."""


@dataclass(frozen=True)
class PairRow(Method):
    takes_seeds: bool = False
    """Whether SIFT's keypoints, from a table, can stand in for its own."""
    is_trained_here: bool = False
    """Whether it ships without weights, so that the pipeline must train them."""


_NETWORK = ("weights", "device")
METHODS = MethodTable(
    {
        "default": PairRow(
            "tiepoint.stitching.registration.registrar:Registrar",
            HomographySettings,
            _NETWORK,
            takes_seeds=True,
        ),
        "paper": PairRow(
            "tiepoint.papers.stitching.registration:paper_registrar",
            RegistrationSettings,
            _NETWORK,
            is_trained_here=True,
        ),
        "hardnet": PairRow(
            "tiepoint.papers.stitching.registration:hardnet_registrar", RegistrationSettings, _NETWORK
        ),
        "sift": PairRow("tiepoint.papers.stitching.registration:sift_registrar", RegistrationSettings),
    }
)


class NoOverlapError(TiepointError):
    """Two images that could not be registered."""


def load_registrar(
    method: str, settings: RegistrationSettings, weights: str | Path | None, device: str
) -> PairMethod:
    return METHODS.make(method, settings, weights=weights, **METHODS[method].offered(device=device))


def register(
    first: np.ndarray,
    second: np.ndarray,
    *,
    method: str = "default",
    settings: RegistrationSettings | None = None,
    weights: str | Path | None = None,
    device: str = "auto",
) -> Registration:
    """The homography from the first image's pixels to the second's, with its inliers.

    Args:
        first, second: (H, W, 3) BGR or (H, W) grey, uint8. Their sizes may differ.
        method: `default`, `paper`, `hardnet` or `sift`.
        weights: A descriptor's safetensors file. `paper` needs one.

    Images that share too little raise `TiepointError`.

    Example:
        >>> wall = np.random.default_rng(0).integers(0, 256, (50, 70), np.uint8).repeat(4, 0).repeat(4, 1)
        >>> found = register(wall[:, :-40], wall[:, 40:])
        >>> round(found.second_from_first[0, 2])
        -40
    """
    registrar = load_registrar(method, settings or RegistrationSettings(), weights, device)
    found = registrar.register(registrar.describe(as_bgr(first)), registrar.describe(as_bgr(second)))
    if found is None:
        raise NoOverlapError("too few matches agree on a homography; do they overlap?")
    return found
