"""Map matching against fastmm and Valhalla: accuracy, speed and memory."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import psutil
import shapely

import tripshed as ts
from benchmarks.harness import (
    DATA,
    SAN_FRANCISCO,
    TRIPSHED,
    main,
    process,
    san_francisco_trips,
    table,
)
from benchmarks.matching_peers import VALHALLA_PYTHON, FastMM, Tripshed, Valhalla
from tests.matching import drives
from tripshed.core.workers import Workers
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.datasets.streets import LatticePoints
from tripshed.trips.paths import Paths

ROADS = SAN_FRANCISCO / "roads" / "osm.parquet"
# The peers are slow, so they match a sample.
PEER_TRIPS = 3000
# How far fastmm's table of shortest paths reaches.
TABLE_M = 3000
# Where the true route is known, each peer is given the best of its settings for each figure.
FASTMM_SETTINGS = [
    {"candidates": 4, "radius_m": 50, "error_m": 20, "reverse_m": 20},
    {"candidates": 8, "radius_m": 50, "error_m": 10, "reverse_m": 0},
    {"candidates": 16, "radius_m": 50, "error_m": 5, "reverse_m": 50},
    {"candidates": 16, "radius_m": 100, "error_m": 20, "reverse_m": 50},
    {"candidates": 16, "radius_m": 100, "error_m": 50, "reverse_m": 50},
]
# Of ten settings, the fastest in San Francisco, and within 0.2 points of the most accurate.
FASTMM = FASTMM_SETTINGS[0]
VALHALLA = {"gps_accuracy": 10, "search_radius": 50, "beta": 10, "turn_penalty_factor": 500}
VALHALLA_SETTINGS = VALHALLA, {}


@cache
def city():
    """Return San Francisco's roads, and the trips that start and end within 200 m of them."""
    roads, trips = ts.read_roads(ROADS), ts.read_trips(san_francisco_trips())
    origins, destinations = roads.locate(trips, Workers(quiet=True))
    return roads, trips.take((origins >= 0) & (destinations >= 0))


def sample_of(trips, count=PEER_TRIPS):
    return trips.random_keys(seed=1) < count / len(trips)


def hide_fixes(trips):
    """Hide every other fix, but no trip's last. Return the trips, and which fixes are hidden."""
    paths = trips.paths
    hidden = (np.arange(len(paths.lon)) - np.repeat(paths.offsets[:-1], paths.sizes)) % 2 == 1
    hidden[paths.offsets[1:] - 1] = False
    return replace(trips, paths=paths.keeping(~hidden)), hidden


def recovered(roads, trips, lines):
    """Return the share of the hidden fixes within 25 m of their route, and the routes' length."""
    paths, (_, hidden) = trips.paths, hide_fixes(trips)
    points = shapely.points(*roads.projection.to_metres(paths.lon[hidden], paths.lat[hidden]))
    distance_m = shapely.distance(points, np.repeat(lines, paths.sizes_with(hidden)))
    return float(np.mean(distance_m <= 25)), float(np.nansum(shapely.length(lines)))


def hidden_fixes():
    """The costs are learnt from the thinned trips alone. All matchers are scored on one sample."""
    roads, trips = city()
    chosen, (thinned, _) = sample_of(trips), hide_fixes(trips)
    sample, thinned_sample = trips.take(chosen), thinned.take(chosen)
    lines = {
        "tripshed": Tripshed(roads).match(thinned).lines[chosen],
        "tripshed, no learning": Tripshed(roads).match(thinned_sample, learn_costs=False).lines,
        "fastmm": FastMM(roads, TABLE_M).match(thinned_sample, **FASTMM).lines,
    }
    if VALHALLA_PYTHON:
        lines["Valhalla"] = Valhalla(roads).match(thinned_sample, **VALHALLA).lines
    scores = {name: recovered(roads, sample, each) for name, each in lines.items()}
    table(
        "Every other fix hidden (target: 85%, at most 1.02 times as long)",
        ("Matcher", "Hidden fixes within 25 m", "Length over fastmm's"),
        [
            (name, f"{share:.1%}", f"{length_m / scores['fastmm'][1]:.3f}")
            for name, (share, length_m) in scores.items()
        ],
    )


def command_cpu_s(trips):
    with tempfile.TemporaryDirectory() as folder:
        ts.save_trips(trips, saved := f"{folder}/trips.parquet")
        before = os.times()
        process(*TRIPSHED, "traffic", saved, "--roads", ROADS, "-o", f"{folder}/out")
        after = os.times()
    user_s = after.children_user - before.children_user
    return user_s + after.children_system - before.children_system


def speed():
    """Our time includes indexing, learning and projecting. The peers' is matching alone."""
    roads, trips = city()
    sample = trips.take(sample_of(trips))
    fixes, sample_fixes = len(trips.paths.lon), len(sample.paths.lon)
    ts.match_trips(sample, roads, quiet=True)
    started = time.process_time()
    ts.match_trips(trips, roads, threads=1, quiet=True)
    rates = {"tripshed": fixes / (time.process_time() - started)}
    with tempfile.TemporaryDirectory() as folder:
        peer = FastMM(roads, TABLE_M, folder)
    rates["fastmm"] = sample_fixes / peer.match(sample, **FASTMM).seconds
    if VALHALLA_PYTHON:
        few = trips.take(sample_of(trips, PEER_TRIPS // 10))
        rates["Valhalla"] = len(few.paths.lon) / Valhalla(roads).match(few, **VALHALLA).seconds
    table(
        f"Speed on {fixes:,} fixes (target: 5 times fastmm)",
        ("Matcher", "Fixes a CPU second", "Over fastmm"),
        [(name, rate, rate / rates["fastmm"]) for name, rate in rates.items()],
    )

    # The first run compiles.
    command_cpu_s(sample)
    ours_s = command_cpu_s(trips)
    matching_s = fixes / rates["fastmm"]
    table(
        "The whole of `tripshed traffic`, in CPU seconds (target: a third)",
        ("tripshed", "fastmm preparing", "fastmm matching, at its rate", "Ratio"),
        [(ours_s, peer.preparing_s, matching_s, ours_s / (peer.preparing_s + matching_s))],
    )


def least_error(matcher, settings, cases):
    """Return the mean error over `(trips, true routes)` cases, at the best of the settings."""

    def error(trips, routes, setting):
        return drives.route_error(matcher.roads, matcher.match(trips, **setting).driven, routes)

    return min(np.mean([error(*case, setting) for case in cases]) for setting in settings)


def seattle():
    """Each row is the mean over up to ten evenly spaced starting fixes."""
    roads, path, route = drives.seattle(DATA / "seattle")
    matchers = {
        "tripshed": (Tripshed(roads), [{}]),
        "fastmm": (FastMM(roads, TABLE_M), FASTMM_SETTINGS),
    }
    if VALHALLA_PYTHON:
        matchers["Valhalla"] = Valhalla(roads), VALHALLA_SETTINGS
    # Thinning loses the two ends of the drive, which no matcher can find.
    true_m = roads.links["length_m"][route].sum()
    timed = ts.match_trips(drives.thinned(path, 1), roads, quiet=True).traversals
    rows = []
    for every, target in ((1, "0.5%"), (10, "1%"), (30, "2%"), (60, "4%")):
        starts = range(0, every, max(1, every // 10))
        cases = [(drives.thinned(path, every, start), [route]) for start in starts]
        errors = [least_error(*each, cases) for each in matchers.values()]
        spans_s = [trips.paths.elapsed_s[[0, -1]] for trips, _ in cases]
        seen_m = np.interp(
            spans_s, timed["entered_s"] + timed["seconds"], timed["metres"].cumsum(), left=0
        )
        unseen = 1 - np.diff(seen_m).mean() / true_m
        rows.append((every, target, *(f"{each:.2%}" for each in (*errors, unseen))))
    header = "Seconds between fixes", "Target", *matchers, "Beyond the first and last fix"
    table("Seattle: length missed plus added, over the true length", header, rows)


def other_roads():
    """Simulated drives with known routes, on roads that no setting was chosen on."""
    networks = {
        "Chengdu": DATA / "formats" / "chengdu.osm.pbf",
        "Shenzhen": DATA / "formats" / "shenzhen-osmnx.graphml",
        "San Francisco, no directions": SAN_FRANCISCO / "roads" / "stclines.shp",
        "The simulated city": simulate_city(CityOptions(trips=2500, segments=1500)).streets,
    }
    kinds = (1, 5), (15, 10), (30, 20), (120, 10)
    rows = []
    for name, source in networks.items():
        roads, cells = ts.read_roads(source), []
        # No step of these drives is longer than 1,080 m.
        matchers = (Tripshed(roads), [{}]), (FastMM(roads, table_m=1500), FASTMM_SETTINGS)
        for interval_s, noise_m in kinds:
            case = drives.random_drives(roads, min(200, 10 * interval_s), interval_s, noise_m)
            cells.append("{:.1%} ({:.1%})".format(*(least_error(*m, [case]) for m in matchers)))
        rows.append((name, *cells))
    header = [f"{interval_s} s, {noise_m} m" for interval_s, noise_m in kinds]
    table("Length missed plus added: tripshed (fastmm)", ("Roads", *header), rows)


def memory():
    """Match 5 million short trips on 500,000 directed edges, and watch the resident memory."""
    city = simulate_city(CityOptions(trips=2500, segments=255_000))
    roads, count, rng = ts.read_roads(city.streets), 5_000_000, np.random.default_rng(0)
    # Each trip drives 1.5 km along a street, with a fix every 500 m.
    column = rng.uniform(0, city.lattice.columns - 11, (count, 1)) + np.linspace(0, 9.4, 4)
    row = np.repeat(rng.integers(city.lattice.rows, size=count), 4).astype(float)
    lon, lat = city.lattice.to_degrees(LatticePoints(column.ravel(), row))
    lon, lat = (axis + rng.normal(0, 1e-4, len(axis)) for axis in (lon, lat))
    elapsed_s = np.tile(np.arange(4) * 60.0, count)
    trips = drives.trips_along(Paths.of_sizes(np.full(count, 4), lon, lat, elapsed_s))
    del column, row
    me, started = psutil.Process(), time.process_time()
    before = peak = me.memory_info().rss
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(ts.match_trips, trips, roads, quiet=True)
        while not running.done():
            time.sleep(0.02)
            peak = max(peak, me.memory_info().rss)
    matches = running.result()
    table(
        "Memory (target: under 4 GB beyond the trips)",
        ("Edges", "Trips", "Traversals", "Matched share", "CPU seconds", "GB beyond the inputs"),
        [
            (
                len(roads.edges),
                count,
                len(matches.traversals),
                matches.summary["scores"]["matched_share"],
                time.process_time() - started,
                (peak - before) / 1e9,
            )
        ],
    )


if __name__ == "__main__":
    main(seattle, hidden_fixes, speed, other_roads, memory)
