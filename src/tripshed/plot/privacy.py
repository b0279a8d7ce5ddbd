"""The limits that keep a trip, or one person's trips, from being read off a figure.

`plot/public.py` applies them to findings before anything is drawn or printed.
"""

from collections.abc import Sequence
from datetime import date

import numpy as np
import shapely

from tripshed.core.arrays import Bools, Floats, Ints, Shapes
from tripshed.core.projection import METRES_PER_DEGREE
from tripshed.plot.palette import Texts

# No count, share, place, route or hour is shown that rests on fewer trips than this.
FEWEST_TRIPS = 5
HIDDEN_END_M = 250
_LEAST_CROWD = 50
_DAYS_IF_UNKNOWN = 365
_DECIMALS = 4
_ROUTE_STEP_DEG = 0.0002
_ROUTE_SHARES = np.linspace(0, 1, 46)


def crowd_size(dates: Sequence[str] | None) -> int:
    """Return how many like trips are too many to be one person's, between these two ISO dates.

    Trips do not name their riders, and vehicles are no guide: a commuter takes another cab each
    morning. But nobody makes the same trip five times every day.
    """
    days = _DAYS_IF_UNKNOWN
    if dates:
        days = (date.fromisoformat(dates[-1]) - date.fromisoformat(dates[0])).days + 1
    return max(FEWEST_TRIPS * days, _LEAST_CROWD)


def without_ends(paths: Shapes) -> Shapes:
    """Keep the fixes well away from both ends of each path, rounded to about 10 m.

    What goes is the square of a fixed lattice in which an end lies, and the eight around it. So
    the cut tells only the square, however many trips share the end; cuts at a set distance would
    point at it. A path left with under two fixes becomes None.
    """
    points, path = shapely.get_coordinates(paths, return_index=True)
    sizes = np.bincount(path, minlength=len(paths))
    after = sizes.cumsum()[path]
    kept = _clear_of(points[after - sizes[path]], points) & _clear_of(points[after - 1], points)
    kept &= np.bincount(path[kept], minlength=len(paths))[path] >= 2
    trimmed = np.full(len(paths), None, object)
    if kept.any():
        shapely.linestrings(points[kept].round(_DECIMALS), indices=path[kept], out=trimmed)
    return trimmed


def routes_without_ends(routes: Shapes) -> Shapes:
    """Cut routes likewise, and space their points anew, since even steps lead back to the ends."""
    cut = without_ends(shapely.segmentize(routes, _ROUTE_STEP_DEG))
    left = shapely.length(cut) > 0
    spots = shapely.line_interpolate_point(cut[left, None], _ROUTE_SHARES, normalized=True)
    points = shapely.get_coordinates(spots).reshape(-1, len(_ROUTE_SHARES), 2)
    spaced = np.full(len(routes), None, object)
    spaced[left] = shapely.linestrings(points)
    return spaced


def trips_in_words(trips: Ints) -> Texts:
    """Write counts of trips at a place, with one word for all the small ones."""
    distinct, codes = np.unique(trips, return_inverse=True)
    words = [f"{n:,}" if n >= FEWEST_TRIPS else f"under {FEWEST_TRIPS}" for n in distinct]
    return np.array(words, object)[codes]


def _clear_of(ends: Floats, points: Floats) -> Bools:
    # Squares are a little larger than they must be, as their width is set by the whole degree.
    side_deg = np.full(ends.shape, 1.04 * HIDDEN_END_M / METRES_PER_DEGREE)
    side_deg[:, 0] /= np.cos(np.radians(ends[:, 1].round()))
    east, north = np.abs(np.floor(points / side_deg) - np.floor(ends / side_deg)).T
    return np.asarray((east > 1) | (north > 1))
