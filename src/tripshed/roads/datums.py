"""China's map datums, which move every point by a few hundred metres from where GPS puts it.

GCJ-02 (Amap, Tencent) is an offset from WGS84, and BD-09 (Baidu) a further offset from GCJ-02.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tripshed.core.arrays import Bools, Floats
from tripshed.core.batches import slices

Offset: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Floats]]

DATUMS = {"wgs84": "WGS84", "gcj02": "GCJ-02", "bd09": "BD-09"}

_KRASOVSKY_RADIUS_M = 6378245.0
_KRASOVSKY_ECCENTRICITY_SQUARED = 0.00669342162296594
# Points at a time, so that the many temporary arrays stay in the processor's cache.
_BLOCK = 16_384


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
