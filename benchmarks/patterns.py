"""Travel patterns: their usefulness, their rivals and their speed. Needs traj-dist-rs."""

import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import shapely
from sklearn.metrics import adjusted_rand_score

import tripshed as ts
from benchmarks import harness
from tests.patterns.planted import CORRIDORS, plant
from tripshed.core.workers import Workers
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.patterns.baselines import LIKE, SAMPLE
from tripshed.patterns.distance import Metric, Weights, to_trajectories
from tripshed.patterns.findings import Patterns
from tripshed.patterns.method import find_patterns
from tripshed.patterns.options import PatternOptions
from tripshed.trips.store import load_trips, write_trips
from tripshed.trips.trips import Trips

WORKERS = Workers(quiet=True)
AIRPORT = shapely.box(-122.40, 37.605, -122.37, 37.63)
INDICES = ["silhouette", "davies_bouldin", "calinski_harabasz"]
MATRIX_TRIPS = 5000


def usefulness() -> None:
    cities = {
        "San Francisco weekdays": _san_francisco().select(days="weekday"),
        "San Francisco weekends": _san_francisco().select(days="weekend"),
        "Porto": ts.read_trips(harness.DATA / "formats" / "porto-polylines.csv", quiet=True),
    }
    columns = ["patterns", "coverage", "largest_share", *INDICES]
    rows = [["Target", "", "4 to 100", "0.3 or more", "0.5 or less", "", "", "", *["over 0.5"] * 2]]
    for name, trips in cities.items():
        found = _find(trips)
        ends = trips.destinations, trips.origins
        airport = ["", ""] if name == "Porto" else [_with_own_kind(found, end) for end in ends]
        rows.append([name, len(trips), *map(found.summary["scores"].get, columns), *airport])
    harness.table("Defaults", ["", "trips", *columns, "to airport", "from airport"], rows)


def planted() -> None:
    rows = []
    for share in (0.15, 0.4, 0.8):
        city = simulate_city(CityOptions(corridor_share=share))
        rows.append([f"Simulated city, {share:.0%} on corridors", _rand(city.trips, city.corridor)])
    for noise in (50, 500, 4000):
        rows.append([f"Five corridors, {noise} random trips", _rand(*plant(CORRIDORS, noise))])
    harness.table("Planted corridors (target: 0.95 or more)", ["", "adjusted Rand"], rows)


def baselines() -> None:
    columns = ["method", "setting", "patterns", "coverage", "largest_share", *INDICES]
    for days in ("weekday", "weekend"):
        table = _find(_sample(_san_francisco().select(days=days), SAMPLE), baselines=True).baselines
        harness.table(
            f"Like coverage, {days}s (target: ahead of AGNES, DBSCAN and shared neighbours)",
            columns,
            table.loc[table["comparison"] == LIKE, columns].to_numpy().tolist(),
        )


def kernel() -> None:
    trips = _sample(_san_francisco(), MATRIX_TRIPS)
    trajectories, metric = to_trajectories(trips), Metric(Weights(0.6, 0.05, 0.35), 10_000)
    bands = np.array_split(trajectories, 20)
    ts.trip_distances(trips, quiet=True)
    ours = {
        "Kernel, every ordered pair": lambda: WORKERS.map(_between, bands, metric, trajectories),
        "ts.trip_distances, from paths": partial(ts.trip_distances, trips, quiet=True),
    }
    rivals = {"traj-dist-rs hausdorff": _peer_matrix(trips), **ours}
    costs = harness.side_by_side({name: partial(harness.call, f) for name, f in rivals.items()})
    pairs = len(trips) * (len(trips) - 1) / 2
    rates = np.array([pairs, len(trips) ** 2, pairs]) / [cost.seconds for cost in costs.values()]
    rows = list(zip(costs, rates / 1e6, rates / rates[0], strict=True))
    harness.table("All pairs (target: kernel at 80×)", ["", "million pairs/s", "ratio"], rows)


def command() -> None:
    path = harness.cached("sf-50k.parquet", partial(write_trips, _sample(_san_francisco(), 50_000)))
    peer = _peer_matrix(_sample(_san_francisco(), MATRIX_TRIPS))
    costs = harness.side_by_side(
        {
            "traj-dist-rs, matrix of 5,000": partial(harness.call, peer),
            "tripshed patterns, 50,000": partial(_whole_command, path),
        }
    )
    rows = [[name, cost.seconds] for name, cost in costs.items()]
    harness.table("Whole command (target: no longer than the peer)", ["", "seconds"], rows)


def scale() -> None:
    cost = _whole_command(harness.san_francisco_trips())
    rows = [[len(_san_francisco()), cost.seconds, cost.peak_gb]]
    harness.table("Every San Francisco trip (target: under 3 GB)", ["trips", "seconds", "GB"], rows)


@cache
def _san_francisco() -> Trips:
    return load_trips(harness.san_francisco_trips())


def _sample(trips: Trips, count: int) -> Trips:
    return trips.take(np.sort(np.argsort(trips.random_keys(1))[:count]))


def _find(trips: Trips, **options: bool) -> Patterns:
    return find_patterns(trips, PatternOptions(**options), WORKERS)


def _rand(trips: Trips, truth: np.ndarray) -> float:
    return adjusted_rand_score(truth, _find(trips).trips["pattern"])


def _with_own_kind(found: Patterns, end: tuple[np.ndarray, np.ndarray]) -> float:
    """Return the share of trips with this end at the airport whose pattern is mostly such trips."""
    labels = found.trips["pattern"].to_numpy()
    kind = shapely.contains_xy(AIRPORT, *end)
    mostly = np.bincount(labels, kind) > np.bincount(labels) / 2
    return float((mostly[labels] & (labels > 0))[kind].mean())


def _between(metric: Metric, trajectories: np.ndarray, band: np.ndarray) -> np.ndarray:
    return metric.between(band, trajectories)


def _peer_matrix(trips: Trips) -> partial[np.ndarray]:
    import traj_dist_rs

    points = np.column_stack(trips.projection.to_metres(trips.paths.lon, trips.paths.lat))
    lines = np.split(points, trips.paths.offsets[1:-1])
    return partial(traj_dist_rs.pdist, lines, traj_dist_rs.Metric.hausdorff(), parallel=True)


def _whole_command(trips: Path) -> harness.Cost:
    with tempfile.TemporaryDirectory() as folder:
        return harness.process(*harness.TRIPSHED, "patterns", trips, "-o", Path(folder) / "out")


if __name__ == "__main__":
    harness.main(usefulness, planted, baselines, kernel, command, scale)
