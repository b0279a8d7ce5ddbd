"""What communities claim of cities with no borders, and how weak a barrier they can find."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import geopandas as gpd
import numpy as np
from sklearn.metrics import adjusted_rand_score

import tripshed as ts
from benchmarks import harness
from benchmarks.harness import DATA, SAN_FRANCISCO, table
from tripshed.communities.findings import Communities
from tripshed.communities.method import find_communities
from tripshed.communities.options import CommunityOptions
from tripshed.core.workers import Workers
from tripshed.datasets.structureless import (
    CURVES,
    KINDS,
    Ends,
    as_trips,
    gravity,
    street_grid,
    uniform,
)
from tripshed.evidence.gravity import GravityModel
from tripshed.evidence.structure import judge
from tripshed.plot.public import public
from tripshed.report.communities import statements
from tripshed.roads.network import Network
from tripshed.roads.roads import Roads
from tripshed.roads.zones import Zones
from tripshed.trips.trips import Trips

WORKERS = Workers(quiet=True)
GRID, SF, MANHATTAN = "Street grid", "San Francisco", "Manhattan"
SIZES = {
    GRID: (1000, 1000, 2000, 2000, 4000, 4000, 8000, 16_000, 50_000),
    SF: (1000, 2000, 4000, 16_000),
    MANHATTAN: (1000, 3000, 10_000),
}
LARGEST = ((SF, "shuffled"), (SF, "exponential"), (SF, "power"), (GRID, "ring"))
SCALES_M = (700, 1500, 3000)
STRUCTURES = ["none", "distance", "borders"]


@cache
def _real(place: str) -> tuple[Trips, Roads]:
    trips, roads = DATA / "manhattan" / "trips.csv", DATA / "manhattan" / "roads.gpkg"
    if place == SF:
        trips, roads = harness.san_francisco_trips(), SAN_FRANCISCO / "roads" / "osm.parquet"
    return ts.read_trips(trips, quiet=True), ts.read_roads(roads)


@cache
def _city(place: str) -> tuple[Ends, Roads]:
    """Return the ends of the trips that are on a city's roads, and those roads."""
    if place == GRID:
        return uniform(400_000, np.random.default_rng(0)), Roads.from_lines(street_grid())
    trips, roads = _real(place)
    trips = trips.take((np.array(roads.locate(trips, WORKERS)) >= 0).all(axis=0))
    ends = (roads.projection.to_metres(*each) for each in (trips.origins, trips.destinations))
    return tuple(map(np.column_stack, ends)), roads


def _find(trips: Trips, network: Network, **options: object) -> Communities:
    return find_communities(trips, network, CommunityOptions.of(**options), WORKERS)


def _cities() -> Iterator[tuple[str, Trips, Roads]]:
    cases = [(place, kind, size) for place in SIZES for kind in KINDS for size in SIZES[place]]
    for seed, (place, kind, size) in enumerate(cases + [(*case, 400_000) for case in LARGEST]):
        (ends, roads), rng = _city(place), np.random.default_rng(seed)
        scale = {"scale_m": rng.choice(SCALES_M)} if kind in CURVES else {}
        yield kind, as_trips(KINDS[kind][0](ends, size, rng, **scale), roads.projection), roads


def _outcome(found: Communities, holds: str) -> list[float]:
    """Return whether any level, border or finding claims too much, and whether as solid."""
    grades = {said.trust for said in statements(public(found))} | set(found.borders["evidence"])
    most = max(map(STRUCTURES.index, found.levels["structure"]))
    scores = found.summary["scores"]
    return [
        most > STRUCTURES.index(holds) or bool(grades & {"fair", "solid"}),
        "solid" in grades,
        scores["structure"] == holds,
        len(found.borders),
        scores["beyond_distance"],
    ]


def _tabulate(title: str, outcomes: dict[str, list[list[float]]]) -> None:
    rows = []
    for kind, each in outcomes.items():
        *counts, beyond = np.array(each).T
        percent = 100 * beyond.mean(), 100 * beyond.max()
        rows.append([kind, len(each), *(int(count.sum()) for count in counts), *percent])
    claims = ["Claim too much (5% or less)", "As solid (1% or less)", "Top level right"]
    table(title, ["Kind", "Cities", *claims, "Borders", "Mean % beyond", "Highest"], rows)


def structureless() -> None:
    outcomes = defaultdict(list)
    for kind, trips, roads in _cities():
        outcomes[kind].append(_outcome(_find(trips, roads), KINDS[kind][1]))
    _tabulate("Structureless cities", outcomes)


def zone_tables() -> None:
    """Hide where in their zones the trips end, so that only the zones' centres are known."""
    layers = {
        "San Francisco neighbourhoods": (SF, SAN_FRANCISCO / "neighborhoods.geojson"),
        "San Francisco tracts": (SF, SAN_FRANCISCO / "commuting" / "tracts.gpkg"),
        "New York taxi zones": (MANHATTAN, DATA / "formats" / "nyc-zones"),
    }
    outcomes = defaultdict(list)
    for name, (place, path) in layers.items():
        ends, roads = _city(place)
        layer = gpd.read_file(path).to_crs(4326).make_valid().to_frame("geometry")
        zones = Zones.from_polygons(layer.assign(zone=layer.index), id_column="zone")
        for seed, curve in enumerate(CURVES):
            scale_m = SCALES_M[curve in ("exponential", "ring")]
            made = gravity(ends, 200_000, np.random.default_rng(seed), curve, scale_m)
            trips = as_trips(made, roads.projection)
            ids = np.append(zones.attributes["zone"].astype(str), "")
            origin, dest = ids[np.array(zones.locate(trips, WORKERS))]
            hidden = dict.fromkeys(trips.table.filter(regex="_(lon|lat)$"), np.nan)
            numbered = trips.table.assign(origin_zone=origin, dest_zone=dest, **hidden)
            found = _find(replace(trips, table=numbered), zones)
            outcomes[name].append(_outcome(found, "distance"))
    _tabulate("Trips by distance alone, as tables between zones", outcomes)


def _planted(place: str, size: int, barrier: float, *, beyond_distance: bool) -> str:
    """Plant a north-south barrier with a quarter of the trip ends to its west, and search."""
    ends, roads = _city(place)
    line = np.quantile(ends[1][:, 0], 0.25) + 100 * (place == GRID)
    made = gravity(
        ends, size, np.random.default_rng(0), side=lambda at: at[:, 0] > line, barrier=barrier
    )
    found = _find(
        as_trips(made, roads.projection), roads, levels=1, beyond_distance=beyond_distance
    )
    rand = adjusted_rand_score(roads.centres[0] > line, found.segments["community"])
    return f"{rand:.2f}, {found.summary['scores']['evidence']}"


def planted() -> None:
    sizes, rows = (5000, 20_000, 100_000), []
    for barrier in (0.1, 0.15, 0.2, 0.3, 0.5):
        beyond = [_planted(GRID, size, barrier, beyond_distance=True) for size in sizes]
        ordinary = _planted(GRID, sizes[-1], barrier, beyond_distance=False)
        rows.append([f"{barrier:.0%}", *beyond, ordinary])
    header = ["Barrier", *(f"{size:,} trips" for size in sizes), "Ordinary search, 100,000"]
    table("Adjusted Rand (0.9 or more) and grade with --beyond-distance", header, rows)
    found = [_planted(SF, 100_000, 0.3, beyond_distance=each) for each in (True, False)]
    table("30% in San Francisco, 100,000 trips", ["Beyond distance", "Ordinary"], [found])


def real() -> None:
    rows = []
    for place in (SF, MANHATTAN):
        found = _find(*_real(place))
        for level in found.levels.itertuples():
            verdicts = found.borders.loc[found.borders["level"] == level.level, "verdict"]
            interval = f"{level.beyond_distance_low:.1%} to {level.beyond_distance_high:.1%}"
            measures = f"{level.beyond_distance:.1%}", interval, level.structure, level.evidence
            barriers = f"{(verdicts == 'barrier').sum()} of {len(verdicts)}"
            rows.append([place, level.level, level.communities, *measures, barriers])
    header = ["City", "Level", "Communities", "Beyond distance", "Interval", "Structure", "Grade"]
    table("Real cities", [*header, "Barriers"], rows)


def speed() -> None:
    rng, rows = np.random.default_rng(0), []
    for size in (1000, 1000, 100_000, 5_000_000):
        ends = uniform(size, rng)
        labels = [each[:, 0] // 1000 for each in ends]
        started = time.process_time()
        judge(GravityModel.fit(*ends).zoning(*labels))
        rows.append([size, time.process_time() - started])
    # The first run loads the kernels.
    table("Fitting the model and judging one zoning", ["Trips", "CPU seconds"], rows[1:])


if __name__ == "__main__":
    harness.main(structureless, zone_tables, planted, real, speed)
