"""The one way tripshed compiles: serial Numba kernels that release the GIL, cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from tripshed.core.progress import log

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function on first use. Floating-point arithmetic stays exact and in order."""
    return _compile(function)


def inlined(function: F) -> F:
    """Compile a small helper into each kernel that calls it, which spares reference counting."""
    return _compile(function, inline="always")


def _compile(function: F, **flags: object) -> F:
    compiled = numba.njit(function, nogil=True, error_model="numpy", **flags)
    # Numba raises where no folder is writable. Compiling on every run is then the only way.
    with suppress(RuntimeError):
        compiled.enable_caching()
        _watch_callees(compiled)
    return cast(F, compiled)


def _watch_callees(compiled: Any) -> None:
    """Make the cache stale when a file changes that this kernel's module imports kernels from.

    Numba stamps a cached kernel with its own file only, though its callees are compiled into it.
    """
    callees = {
        name: other._cache._cache_file._source_stamp
        for name, other in compiled.py_func.__globals__.items()
        if isinstance(other, numba.core.dispatcher.Dispatcher)
        and other.py_func.__module__ != compiled.py_func.__module__
        and hasattr(other._cache, "_cache_file")
    }
    index = compiled._cache._cache_file
    index._source_stamp = (index._source_stamp, sorted(callees.items()))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains, once, why a first run is slow."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("tripshed"):
            self.given = True
            log.info("Compiling for this machine. Later runs reuse the result and start faster.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
