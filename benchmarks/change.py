"""How often a comparison finds a change that is there, and one that is not."""

from collections import Counter
from functools import partial
from itertools import combinations

import numpy as np

import tripshed as ts
from benchmarks.harness import DATA, SAN_FRANCISCO, main, san_francisco_trips, table
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions

VERDICTS = ("changed", "unclear", "within noise")
SEEDS = range(10, 20)
SIZES = (2000, 2000, 5000, 5000, 12_000, 12_000, 30_000, 30_000, 80_000, 80_000, 160_000)
FEW_HOURS_SIZES = (3000,) * 4 + (7000,) * 5
PATTERN_SIZES, LEVEL_SIZES = (2000, 5000, 12_000, 12_000), (12_000, 30_000)
PATTERN_SEEDS = SEEDS[:1]
QUIET = {"quiet": True, "threads": 1}


def samples(trips, sizes, seed):
    """Deal the trips into disjoint random samples of these sizes."""
    order = np.random.default_rng(seed).permutation(len(trips))
    return [trips.take(np.sort(rows)) for rows in np.split(order, np.cumsum(sizes))[:-1]]


def step(before, after):
    return ts.compare({"before": before, "after": after}).steps.iloc[0]


def pairs(find, drawn):
    """Compare every two samples within each list."""
    found = ([find(each, **QUIET) for each in alike] for alike in drawn)
    return [step(*pair) for alike in found for pair in combinations(alike, 2)]


def tally(name, verdicts):
    counts = Counter(verdicts)
    return [name, counts.total(), *(counts[verdict] for verdict in VERDICTS)]


def san_francisco():
    """Every pair of disjoint samples of the same trips, none of which should differ."""
    trips = ts.read_trips(san_francisco_trips(), **QUIET)
    drawn = [
        samples(trips, SIZES, seed=1),
        *(samples(trips.select(hours=hours), FEW_HOURS_SIZES, seed=3) for hours in ("7-10", "0-5")),
    ]
    roads = ts.read_roads(SAN_FRANCISCO / "roads" / "stclines.shp")
    plan = SAN_FRANCISCO / "neighborhoods.geojson"
    steps = {
        "Communities": pairs(partial(ts.find_communities, roads=roads, levels=1), drawn),
        "Districts": pairs(partial(ts.find_districts, plan=plan), drawn),
    }
    rows = [tally(name, (each.verdict for each in found)) for name, found in steps.items()]
    rows.append(tally("CR", (each.conformance_verdict for each in steps["Districts"])))
    table("Samples of San Francisco (target: none changed)", ["", "Pairs", *VERDICTS], rows)


def shared_patterns(trips, **options):
    """Return the steps between samples whose patterns are found together, as with --by."""
    sources = {f"sample_{number}": each for number, each in enumerate(trips)}
    return ts.over_time(sources, "source", "patterns", **options, **QUIET).steps


def patterns():
    """Disjoint samples of San Francisco, and simulated cities with one corridor changed."""
    trips = ts.read_trips(san_francisco_trips(), **QUIET)
    verdicts = {"San Francisco": list(shared_patterns(samples(trips, PATTERN_SIZES, 1))["verdict"])}
    for seed in PATTERN_SEEDS:
        city = simulate_city(CityOptions(trips=30_000, seed=seed))
        first, rest = samples(city.trips, (12_000, 12_000), seed)
        on_corridor = city.corridor[rest.table["trip_id"] - 1] == 1 + seed % 5
        for name, after in (
            ("no change", rest),
            ("no change, a tenth of the trips", rest.take(rest.random_keys(1) < 0.1)),
            ("one corridor gone", rest.take(~on_corridor)),
            ("one corridor halved", rest.take(~on_corridor | (rest.random_keys(0) < 0.5))),
        ):
            steps = shared_patterns([first, after], time_weight=0.1, direction_weight=0.3)
            verdicts.setdefault(name, []).extend(steps["verdict"])
    rows = [tally(name, each) for name, each in verdicts.items()]
    table("Patterns (target: changed only where planted)", ["", "Pairs", *VERDICTS], rows)


def finer_communities():
    """Disjoint samples of San Francisco, at the level that their reports lead with."""
    trips = ts.read_trips(san_francisco_trips(), **QUIET)
    roads = ts.read_roads(SAN_FRANCISCO / "roads" / "stclines.shp")
    steps = pairs(partial(ts.find_communities, roads=roads), [samples(trips, LEVEL_SIZES, seed=1)])
    rows = [tally("Communities", (each.verdict for each in steps))]
    table("The leading level (target: none changed)", ["", "Pairs", *VERDICTS], rows)


def santiago():
    """The same for the districts of a larger city."""
    trips = ts.read_trips(DATA / "santiago" / "trips.parquet", **QUIET)
    steps = pairs(
        partial(ts.find_districts, cell_m=500, resamples=1), [samples(trips, SIZES, seed=1)]
    )
    rows = [tally("Districts", (each.verdict for each in steps))]
    table("Samples of Santiago (target: none changed)", ["", "Pairs", *VERDICTS], rows)


def planted():
    """Simulated cities against themselves, and against themselves with one change."""
    verdicts = {}
    for seed in SEEDS:
        for name, verdict in _planted(seed):
            verdicts.setdefault(name, []).append(verdict)
    rows = [tally(name, each) for name, each in verdicts.items()]
    table("Simulated cities (target: changed where planted)", ["", "Cities", *VERDICTS], rows)


def _planted(seed):
    def city(**options):
        return simulate_city(CityOptions(trips=30_000, seed=seed, **options))

    def second(trips, size=12_000):
        return samples(trips, (12_000, size), seed)[1]

    same = city()
    first = samples(same.trips, (12_000,), seed)[0]
    find = partial(ts.find_communities, roads=same.streets, levels=1, **QUIET)
    before = find(first)
    for name, after in (
        ("no change", second(same.trip_ends)),
        ("no change, a tenth of the trips", second(same.trip_ends, 1200)),
        ("one splits", second(city(splits=1).trip_ends)),
    ):
        yield f"Communities: {name}", step(before, find(after)).verdict

    find = partial(ts.find_districts, plan=same.plan, **QUIET)
    before = find(first)
    for name, after in (
        ("no change", second(same.trip_ends)),
        ("no change, a tenth of the trips", second(same.trip_ends, 1200)),
        ("moved by 9% of their width", second(city(maturity=0.8).trip_ends)),
        ("moved by 23% of their width", second(city(maturity=0.5).trip_ends)),
    ):
        found = step(before, find(after))
        yield f"Districts: {name}", found.verdict
        yield f"CR: {name}", found.conformance_verdict


if __name__ == "__main__":
    main(san_francisco, finer_communities, patterns, santiago, planted)
