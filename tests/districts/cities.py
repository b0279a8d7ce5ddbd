"""Small cities drawn in cells, for tests whose answers can be counted."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.projection import WGS84, Projection
from tripshed.core.workers import Workers
from tripshed.districts.grid import Grid, Points
from tripshed.districts.method import bin_trips, find_districts
from tripshed.districts.options import DistrictOptions
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

GRID = Grid(Projection(32633), 500.0)
CORNER = np.array([1000, 10000])
WORKERS = Workers(threads=1, quiet=True)
MONDAY = pd.Timestamp("2024-05-06", tz="Europe/Prague")


def degrees(points):
    return GRID.to_degrees(Points(*(np.reshape(points, (-1, 2)) + CORNER).T))


def trips_between(origins, destinations, hours=np.nan, **columns):
    """Make trips between points given in cells, starting so many hours into a Monday."""
    (origin_lon, origin_lat), (dest_lon, dest_lat) = degrees(origins), degrees(destinations)
    start = pd.Series(MONDAY + pd.to_timedelta(np.broadcast_to(hours, len(origin_lon)), unit="h"))
    ends = {"origin_lon": origin_lon, "origin_lat": origin_lat}
    ends |= {"dest_lon": dest_lon, "dest_lat": dest_lat, "start": start, "end": start}
    table = pd.DataFrame({"trip_id": np.arange(len(start)) + 1, "vehicle": None, **ends, **columns})
    return Trips(table, Paths.absent(len(table)))


def blocks(edges_x, edges_y, trips, leaving=0.2, seed=0):
    """Return the ends of trips in abutting rectangles, most of which stay in their own."""
    rng = np.random.default_rng(seed)
    origins, anywhere = rng.random((2, trips, 2)) * [edges_x[-1], edges_y[-1]]
    near = np.empty_like(origins)
    for axis, edges in enumerate(map(np.array, (edges_x, edges_y))):
        block = np.searchsorted(edges, origins[:, axis])
        near[:, axis] = rng.uniform(edges[block - 1], edges[block])
    return origins, np.where(rng.random((trips, 1)) < leaving, anywhere, near)


def boxes(*bounds, **columns):
    """Make a layer of rectangles given as west, south, east and north, in cells."""
    shapes = [
        shapely.transform(shapely.box(*each), lambda xy: np.column_stack(degrees(xy)))
        for each in bounds
    ]
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=WGS84)


def checkins_at(points, category, hour=np.nan, date=pd.NaT):
    lon, lat = degrees(points)
    table = pd.DataFrame({"lon": lon, "lat": lat, "category": category, "hour": hour, "date": date})
    return table.astype({"date": "datetime64[us]"})


def totals_of(trips, **options):
    options = DistrictOptions.of(cell_m=GRID.cell_m, **options)
    return bin_trips(trips, GRID.projection, options, WORKERS).totals


def find(trips, *, workers=WORKERS, **given):
    """Find districts with few voters and resamples, unless told otherwise."""
    inputs = {name: given.pop(name) for name in list(given) if name not in vars(DistrictOptions())}
    quick = {"resamples": 0} | ({} if given.get("published") else {"voters": 20})
    return find_districts(trips, DistrictOptions.of(**quick | given), workers, **inputs)
