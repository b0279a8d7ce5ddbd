"""Road communities against their baselines, on trips that the fit has not seen."""

import random
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import igraph
import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import tripshed as ts
from benchmarks import harness
from benchmarks.harness import DATA, SAN_FRANCISCO, TRIPSHED, table
from tripshed.communities.assign import label_trips
from tripshed.communities.findings import Communities
from tripshed.communities.method import find_communities
from tripshed.communities.options import CommunityOptions
from tripshed.core.workers import Workers
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.roads.roads import Roads
from tripshed.trips.store import write_trips
from tripshed.trips.trips import Trips

STREETS = SAN_FRANCISCO / "roads" / "stclines.shp"
WORKERS = Workers(quiet=True)
SEEDS = 5
DEPARTURES = {
    "Default": {},
    "`--no-pooled-start`": {"pooled_start": False},
    "`--boundary-cost 0`": {"boundary_cost": 0.0},
    "Both of those": {"pooled_start": False, "boundary_cost": 0.0},
    "`--settling-rounds 0`": {"settling_rounds": 0},
    "`--consensus-share 1`": {"consensus_share": 1.0},
    "`--runs 20 --perturbations 20`": {"runs": 20, "perturbations": 20},
    "`--contiguity any`": {"contiguity": "any"},
}


@cache
def _san_francisco() -> tuple[Trips, Roads]:
    return ts.read_trips(harness.san_francisco_trips(), quiet=True), ts.read_roads(STREETS)


def _cases() -> Iterator[tuple[str, Trips, Roads]]:
    trips, roads = _san_francisco()
    for days in ("weekday", "weekend"):
        for hours in ("7-9", "16-19"):
            yield f"{days.title()} {hours} h", trips.select(days=days, hours=hours), roads
    manhattan = DATA / "manhattan"
    trips = ts.read_trips(manhattan / "trips.csv", quiet=True)
    yield "Manhattan", trips, ts.read_roads(manhattan / "roads.gpkg")


def _find(trips: Trips, roads: Roads, **options: object) -> Communities:
    return find_communities(trips, roads, CommunityOptions.of(**options), WORKERS)


def _flow_graph(trips: Trips, roads: Roads) -> igraph.Graph:
    ends = np.column_stack(roads.locate(trips, WORKERS))
    graph = igraph.Graph(len(roads), ends[(ends >= 0).all(axis=1)].tolist())
    graph.es["weight"] = 1
    return graph.simplify(loops=False, combine_edges="sum")


def _unseen(trips: Trips, roads: Roads, **options: object) -> float:
    """Fit each half of the trips in full, as the baselines do, and let igraph score the other."""
    first = trips.random_keys(0) < 0.5
    scores = []
    for half in (first, ~first):
        # Under the seed that dealt these halves, the fit could not halve its own trips.
        found = _find(trips.take(half), roads, levels=1, seed=1, **options)
        ends = np.column_stack(list(label_trips(found, trips.take(~half)).values()))
        graph = igraph.Graph(ends.max() + 1, ends[(ends > 0).all(axis=1)].tolist())
        scores.append(graph.modularity(range(graph.vcount())))
    return float(np.mean(scores))


def _agreement(trips: Trips, roads: Roads, seeds: int, **options: object) -> list[float]:
    runs = [_find(trips, roads, levels=1, seed=seed, **options) for seed in range(seeds)]
    labels = [run.segments["community"] for run in runs]
    return [normalized_mutual_info_score(*pair) for pair in combinations(labels, 2)]


def baselines() -> None:
    unseen, fitted = [], []
    for name, trips, roads in _cases():
        found = _find(trips, roads, baselines=True, whole_blocks=False)
        top, second = (rows.set_index("method") for _, rows in found.baselines.groupby("level"))
        ours = _unseen(trips, roads)
        light, plain, plus, grid = top["unseen_modularity"]
        used = found.summary["counts"]["trips_used"]
        unseen.append([name, used, ours, light, plain, plus, grid, ours / plain, ours / grid])
        fitted.append(
            [
                name,
                *top["modularity"].iloc[:3],
                *second["modularity"].iloc[:3],
                100 * top.loc["tripshed", "cut_share"],
            ]
        )
    others = ["Scleiden", "Scleiden+"]
    ratios = ["× Scleiden (3 or more)", "× grid (1.1 or more; Manhattan 1)"]
    header = ["Case", "Trips", "tripshed", "Its lighter fit", *others, "Grid Scleiden", *ratios]
    table("Modularity on unseen trips", header, unseen)
    levels = [f"{method}, level {level}" for level in (1, 2) for method in ("tripshed", *others)]
    table("Fitted modularity (ours highest)", ["Case", *levels, "% cut (5 or less)"], fitted)


def seeds() -> None:
    rows = []
    for name, trips, roads in _cases():
        nmi = _agreement(trips, roads, SEEDS, whole_blocks=False)
        rows.append([name, float(np.mean(nmi)), min(nmi)])
    table(f"NMI between two of {SEEDS} seeds", ["Case", "Mean (0.9 or more)", "Worst pair"], rows)


def sparse() -> None:
    city = simulate_city(CityOptions(trips=4_000, segments=35_000))
    nmi = _agreement(city.trip_ends, Roads.from_lines(city.streets), 4)
    header = ["Mean (0.9 or more)", "Worst pair"]
    table("NMI between seeds, 4,000 trips on 35,000 segments", header, [[np.mean(nmi), min(nmi)]])


def departures() -> None:
    trips, roads = _san_francisco()
    trips = trips.select(days="weekday", hours="16-19")
    rows = []
    for name, options in DEPARTURES.items():
        options = options | {"whole_blocks": False}
        top = _find(trips, roads, levels=1, **options).levels.iloc[0]
        unseen = _unseen(trips, roads, **options)
        nmi = float(np.mean(_agreement(trips, roads, 3, **options)))
        count = int(top["communities"])
        rows.append([name, count, top["modularity"], unseen, 100 * top["cut_share"], nmi])
    header = ["Settings", "Communities", "Fitted Q", "Unseen Q", "% cut", "NMI between seeds"]
    table("Each departure undone, weekdays 16-19 h", header, rows)


def published() -> None:
    *_, (name, trips, roads) = _cases()
    levels = _find(trips, roads, published=True).levels[["level", "communities", "modularity"]]
    table(f"{name} with --published", list(levels), list(levels.itertuples(index=False)))


def _command(*arguments: object) -> harness.Cost:
    with TemporaryDirectory() as folder:
        return harness.process(*TRIPSHED, "communities", *arguments, "-o", Path(folder) / "out")


def speed() -> None:
    trips, roads = _san_francisco()
    graph = _flow_graph(trips.select(days="weekday", hours="16-19"), roads)
    rush = (
        harness.san_francisco_trips(),
        "--roads",
        STREETS,
        "--days",
        "weekday",
        "--hours",
        "16-19",
    )

    def leiden() -> None:
        random.seed(0)
        for _ in range(20):
            graph.community_leiden("modularity", "weight", n_iterations=-1)

    _command(*rush)  # Compiles the kernels.
    ours, theirs = harness.side_by_side(
        {"ours": lambda: _command(*rush), "igraph": lambda: harness.call(leiden)}
    ).values()
    header = ["Whole command, s", "20 Leiden runs, s", "Ratio (0.5 or less)"]
    table(
        "Weekdays 16-19 h", header, [[ours.seconds, theirs.seconds, ours.seconds / theirs.seconds]]
    )


def scale() -> None:
    def simulate(folder: Path) -> None:
        folder.mkdir()
        city = simulate_city(CityOptions(trips=5_000_000, segments=200_000))
        write_trips(city.trip_ends, folder / "trips.parquet")
        city.streets.to_file(folder / "streets.gpkg")

    folder = harness.cached("large-city", simulate)
    cost = _command(folder / "trips.parquet", "--roads", folder / "streets.gpkg")
    header = ["Seconds", "Peak GB (under 4)"]
    table("200,000 segments and 5 million trips", header, [[cost.seconds, cost.peak_gb]])


if __name__ == "__main__":
    harness.main(baselines, seeds, sparse, departures, published, speed, scale)
