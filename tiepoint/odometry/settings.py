"""The odometry network's variants, and how it is trained. The defaults are the paper's sizes."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from tiepoint.settings import Settings

METHODS = ("paper",)


@dataclass(frozen=True)
class Variant:
    attention: bool
    both_ways: bool


VARIANTS = {
    "deepca-cons": Variant(attention=True, both_ways=True),
    "deepca": Variant(attention=True, both_ways=False),
    "cnn-lstm": Variant(attention=False, both_ways=False),
}


class FrameSize(Settings):
    width: int = Field(default=1280, ge=64)
    height: int = Field(default=384, ge=64)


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
    seed: int = 0
