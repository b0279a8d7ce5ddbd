"""China's map datums, and noticing trips and roads that are in different ones.

GCJ-02 (Amap, Tencent) is an offset from WGS84, and BD-09 (Baidu) a further offset from GCJ-02.

In a dense grid a point moved by 500 m still has some road nearby, so the share of matched ends
shows nothing. But taxis stop on roads: the ends lie close to them only in the right datum.
"""

from collections.abc import Callable
from itertools import permutations
from typing import TypeAlias

import numpy as np

from tripshed.core.arrays import Bools, Floats, slices
from tripshed.core.errors import InputError
from tripshed.core.extents import InputPoints
from tripshed.core.projection import Projection
from tripshed.roads.snapping import EdgeTree, nearest_lines

Offset: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Floats]]

DATUMS = {"wgs84": "WGS84", "gcj02": "GCJ-02", "bd09": "BD-09"}

_KRASOVSKY_RADIUS_M = 6378245.0
_KRASOVSKY_ECCENTRICITY_SQUARED = 0.00669342162296594
# Points at a time, so that the many temporary arrays stay in the processor's cache.
_BLOCK = 16_384

_SAMPLE_ENDS = 50_000
_SAMPLE_SPOTS = 5_000
_SPOT_M = 100
_REACH_M = 100.0
_NUDGES_M = ((60, 0), (-60, 0), (0, 60), (0, -60))
# A fit is better only if it is so by this factor and by this many standard errors.
_CLOSER = 0.8
_SURE = 4.5


def in_china(lon: Floats, lat: Floats) -> Bools:
    """Tell which points lie in the box outside which the three datums are the same."""
    return (lon >= 72.004) & (lon <= 137.8347) & (lat >= 0.8293) & (lat <= 55.8271)


def change_datum(lon: Floats, lat: Floats, source: str, target: str) -> tuple[Floats, Floats]:
    """Return points given in one of `DATUMS` as another has them, to a few centimetres."""
    offsets = (_gcj02_offset, _bd09_offset)
    first, last = list(DATUMS).index(source), list(DATUMS).index(target)
    lon, lat = np.array(lon, np.float64), np.array(lat, np.float64)
    for block in slices(len(lon), _BLOCK):
        rows = block.start + np.flatnonzero(in_china(lon[block], lat[block]))
        x: Floats = lon[rows]
        y: Floats = lat[rows]
        for offset in offsets[first:last]:
            east, north = offset(x, y)
            x, y = x + east, y + north
        for offset in reversed(offsets[last:first]):
            x, y = _undo(offset, x, y)
        lon[rows], lat[rows] = x, y
    return lon, lat


def _undo(offset: Offset, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    """Find the points that the offset moves here. Each round cuts the error fiftyfold or more."""
    x, y = lon, lat
    for _ in range(3):
        east, north = offset(x, y)
        x, y = lon - east, lat - north
    return x, y


def _gcj02_offset(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    # Single precision gives the offset to a millimetre, and its sines are ten times as fast.
    x, y = (lon - 105).astype(np.float32), (lat - 35).astype(np.float32)
    shared_m = 0.1 * x * y + _waves(x, {6: 20, 2: 20})
    root = np.sqrt(np.abs(x))
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * root + shared_m
    east_m += _waves(x, {1: 20, 1 / 3: 40, 1 / 12: 150, 1 / 30: 300})
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.2 * root + shared_m
    north_m += _waves(y, {1: 20, 1 / 3: 40, 1 / 12: 160, 1 / 30: 320})

    latitude = np.radians(y + 35)
    flatness = 1 - _KRASOVSKY_ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    normal_m = _KRASOVSKY_RADIUS_M / np.sqrt(flatness)
    meridian_m = normal_m * (1 - _KRASOVSKY_ECCENTRICITY_SQUARED) / flatness
    return np.degrees(east_m / (normal_m * np.cos(latitude))), np.degrees(north_m / meridian_m)


def _waves(degrees: Floats, amplitudes_m: dict[float, float]) -> Floats:
    """Sum sine waves, each keyed by its half turns to the degree."""
    waves = (2 / 3 * size * np.sin(np.pi * rate * degrees) for rate, size in amplitudes_m.items())
    return np.asarray(sum(waves))


def _bd09_offset(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    # The datum stretches and turns the plane about 0,0 so slightly that first order is exact.
    x, y = lon.astype(np.float32), lat.astype(np.float32)
    rate = np.pi * 3000 / 180
    stretch = 2e-5 * np.sin(y * rate) / np.sqrt(x * x + y * y)
    turn = 3e-6 * np.cos(x * rate)
    return x * stretch - y * turn + 0.0065, y * stretch + x * turn + 0.006


def require_same_datum(
    ends: InputPoints, roads: EdgeTree, projection: Projection, name: str
) -> None:
    """Raise an `InputError` if a change of datum puts the trip ends clearly closer to the roads."""
    lon, lat = _distinct_spots(ends, projection)
    if not len(lon):
        return
    x, y = projection.to_metres(lon, lat)
    moved = {
        datums: projection.to_metres(*change_datum(lon, lat, *datums))
        for datums in permutations(DATUMS, 2)
    }
    gaps_m = {datums: _gaps_m(roads, *points) for datums, points in moved.items()}
    best = min(gaps_m, key=lambda datums: float(gaps_m[datums].mean()))
    best_x, best_y = moved[best]
    # A shift that only carries the ends into a denser part of town gains as much when nudged.
    nudged_m = np.mean([_gaps_m(roads, best_x + dx, best_y + dy) for dx, dy in _NUDGES_M], axis=0)
    if _closer(gaps_m[best], _gaps_m(roads, x, y)) and _closer(gaps_m[best], nudged_m):
        raise InputError(_explain(*best, float(np.median(np.hypot(best_x - x, best_y - y))), name))


def _distinct_spots(ends: InputPoints, projection: Projection) -> tuple[Floats, Floats]:
    """Sample the ends in China, one to a spot, so that a taxi rank is one piece of evidence."""
    step = len(ends.lon) // _SAMPLE_ENDS + 1
    lon, lat = ends.lon[::step], ends.lat[::step]
    inside = in_china(lon, lat)
    lon, lat = lon[inside], lat[inside]
    spots = np.column_stack(projection.to_metres(lon, lat)) // _SPOT_M
    first = np.sort(np.unique(spots, axis=0, return_index=True)[1])
    first = first[:: len(first) // _SAMPLE_SPOTS + 1]
    return lon[first], lat[first]


def _gaps_m(roads: EdgeTree, x: Floats, y: Floats) -> Floats:
    return nearest_lines(roads, x, y, _REACH_M)[1]


def _closer(gaps_m: Floats, other_m: Floats) -> bool:
    """Compare two placings of the same spots, over those that either puts near a road."""
    near = np.minimum(gaps_m, other_m) < _REACH_M
    gain_m = other_m[near] - gaps_m[near]
    sure = gain_m.sum() > _SURE * np.linalg.norm(gain_m)
    return bool(sure and gaps_m[near].sum() < _CLOSER * other_m[near].sum())


def _explain(trips_datum: str, roads_datum: str, offset_m: float, name: str) -> str:
    declared = {"trips": trips_datum, "roads": roads_datum}
    flag = ",".join(f"{role}={datum}" for role, datum in declared.items() if datum != "wgs84")
    return (
        f"The trips lie a steady {offset_m:.0f} m off {name}, as {DATUMS[trips_datum]} trips do "
        f"over {DATUMS[roads_datum]} roads. Pass `--datum {flag}`. If you declared a datum "
        "already, this is the offset that remains: check what you declared."
    )
