"""Where work runs. Analyses hand independent tasks to `Workers` and never start a thread."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any, TypeVar

from tripshed.core import progress
from tripshed.core.cluster import Cluster
from tripshed.core.errors import OptionError, OutputError
from tripshed.core.options import Options, option
from tripshed.core.temporary import private_folder

R = TypeVar("R")

TASKS_AHEAD_PER_THREAD = 3
USUAL_MEMORY_GB = 3.0
LIBRARIES_GB = 0.6
GB_PER_THREAD = 0.15


@dataclass(frozen=True, kw_only=True)
class Workers(Options):
    """Which machines a job may use, and how much of them. No result depends on any of it."""

    threads: int | None = option(
        None, "Threads to use. Default: one for each core.", at_least=1, at_most=1024
    )
    memory: float | None = option(
        None,
        "Most memory for this process, in GB. Work is cut to fit, and a job that cannot fit stops.",
        at_least=1,
        metavar="GB",
    )
    scheduler: str | Any | None = option(
        None, "Run on the Dask cluster at this address.", metavar="ADDRESS"
    )
    scratch_dir: str | Path | None = option(
        None,
        "Folder for fixes that spill to disk. On a cluster, one that every worker reaches.",
        metavar="DIR",
    )
    quiet: bool = option(False, "Show no progress.")

    @property
    def thread_count(self) -> int:
        """The number of tasks that run at once on this machine."""
        wanted = self.threads or os.cpu_count() or 1
        if self.memory is None:
            return wanted
        return min(wanted, int((self.memory - LIBRARIES_GB) / GB_PER_THREAD))

    @property
    def memory_gb(self) -> float:
        """The memory that work is sized for, whether or not it is a cap."""
        return self.memory or USUAL_MEMORY_GB

    @cached_property
    def cluster(self) -> Cluster | None:
        """The cluster behind `scheduler`, an address or a Dask client, connected on first use."""
        return None if self.scheduler is None else Cluster(self.scheduler)

    @contextmanager
    def stage(self, label: str) -> Iterator[None]:
        """Show a named step of the job while it runs, and log how long it took."""
        with progress.stage(label, quiet=self.quiet):
            yield
        self._hold_to_memory()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Lend a folder that every worker can reach, and remove it afterwards."""
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(private_folder(Path(self.scratch_dir or gettempdir())))
            except OSError as error:
                raise OutputError(
                    f"Cannot write to {self.scratch_dir or 'the temporary folder'}: "
                    f"{error.strerror}. Name another with --scratch-dir."
                ) from error
            if self.cluster:
                self.cluster.check_reaches(folder)
            yield folder

    def map(self, task: Callable[..., R], items: Sequence[Any], *shared: Any) -> list[R]:
        """Return `task(*shared, item)` for each item, in order.

        A task may run on another machine, and more than once. So it is a module-level function
        that changes none of its arguments and draws randomness only from a seed in its item.
        It should end within a second or so, since Ctrl-C does not interrupt a kernel.
        """
        return list(self.stream(task, items, *shared))

    def stream(self, task: Callable[..., R], items: Sequence[Any], *shared: Any) -> Iterator[R]:
        """Yield what `map` returns, holding only a few finished results at a time."""
        executor = self.cluster or _Threads(self.thread_count)
        with executor.submitter(partial(task, *shared)) as submit:
            results = _in_order(submit, items, TASKS_AHEAD_PER_THREAD * executor.threads)
            for result in progress.counted(results, len(items)):
                self._hold_to_memory()
                yield result

    def _hold_to_memory(self) -> None:
        """Stop a job whose trips and results, which cannot spill to disk, have passed the cap."""
        if self.memory is None:
            return
        import psutil

        if psutil.Process().memory_info().rss > self.memory * 1e9:
            raise OptionError(
                f"This job needs more than --memory {self.memory:g}. Raise that, or select fewer "
                "trips with --dates, --days, --hours or --area."
            )


@dataclass(frozen=True)
class _Threads:
    """The executor for this machine, with the interface of `Cluster`."""

    threads: int

    @contextmanager
    def submitter(self, job: Callable[[Any], Any]) -> Iterator[Callable[[Any], Any]]:
        pool = ThreadPoolExecutor(self.threads, thread_name_prefix="tripshed")
        try:
            yield lambda item: pool.submit(job, item)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], ahead: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) >= ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
