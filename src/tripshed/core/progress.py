"""Progress bars on standard error, one for the stage that is running."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

T = TypeVar("T")

log = logging.getLogger("tripshed")
console = Console(stderr=True)
_running: ContextVar[tuple[Progress, TaskID] | None] = ContextVar("stage", default=None)


@contextmanager
def stage(label: str, *, quiet: bool) -> Iterator[None]:
    """Show a bar while the block runs, then log its time. A stage inside another is part of it."""
    if _running.get() is not None:
        yield
        return
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=quiet or not console.is_terminal,
    )
    started = time.perf_counter()
    token = _running.set((bar, bar.add_task(label, total=None)))
    try:
        if not bar.disable:
            bar.start()
        yield
    finally:
        if not bar.disable:
            bar.stop()
        _running.reset(token)
    seconds = time.perf_counter() - started
    log.info("%s: %.1f s", label, seconds, extra={"stage": label, "seconds": seconds})


def tracked(results: Iterable[T], total: int) -> Iterator[T]:
    """Fill the running stage's bar as results arrive."""
    running = _running.get()
    for done, result in enumerate(results, start=1):
        if running:
            running[0].update(running[1], completed=done, total=total + 1)
        yield result
