"""Compile hot loops with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """The loop lets go of the interpreter, and is cached on disk wherever numba can write."""

    def compile_loop(loop: Callable[..., Any]) -> Any:
        dispatcher = njit(nogil=True, **options)(loop)
        with suppress(RuntimeError):  # A read-only install, and no home.
            dispatcher._cache = _QuickCache(loop)
        return dispatcher

    return compile_loop


class _QuickCache(FunctionCache):
    """numba's own first imports its whole compiler and SciPy, for a third of a second. Machine code that
    is compiled already needs only the runtime.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
