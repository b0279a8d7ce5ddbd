"""The one way tripshed compiles: serial Numba kernels that release the GIL, cached on disk."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

from tripshed.core.progress import log

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function on first use. Floating-point arithmetic stays exact and in order."""
    return _compile(function)


def inlined(function: F) -> F:
    """Compile a small helper into each kernel that calls it, which spares reference counting."""
    return _compile(function, inline="always")


def _compile(function: F, **flags: object) -> F:
    compiler = partial(numba.njit, function, nogil=True, error_model="numpy", **flags)
    # The setting is global and is read here, so it is put back for other libraries' functions.
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, _LOCATORS
    try:
        return cast(F, compiler(cache=True))
    except RuntimeError:  # No folder is writable, so each run must compile.
        return cast(F, compiler())
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual


@cache
def _source_digest() -> bytes:
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


class _StampedByPackage:
    """Makes a cached kernel stale when any of the package's source changes.

    Numba watches only a kernel's own file, though callees and constants are compiled into it.
    """

    def get_source_stamp(self) -> bytes:
        return _source_digest()


class _InChosenFolder(_StampedByPackage, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class _BesideTheSource(_StampedByPackage, caching.InTreeCacheLocator):  # type: ignore[misc]
    pass


class _InUsersCache(_StampedByPackage, caching.UserWideCacheLocator):  # type: ignore[misc]
    pass


_LOCATORS = ",".join(
    f"{__name__}.{each.__name__}" for each in (_InChosenFolder, _BesideTheSource, _InUsersCache)
)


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
