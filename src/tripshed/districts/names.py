"""The names of districts, from where their trips start and end."""

from dataclasses import replace

import numpy as np

from tripshed.districts.findings import Districts
from tripshed.districts.indices import Division
from tripshed.places.gazetteer import Gazetteer
from tripshed.places.groups import with_names
from tripshed.roads.network import trip_ends
from tripshed.trips.trips import Trips


def name_districts(
    found: Districts, trips: Trips, division: Division, places: Gazetteer
) -> Districts:
    """Add `name` and `name_share`, given the district of each pick-up and of each drop-off."""
    _, lon, lat = trip_ends(trips)
    names = places.name_groups(
        lon, lat, np.append(division.origin, division.destination), np.tile(trips.counts, 2)
    )
    centres = found.centres
    assert centres is not None
    spots = places.name_spots(centres.geometry.x.to_numpy(), centres.geometry.y.to_numpy())
    return replace(
        found,
        districts=with_names(found.districts, "district", names),
        outlines=with_names(found.outlines, "district", names),
        centres=centres.assign(name=spots),
    )
