"""Where an input lies, what messages call it, and whether two inputs are of the same city."""

from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from tripshed.core.antimeridian import longitudes_near
from tripshed.core.arrays import Floats
from tripshed.core.errors import InputError

# About 10 km: inputs nearer than this are of one city, even if they do not overlap.
_MARGIN_DEGREES = 0.1


class InputPoints(NamedTuple):
    """The WGS84 points of an input, and its name in a message: "the plan in plan.shp"."""

    name: str
    lon: Floats
    lat: Floats


def require_same_city(one: InputPoints, other: InputPoints) -> None:
    """Raise an `InputError` that names the likely cause if two inputs lie far apart."""
    here, there = _extent(one), _extent(other)
    if here is None or there is None:
        return
    turn = longitudes_near(there[0, 1], here[0, 1]) - there[0, 1]
    if _meet(here, there + np.array([[turn], [0]])):
        return
    (lon, lat), (other_lon, other_lat) = here[:, 1], there[:, 1]
    found = (
        f"The middle of {one.name} is at longitude {lon:.2f}, latitude {lat:.2f}, and that of "
        f"{other.name} at longitude {other_lon:.2f}, latitude {other_lat:.2f}"
    )
    if _meet(here[::-1], there):
        raise InputError(
            f"{found}. Longitude and latitude look swapped in one of them. For a table, "
            "say which column is which with --columns; export a GIS file again, longitude first."
        )
    distance_km = pyproj.Geod(ellps="WGS84").inv(lon, lat, other_lon, other_lat)[2] / 1000
    raise InputError(
        f"{found}, {distance_km:,.0f} km away. One of them is of another city, "
        "or needs its true coordinate system declared with --crs."
    )


def _extent(place: InputPoints) -> Floats | None:
    """Return the low, middle and high longitude, then latitude, leaving out stray points."""
    points = np.array([place.lon, place.lat], np.float64)
    points = points[:, np.isfinite(points).all(axis=0)]
    if not points.size:
        return None
    points[0] = longitudes_near(points[0], np.quantile(points[0], 0.5, method="nearest"))
    return np.asarray(np.quantile(points, [0.01, 0.5, 0.99], axis=1, method="nearest").T)


def _meet(one: Floats, other: Floats) -> bool:
    gap = np.maximum(one[:, 0], other[:, 0]) - np.minimum(one[:, 2], other[:, 2])
    return bool((gap <= _MARGIN_DEGREES).all())


def named(role: str, table: pd.DataFrame) -> str:
    """Write "the plan in plan.shp", or just "the plan" for a table that came from no file."""
    source = table.attrs.get("account", {}).get("source")
    return f"{role} in {source}" if source else role


def points_of(role: str, layer: gpd.GeoDataFrame) -> InputPoints:
    """Return where a WGS84 layer lies."""
    return InputPoints(named(role, layer), *shapely.get_coordinates(layer.geometry.to_numpy()).T)
