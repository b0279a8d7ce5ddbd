"""A run that is interrupted, killed or out of room leaves the earlier result as it was."""

import os
import signal
import subprocess
import sys

import pytest

import tripshed as ts
from tests.conftest import contents

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals and limits are those of POSIX")

# Says when it has begun, and then works for far longer than the test waits.
ENDLESS_KERNEL = """
import numba, tripshed.api.study as study

@numba.njit("void()", nogil=True)
def spin():
    x = 0.5
    while x < 2:
        x = 3.9 * x * (1 - x)

def task(item):
    print("begun", flush=True)
    spin()

study.find_districts = lambda trips, options, workers, **_: workers.map(task, range(4))
"""
STALLED_WRITING = """
import time, tripshed.report.page as page

def stall(*_, **__):
    print("begun", flush=True)
    time.sleep(600)

page.render_report = stall
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))"


@pytest.fixture
def earlier(town_result, tmp_path):
    return town_result.districts.save(tmp_path / "out").parent


def start(preamble, *words):
    script = f"{preamble}\nfrom tripshed.cli.app import main\nmain()"
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(str, words), "--overwrite", "--quiet"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell hands a background job an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize(
    ("preamble", "how"),
    [(ENDLESS_KERNEL, "SIGINT"), (STALLED_WRITING, "SIGINT"), (STALLED_WRITING, "SIGTERM")],
    ids=["in a kernel", "while writing", "a polite kill"],
)
def test_ctrl_c_waits_for_no_task_and_leaves_nothing_behind(earlier, town_trips, preamble, how):
    before = contents(earlier.parent)
    with start(preamble, "districts", town_trips, "-o", earlier) as process:
        try:
            assert "begun" in process.stdout.readline()
            process.send_signal(getattr(signal, how))
            _, messages = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "Traceback" not in messages
    assert contents(earlier.parent) == before


def test_a_kill_leaves_nothing_that_looks_finished(earlier, town_trips, town_result):
    before = contents(earlier)
    with start(STALLED_WRITING, "districts", town_trips, "-o", earlier) as process:
        assert "begun" in process.stdout.readline()
        process.kill()
    after = contents(earlier)
    assert before.items() <= after.items()
    left = after.keys() - before.keys()
    assert all(name.startswith(".tripshed-unfinished-") for name in left)
    assert not any(name.endswith(("summary.json", "report.html")) for name in left)
    town_result.districts.save(earlier, overwrite=True)
    assert ts.load(earlier).kind == "districts"


@pytest.mark.parametrize("raw", [False, True], ids=["while writing", "while reading logs"])
def test_a_full_disk_is_named_and_changes_nothing(earlier, town, town_trips, raw):
    before = contents(earlier.parent)
    with start(FULL_DISK, "districts", town.logs if raw else town_trips, "-o", earlier) as process:
        _, message = process.communicate()
    assert process.returncode == 2, message
    assert ("is full" if raw else "File too large") in message
    assert contents(earlier.parent) == before


def test_an_unwritable_place_is_refused_before_any_input_is_read(tripshed, tmp_path):
    (tmp_path / "file").touch()
    outcome = tripshed("run", "nowhere.csv", "-o", "file/out", status=2)
    assert "Cannot write file/out" in outcome.stderr


def test_a_read_only_folder_is_refused(tripshed, earlier, town_trips, monkeypatch):
    def denied(*_, **__):
        raise PermissionError(13, "Permission denied")

    # File modes do not bind the superuser, as whom CI runs.
    before = contents(earlier)
    monkeypatch.setattr(os, "mkdir", denied)
    outcome = tripshed("districts", town_trips, "-o", earlier, "--overwrite", status=2)
    assert "Permission denied" in outcome.stderr
    assert contents(earlier) == before
