"""The units that communities are made of: roads or zones, or areas where the trips are coarse."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from tripshed.communities.findings import Communities
from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.workers import Workers
from tripshed.roads.nearest_areas import nearest_areas, too_coarse_for
from tripshed.roads.network import Network, trip_ends
from tripshed.roads.roads import Roads
from tripshed.roads.zones import zones_at
from tripshed.trips.precision import CoarseEnds
from tripshed.trips.trips import Trips


class Units(NamedTuple):
    """The network to divide, and the coarse ends that it was made from, if it was."""

    network: Network
    ends: CoarseEnds | None = None

    @classmethod
    def of(cls, network: Network, sources: list[Trips]) -> Self:
        """Choose units that every source can place its trips in, so that their results compare."""
        if not isinstance(network, Roads):
            return cls(network)
        coarse = [each.coarse_ends for each in sources if each.coarse_ends is not None]
        ends = max(coarse, key=lambda each: each.spacing_m, default=None)
        if ends is None or not too_coarse_for(ends, network):
            return cls(network)
        return cls(nearest_areas(ends, network), ends)

    def place_trips(self, trips: Trips, workers: Workers) -> tuple[Trips, list[str]]:
        """Return the trips to analyse on these units, and what a reader must know of that."""
        if self.ends is None:
            return trips, []
        units = (
            "So communities are made of the areas nearest to each point, not of roads, and a "
            "border may lie anywhere between two points."
        )
        polygons = self.network.segments.geometry.to_numpy()
        rows = zones_at(trip_ends(trips), polygons, self.network.projection, 0, workers)
        inside = np.all(np.split(rows >= 0, 2), axis=0)
        if not inside.any():
            raise UnsuitableTripsError("No trip has both ends near the roads and the points.")
        own = trips.coarse_ends is not None or "source" not in trips.table
        notes = [f"{self.ends.note} {units}" if own else _OF_ANOTHER_SOURCE]
        if not inside.all():
            share = trips.counts[~inside].sum() / trips.counts.sum()
            notes.append(f"Trips with an end outside those areas are left out: {share:.1%}.")
        return trips.take(inside), notes

    def with_notes(self, found: Communities, notes: list[str]) -> Communities:
        """Put these notes first, and name no street for a border between points."""
        found.summary["notes"][:0] = notes
        if self.ends is None or found.borders is None:
            return found
        return replace(found, borders=found.borders.assign(streets=""))


_OF_ANOTHER_SOURCE = (
    "Another source has its trips at a few points, such as stations. So that the two compare, "
    "these communities too are made of the areas nearest to those points."
)
