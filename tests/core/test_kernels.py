import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tripshed

CALLER = """
import numba

from tripshed.constant import ANSWER
from tripshed.core.kernels import kernel

@kernel
def ask():
    return ANSWER

hits = lambda: sum(ask.stats.cache_hits.values()) if hasattr(ask, "stats") else "interpreted"
print(ask(), hits(), numba.config.CACHE_LOCATOR_CLASSES)
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with a kernel that returns a constant of another module."""
    copy = tmp_path / "tripshed"
    source = Path(tripshed.__file__).parent
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "caller.py").write_text(CALLER)
    (copy / "constant.py").write_text("ANSWER = 1")
    return copy


def ask(package, **environment):
    command = [sys.executable, "-B", "-c", "import tripshed.caller"]
    return subprocess.check_output(
        command, cwd=package.parent, env=os.environ | environment, text=True
    ).split()


def test_the_cache_serves_until_any_source_of_the_package_changes(package):
    assert ask(package) == ["1", "0"]
    assert ask(package) == ["1", "1"]
    (package / "constant.py").write_text("ANSWER = 22")
    assert ask(package) == ["22", "0"]


def test_kernels_run_where_no_folder_is_writable(package):
    # A file in the place of each folder stops even a user who may write anywhere.
    blocked = package / "__pycache__"
    blocked.touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert ask(package, **folders) == ["1", "0"]


def test_kernels_run_as_plain_python_when_compiling_is_switched_off(package):
    assert ask(package, NUMBA_DISABLE_JIT="1") == ["1", "interpreted"]
