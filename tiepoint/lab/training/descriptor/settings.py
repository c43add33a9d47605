"""How the descriptor is trained. The defaults are the paper's, where it gives them."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from tiepoint.core.settings import Settings, Share


class PatchSetSettings(Settings):
    views: PositiveInt = 6
    keypoints: PositiveInt = 1000
    pairs: PositiveInt = 20_000
    """Half of them match. Photos with few keypoints may repeat a pair."""
    narrowest: Share = 0.7
    """A view is squeezed to no less than this share of its width, as a slanted surface would be."""
    seed: int = 0


class HardNetTraining(Settings):
    channels: tuple[PositiveInt, PositiveInt, PositiveInt] = (16, 32, 48)
    iterations: PositiveInt = 4000
    batch: int = Field(default=256, ge=2)
    """Points in a batch. Each gives two patches, and is a negative for the others."""
    learning_rate: PositiveFloat = 0.003
    seed: int = 0


class NetworkShape(Settings):
    channels: tuple[PositiveInt, PositiveInt, PositiveInt] = (64, 128, 256)
    descriptor: PositiveInt = 128
    metric: PositiveInt = 256


class DescriptorTraining(Settings):
    network: NetworkShape = NetworkShape()
    train_pairs: int = Field(default=30_000, ge=10)
    test_pairs: int = Field(default=10_000, ge=10)
    matching_share: Annotated[float, Field(ge=0.1, le=0.9)] = 0.6
    iterations: PositiveInt = 30_000
    batch: PositiveInt = 128
    learning_rate: PositiveFloat = 0.01
    momentum: NonNegativeFloat = 0.9
    weight_decay: NonNegativeFloat = 0.005
    seed: int = 0
