"""Small maps drawn in metres, on a sheet whose corner lies in Shenzhen."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

SHEET = Projection(32650)
CORNER = (200_000, 2_500_000)
WORKERS = Workers(threads=2, quiet=True)


def layer(*shapes, **columns):
    """Take each shape as a geometry, as WKT, or as the points of a line."""
    drawn = [
        shapely.LineString(shape) if isinstance(shape, list) else shapely.from_wkt(str(shape))
        for shape in shapes
    ]
    placed = gpd.GeoSeries(drawn, crs=SHEET.epsg).translate(*CORNER)
    return gpd.GeoDataFrame(columns, geometry=placed)


def squares(columns, rows, side=1000, **attributes):
    corners = [(x * side, y * side) for x in range(columns) for y in range(rows)]
    return layer(*(shapely.box(x, y, x + side, y + side) for x, y in corners), **attributes)


def degrees(*points):
    return SHEET.to_degrees(*(np.reshape(points, (-1, 2)) + CORNER).T)


def trips_at(lon, lat, **columns):
    """Make a trip that starts and ends at each point."""
    ends = {"origin_lon": lon, "origin_lat": lat, "dest_lon": lon, "dest_lat": lat}
    return Trips(pd.DataFrame(ends | columns), Paths.absent(len(lon)))


def zone_trips(origins, destinations, **columns):
    nowhere = np.full(len(origins), np.nan)
    return trips_at(nowhere, nowhere, origin_zone=origins, dest_zone=destinations, **columns)


def located(network, column, *points):
    """Return the column's value where each point lands, None for unmatched."""
    rows, _ = network.locate(trips_at(*degrees(*points)), WORKERS)
    return [network.segments[column].iloc[row] if row >= 0 else None for row in rows]


def touching(network, column="name"):
    """Return the adjacent pairs that differ in a column of one-letter names, as in "ab"."""
    names = network.segments[column].to_numpy()
    pairs = zip(*network.adjacency.nonzero(), strict=True)
    return {names[one] + names[other] for one, other in pairs if names[one] < names[other]}
