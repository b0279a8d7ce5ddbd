"""The names of districts, from where their trips start and end."""

from dataclasses import replace

import numpy as np

from tripshed.core.arrays import Ints
from tripshed.districts.findings import Districts
from tripshed.places.gazetteer import Gazetteer
from tripshed.places.groups import with_names
from tripshed.roads.network import trip_ends
from tripshed.trips.trips import Trips


def name_districts(
    found: Districts, trips: Trips, end_districts: tuple[Ints, Ints], places: Gazetteer
) -> Districts:
    """Add `name` and `name_share`, given the district of each pick-up and of each drop-off."""
    _, lon, lat = trip_ends(trips)
    names = places.name_groups(lon, lat, np.concatenate(end_districts), np.tile(trips.counts, 2))
    return replace(
        found,
        districts=with_names(found.districts, "district", names),
        outlines=with_names(found.outlines, "district", names),
    )
