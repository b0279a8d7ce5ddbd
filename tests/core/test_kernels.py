import os
import subprocess
import sys

CALLEE = """
from tripshed.core.kernels import kernel

@kernel
def answer():
    return {}
"""
CALLER = """
from callee import answer
from tripshed.core.kernels import kernel

@kernel
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()))
"""


def ask(folder, **environment):
    command = [sys.executable, "-B", "-c", "import caller"]
    return subprocess.check_output(
        command, cwd=folder, env=os.environ | environment, text=True
    ).split()


def test_the_cache_serves_until_a_callee_in_another_file_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert ask(tmp_path) == ["1", "0"]
    assert ask(tmp_path) == ["1", "1"]
    (tmp_path / "callee.py").write_text(CALLEE.format(22))
    assert ask(tmp_path) == ["22", "0"]


def test_kernels_run_where_no_folder_is_writable(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    # A file in the place of each folder stops even a user who may write anywhere.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert ask(tmp_path, **folders) == ["1", "0"]
