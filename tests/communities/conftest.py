import pytest

from tripshed.communities.method import find_communities
from tripshed.communities.options import CommunityOptions
from tripshed.core.workers import Workers
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.roads.roads import Roads


@pytest.fixture(scope="package")
def city():
    return simulate_city(CityOptions(trips=12_000, segments=3_000))


@pytest.fixture(scope="package")
def roads(city):
    return Roads.from_lines(city.streets)


@pytest.fixture(scope="package")
def found(city, roads):
    options, workers = CommunityOptions(), Workers(threads=1, quiet=True)
    return find_communities(city.trip_ends, roads, options, workers, city.landmarks)
