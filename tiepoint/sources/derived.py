"""A source whose frames are another's, changed on the way."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.sources.base import Source


class Derived(Source):
    """`frames` is called each time that it is iterated."""

    def __init__(self, source: Source, frames: Callable[[], Iterable[Frame]]) -> None:
        self._make_frames = frames
        self._source = source
        for name in ("name", "paths", "view_names", "is_live", "is_timed", "is_still", "start", "count"):
            setattr(self, name, getattr(source, name))
        self.expected_count = source.expected_count
        self.notes = source.notes

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._make_frames())

    def close(self) -> None:
        self._source.close()


def until_damaged(source: Source) -> Generator[Frame, None, None]:
    """For a look ahead. The run that follows meets the same fault, and reports it."""
    frames = iter(source)
    yield next(frames)
    with suppress(TiepointError, OSError):
        yield from frames
