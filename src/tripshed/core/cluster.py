"""Tasks on a Dask cluster. Dask schedules them, and runs again what a lost worker held."""

import pickle
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tripshed import __version__
from tripshed.core.errors import OptionError

CONNECT_TIMEOUT_S = 5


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
            yield lambda item: self.client.submit(_start, sent, pickle.dumps(item), pure=False)

    def _require(self, complaint: str, probe: Callable[[], object], expected: object) -> None:
        for worker, answer in self.client.run(probe, on_error="return").items():
            # A worker that is just leaving fails to answer, and its tasks will go to the others.
            if answer != expected and not isinstance(answer, OSError):
                raise OptionError(f"The worker at {worker} {complaint}")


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
