"""What patterns claim of trips with no corridors, and how weak a corridor they can find."""

from functools import cache

import numpy as np

from benchmarks import harness
from tests.patterns.planted import HIGH_STREET, RANDOM_PATHS, Corridor, between, ends_only, plant
from tripshed.core.workers import Workers
from tripshed.datasets.structureless import KINDS, Ends
from tripshed.patterns.findings import Patterns
from tripshed.patterns.method import find_patterns
from tripshed.patterns.options import PatternOptions
from tripshed.trips.store import load_trips
from tripshed.trips.trips import Trips

SIZES = (1000, 2000, 5000, 20_000)
LARGEST = {"random lines": 100_000, "shuffled": 100_000}
RANDOM_TRIPS, CORRIDOR_TRIPS, SEEDS = 2000, (10, 20, 30, 50, 100), 3


def structureless() -> None:
    rows = []
    for kind in (*RANDOM_PATHS, *KINDS):
        sizes = [*SIZES, LARGEST[kind]] if kind in LARGEST else SIZES
        grades = [set(_find(_city(kind, size)).patterns["evidence"]) for size in sizes]
        solid = sum("solid" in each for each in grades)
        rows.append([kind, len(sizes), sum(map(bool, grades)), solid])
    header = ["", "cities", "with a pattern", "with a solid one"]
    harness.table("Cities with no corridors (target: 5% and 1% at most)", header, rows)


def weakest() -> None:
    rows = []
    for trips in CORRIDOR_TRIPS:
        found = {"paths": [], "ends": []}
        for seed in range(SEEDS):
            city, truth = plant([Corridor(HIGH_STREET, trips, 8)], RANDOM_TRIPS, seed)
            found["paths"].append(_grade(_find(city), truth))
            found["ends"].append(_grade(_find(ends_only(city)), truth))
        rows.append([trips, *map(", ".join, found.values())])
    title = f"One corridor among {RANDOM_TRIPS:,} random trips: its grade in {SEEDS} cities"
    harness.table(title, ["trips on it", "with paths", "from ends alone"], rows)


def _city(kind: str, trips: int) -> Trips:
    if kind in RANDOM_PATHS:
        return RANDOM_PATHS[kind](trips, seed=trips)
    return between(*KINDS[kind][0](_real_ends(), trips, np.random.default_rng(trips)))


@cache
def _real_ends() -> Ends:
    """Return the ends of San Francisco's trips, in metres from their middle."""
    trips = load_trips(harness.san_francisco_trips())
    origins, destinations = (
        np.column_stack(trips.projection.to_metres(*end))
        for end in (trips.origins, trips.destinations)
    )
    middle = np.median(origins, axis=0)
    return origins - middle, destinations - middle


def _find(trips: Trips) -> Patterns:
    return find_patterns(trips, PatternOptions(), Workers(quiet=True))


def _grade(found: Patterns, truth: np.ndarray) -> str:
    """Return the grade of the pattern that holds most of the planted trips."""
    pattern = np.bincount(found.trips["pattern"][truth > 0]).argmax()
    return found.patterns["evidence"][pattern - 1] if pattern else "missed"


if __name__ == "__main__":
    harness.main(structureless, weakest)
