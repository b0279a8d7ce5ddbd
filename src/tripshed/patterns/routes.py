"""What each pattern looks like: its size, hours, direction, typical route and opposite."""

from typing import Any, cast

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints
from tripshed.core.errors import OptionError
from tripshed.core.projection import WGS84
from tripshed.patterns.distance import POINTS, metres_apart, outline_trajectories, spaced_points
from tripshed.patterns.fdbscan import FuzzyDBSCAN
from tripshed.patterns.scores import tally
from tripshed.trips.trips import Trips

_MOST_PATTERNS = 5000
_COMPASS = ("E", "NE", "N", "NW", "W", "SW", "S", "SE")
# Distances to a route are measured on every third point of it.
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


def describe_patterns(trips: Trips, facts: pd.DataFrame, model: FuzzyDBSCAN) -> gpd.GeoDataFrame:
    """Return the patterns with their typical routes.

    `facts` has a row for each clustered trajectory; its index is their position in `trips`.
    """
    if len(model.radii_) > _MOST_PATTERNS:
        raise OptionError(
            f"These settings give {len(model.radii_):,} patterns, and the limit is "
            f"{_MOST_PATTERNS:,}. Raise --min-pts-min or --eps-max, or leave them unset."
        )
    pairs, counts = model.membership_table_, facts["count"].to_numpy()
    shared = np.bincount(pairs["row"], minlength=len(facts)) > 1
    rows, routes, lines = [], [], []
    for cluster, ties in pairs.groupby("cluster"):
        tied = ties["row"].to_numpy()
        own = model.labels_[tied] == cluster
        members, weights = facts.iloc[tied[own]], counts[tied[own]]
        # A tiny pattern's route also takes in the borders it shares, to be no one person's trip.
        averaged = (members if own.sum() >= _LEAST_AVERAGED else facts.iloc[tied])[:_ROUTE_SAMPLE]
        paths = trips.paths.take(averaged.index.to_numpy())
        route, spread_m = typical_route(spaced_points(paths, trips.projection, _ROUTE_POINTS))
        routes.append(route)
        line = shapely.linestrings(*trips.projection.to_degrees(*route))
        lines.append(line if len(averaged) >= _FEWEST_FOR_ROUTE else None)
        rows.append(
            {
                "pattern": cast(int, cluster) + 1,
                "trips": weights.sum(),
                "share": weights.sum() / counts.sum(),
                "cores": counts[tied[ties["core"].to_numpy()]].sum(),
                "shared": weights[shared[tied[own]]].sum(),
                **_when(members["start_hour"].to_numpy(), weights),
                **_which_way(members["direction_deg"].to_numpy(), weights),
                "distance_m": _median(members["distance_m"].to_numpy(float), weights),
                "duration_s": _median(members["duration_s"].to_numpy(float), weights),
                "spread_m": spread_m,
            }
        )
    table = pd.DataFrame(rows, columns=list(_COLUMNS))
    table["opposite"] = _opposites(table, np.reshape(routes, (-1, 2, _ROUTE_POINTS)))
    sizes: dict[str, Any] = dict.fromkeys(("trips", "cores", "shared"), counts.dtype)
    table = table.astype(_COLUMNS | sizes)
    table = table.join(model.radii_.reset_index(drop=True))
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
    trajectories = outline_trajectories(np.concatenate([route[None], points])[:, :, ::_STRIDE])
    return route, float(metres_apart(trajectories[:1], trajectories[1:]).mean())


def main_hours(hours: Floats, counts: Floats | Ints) -> tuple[int, int]:
    """Return the shortest run of whole hours that holds half of the starts, the end excluded."""
    running = np.cumsum([0, *np.tile(tally(hours.astype(int), counts, 24), 2)])
    held = np.array([running[length : length + 24] - running[:24] for length in range(25)])
    length = int((2 * held.max(axis=1) >= counts.sum()).argmax())
    first = int(held[length].argmax())
    return first, (first + length - 1) % 24 + 1


def _median(values: Floats, counts: Floats | Ints) -> float:
    """Return the weighted median of the known values."""
    known = ~np.isnan(values)
    if not known.any():
        return np.nan
    order = np.argsort(values[known])
    running = np.cumsum(counts[known][order])
    middle = [running.searchsorted(running[-1] / 2, side) for side in ("left", "right")]
    return float(np.quantile(values[known][order[middle]], 0.5))


def _when(hours: Floats, counts: Floats | Ints) -> dict[str, object]:
    known = ~np.isnan(hours)
    if not known.any():
        return {}
    hours, counts = hours[known], counts[known]
    first, last = main_hours(hours, counts)
    mean, spread = _circular_mean(hours, counts, 24)
    return {
        "hours": f"{first:02}:00–{last:02}:00",
        "from_hour": first,
        "to_hour": last,
        "mean_hour": mean,
        "hour_spread_h": spread,
    }


def _which_way(degrees: Floats, counts: Floats | Ints) -> dict[str, object]:
    mean, spread = _circular_mean(degrees, counts, 360)
    heading = _COMPASS[round(mean / 45) % len(_COMPASS)]
    return {"direction_deg": mean, "heading": heading, "direction_spread_deg": spread}


def _circular_mean(values: Floats, counts: Floats | Ints, period: float) -> tuple[float, float]:
    """Return the mean round a circle, and the mean shift from it."""
    resultant = (np.exp(2j * np.pi * values / period) * counts).sum()
    mean = np.angle(resultant) / (2 * np.pi) * period % period
    return float(mean), float(np.average(_shift(values - mean, period), weights=counts))


def _shift(difference: Floats, period: float) -> Floats:
    return np.abs((difference + period / 2) % period - period / 2)


def _opposites(table: pd.DataFrame, routes: Floats) -> Ints:
    """Return for each pattern the nearest that runs the other way along the same route, or 0."""
    if table.empty:
        return np.zeros(0, int)
    direction, spread_m = table[["direction_deg", "spread_m"]].to_numpy(np.float32).T
    trajectories = outline_trajectories(routes[:, :, ::_STRIDE])
    apart_m = metres_apart(trajectories, trajectories)
    facing = _shift(direction[:, None] - direction, 360) >= _OPPOSITE_DEG
    facing &= apart_m <= spread_m[:, None] + spread_m + _STREET_M
    return np.where(facing.any(axis=1), np.where(facing, apart_m, np.inf).argmin(axis=1) + 1, 0)
