"""Progress bars on long work. They show on a terminal only."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], title: str, total: int | None = None, unit: str = "frame"
) -> Iterable[Item]:
    return tqdm(items, title, total, leave=False, unit=unit, delay=1, disable=None)
