"""The names of communities, from where their trips start and end."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from tripshed.communities.findings import Communities, level_column
from tripshed.communities.flows import Flows
from tripshed.places.gazetteer import Gazetteer
from tripshed.places.groups import with_names
from tripshed.roads.network import trip_ends
from tripshed.trips.trips import Trips


def name_communities(
    found: Communities, trips: Trips, flows: Flows, places: Gazetteer
) -> Communities:
    """Add `name` and `name_share` to the communities and outlines of every level.

    Args:
        found: The communities.
        trips: The trips that they were found in.
        flows: The row of `segments` at each end of each of those trips, or -1.
        places: The gazetteer.
    """
    rows = np.concatenate([flows.origin, flows.dest])
    if trips.has_coordinates:
        _, lon, lat = trip_ends(trips)
    else:
        points = shapely.point_on_surface(found.segments.geometry.to_numpy())
        lon, lat = shapely.get_x(points)[rows], shapely.get_y(points)[rows]
    ends = places.look_up(lon, lat, np.tile(trips.counts, 2))
    levels = []
    for level, table in found.communities.groupby("level"):
        labels = np.append(found.segments[level_column(int(str(level)))], 0)[rows]
        levels.append(with_names(table, "community", ends.name_groups(labels)))
    communities = pd.concat(levels).sort_index()
    return replace(
        found,
        communities=communities,
        outlines=found.outlines.assign(**communities)[[*communities, "geometry"]],
    )
