"""The odometry network's variants, and how it is trained. The defaults are the paper's sizes."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from tiepoint.core.settings import Settings, Share


@dataclass(frozen=True)
class Variant:
    attention: bool
    both_ways: bool


VARIANTS = {
    "deepca-cons": Variant(attention=True, both_ways=True),
    "deepca": Variant(attention=True, both_ways=False),
    "cnn-lstm": Variant(attention=False, both_ways=False),
}
MEAN_MOTION = "mean-motion"
"""A baseline that sees no image."""


class FrameSize(Settings):
    width: int = Field(default=1280, ge=64)
    height: int = Field(default=384, ge=64)


class Augmentation(Settings):
    """Changes to a window whose effect on its poses is exactly known."""

    mirror: bool = True
    longest_step: PositiveInt = 2
    skipping_share: Share = 0.25
    """Of the windows. They take up to every `longest_step`th frame, to show speeds that the clips lack."""
    turn_deg: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] = (0.4, 1.5, 0.4)
    """Each frame is warped as if its camera had turned about x, y and z, with up to this spread."""


class OdometryTraining(Settings):
    channels: PositiveInt = 64
    """Of the first convolution. The last has 16 times as many."""
    hidden: PositiveInt = 1000
    window: PositiveInt = 5
    """Pairs of frames that the LSTM sees in a row."""
    beta: PositiveFloat = 100.0
    optimiser: Literal["sgd", "adam"] = "sgd"
    learning_rate: PositiveFloat = 0.001
    batch: PositiveInt = 4
    epochs: PositiveInt = 100
    augmentation: Augmentation = Augmentation()
    seed: int = Field(default=0, ge=0)


class FlowPretraining(Settings):
    steps: int = Field(default=4000, ge=20)
    batch: PositiveInt = 32
    """Pairs of frames."""
    learning_rate: PositiveFloat = 0.002
    """Adam's, at its peak."""
    augmentation: Augmentation = Augmentation(longest_step=3)
    seed: int = Field(default=0, ge=0)
