"""Every command beside its API twin, from a small job to ten times the usual one."""

import logging
import os
import sys
import tempfile
import threading
from pathlib import Path
from unittest import mock

import psutil

import tripshed as ts
from benchmarks.harness import (
    DATA,
    SAN_FRANCISCO,
    TRIPSHED,
    cached,
    main,
    process,
    side_by_side,
    table,
)
from tripshed.datasets.city import simulate_city
from tripshed.datasets.files import CityFiles, write_city
from tripshed.datasets.options import CityOptions

SAN_FRANCISCO_INPUTS = {
    "columns": "lat,lon,status,time",
    "roads": SAN_FRANCISCO / "roads" / "stclines.shp",
    "checkins": SAN_FRANCISCO / "checkins.csv",
    "plan": SAN_FRANCISCO / "neighborhoods.geojson",
}
# Runs one call in a fresh process, as a script would, and saves what the command would.
TWIN = """
import sys, tripshed as ts
name, source, output, *pairs = sys.argv[1:]
options = dict(pair.removeprefix("--").split("=", 1) for pair in pairs)
if name == "inspect":
    print(ts.inspect(source, **options))
elif name == "trips":
    ts.save_trips(ts.read_trips(source, **options), output)
elif name == "compare":
    ts.compare(*source.split("|")).save(output)
else:
    getattr(ts, name if name == "run" else "find_" + name)(source, **options).save(output)
"""


def start():
    """`--help` against starting Python, and the demo before and after compiling."""
    costs = side_by_side(
        {
            "python": lambda: process(sys.executable, "-c", ""),
            "help": lambda: process(*TRIPSHED, "--help"),
        },
        rounds=15,
    )
    python, helped = costs["python"].seconds, costs["help"].seconds
    header = ["Python, s", "--help, s", "Ratio", "Target"]
    table("Starting", header, [[python, helped, helped / python, "under 25"]])
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder),
    ):
        runs = {
            name: process(*TRIPSHED, "demo", "-o", Path(folder) / name) for name in ("cold", "warm")
        }
    rows = [[name, cost.seconds, cost.peak_gb] for name, cost in runs.items()]
    table("The demo", ["Compiled kernels", "Seconds", "Peak GB"], rows)


def stages():
    """All of San Francisco from raw logs to the report, stage by stage."""
    rows, peak, done = [], [0], threading.Event()

    class Recorder(logging.Handler):
        def emit(self, record):
            if hasattr(record, "seconds"):
                rows.append([record.stage, record.seconds, peak[0] / 1e9])
                peak[0] = 0

    def watch():
        while not done.wait(0.01):
            peak[0] = max(peak[0], psutil.Process().memory_info().rss)

    log = logging.getLogger("tripshed")
    log.setLevel(logging.INFO)
    log.addHandler(Recorder())
    threading.Thread(target=watch, daemon=True).start()
    with tempfile.TemporaryDirectory() as folder:
        ts.run(SAN_FRANCISCO / "cabs", **SAN_FRANCISCO_INPUTS).save(folder)
        done.set()
        whole = command("run", SAN_FRANCISCO / "cabs", Path(folder) / "out", SAN_FRANCISCO_INPUTS)
    rows.append(["The whole command", whole.seconds, whole.peak_gb])
    table("San Francisco", ["Stage", "Seconds", "Peak GB"], rows)


def real():
    """Each command on real inputs."""
    formats, manhattan = DATA / "formats", DATA / "manhattan"
    new_york = {"checkins": formats / "nyc-checkins.csv"}
    jobs = {
        "one cab": ("inspect", next((SAN_FRANCISCO / "cabs").iterdir()), {}),
        "San Francisco": ("trips", SAN_FRANCISCO / "cabs", {"columns": "lat,lon,status,time"}),
        "Manhattan": ("communities", manhattan / "trips.csv", {"roads": manhattan / "roads.gpkg"}),
        "Porto": ("patterns", formats / "porto-polylines.csv", {}),
        "New York": ("districts", formats / "nyc-2013-trips.csv", new_york),
        "Santiago": ("districts", DATA / "santiago" / "trips.parquet", {}),
    }
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [name, label, *both(name, source, Path(folder) / f"{label}.parquet", options)]
            for label, (name, source, options) in jobs.items()
        ]
    table("Real inputs", ["Command", "Input", *BOTH], rows)


def small():
    """A town."""
    simulated(10_000, 4_000)


def usual():
    """A week of a city's taxis."""
    simulated(100_000, 16_000)


def tenfold():
    """Ten times the trips on ten times the streets."""
    simulated(1_000_000, 160_000)


def simulated(trips, segments):
    def write(path):
        write_city(simulate_city(CityOptions(trips=trips, segments=segments)), path)

    city = CityFiles.within(cached(f"city-{trips}-{segments}", write))
    evidence = {"checkins": city.checkins, "plan": city.plan}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        saved = folder / "trips.parquet"
        jobs = {
            "inspect": (next(city.logs.iterdir()), {}),
            "trips": (city.logs, {}),
            "communities": (saved, {"roads": city.roads}),
            "patterns": (saved, {}),
            "districts": (saved, evidence),
            "compare": (f"{folder / 'districts'}|{folder / 'api-districts'}", {}),
        }
        rows = [
            [name, *both(name, source, saved if name == "trips" else folder / name, options)]
            for name, (source, options) in jobs.items()
        ]
    table(f"{trips:,} simulated trips on {segments:,} segments", ["Command", *BOTH], rows)


BOTH = ("Command, s", "API, s", "Peak GB")


def both(name, source, output, options):
    flags = [f"--{key}={value}" for key, value in options.items()]
    typed = command(name, source, output, options)
    twin = output.with_name(f"api-{output.name}")
    called = process(sys.executable, "-c", TWIN, name, source, twin, *flags)
    return typed.seconds, called.seconds, max(typed.peak_gb, called.peak_gb)


def command(name, source, output, options):
    flags = [f"--{key}={value}" for key, value in options.items()]
    target = [] if name == "inspect" else ["-o", output]
    return process(*TRIPSHED, name, *str(source).split("|"), *flags, *target)


if __name__ == "__main__":
    main(start, stages, real, small, usual, tenfold)
