"""Compile hot loops with numba."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The loop lets go of the interpreter, and is cached on disk wherever numba can write.

    numba renews its cache only when the loop's own file changes, though it builds in the loops and constants
    that the file imports. It files the cache by the loop's name, so a digest of those joins the name.
    """

    def compile_loop(loop: Callable[..., Any]) -> Any:
        loop.__qualname__ += "_" + hashlib.sha256(b"".join(_built_in(loop.__globals__))).hexdigest()[:8]
        try:
            return njit(nogil=True, cache=True, **options)(loop)
        except RuntimeError:  # A read-only install, and no home.
            return njit(nogil=True, **options)(loop)

    return compile_loop


def _built_in(names: dict[str, Any]) -> Iterator[bytes]:
    """What a module may take from others: constants, and loops, whose names hold their own digests."""
    for name, value in names.items():
        if isinstance(value, ModuleType):
            if value.__name__.startswith("tiepoint.") and value.__file__:
                yield Path(value.__file__).read_bytes()
        elif (loop := getattr(value, "py_func", None)) and loop.__globals__ is not names:
            yield loop.__qualname__.encode() + Path(loop.__code__.co_filename).read_bytes()
        elif name.isupper() and isinstance(value, int | float):
            yield repr(value).encode()
