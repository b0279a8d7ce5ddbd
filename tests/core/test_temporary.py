import os
import signal
import subprocess
import sys

import pytest

from tripshed.core.temporary import private_folder, temporary_folder

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and modes are those of POSIX")

HANGS_UP = """
import contextlib, signal, sys
from tripshed.cli.session import prepare_process, session
from tripshed.core.workers import Workers

signal.signal(signal.SIGHUP, signal.{inherited})
if {command_line}:
    prepare_process()
with session(quiet=True), Workers(scratch_dir=sys.argv[1]).scratch() as folder:
    (folder / "fixes").touch()
    signal.raise_signal(signal.SIGHUP)
    assert (folder / "fixes").exists()
"""


@pytest.mark.parametrize(
    ("inherited", "command_line", "status"),
    [("SIG_DFL", True, 130), ("SIG_DFL", False, -1), ("SIG_IGN", True, 0)],
    ids=["command line", "python", "nohup"],
)
def test_a_closed_terminal_leaves_no_fixes(tmp_path, inherited, command_line, status):
    script = HANGS_UP.format(inherited=inherited, command_line=command_line)
    process = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True)
    assert process.returncode == status, process.stderr
    assert not list(tmp_path.iterdir())


def test_signal_handlers_are_given_back(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with private_folder(tmp_path), private_folder(tmp_path):
        pass
    assert signal.getsignal(signal.SIGTERM) == before


def test_only_the_scratch_folder_is_private(tmp_path):
    (tmp_path / "plain").mkdir()
    with private_folder(tmp_path) as private, temporary_folder(tmp_path, "draft-") as draft:
        assert private.stat().st_mode & 0o777 == 0o700
        assert draft.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_file_written_during_removal_goes_too(tmp_path, monkeypatch):
    rmdir = os.rmdir

    def after_a_late_task(*arguments, **keywords):
        monkeypatch.undo()
        (folder / "late").touch()
        rmdir(*arguments, **keywords)

    with private_folder(tmp_path) as folder:
        monkeypatch.setattr(os, "rmdir", after_a_late_task)
    assert not folder.exists()
