"""Metres on the ground: a city's UTM zone, or an equal-area projection for a continent."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pyproj

from tripshed.core.antimeridian import longitudes_near
from tripshed.core.arrays import Floats

WGS84 = 4326
# Of latitude, or of longitude at the equator. For rough work only.
METRES_PER_DEGREE = 111_320.0
# This far from its middle, a UTM zone overstates areas by up to 3%.
_ZONE_REACH_DEGREES = 10


@dataclass(frozen=True)
class Projection:
    """A UTM zone, or Lambert's azimuthal equal-area projection for a region too wide for one.

    Attributes:
        epsg: The code of the zone.
        equal_area_lat: If given, the equal-area projection is used, centred at this latitude on
            the zone's meridian.
    """

    epsg: int
    equal_area_lat: float | None = None

    @classmethod
    def around(cls, lon: Floats, lat: Floats) -> Self:
        """Choose the zone of the median point, which a few stray points cannot move."""
        zone = int(np.clip((np.nanmedian(lon) + 180) // 6, 0, 59)) + 1
        # Every input of a city on the antimeridian gets one zone, wherever its own median falls.
        if np.nanmax(lon) > 179 and np.nanmedian(np.abs(lon)) > 179:
            zone = 60
        return cls((32600 if np.nanmedian(lat) >= 0 else 32700) + zone)

    @classmethod
    def covering(cls, lon: Floats, lat: Floats) -> Self:
        """Choose the same zone if it can hold all the points, or else the equal-area projection."""
        zone = cls.around(lon, lat)
        if np.nanmax(np.abs(longitudes_near(lon - zone.meridian, 0))) <= _ZONE_REACH_DEGREES:
            return zone
        return cls(zone.epsg, float(np.round(np.nanmedian(lat))))

    @property
    def meridian(self) -> float:
        """The longitude of the zone's middle."""
        return self.epsg % 100 * 6 - 183

    @property
    def crs(self) -> str:
        """The coordinate system, as PROJ names it."""
        if self.equal_area_lat is None:
            return f"EPSG:{self.epsg}"
        return f"+proj=laea +lon_0={self.meridian} +lat_0={self.equal_area_lat} +datum=WGS84"

    def to_metres(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """Return eastings and northings."""
        return _transform(WGS84, self.crs, lon, lat)

    def to_degrees(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return WGS84 longitudes and latitudes. Near the antimeridian they run on past 180°."""
        lon, lat = _transform(self.crs, WGS84, x, y)
        return longitudes_near(lon, self.meridian), lat


def _transform(source: int | str, target: int | str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
    # pyproj takes an array of one element for a scalar, so hand it a list.
    moved = _transformer(source, target).transform(
        *((x.ravel().tolist(), y.ravel().tolist()) if x.size == 1 else (x, y))
    )
    return np.reshape(moved[0], x.shape), np.reshape(moved[1], y.shape)


@cache
def _transformer(source: int | str, target: int | str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)
