"""What every job does."""

from typing import Protocol, TypeVar

from tiepoint.core.frame import Frame
from tiepoint.core.perception import Perception

Step_co = TypeVar("Step_co", covariant=True)
Final_co = TypeVar("Final_co", covariant=True)


class Job(Protocol[Step_co, Final_co]):
    """Takes frames in order, and knows no files."""

    @property
    def perception(self) -> Perception:
        """`step` passes its frame through this first."""

    def step(self, frame: Frame) -> Step_co:
        """This frame's result. Later steps leave it as it is, since sinks read it in another thread."""

    def finish(self) -> Final_co:
        """The result of all frames, refined with hindsight."""
