"""Trips with a known route: drawn by hand, or driven at random on any roads."""

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import tripshed as ts
from tripshed.roads.network import in_metres
from tripshed.trips.paths import Paths


def trips_along(paths):
    """Return trips that have these paths and little else."""
    timed = paths.elapsed_s is not None
    table = pd.DataFrame({"trip_id": np.arange(len(paths.sizes)) + 1, **paths.ends()})
    table["duration_s"] = paths.elapsed_s[paths.offsets[1:] - 1] if timed else np.nan
    return ts.Trips(table, paths)


def random_drives(roads, count, interval_s, noise_m, seed=0, speed_m_s=9.0):
    """Drive 2 to 6 km between random junctions. Return the trips, and the segments of each.

    All drivers share one random liking for each road, which the matcher is not told.
    """
    rng = np.random.default_rng(seed)
    edges = roads.edges.sort_values("length_m").drop_duplicates(["from_node", "to_node"])
    pairs = edges["from_node"].to_numpy(), edges["to_node"].to_numpy()
    costs = edges["length_m"].to_numpy() * rng.uniform(1, 1.5, len(edges))
    graph = sparse.csr_array((costs, pairs), (len(roads.nodes),) * 2)
    between = dict(zip(zip(*pairs, strict=True), edges.itertuples(), strict=True))
    lines = in_metres(roads.segments.geometry.to_numpy(), roads.projection)
    routes, fixes = [], []
    while len(routes) < count:
        origin = rng.integers(len(roads.nodes))
        cost, before = dijkstra(graph, indices=origin, limit=7500, return_predecessors=True)
        ends = np.flatnonzero(np.isfinite(cost) & (cost > 2500))
        for node in rng.permutation(ends)[: min(5, count - len(routes))]:
            route = []
            while node != origin:
                route.insert(0, between[before[node], node])
                node = before[node]
            drawn = [
                shapely.get_coordinates(lines[e.segment])[:: 1 - 2 * e.reversed] for e in route
            ]
            line = shapely.LineString(np.vstack(drawn))
            along_m = np.append(np.arange(0, line.length, speed_m_s * interval_s), line.length)
            points = shapely.get_coordinates(shapely.line_interpolate_point(line, along_m))
            points += rng.normal(0, noise_m, points.shape)
            fixes.append(np.column_stack([points, along_m / speed_m_s]))
            routes.append([edge.segment for edge in route])
    x, y, elapsed_s = np.vstack(fixes).T.copy()
    sizes = np.array([len(each) for each in fixes])
    return trips_along(Paths.of_sizes(sizes, *roads.projection.to_degrees(x, y), elapsed_s)), routes


def driven(matches):
    """Return the `trip`, `segment` and `metres` of each traversal."""
    rows = matches.traversals
    segment = matches.roads.edges["segment"].to_numpy()[rows["edge"]]
    return rows[["trip", "metres"]].assign(segment=segment)


def route_error(roads, found, routes):
    """Return the length missed plus the length added, over the true length."""
    true = pd.Series(routes).explode().astype(int).rename_axis("trip").reset_index(name="segment")
    true["metres"] = -roads.links["length_m"].to_numpy()[true["segment"]]
    errors_m = pd.concat([true, found]).groupby(["trip", "segment"])["metres"].sum()
    return errors_m.abs().sum() / -true["metres"].sum()


def seattle(folder):
    """Return the roads, the drive as one path, and the segments of its true route."""
    roads = ts.read_roads(folder / "roads.zip")
    fixes = pd.read_csv(folder / "gps_data.txt", sep="\t")
    elapsed_s = pd.to_timedelta(fixes["Time (UTC)"]).dt.total_seconds().to_numpy()
    lon, lat = fixes["Longitude"].to_numpy(), fixes["Latitude"].to_numpy()
    true = pd.read_csv(folder / "ground_truth_route.txt", sep="\t", dtype=str)
    route = true.merge(roads.segments.reset_index(names="segment"), on="Edge ID")["segment"]
    path = Paths.of_sizes(np.array([len(lon)]), lon, lat, elapsed_s - elapsed_s[0])
    return roads, path, route.tolist()


def thinned(path, every, start=0):
    """Return a trip with every so-manyth fix of one path."""
    return trips_along(path.keeping(np.arange(len(path.lon)) % every == start))
