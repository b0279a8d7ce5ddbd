"""Tasks on a Dask cluster. Dask schedules them, and runs again what a lost worker held."""

import pickle
import warnings
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tripshed import __version__
from tripshed.core.errors import OptionError

CONNECT_TIMEOUT_S = 5
POLL_S = 2.0
# Long enough for Dask to restart a worker that died.
WORKER_RETURN_TIMEOUT_S = 60


class Cluster:
    """A connection to a Dask scheduler whose workers all run this version of tripshed."""

    def __init__(self, scheduler: Any) -> None:
        self.client = _connect(scheduler) if isinstance(scheduler, str) else scheduler
        if self.client is not scheduler:
            weakref.finalize(self, self.client.close)
        try:
            self.client.wait_for_workers(1, timeout=CONNECT_TIMEOUT_S)
        except TimeoutError as error:
            raise OptionError(
                "The cluster at --scheduler has no workers. Start some with `dask worker ADDRESS`."
            ) from error
        self._require(
            f"does not have tripshed {__version__}. Install it on every worker.",
            lambda: __import__("tripshed").__version__,
            __version__,
        )

    @property
    def threads(self) -> int:
        """The number of tasks that the cluster runs at once."""
        return max(1, int(sum(self.client.nthreads().values())))

    def check_reaches(self, path: Path) -> None:
        """Refuse a file or folder that some worker cannot see."""
        self._require(
            f"cannot reach {path}. Keep the inputs and --scratch-dir on a disk that every worker "
            "has at the same path.",
            path.absolute().exists,
            True,
        )

    @contextmanager
    def submitter(self, job: Callable[[Any], Any]) -> Iterator[Callable[[Any], Any]]:
        """Send a job once, and lend a function that starts it on an item and returns a future."""
        with warnings.catch_warnings():
            # Dask advises scattering large inputs, but cannot restore those when a worker dies.
            warnings.filterwarnings("ignore", "Sending large graph")
            sent = self.client.submit(pickle.loads, pickle.dumps(job), pure=False)
            # Pickled, an item is safe from Dask, which looks for its own keys inside containers.
            yield lambda item: _Task(
                self.client, self.client.submit(_start, sent, pickle.dumps(item), pure=False)
            )

    def _require(self, complaint: str, probe: Callable[[], object], expected: object) -> None:
        for worker, answer in self.client.run(probe, on_error="return").items():
            # A worker that is just leaving fails to answer, and its tasks will go to the others.
            if answer != expected and not isinstance(answer, OSError):
                raise OptionError(f"The worker at {worker} {complaint}")


@dataclass(frozen=True)
class _Task:
    """A Dask future that says why its result will not come, and does not wait for ever."""

    client: Any
    future: Any

    def result(self) -> Any:
        from distributed import KilledWorker

        try:
            while not self._finishes_soon():
                self._require_a_worker()
            return self.future.result()
        except KilledWorker as error:
            raise OptionError(
                "Workers of the cluster at --scheduler died one after another on the same task, "
                "most often for lack of memory. See their logs, and give them more with "
                "`dask worker --memory-limit`."
            ) from error
        except CancelledError as error:
            raise OptionError(
                "The cluster at --scheduler stopped or cancelled the job. See that its scheduler "
                "is running, and run this again."
            ) from error

    def _finishes_soon(self) -> bool:
        try:
            self.future.exception(timeout=POLL_S)
        except TimeoutError:
            return False
        return True

    def _require_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=WORKER_RETURN_TIMEOUT_S)
        except OSError as error:
            raise OptionError(
                "Every worker has left the cluster at --scheduler, and none came back. "
                "Start some with `dask worker ADDRESS`, and run this again."
            ) from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise OptionError(
            '--scheduler needs Dask. In the tripshed folder, run: pip install ".[cluster]"'
        ) from error
    try:
        return Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or leave "
            "--scheduler out to run on this machine."
        ) from error


def _start(job: Callable[[Any], Any], item: bytes) -> Any:
    return job(pickle.loads(item))
