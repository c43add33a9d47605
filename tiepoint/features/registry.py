"""The table of feature types. Each is a module with an `extractor`, imported only when it is used."""

from importlib import import_module
from typing import Annotated, Any

from pydantic import Field

from tiepoint.core.keypoints import Extractor
from tiepoint.core.settings import Settings, one_of

# Name of the module in this package, and the type of its descriptors' elements.
FEATURES = {"orb": "uint8", "sift": "float32", "surf": "float32", "learned": "float32", "hardnet": "float32"}
NETWORKS = {"learned", "hardnet"}
FeatureType = Annotated[str, one_of([name for name in FEATURES if name not in NETWORKS])]
Count = Annotated[int, Field(gt=0, le=100_000)]


class FeatureSettings(Settings):
    """A feature type that needs no network, and the most keypoints to keep in an image."""

    type: FeatureType
    count: Count


def load_extractor(name: str, count: int, **options: Any) -> Extractor:
    return import_module(f"tiepoint.features.{name}").extractor(count, **options)
