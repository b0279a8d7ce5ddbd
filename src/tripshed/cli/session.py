"""What surrounds every command: messages on standard error, exit codes and Ctrl-C."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tripshed.core.errors import TripshedError
from tripshed.core.progress import console, log

BAD_INPUT = 2
INTERRUPTED = 130


@contextmanager
def session(*, quiet: bool) -> Iterator[None]:
    """Show the API's messages, and turn its errors into one message and exit code 2."""
    messages = _Messages(logging.WARNING if quiet else logging.INFO)
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    try:
        yield
    except TripshedError as error:
        _say(f"Error: {error}", "red")
        raise SystemExit(BAD_INPUT) from None
    except KeyboardInterrupt:
        _say("Stopped. Any earlier result is as it was.", "yellow")
        # A normal exit would wait for the tasks that are still running.
        os._exit(INTERRUPTED)
    finally:
        log.removeHandler(messages)


def prepare_process() -> None:
    """Set up what only a process of our own may change."""
    # Importing makes a million lasting objects, which the collector would otherwise walk often.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A polite kill tidies up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A Windows pipe would otherwise refuse Chinese names.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _say(record.getMessage(), "dim")


def _say(message: str, style: str) -> None:
    console.print(message, style=style, markup=False, emoji=False, highlight=False, soft_wrap=True)
