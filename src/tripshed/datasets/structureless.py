"""Cities with no borders in them, or with one planted barrier, to test what an analysis claims."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.projection import WGS84, Projection
from tripshed.datasets.streets import CORNER_M, PROJECTION
from tripshed.evidence.structure import Structure
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

Ends: TypeAlias = tuple[Floats, Floats]
"""Origins and destinations, each with a row of x and y in metres for each trip."""

CURVES: dict[str, Callable[[Floats], Floats]] = {
    "exponential": lambda length: np.exp(-length),
    "power": lambda length: (1 + length) ** -3,
    "gaussian": lambda length: np.exp(-np.square(length) / 2),
    # Very short trips are rare.
    "ring": lambda length: 2 * length * np.exp(1 - 2 * length),
}
"""The chance that a trip is made, by its length in units of `scale_m`."""

_TRIES_PER_ORIGIN = 100
_DEPOT_M = 30.0


def uniform(trips: int, rng: np.random.Generator, size_m: tuple[float, float] = (8e3, 8e3)) -> Ends:
    """Scatter both ends evenly over a rectangle, whose south-west corner is `CORNER_M`."""
    origins, destinations = CORNER_M + rng.random((2, trips, 2)) * size_m
    return origins, destinations


def shuffled(ends: Ends, trips: int, rng: np.random.Generator) -> Ends:
    """Pair origins and destinations at random."""
    origins, destinations = (rng.choice(each, trips, replace=trips > len(each)) for each in ends)
    return origins, destinations


def gravity(
    ends: Ends,
    trips: int,
    rng: np.random.Generator,
    curve: str = "exponential",
    scale_m: float = 1500.0,
    side: Callable[[Floats], Bools | Ints] | None = None,
    barrier: float = 0.0,
) -> Ends:
    """Give each origin a destination by distance alone, or with a barrier too.

    Args:
        ends: The places to draw from.
        trips: How many trips to make.
        rng: Decides them.
        curve: One of `CURVES`.
        scale_m: The curve's unit of length.
        side: Gives the side of the barrier that each point is on.
        barrier: The share by which a destination on another side is less likely.
    """
    made = np.empty((2, 0, 2))
    while (missing := trips - made.shape[1]) > 0:
        waiting = rng.choice(ends[0], missing)
        batches = [made]
        # An origin far from every destination is given up, and another drawn in its place.
        for _ in range(_TRIES_PER_ORIGIN):
            offered = rng.choice(ends[1], len(waiting))
            chance = CURVES[curve](np.hypot(*(offered - waiting).T) / scale_m)
            if side is not None:
                chance *= 1 - barrier * (side(waiting) != side(offered))
            taken = rng.random(len(waiting)) < chance
            batches.append(np.stack([waiting[taken], offered[taken]]))
            waiting = waiting[~taken]
        made = np.concatenate(batches, axis=1)
    origins, destinations = made[:, rng.permutation(trips)]
    return origins, destinations


def depot(ends: Ends, trips: int, rng: np.random.Generator) -> Ends:
    """Make every trip leave one yard or return to it."""
    origins, destinations = shuffled(ends, trips, rng)
    yard = origins[0] + rng.normal(0, _DEPOT_M, (trips, 2))
    leaves = rng.random((trips, 1)) < 0.5
    return np.where(leaves, yard, origins), np.where(leaves, destinations, yard)


KINDS: dict[str, tuple[Callable[[Ends, int, np.random.Generator], Ends], Structure]] = {
    "shuffled": (shuffled, "none"),
    "depot": (depot, "none"),
    **{curve: (partial(gravity, curve=curve), "distance") for curve in CURVES},
}
"""Each way to make trips from a city's ends, and the most structure that they hold."""


def as_trips(ends: Ends, projection: Projection = PROJECTION) -> Trips:
    """Return trips with coordinates and nothing else."""
    table = pd.DataFrame({"trip_id": np.arange(len(ends[0])) + 1, "vehicle": None})
    for name, points in zip(("origin", "dest"), ends, strict=True):
        table[f"{name}_lon"], table[f"{name}_lat"] = projection.to_degrees(*points.T)
    table["start"] = table["end"] = pd.Series(pd.NaT, table.index, "datetime64[us, UTC]")
    return Trips(table, Paths.absent(len(table)))


def street_grid(size_m: tuple[float, float] = (8e3, 8e3), block_m: float = 200) -> gpd.GeoDataFrame:
    """Return a featureless grid of named streets over the rectangle of `uniform`."""
    east, north = (np.arange(0, side + block_m / 2, block_m) for side in size_m)
    junctions = CORNER_M + np.stack(np.meshgrid(east, north), axis=-1)
    lines, names = [], []
    for kind, rows in (("Street", junctions), ("Avenue", junctions.swapaxes(0, 1))):
        for number, row in enumerate(rows, start=1):
            lines += list(shapely.linestrings(np.stack([row[:-1], row[1:]], axis=1)))
            names += [f"{kind} {number}"] * (len(row) - 1)
    return gpd.GeoDataFrame({"name": names}, geometry=lines, crs=PROJECTION.crs).to_crs(WGS84)
