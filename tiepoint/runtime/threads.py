"""Overlap the steps of a stream, and share out work that lets go of the interpreter."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")
_END = object()


def prefetch(
    items: Iterable[Item], count: int = 4, stop: Callable[[], None] = lambda: None
) -> Generator[Item, None, None]:
    """The same items, made in another thread, at most `count` before they are needed.

    `stop` is called before that thread is waited for, to end a wait of its own.
    """
    items = iter(items)
    worker = ThreadPoolExecutor(1)
    try:
        pending = deque(worker.submit(next, items, _END) for _ in range(count))
        while (item := pending.popleft().result()) is not _END:
            pending.append(worker.submit(next, items, _END))
            yield cast(Item, item)
    finally:
        stop()
        worker.shutdown(cancel_futures=True)


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    if len(items := list(items)) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(core_count()) as workers:
        return list(workers.map(work, items))
