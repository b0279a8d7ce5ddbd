"""A grid of named streets, and trips that drive it at known speeds."""

from functools import cache
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

import tripshed as ts
from tripshed.core.projection import Projection
from tripshed.trips.paths import Paths

SIZE, BLOCK_M, USUAL_KMH, RUSH_HOUR = 8, 300, 30, 17
PROJECTION, CORNER = Projection(32632), np.array([500_000, 5_400_000])


class Driven(NamedTuple):
    """Trips, and for each the junctions that it passed, as (column, row)."""

    trips: ts.Trips
    junctions: list


def to_degrees(junctions):
    return np.column_stack(PROJECTION.to_degrees(*(CORNER + BLOCK_M * np.asarray(junctions)).T))


def streets():
    """Avenues run north, and Streets east. Each block is a line."""
    rows = [
        row
        for fixed in range(SIZE)
        for step in range(SIZE - 1)
        for row in (
            (f"Avenue {fixed}", [(fixed, step), (fixed, step + 1)]),
            (f"Street {fixed}", [(step, fixed), (step + 1, fixed)]),
        )
    ]
    lines = [shapely.LineString(to_degrees(ends)) for _, ends in rows]
    return gpd.GeoDataFrame({"name": [name for name, _ in rows]}, geometry=lines, crs=4326)


@cache
def roads():
    return ts.read_roads(streets())


def drive(count, seed=0, *, slow_kmh=USUAL_KMH, rush=1.0, closed=False, interval_s=15, cabs=40):
    """Drive along a Street and then an Avenue, for a week from a Monday.

    Avenue 3 northbound runs at `slow_kmh`, or is `closed`. Trips that start in the rush hour take
    `rush` times as long.
    """
    rng, routes, fixes = np.random.default_rng(seed), [], []
    starts = np.sort(rng.integers(7 * 86_400, size=count))
    for start in starts:
        (x0, x1), (y0, y1) = (rng.choice(SIZE, 2, replace=False) for _ in "xy")
        if closed and x1 == 3 and y1 > y0:
            x1 = 4 if x0 != 4 else 2
        along = [(x, y0) for x in range(x0, x1, np.sign(x1 - x0))]
        up = [(x1, y) for y in range(y0, y1, np.sign(y1 - y0))]
        route = np.array([*along, *up, (x1, y1)])
        kmh = np.where((route[1:, 0] == 3) & (np.diff(route[:, 1]) > 0), slow_kmh, USUAL_KMH)
        block_s = 3.6 * BLOCK_M / kmh * rng.gamma(25, 1 / 25, len(kmh))
        passed_s = np.append(0, block_s.cumsum()) * (rush if start // 3600 % 24 == RUSH_HOUR else 1)
        times = np.append(np.arange(0, passed_s[-1] - 1, interval_s), passed_s[-1])
        spots = np.column_stack([np.interp(times, passed_s, axis) for axis in route.T])
        routes.append(route)
        fixes.append(np.column_stack([to_degrees(spots), times]))
    paths = Paths.of_sizes([len(each) for each in fixes], *np.vstack(fixes).T.copy())
    duration_s = np.array([each[-1, 2] for each in fixes])
    start = pd.Timestamp("2024-05-06", tz="Europe/Berlin") + pd.to_timedelta(starts, "s")
    table = pd.DataFrame(
        {
            "trip_id": np.arange(count) + 1,
            "vehicle": [f"CAB-{number}" for number in rng.integers(cabs, size=count)],
            "start": start,
            "end": start + pd.to_timedelta(duration_s.round(), "s"),
            **paths.ends(),
            "distance_m": [float(BLOCK_M * (len(route) - 1)) for route in routes],
            "duration_s": duration_s,
        }
    )
    return Driven(ts.Trips(table, paths), routes)


def traffic(trips):
    return ts.find_traffic(trips, roads(), threads=1, quiet=True)


@cache
def jammed():
    """Trips with a slow avenue and a rush hour, and their traffic."""
    driven = drive(3000, slow_kmh=12, rush=1.6)
    return driven, traffic(driven.trips)


@cache
def even(seed):
    """The traffic of a city where every road and hour is alike."""
    return traffic(drive(2000, seed).trips)


def said(result, words):
    (finding,) = (each for each in result.summary["findings"] if words in each["text"])
    return finding
