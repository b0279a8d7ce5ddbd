"""Trips drawn by hand on a plane, and corridors planted among them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.projection import Projection
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

PLANE = Projection(32633)
ORIGIN = np.array([500_000, 5_000_000])
MIDNIGHT = pd.Timestamp("2024-05-06", tz="UTC")


def trips_along(lines, hours=np.nan, minutes=10.0):
    """Return a trip along each line of (east, north) metres. An empty line is no path."""
    lines = [np.reshape(line, (-1, 2)) for line in lines]
    offsets = np.cumsum([0, *map(len, lines)])
    lon, lat = PLANE.to_degrees(*(np.concatenate([*lines, [[0, 0]]]) + ORIGIN).T)
    start = MIDNIGHT + pd.to_timedelta(np.broadcast_to(hours, len(lines)) * 3600.0, unit="s")
    end = start + pd.to_timedelta(np.broadcast_to(minutes, len(lines)) * 60.0, unit="s")
    table = pd.DataFrame(
        {
            "trip_id": np.arange(len(lines)) + 1,
            "vehicle": "cab",
            "start": start,
            "end": end,
            "origin_lon": lon[offsets[:-1]],
            "origin_lat": lat[offsets[:-1]],
            "dest_lon": lon[offsets[1:] - 1],
            "dest_lat": lat[offsets[1:] - 1],
            "distance_m": [np.hypot(*np.diff(line, axis=0).T).sum() for line in lines],
            "duration_s": (end - start).total_seconds(),
        }
    )
    return Trips(table, Paths(offsets, lon[:-1], lat[:-1]))


class Corridor(NamedTuple):
    corners: list
    trips: int
    hour: float
    spread_h: float = 0.5
    spread_m: float = 80


HIGH_STREET = [(-4000, 0), (0, 300), (4000, 0)]
RING_ROAD = [(-3000, -4000), (2000, -3500), (3500, 2500)]
AVENUE = [(-1000, -2000), (-1200, 4000)]
# Two differ only in direction, two only in hour, and one spans midnight.
CORRIDORS = [
    Corridor(HIGH_STREET, 300, 8),
    Corridor(HIGH_STREET[::-1], 250, 8),
    Corridor(HIGH_STREET, 200, 18),
    Corridor(RING_ROAD, 150, 13),
    Corridor(AVENUE, 100, 0),
]


def plant(corridors, noise, seed=0):
    """Return trips along corridors among random ones, and each one's corridor, 0 for none."""
    rng = np.random.default_rng(seed)
    lines = [[a, (b[0], a[1]), b] for a, b in rng.uniform(-5000, 5000, (noise, 2, 2))]
    hours, truth = list(rng.uniform(0, 24, noise)), [0] * noise
    for number, corridor in enumerate(corridors, start=1):
        shape = corridor.trips, len(corridor.corners), 2
        lines += list(rng.normal(corridor.corners, corridor.spread_m, shape))
        hours += list(rng.normal(corridor.hour, corridor.spread_h, corridor.trips) % 24)
        truth += [number] * corridor.trips
    return trips_along(lines, hours, rng.uniform(8, 16, len(lines))), np.array(truth)


def ends_only(trips):
    return replace(trips, paths=Paths.absent(len(trips)))


def between(origins, destinations):
    """Return trips known by these (trip, east or north) ends alone."""
    return ends_only(trips_along(np.stack([origins, destinations], axis=1)))


def with_counts(trips, counts):
    return replace(trips, table=trips.table.assign(count=counts))


def _at_any_hour(make_lines):
    def make(count, seed):
        rng = np.random.default_rng(seed)
        return trips_along(make_lines(count, rng), rng.uniform(0, 24, count))

    return make


def _walks(count, rng):
    return rng.uniform(-4000, 4000, (count, 1, 2)) + rng.normal(0, 400, (count, 12, 2)).cumsum(1)


def _from_a_depot(count, rng):
    return rng.uniform(-5000, 5000, (count, 2, 2)) * [[0], [1]] + [[2000, 1000], [0, 0]]


# Paths that share no corridor, each made by `make(count, seed)`.
RANDOM_PATHS = {
    "random lines": _at_any_hour(lambda count, rng: rng.uniform(-5000, 5000, (count, 2, 2))),
    "random walks": _at_any_hour(_walks),
    "lines with one turn": lambda count, seed: plant([], count, seed)[0],
    "lines in a long town": _at_any_hour(lambda n, rng: rng.normal(0, [3000, 1500], (n, 2, 2))),
    "lines from a depot": _at_any_hour(_from_a_depot),
}


def wandering(count, seed):
    """Return crooked trips at all hours, most of them in loose bunches, and some exact twins."""
    rng = np.random.default_rng(seed)
    bunch = rng.integers(6, size=count)
    looseness = rng.choice([0, 0.05, 0.15, 1], count)
    lines = rng.uniform(-3000, 3000, (6, 4, 2))[bunch]
    lines += rng.normal(0, 2000, lines.shape) * looseness[:, None, None]
    hours = (rng.uniform(0, 24, 6)[bunch] + rng.normal(0, 8, count) * looseness) % 24
    return trips_along(lines, hours, 10 + looseness * rng.uniform(0, 90, count))
