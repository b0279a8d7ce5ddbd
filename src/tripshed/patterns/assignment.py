"""Assigning other trips to the patterns of a result, by their nearness to its cores."""

import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.patterns.distance import (
    POINTS,
    Metric,
    Weights,
    comparable,
    spaced_points,
    timed_trajectories,
)
from tripshed.patterns.fdbscan import Cluster, border_degrees, own_first
from tripshed.patterns.findings import Patterns
from tripshed.patterns.neighbours import TreeSearch
from tripshed.patterns.search import Band
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

# A trip this near a core is that core, but for rounding.
_SAME_TRIP = Band(1e-6, 1e-6)


def assign_patterns(found: Patterns, trips: Trips, workers: Workers) -> dict[str, Ints | Floats]:
    """Return each trip's `pattern` and `membership`, both 0 where it follows none.

    A trip is treated as a border of the result's cores, unless it is one of them. Trips without a
    path get 0, and so do those without a time if the patterns depend on time.
    """
    used = found.summary["parameters"]
    pattern, membership = np.zeros(len(trips), np.int32), np.zeros(len(trips))
    rows = np.flatnonzero(comparable(trips, timed=used["time_weight"] > 0))
    if len(rows) and len(found.patterns):
        own = _memberships(found, trips.take(rows), workers).drop_duplicates("row")
        pattern[rows[own["row"]]] = found.patterns["pattern"].to_numpy()[own["cluster"]]
        membership[rows[own["row"]]] = own["membership"]
    return {"pattern": pattern, "membership": membership}


def _memberships(found: Patterns, trips: Trips, workers: Workers) -> pd.DataFrame:
    """Return `row`, `cluster` and `membership`, with each trip's own cluster first."""
    used, cores = found.summary["parameters"], found.trips[found.trips["role"] == "core"]
    weights = Weights(used["space_weight"], used["time_weight"], used["direction_weight"])
    metric = Metric(weights, used["space_scale_m"], used["time_distance"])
    of_cores, of_trips = np.split(_on_one_plane(found, cores, trips), [len(cores)])
    counts = cores["count"].to_numpy() if "count" in cores else None
    search = TreeSearch(of_cores, metric, workers, counts, queries=of_trips)

    labels, degrees = (cores[name].to_numpy()[search.rows] for name in ("pattern", "membership"))
    clusters = []
    for pattern, radius in found.patterns[["pattern", "border_eps_max"]].to_numpy():
        band = Band(radius * used["eps_min"] / used["eps_max"], radius)
        clusters.append(Cluster(np.flatnonzero(labels == pattern), band, band))
    rows = np.arange(len(trips))
    exact = [cluster._replace(border=_SAME_TRIP) for cluster in clusters]
    same = border_degrees(search, exact, degrees, rows)
    others = np.setdiff1d(rows, same["slot"])
    borders = border_degrees(search, clusters, degrees, others, used["weakest_tie"])
    return own_first(pd.concat([same, borders]).rename(columns={"slot": "row"}), search, clusters)


def _on_one_plane(found: Patterns, cores: pd.DataFrame, trips: Trips) -> Floats:
    """Return the trajectories of the cores, then those of the trips."""
    places, owner = shapely.get_coordinates(cores["geometry"].to_numpy(), return_index=True)
    paths = Paths.of_sizes(np.bincount(owner), *places.T)
    points = spaced_points(
        Paths.joined([paths, trips.paths]),
        Projection.around(paths.lon, paths.lat),
        found.summary["parameters"].get("path_points", POINTS),
    )
    start = cores["start_hour"]
    if "end_hour" in cores:
        end = cores["end_hour"]
    else:
        # Results stored by 0.1.0 have no end times, so each core takes its pattern's median time.
        duration_s = cores["pattern"].map(found.patterns.set_index("pattern")["duration_s"])
        end = (start + duration_s / 3600) % 24
    starts, ends = np.append(start, trips.hours("start")), np.append(end, trips.hours("end"))
    return timed_trajectories(points, starts, ends)
