"""What districts claim of cities with no borders, and how weak planted districts may be."""

from collections import defaultdict
from functools import cache

import numpy as np

import tripshed as ts
from benchmarks import districts, harness
from tripshed.core.partitions import adjusted_rand
from tripshed.datasets.structureless import CURVES, KINDS, as_trips, gravity, uniform
from tripshed.districts.method import assign_districts
from tripshed.plot.public import public
from tripshed.report.district_statements import statements

SQUARE, SF, SANTIAGO, STATIONS = "Even square", "San Francisco", "Santiago", "Stations"
CITIES = (
    *((SQUARE, trips) for trips in (1000, 5000, 50_000)),
    *((SF, trips) for trips in (1000, 3000, 10_000, 40_000)),
    *((SANTIAGO, trips) for trips in (2000, 20_000)),
    *((STATIONS, trips) for trips in (2000, 30_000)),
)
LARGEST = ((SF, "shuffled"), (SF, "exponential"), (SF, "power"), (SQUARE, "ring"))
SCALES_M = (700, 1500, 3000)
STRUCTURES = ["none", "distance", "borders"]
BARRIERS = (0.1, 0.3, 0.5, 0.7, 0.9)


@cache
def ends_of(place):
    """Return trip ends in metres. A real city's are moved to where the square lies."""
    square = uniform(400_000, np.random.default_rng(0))
    if place == SQUARE:
        return square
    if place == STATIONS:
        return square[0][:150], square[0][:150]
    trips = districts.santiago() if place == SANTIAGO else districts.san_francisco()[0]
    ends = [
        np.column_stack(trips.projection.to_metres(*each))
        for each in (trips.origins, trips.destinations)
    ]
    return tuple(each - np.median(ends[0], axis=0) + square[0][0] for each in ends)


def outcome(place, kind, trips, seed, **options):
    """Return whether a city's findings claim too much, whether as solid, and its scores."""
    (make, holds), rng = KINDS[kind], np.random.default_rng(seed)
    scale = {"scale_m": rng.choice(SCALES_M)} if kind in CURVES else {}
    found = districts.find(
        as_trips(make(ends_of(place), trips, rng, **scale)), resamples=1, **options
    )
    grades = {said.trust for said in statements(public(found))} | set(found.borders["evidence"])
    most = max(map(STRUCTURES.index, found.towns["structure"]))
    too_much = most > STRUCTURES.index(holds) or bool(grades & {"fair", "solid"})
    return too_much, "solid" in grades, found.summary["scores"]


def planted(trips, barrier, seed, **options):
    """Plant four unequal districts, and return how well they are found and what is claimed."""
    ends = ends_of(SQUARE)
    crossing = ends[0].min(axis=0) + np.array([3000, 4500])

    def side(points):
        return (points > crossing) @ np.array([1, 2])

    made = gravity(ends, trips, np.random.default_rng(seed), side=side, barrier=barrier)
    city = as_trips(made)
    found = districts.find(city, resamples=1, **options)
    agreement = adjusted_rand(side(made[0]), assign_districts(found, city)["origin_district"])
    return agreement, found.summary["scores"]


def real():
    flows, zones = districts.singapore_buses()
    results = {
        SF: districts.find(districts.san_francisco()[0], resamples=1),
        SANTIAGO: districts.find(districts.santiago(), resamples=1),
        "Singapore": ts.find_districts(flows, zones=zones, resamples=1, quiet=True),
    }
    shares = ["self_containment", "kept_by_distance"]
    shares += [f"beyond_distance{end}" for end in ("", "_low", "_high")]
    rows = []
    for city, found in results.items():
        scores, barriers = found.summary["scores"], found.borders["verdict"] == "barrier"
        percents = [f"{scores[share]:.1%}" for share in shares]
        told = [scores["structure"], scores["evidence"], f"{barriers.sum()} of {len(barriers)}"]
        rows.append([city, len(found.districts), *percents, *told])
    harness.table(
        "Real cities", ["City", "Districts", *shares, "Structure", "Grade", "Barriers"], rows
    )


def structureless():
    cases = [(place, kind, trips) for place, trips in CITIES for kind in KINDS]
    outcomes = defaultdict(list)
    for seed, (place, kind, trips) in enumerate(cases + [(*case, 400_000) for case in LARGEST]):
        too_much, solid, scores = outcome(place, kind, trips, seed)
        right = scores["structure"] == KINDS[kind][1]
        outcomes[kind].append([too_much, solid, right, scores["beyond_distance"]])
        if too_much:
            print(f"Claims too much: {place}, {kind}, {trips:,} trips: {scores}")
    rows = []
    for kind, each in outcomes.items():
        *counts, beyond = np.array(each).T
        rows.append([kind, len(each), *(int(n.sum()) for n in counts), 100 * beyond.max()])
    claims = ["Claim too much (5% or less)", "As solid (1% or less)", "Structure right"]
    harness.table("Structureless cities", ["Kind", "Cities", *claims, "Highest % beyond"], rows)


def weakest():
    rows = []
    for seed, barrier in enumerate(BARRIERS):
        rows.append([f"{barrier:.0%}"])
        for trips, number in ((5000, None), (50_000, None), (50_000, 4)):
            agreement, scores = planted(trips, barrier, seed, districts=number)
            rows[-1].append(
                f"{agreement:.2f}; {scores['structure']}, {scores['beyond_distance']:.0%}"
            )
    header = ["Crossings removed", "5,000 trips", "50,000 trips", "50,000 with --districts 4"]
    harness.table("Four planted districts: adjusted Rand; structure, beyond distance", header, rows)


if __name__ == "__main__":
    harness.main(real, structureless, weakest)
