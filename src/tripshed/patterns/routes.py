"""What each pattern looks like: its size, hours, direction, typical route and opposite."""

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints
from tripshed.core.errors import OptionError
from tripshed.core.projection import WGS84
from tripshed.patterns.clustering import Clustering
from tripshed.patterns.distance import POINTS, metres_apart, outline_tracks, spaced_points
from tripshed.trips.trips import Trips

_MOST_PATTERNS = 5000
_COMPASS = ("E", "NE", "N", "NW", "W", "SW", "S", "SE")
# Every third point of a route is a point of its track.
_STRIDE = 3
_ROUTE_POINTS = _STRIDE * (POINTS - 1) + 1
_ROUTE_SAMPLE = 2000
_TRIMMINGS = 4
_LEAST_AVERAGED = 10
_FEWEST_FOR_ROUTE = 3
_OPPOSITE_DEG = 135
_STREET_M = 50  # between the two sides of one road

_COLUMNS: dict[str, Any] = {
    "pattern": int,
    "trips": int,
    "share": float,
    "cores": int,
    "shared": int,
    "hours": "str",
    "from_hour": float,
    "to_hour": float,
    "mean_hour": float,
    "hour_spread_h": float,
    "direction_deg": float,
    "heading": "str",
    "direction_spread_deg": float,
    "opposite": int,
    "distance_m": float,
    "duration_s": float,
    "spread_m": float,
}


def portray(trips: Trips, facts: pd.DataFrame, clustering: Clustering) -> gpd.GeoDataFrame:
    """Return the patterns with their typical routes.

    `facts` describes the clustered tracks, row for row; its index is their position in `trips`.
    """
    if len(clustering.radii) > _MOST_PATTERNS:
        raise OptionError(
            f"These settings give {len(clustering.radii):,} patterns, and the limit is "
            f"{_MOST_PATTERNS:,}. Raise --min-pts-min or --eps-max, or leave them unset."
        )
    pairs = clustering.memberships
    shared = np.bincount(pairs["row"], minlength=len(facts)) > 1
    rows, routes, lines = [], [], []
    for pattern, ties in pairs.groupby("pattern"):
        tied = ties["row"].to_numpy()
        own = clustering.labels[tied] == pattern
        members = facts.iloc[tied[own]]
        # A tiny pattern's route also takes in the borders it shares, to be no one person's trip.
        averaged = (members if own.sum() >= _LEAST_AVERAGED else facts.iloc[tied])[:_ROUTE_SAMPLE]
        paths = trips.paths.take(averaged.index.to_numpy())
        route, spread_m = typical_route(spaced_points(paths, trips.projection, _ROUTE_POINTS))
        routes.append(route)
        line = shapely.linestrings(*trips.projection.to_degrees(*route))
        lines.append(line if len(averaged) >= _FEWEST_FOR_ROUTE else None)
        rows.append(
            {
                "pattern": pattern,
                "trips": len(members),
                "share": len(members) / len(facts),
                "cores": ties["core"].sum(),
                "shared": shared[tied[own]].sum(),
                **_when(members["start_hour"].dropna().to_numpy()),
                **_which_way(members["direction_deg"].to_numpy()),
                **members[["distance_m", "duration_s"]].quantile(0.5),
                "spread_m": spread_m,
            }
        )
    table = pd.DataFrame(rows, columns=list(_COLUMNS))
    table["opposite"] = _opposites(table, np.reshape(routes, (-1, 2, _ROUTE_POINTS)))
    table = table.astype(_COLUMNS).join(clustering.radii, on="pattern")
    return gpd.GeoDataFrame(table, geometry=lines, crs=WGS84)


def typical_route(points: Floats) -> tuple[Floats, float]:
    """Average (trip, x or y, point) paths, and return the mean distance to that route as well.

    Only the nearer half is averaged, again and again, which draws the route onto the roads that
    most trips take. A plain mean of two highways would run between them.
    """
    route = points.mean(axis=0)
    for _ in range(_TRIMMINGS):
        nearest = np.argsort(np.linalg.norm(points - route, axis=1).mean(axis=1), kind="stable")
        route = points[nearest[: max(len(points) // 2, _LEAST_AVERAGED)]].mean(axis=0)
    tracks = outline_tracks(np.concatenate([route[None], points])[:, :, ::_STRIDE])
    return route, float(metres_apart(tracks[:1], tracks[1:]).mean())


def main_hours(hours: Floats) -> tuple[int, int]:
    """Return the shortest run of whole hours that holds half of the starts, the end excluded."""
    running = np.cumsum([0, *np.tile(np.bincount(hours.astype(int), minlength=24), 2)])
    held = np.array([running[length : length + 24] - running[:24] for length in range(25)])
    length = int((2 * held.max(axis=1) >= len(hours)).argmax())
    first = int(held[length].argmax())
    return first, (first + length - 1) % 24 + 1


def _when(hours: Floats) -> dict[str, object]:
    if not len(hours):
        return {}
    first, last = main_hours(hours)
    mean, spread = _circular_mean(hours, 24)
    return {
        "hours": f"{first:02}:00–{last:02}:00",
        "from_hour": first,
        "to_hour": last,
        "mean_hour": mean,
        "hour_spread_h": spread,
    }


def _which_way(degrees: Floats) -> dict[str, object]:
    mean, spread = _circular_mean(degrees, 360)
    heading = _COMPASS[round(mean / 45) % len(_COMPASS)]
    return {"direction_deg": mean, "heading": heading, "direction_spread_deg": spread}


def _circular_mean(values: Floats, period: float) -> tuple[float, float]:
    """Return the mean round a circle, and the mean shift from it."""
    mean = np.angle(np.exp(2j * np.pi * values / period).sum()) / (2 * np.pi) * period % period
    return float(mean), float(_shift(values - mean, period).mean())


def _shift(difference: Floats, period: float) -> Floats:
    return np.abs((difference + period / 2) % period - period / 2)


def _opposites(table: pd.DataFrame, routes: Floats) -> Ints:
    """Return for each pattern the nearest that runs the other way along the same route, or 0."""
    if table.empty:
        return np.zeros(0, int)
    direction, spread_m = table[["direction_deg", "spread_m"]].to_numpy(np.float32).T
    tracks = outline_tracks(routes[:, :, ::_STRIDE])
    apart_m = metres_apart(tracks, tracks)
    facing = _shift(direction[:, None] - direction, 360) >= _OPPOSITE_DEG
    facing &= apart_m <= spread_m[:, None] + spread_m + _STREET_M
    return np.where(facing.any(axis=1), np.where(facing, apart_m, np.inf).argmin(axis=1) + 1, 0)
