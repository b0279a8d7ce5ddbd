"""Temporary folders, and their removal when the process is told to end.

`tempfile` does not serve on Windows. What is made in its folders keeps an owner-only access list
when it is moved out, and where it may not write it tries other names almost for ever.
"""

import ctypes
import secrets
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# A polite kill, a closed terminal, and Ctrl-Break on Windows.
ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
# Windows ends a process five seconds after its console is closed.
REMOVAL_TIMEOUT_S = 4
CTRL_CLOSE_EVENT = 2

_private_folders: set[Path] = set()


@contextmanager
def temporary_folder(parent: Path, prefix: str, mode: int = 0o777) -> Iterator[Path]:
    """Lend a new folder, by default with the access rights of any other, and remove it after."""
    folder = parent.absolute() / f"{prefix}{secrets.token_hex(6)}"
    folder.mkdir(mode)
    try:
        yield folder
    finally:
        _remove(folder)


@contextmanager
def private_folder(parent: Path) -> Iterator[Path]:
    """Lend a folder that only its owner can open, and that goes even if the terminal is closed."""
    with ExitStack() as stack:
        stack.enter_context(_removing_on_signals())
        if sys.platform == "win32":
            stack.enter_context(_removing_on_console_close())
        folder = stack.enter_context(temporary_folder(parent, "tripshed-", 0o700))
        _private_folders.add(folder)
        try:
            yield folder
        finally:
            stack.close()
            _private_folders.discard(folder)


def _remove(folder: Path) -> None:
    """Keep trying, since a task that is still running may add a file or hold one open."""
    deadline = time.monotonic() + REMOVAL_TIMEOUT_S
    while True:
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists() or time.monotonic() > deadline:
            return
        time.sleep(0.01)


def _remove_private_folders() -> None:
    for folder in list(_private_folders):
        _remove(folder)


@contextmanager
def _removing_on_signals() -> Iterator[None]:
    """Tidy up before a signal kills the process. One that the program handles is left to it."""

    def remove_and_die(number: int, _frame: object) -> None:
        _remove_private_folders()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as restore:
        # No other thread may set a handler.
        if threading.current_thread() is threading.main_thread():
            for number in ENDING_SIGNALS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    restore.callback(signal.signal, number, signal.signal(number, remove_and_die))
        yield


if sys.platform == "win32":

    @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_ulong)
    def _on_console_event(event: int) -> bool:
        if event == CTRL_CLOSE_EVENT:
            _remove_private_folders()
        return False

    @contextmanager
    def _removing_on_console_close() -> Iterator[None]:
        """Ask Windows itself, which ends the process before a Python signal handler would run."""
        ctypes.windll.kernel32.SetConsoleCtrlHandler(_on_console_event, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(_on_console_event, False)
