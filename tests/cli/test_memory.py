import sys

import numpy as np

import tripshed as ts
from benchmarks.harness import process


def test_eleven_million_fixes_stay_within_one_gigabyte(real_data, tmp_path):
    logs = real_data / "san-francisco" / "cabs", "--columns", "lat,lon,status,time"
    machine = "--memory", 1, "--threads", 32
    cost = process(sys.executable, "-m", "tripshed", "districts", *logs, *machine, "-o", tmp_path)
    assert cost.peak_gb < 1
    assert ts.load(tmp_path).summary["inputs"]["trips"]["rows"]["read"] == 11_219_955


def test_a_job_that_cannot_fit_stops(tripshed, town_trips, tmp_path):
    held = np.ones(10**9, np.uint8)
    outcome = tripshed("districts", town_trips, "--memory", held.nbytes / 1e9, "-o", "o", status=2)
    assert "needs more than --memory 1" in outcome.stderr
    assert not list(tmp_path.iterdir())
