"""A square city with strips for zones, and trips with or without a river down its middle."""

import geopandas as gpd
import numpy as np
import shapely

from tripshed.datasets import structureless
from tripshed.datasets.streets import CORNER_M, PROJECTION

WEST, SOUTH = CORNER_M


def strips(*edges_km, names="ABCDEFGH"):
    """Zones from south to north between these distances from the west side."""
    edges = WEST + 1000 * np.array(edges_km, float)
    boxes = shapely.box(edges[:-1], SOUTH - 10, edges[1:], SOUTH + 8010)
    return gpd.GeoDataFrame({"name": list(names[: len(boxes)])}, geometry=boxes, crs=PROJECTION.crs)


def river_ends(trips=6000, seed=0):
    """Four in five of the trips that would cross the line 4 km from the west are never made."""
    rng = np.random.default_rng(seed)
    places = structureless.uniform(4 * trips, rng)
    return structureless.gravity(
        places, trips, rng, scale_m=3000, side=lambda xy: xy[:, 0] > WEST + 4000, barrier=0.8
    )


def river_trips(trips=6000, seed=0):
    return structureless.as_trips(river_ends(trips, seed))


def said(result):
    return " ".join(each["text"] for each in result.summary["findings"])
