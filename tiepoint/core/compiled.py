"""Compile hot loops with numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The loop lets go of the interpreter, and is cached on disk wherever numba can write."""

    def compile_loop(loop: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(loop)
        except RuntimeError:  # A read-only install, and no home.
            return njit(nogil=True, **options)(loop)

    return compile_loop
