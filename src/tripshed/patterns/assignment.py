"""Assigning other trips to the patterns of a result, by their nearness to its cores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.patterns.clustering import Cores
from tripshed.patterns.distance import POINTS, Metric, comparable, spaced_points, timed_trajectories
from tripshed.patterns.findings import Patterns
from tripshed.patterns.sampling import as_desire_lines
from tripshed.patterns.search import Band
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

# A trip this near a core is that core, but for rounding.
_SAME_TRIP = Band(1e-6, 1e-6)


def assign_patterns(found: Patterns, trips: Trips, workers: Workers) -> dict[str, Ints | Floats]:
    """Return each trip's `pattern` and `membership`, both 0 where it follows none.

    A trip is treated as a border of the result's cores, unless it is one of them. Trips without a
    path get 0, unless the patterns come from ends alone. So do those without a time if the patterns
    depend on time.
    """
    used = found.summary["parameters"]
    trips = as_desire_lines(trips) if used.get("ends_only") else trips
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
    of_cores, of_trips = np.split(_on_one_plane(found, cores, trips), [len(cores)])
    table = cores[["membership"]].assign(cluster=cores["pattern"] - 1, count=cores.get("count", 1))
    ratio = used["eps_min"] / used["eps_max"]
    bands = [Band(ratio * radius, radius) for radius in found.patterns["border_eps_max"]]
    fitted = Cores(Metric.of_result(used), bands, table, of_cores, used["weakest_tie"])
    exact = replace(fitted, bands=[_SAME_TRIP] * len(bands), weakest_tie=False)
    return pd.concat([exact.borders(of_trips, workers), fitted.borders(of_trips, workers)])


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
