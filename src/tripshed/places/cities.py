"""The city and the country that a point lies in.

The towns are those of 5,000 people or more in GeoNames (geonames.org, CC BY 4.0). Each is a point
with a population, so a town's extent is estimated, and the country is that of the town.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tripshed.core.antimeridian import longitudes_near
from tripshed.core.arrays import Bools, Floats
from tripshed.core.projection import METRES_PER_DEGREE

TOWNS = Path(__file__).with_name("towns.parquet")

_PEOPLE_PER_KM2 = 2_500
# A town's point may lie this far from its middle, and its outskirts this far beyond its radius.
_SLACK_KM = 3.0
_LARGE_CITY_PEOPLE = 100_000


class City(NamedTuple):
    """A town, how far a point is from its centre, and whether the point is `inside` it."""

    name: str
    country: str
    lon: float
    lat: float
    population: int
    distance_km: float
    inside: bool

    def __str__(self) -> str:
        place = self.name if self.name == self.country else f"{self.name}, {self.country}"
        return place if self.inside else f"{self.distance_km:,.0f} km from {place}"

    @property
    def where(self) -> str:
        """The end of a sentence: "in Milan, Italy" or "37 km from Burao, Somalia"."""
        return f"in {self}" if self.inside else str(self)

    def holds(self, lon: Floats, lat: Floats) -> Bools:
        """Mark the points within the town's estimated extent."""
        reach_km = radius_km(np.array(self.population)) + _SLACK_KM
        return distances_km(self.lon, self.lat, lon, lat) <= reach_km


def city_at(lon: float, lat: float) -> City:
    """Return the town that a WGS84 point lies deepest in, or else the nearest one."""
    towns = _towns()
    town_lon, town_lat, people = (towns[name].to_numpy() for name in ("lon", "lat", "population"))
    distance, radius = distances_km(lon, lat, town_lon, town_lat), radius_km(people)
    inside = distance <= radius + _SLACK_KM
    depth = np.where(inside, (distance + _SLACK_KM) / radius, np.inf)
    row = int(np.argmin(depth if inside.any() else distance))
    town = towns.slice(row, 1).to_pylist()[0]
    return City(**town, distance_km=float(distance[row]), inside=bool(inside[row]))


def towns_among(lon: Floats, lat: Floats) -> list[tuple[str, float, float]]:
    """Return the name and point of each town within the bounds of some points, largest first."""
    towns = _towns()
    town_lon, town_lat = longitudes_near(towns["lon"].to_numpy(), lon[0]), towns["lat"].to_numpy()
    within = (town_lon >= lon.min()) & (town_lon <= lon.max())
    rows = np.flatnonzero(within & (town_lat >= lat.min()) & (town_lat <= lat.max()))
    rows = rows[np.argsort(-towns["population"].to_numpy()[rows].astype(int), kind="stable")]
    names = towns["name"].take(rows).to_pylist()
    return list(zip(names, town_lon[rows], town_lat[rows], strict=True))


def city_if_swapped(lon: float, lat: float) -> City | None:
    """Return the large city that a point outside every town lies in with its numbers exchanged."""
    if abs(lon) > 90 or city_at(lon, lat).inside:
        return None
    mirrored = city_at(lat, lon)
    return mirrored if mirrored.inside and mirrored.population >= _LARGE_CITY_PEOPLE else None


def radius_km(people: Floats) -> Floats:
    """Return the radius of a round town of this population."""
    return np.asarray(np.sqrt(people / (np.pi * _PEOPLE_PER_KM2)))


def offsets_km(from_lon: Any, from_lat: Any, lon: Any, lat: Any) -> tuple[Floats, Floats]:
    """Return how far east and north points lie of others, on a map that is flat between them."""
    east = longitudes_near(lon - from_lon, 0) * np.cos(np.radians((lat + from_lat) / 2))
    return east * (METRES_PER_DEGREE / 1000), (lat - from_lat) * (METRES_PER_DEGREE / 1000)


def distances_km(from_lon: Any, from_lat: Any, lon: Any, lat: Any) -> Floats:
    """Return the length of `offsets_km`."""
    return np.asarray(np.hypot(*offsets_km(from_lon, from_lat, lon, lat)))


@cache
def _towns() -> pa.Table:
    with TOWNS.open("rb") as file:
        return pq.ParquetFile(file).read(use_threads=False).combine_chunks()
