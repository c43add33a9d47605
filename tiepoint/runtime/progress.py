"""How far long work has come. Progress bars show on a terminal only."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

UNKNOWN = 1.0
"""The work that is left where nobody has said, as in a user's own loop: as much again."""
_runs: list[Callable[[], float]] = []


def progress(items: Iterable[Any] | None, title: str, total: int | None = None, unit: str = "frame") -> tqdm:
    """Iterate it in place of `items`, or give None and call its `update`."""
    return tqdm(items, title, total, leave=False, unit=unit, delay=1, disable=None)


@contextmanager
def expecting(count: float | None, done: Callable[[], int]) -> Iterator[None]:
    """Tell `work_left` of a run over `count` frames, if that is known, of which `done()` are behind it."""

    def left() -> float:
        return UNKNOWN if count is None else max(count - done(), 0) / max(done(), 1)

    _runs.append(left)
    try:
        yield
    finally:
        _runs.remove(left)


def work_left() -> float:
    """As a multiple of the work so far."""
    return max((left() for left in _runs.copy()), default=UNKNOWN)
