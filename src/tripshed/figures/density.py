"""A base map made of the trips themselves: small squares, shaded by how many trips touch them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from tripshed.core.arrays import Floats, Ints
from tripshed.figures.palette import Shapes
from tripshed.figures.privacy import FEWEST_TRIPS
from tripshed.trips.trips import Trips

_SIZES_DEG = 0.00025 * 2.0 ** np.arange(6)
_SHOWN_SHARE = 0.7
_MOST_POINTS = 1_500_000
_MOST_PIXELS_ACROSS = 3000
_FAINTEST, _DARKEST = 45, 170


class Raster(NamedTuple):
    """Opacities from 0 to 255, north row first, over west, south, east and north in degrees."""

    opacity: NDArray[np.uint8]
    bounds: tuple[float, float, float, float]


def trip_end_density(trips: Trips) -> pd.DataFrame:
    """Return `lon`, `lat`, `size_deg` and `trips` of the squares where many trips start or end."""
    rows = _thinned(len(trips), 2 * len(trips))
    ends = np.column_stack([*trips.origins, *trips.destinations])[rows]
    return _busy_squares(ends.reshape(-1, 2), np.repeat(np.arange(len(rows)), 2))


def path_density(paths: Shapes) -> pd.DataFrame:
    """Return the same for the squares where many of these paths have a fix."""
    rows = _thinned(len(paths), int(shapely.get_num_coordinates(paths).sum()))
    return _busy_squares(*shapely.get_coordinates(paths[rows], return_index=True))


def shade(squares: pd.DataFrame | None) -> Raster | None:
    """Turn squares into a picture, without those far from the rest."""
    if squares is None or squares.empty:
        return None
    size_deg = float(squares["size_deg"].iloc[0])
    pixels = np.floor(squares[["lon", "lat"]].to_numpy() / size_deg).astype(int)
    middle = np.quantile(pixels, 0.5, axis=0, method="nearest")
    near = (np.abs(pixels - middle) < _MOST_PIXELS_ACROSS / 2).all(axis=1)
    if not near.any():
        return None
    pixels, weight = pixels[near], np.log(squares["trips"].to_numpy()[near] / FEWEST_TRIPS)
    (west, south), (east, north) = pixels.min(axis=0), pixels.max(axis=0) + 1
    opacity = np.zeros((north - south, east - west), np.uint8)
    opacity[north - 1 - pixels[:, 1], pixels[:, 0] - west] = np.interp(
        weight, (0, max(np.quantile(weight, 0.98), 1)), (_FAINTEST, _DARKEST)
    )
    return Raster(opacity, (west * size_deg, south * size_deg, east * size_deg, north * size_deg))


def _thinned(trips: int, points: int) -> Ints:
    return np.arange(0, trips, 1 + points // _MOST_POINTS)


def _busy_squares(points: Floats, trip: Ints) -> pd.DataFrame:
    """Count distinct trips in the smallest squares that leave most of the points on show."""
    known = np.isfinite(points).all(axis=1)
    column, row = np.floor((points[known] + 180) / _SIZES_DEG[0]).astype(np.int64).T
    for doublings in range(len(_SIZES_DEG)):
        # A column, a row and a trip of the thinned sample each fit in 21 bits.
        visits = np.sort((column >> doublings) << 42 | (row >> doublings) << 21 | trip[known])
        visits = visits[np.diff(visits, prepend=-1) != 0]
        squares, trips = np.unique(visits >> 21, return_counts=True)
        busy = trips >= FEWEST_TRIPS
        if trips[busy].sum() >= _SHOWN_SHARE * len(visits):
            break
    size_deg = _SIZES_DEG[doublings]
    lon, lat = (np.array(np.divmod(squares[busy], 1 << 21)) + 0.5) * size_deg - 180
    return pd.DataFrame(
        {"lon": lon.round(6), "lat": lat.round(6), "size_deg": size_deg, "trips": trips[busy]}
    )
