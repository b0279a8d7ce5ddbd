"""Metres on the ground. All arithmetic happens in the UTM zone of the city's middle."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyproj

from tripshed.core.arrays import Floats

WGS84 = 4326
# Of latitude, or of longitude at the equator. For rough work only.
METRES_PER_DEGREE = 111_320.0


@dataclass(frozen=True)
class Projection:
    """A UTM zone, named by its EPSG code."""

    epsg: int

    @classmethod
    def around(cls, lon: Floats, lat: Floats) -> Self:
        """Choose the zone of the median point, which a few stray points cannot move."""
        zone = int((np.nanmedian(lon) + 180) // 6) % 60 + 1
        return cls((32600 if np.nanmedian(lat) >= 0 else 32700) + zone)

    def to_metres(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """Return eastings and northings."""
        return _transform(WGS84, self.epsg, lon, lat)

    def to_degrees(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return WGS84 longitudes and latitudes."""
        return _transform(self.epsg, WGS84, x, y)


def _transform(source: int, target: int, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
    # pyproj takes an array of one element for a scalar, so hand it a list.
    moved = _transformer(source, target).transform(
        *((x.ravel().tolist(), y.ravel().tolist()) if x.size == 1 else (x, y))
    )
    return np.reshape(moved[0], x.shape), np.reshape(moved[1], y.shape)


@cache
def _transformer(source: int, target: int) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)
