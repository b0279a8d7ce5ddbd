"""Where work runs. Analyses hand independent tasks to `Workers` and never start a thread."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from tripshed.core import progress
from tripshed.core.options import Options, option

R = TypeVar("R")


@dataclass(frozen=True, kw_only=True)
class Workers(Options):
    """How much of the machine a job may use. No result depends on any of it."""

    threads: int | None = option(None, "Threads to use. Default: one for each core.", at_least=1)
    memory: float = option(3.0, "Memory to stay within, in GB.", at_least=0.5, metavar="GB")
    quiet: bool = option(False, "Show no progress.")

    @property
    def thread_count(self) -> int:
        """The number of tasks that run at once on this machine."""
        return self.threads or os.cpu_count() or 1

    def stage(self, label: str) -> AbstractContextManager[object]:
        """Show a named step of the job while it runs, and log how long it took."""
        return progress.stage(label, quiet=self.quiet)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Lend a folder that every worker can reach, and remove it afterwards."""
        with TemporaryDirectory(prefix="tripshed-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def map(self, task: Callable[..., R], items: Sequence[Any], *shared: Any) -> list[R]:
        """Return `task(*shared, item)` for each item, in order.

        A task may run on another machine, and more than once. So it is a module-level function
        that changes none of its arguments and draws randomness only from a seed in its item.
        It should end within a second or so, since Ctrl-C does not interrupt a kernel.
        """
        return list(self.stream(task, items, *shared))

    def stream(self, task: Callable[..., R], items: Sequence[Any], *shared: Any) -> Iterator[R]:
        """Yield what `map` returns, holding only a few finished results at a time."""
        results = _on_threads(task, items, shared, self.thread_count)
        with closing(results):
            yield from progress.counted(results, len(items))


def _on_threads(
    task: Callable[..., R], items: Sequence[Any], shared: tuple[Any, ...], threads: int
) -> Generator[R, None, None]:
    pool = ThreadPoolExecutor(threads, thread_name_prefix="tripshed")
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(task, *shared, item))
            if len(running) >= 3 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
