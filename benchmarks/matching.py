"""Map matching against fastmm and Valhalla: accuracy, speed and memory."""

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
from tripshed.datasets.streets import Places
from tripshed.roads.network import in_metres
from tripshed.trips.paths import Paths

ROADS = SAN_FRANCISCO / "roads" / "osm.parquet"
# The peers are slow, so they match a sample.
PEER_TRIPS = 3000
# How far fastmm's table of shortest paths reaches.
TABLE_M = 3000
# fastmm's candidates, radius, GPS error and tolerance of reversing. Of ten settings, these were
# the fastest in San Francisco, and within 0.2 points of the most accurate.
FASTMM = 4, 50, 20, 20
# Where the true route is known, each peer is given the best of these for each row.
FASTMM_SETTINGS = FASTMM, (8, 50, 10, 0), (16, 50, 5, 50), (16, 100, 20, 50), (16, 100, 50, 50)
VALHALLA = {"gps_accuracy": 10, "search_radius": 50, "beta": 10, "turn_penalty_factor": 500}
VALHALLA_SETTINGS = VALHALLA, {}


@cache
def city():
    """Return San Francisco's roads, and the trips that start and end within 200 m of them."""
    roads, trips = ts.read_roads(ROADS), ts.read_trips(san_francisco_trips())
    origins, destinations = roads.locate(trips, Workers(quiet=True))
    return roads, trips.take((origins >= 0) & (destinations >= 0))


def sample_of(trips, count=PEER_TRIPS):
    return trips.random_keys(seed=17) < count / len(trips)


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
    matches = ts.match_trips(thinned, roads, quiet=True)
    lines = {
        "tripshed": in_metres(matches.routes.geometry.to_numpy()[chosen], roads.projection),
        "tripshed, no learning": Tripshed(roads).match(thinned_sample, learn_costs=False).lines,
        "fastmm": FastMM(roads, TABLE_M).match(thinned_sample, *FASTMM).lines,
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
    rates["fastmm"] = sample_fixes / peer.match(sample, *FASTMM).seconds
    if VALHALLA_PYTHON:
        rates["Valhalla"] = sample_fixes / Valhalla(roads).match(sample, **VALHALLA).seconds
    table(
        f"Speed on {fixes:,} fixes (target: 5 times fastmm)",
        ("Matcher", "Fixes a CPU second", "Over fastmm"),
        [(name, rate, rate / rates["fastmm"]) for name, rate in rates.items()],
    )

    with tempfile.TemporaryDirectory() as folder:
        ts.save_trips(trips, f"{folder}/trips.parquet")
        started = sum(psutil.Process().cpu_times()[2:4])
        process(
            *TRIPSHED, "traffic", f"{folder}/trips.parquet", "--roads", ROADS, "-o", f"{folder}/out"
        )
        ours_s = sum(psutil.Process().cpu_times()[2:4]) - started
    matching_s = fixes / rates["fastmm"]
    table(
        "The whole of `tripshed traffic`, in CPU seconds (target: a third)",
        ("tripshed", "fastmm preparing", "fastmm matching, at its rate", "Ratio"),
        [(ours_s, peer.preparing_s, matching_s, ours_s / (peer.preparing_s + matching_s))],
    )


def errors_of(matchers, cases):
    """Return each matcher's mean error over `(trips, true metres)` cases, at its best settings."""

    def error(match):
        return np.mean([np.abs(match(trips).driven_m - m).sum() / m.sum() for trips, m in cases])

    ours, peer, valhalla = matchers
    errors = [error(ours.match)]
    errors.append(min(error(lambda t, s=s: peer.match(t, *s)) for s in FASTMM_SETTINGS))
    if valhalla:
        errors.append(min(error(lambda t, s=s: valhalla.match(t, **s)) for s in VALHALLA_SETTINGS))
    return [f"{each:.2%}" for each in errors]


def seattle():
    """Each row is the mean over up to ten evenly spaced starting fixes."""
    roads, path, true_m = drives.seattle(DATA / "seattle")
    matchers = Tripshed(roads), FastMM(roads, TABLE_M), VALHALLA_PYTHON and Valhalla(roads)
    rows = []
    for every, target in ((1, "0.5%"), (10, "1%"), (30, "2%"), (60, "4%")):
        starts = range(0, every, max(1, every // 10))
        cases = [(drives.thinned(path, every, start), true_m) for start in starts]
        rows.append((every, target, *errors_of(matchers, cases)))
    header = "Seconds between fixes", "Target", "tripshed", "fastmm", "Valhalla"
    table("Seattle: length missed plus added, over the true length", header[: len(rows[0])], rows)


def other_roads():
    """Simulated drives with known routes, on roads that no setting was chosen on."""
    networks = {
        "Chengdu": DATA / "formats" / "chengdu.osm.pbf",
        "Shenzhen": DATA / "formats" / "shenzhen-osmnx.graphml",
        "San Francisco, no directions": SAN_FRANCISCO / "roads" / "stclines.shp",
        "The simulated city": simulate_city(CityOptions(trips=2500, segments=1500)).streets,
    }
    cases = (1, 5), (15, 10), (30, 20), (60, 10), (120, 10)
    rows = []
    for name, source in networks.items():
        roads, errors = ts.read_roads(source), []
        for interval_s, noise_m in cases:
            trips, routes = drives.random_drives(roads, 200, interval_s, noise_m)
            errors.append(drives.route_error(ts.match_trips(trips, roads, quiet=True), routes))
        rows.append((name, *(f"{error:.1%}" for error in errors)))
    header = [f"{interval_s} s, {noise_m} m" for interval_s, noise_m in cases]
    table("Length missed plus added, by interval and noise", ("Roads", *header), rows)


def memory():
    """Match 5 million short trips on 500,000 directed edges, and watch the resident memory."""
    city = simulate_city(CityOptions(trips=2500, segments=255_000))
    roads, count, rng = ts.read_roads(city.streets), 5_000_000, np.random.default_rng(0)
    # Each trip drives 1.5 km along a street, with a fix every 500 m.
    column = rng.uniform(0, city.lattice.columns - 11, (count, 1)) + np.linspace(0, 9.4, 4)
    row = np.repeat(rng.integers(city.lattice.rows, size=count), 4).astype(float)
    lon, lat = city.lattice.to_degrees(Places(column.ravel(), row))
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
