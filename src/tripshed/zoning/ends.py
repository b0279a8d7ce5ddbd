"""Where trips start and end, be they points or zones, and the sample that all zonings share."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import shapely

from tripshed.communities.flows import Flows, draw_sample, infer_trip_weight
from tripshed.core.antimeridian import longitudes_near, shapes_near
from tripshed.core.arrays import Bools, Floats, Ints, Shapes
from tripshed.core.places import Place
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.roads.network import in_metres, trip_ends
from tripshed.roads.zones import Zones
from tripshed.trips.trips import Trips
from tripshed.zoning.locating import polygons_at
from tripshed.zoning.options import ScoreOptions


class Ends(NamedTuple):
    """All origins, then all destinations. An end that is a zone lies at a point within that zone.

    Attributes:
        place: The WGS84 position of each end, NaN if it has none.
        projection: The one that everything is measured in.
        units: For trips between zones, those zones in metres.
        unit: The row of `units` at each end, or -1.
    """

    place: Place
    projection: Projection
    units: Shapes | None = None
    unit: Ints | None = None

    @classmethod
    def of(cls, trips: Trips, zones: Zones | None, workers: Workers) -> Self:
        """Take the trips' coordinates, or if zones are given, look up their zone numbers."""
        if zones is None:
            return cls(trip_ends(trips), trips.projection)
        unit = np.concatenate(zones.locate(trips, workers))
        polygons = zones.segments.geometry.to_numpy()
        middles = shapely.centroid(polygons)
        outside = ~shapely.contains(polygons, middles)
        middles[outside] = shapely.point_on_surface(polygons[outside])
        lon, lat = np.vstack([shapely.get_coordinates(middles), [np.nan, np.nan]])[unit].T
        units = shapely.make_valid(in_metres(polygons, zones.projection), method="structure")
        return cls(Place("the trips", lon, lat), zones.projection, units, unit)

    def within(self, polygons: Shapes) -> Ints:
        """Return the smallest of these WGS84 polygons that holds each end, or -1."""
        meridian = self.projection.meridian
        lon = longitudes_near(self.place.lon, meridian)
        return polygons_at(shapes_near(polygons, meridian), lon, self.place.lat)


class Sample(NamedTuple):
    """The rows that are scored, as observed trips in two random halves.

    Attributes:
        rows: Their positions among all the trips.
        origins, destinations: x and y in metres, and for a zone its radius.
        trips: The observed trips in each row.
        first_half: Those of them that k-means and the changes are fitted to.
        trip_weight: The count that one observed trip has in the input.
    """

    rows: Ints
    origins: Floats
    destinations: Floats
    trips: Floats
    first_half: Floats
    trip_weight: float

    @classmethod
    def of(
        cls, trips: Trips, ends: Ends, scored: Bools, options: ScoreOptions, workers: Workers
    ) -> Self:
        """Project the scored trips, and deal them into halves."""
        rows = np.flatnonzero(scored)
        origins, destinations = workers.map(_in_metres, [rows, rows + len(trips)], ends)
        counts = trips.counts[rows]
        weight = options.trip_weight or trips.trip_weight or _weight(origins, destinations, counts)
        draws = trips.random_keys(options.seed)[rows]
        drawn = draw_sample(Flows(rows, rows, counts), weight, options.seed, draws)
        return cls(rows, origins, destinations, *drawn)

    @property
    def second_half(self) -> Floats:
        """The observed trips in each row that nothing is fitted to."""
        return np.maximum(self.trips - self.first_half, 0)

    def at_ends(self, values: Ints) -> tuple[Ints, Ints]:
        """Take the values of the scored origins and destinations from those of all the ends."""
        return values[self.rows], values[self.rows + len(values) // 2]

    def flows(self, labels: Ints) -> Flows:
        """Return the scored trips between zones, given the zone of each of all the ends."""
        return Flows(*self.at_ends(labels), self.trips)


def _in_metres(ends: Ends, rows: Ints) -> Floats:
    columns = [*ends.projection.to_metres(ends.place.lon[rows], ends.place.lat[rows])]
    if ends.units is not None and ends.unit is not None:
        columns.append(np.sqrt(shapely.area(ends.units) / np.pi)[ends.unit[rows]])
    return np.column_stack(columns)


def _weight(origins: Floats, destinations: Floats, counts: Floats | Ints) -> float:
    if (counts == 1).all():
        return 1.0
    x, y = np.concatenate([origins, destinations]).T[:2]
    place, distinct = pd.factorize(x + 1j * y)
    origin, dest = np.split(place, 2)
    return infer_trip_weight(Flows(origin, dest, counts), len(distinct))
