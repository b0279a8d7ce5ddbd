"""The names of communities, from where their trips start and end."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from tripshed.communities.drawing import Drawing
from tripshed.communities.findings import Communities
from tripshed.places.gazetteer import Gazetteer
from tripshed.places.groups import with_names
from tripshed.roads.network import trip_ends
from tripshed.trips.trips import Trips


def name_communities(
    found: Communities, trips: Trips, drawing: Drawing, places: Gazetteer
) -> Communities:
    """Add `name` and `name_share` to the communities and outlines of every level.

    Args:
        found: The communities.
        trips: The trips that they were found in.
        drawing: The community at each end of those trips.
        places: The gazetteer.
    """
    rows = drawing.end_units
    if trips.has_coordinates:
        _, lon, lat = trip_ends(trips)
    else:
        points = shapely.point_on_surface(found.segments.geometry.to_numpy()[drawing.units.rows])
        lon, lat = shapely.get_x(points)[rows], shapely.get_y(points)[rows]
    ends = places.look_up(lon, lat, np.tile(trips.counts, 2))
    levels = []
    for level, (_, table) in zip(drawing.levels, found.communities.groupby("level"), strict=True):
        labels = np.append(level.labels + 1, 0)[rows]
        levels.append(with_names(table, "community", ends.name_groups(labels)))
    communities = pd.concat(levels).sort_index()
    return replace(
        found,
        communities=communities,
        outlines=found.outlines.assign(**communities)[[*communities, "geometry"]],
    )
