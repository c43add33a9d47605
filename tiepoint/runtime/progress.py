"""Progress bars on long work. They show on a terminal only."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, title: str, total: int | None = None, unit: str = "frame") -> tqdm:
    """Iterate it in place of `items`, or give None and call its `update`."""
    return tqdm(items, title, total, leave=False, unit=unit, delay=1, disable=None)
