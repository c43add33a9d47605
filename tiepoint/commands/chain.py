"""Two jobs as one: the first one's results are the second one's frames."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from tiepoint.commands.sinks import Sink
from tiepoint.core.frame import Frame
from tiepoint.core.job import Job

First = TypeVar("First")
Second = TypeVar("Second")
FirstFinal = TypeVar("FirstFinal")
SecondFinal = TypeVar("SecondFinal")


class Chained(NamedTuple, Generic[First, Second]):
    first: First
    frame: Frame
    """What the second job took."""
    second: Second


class Chain(Generic[First, FirstFinal, Second, SecondFinal]):
    """A job. `as_frame` makes the second job's frame of the first one's result."""

    def __init__(
        self,
        first: Job[First, FirstFinal],
        as_frame: Callable[[First], Frame],
        second: Job[Second, SecondFinal],
    ) -> None:
        self.perception = first.perception
        self._first = first
        self._as_frame = as_frame
        self._second = second

    def step(self, frame: Frame) -> Chained[First, Second]:
        result = self._first.step(frame)
        made = self._as_frame(result)
        return Chained(result, made, self._second.step(made))

    def finish(self) -> tuple[FirstFinal, SecondFinal]:
        return self._first.finish(), self._second.finish()

    def sinks(
        self, first: Sequence[Sink[First]], second: Sequence[Sink[Second]]
    ) -> list[Sink[Chained[First, Second]]]:
        """Each job's own sinks, which see that job's frames and results."""
        return [
            *(_Link[First, Second, First](sink, lambda frame, both: (frame, both.first)) for sink in first),
            *(
                _Link[First, Second, Second](sink, lambda _, both: (both.frame, both.second))
                for sink in second
            ),
        ]


Own = TypeVar("Own")


class _Link(Sink[Chained[First, Second]], Generic[First, Second, Own]):
    def __init__(
        self, sink: Sink[Own], pick: Callable[[Frame, Chained[First, Second]], tuple[Frame, Own]]
    ) -> None:
        self._sink = sink
        self._pick = pick

    def add(self, frame: Frame, result: Chained[First, Second]) -> None:
        self._sink.add(*self._pick(frame, result))

    def flush(self) -> None:
        self._sink.flush()

    def close(self) -> None:
        self._sink.close()
