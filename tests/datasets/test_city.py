import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely

from tripshed.datasets.city import simulate_city
from tripshed.datasets.files import simulate_logs
from tripshed.datasets.options import CityOptions


@pytest.fixture(scope="module")
def city():
    return simulate_city(CityOptions(trips=3000))


def street_graph(streets):
    ends = shapely.get_coordinates(streets.geometry).reshape(-1, 2, 2)
    return nx.Graph((tuple(start), tuple(end)) for start, end in ends)


@pytest.mark.parametrize("segments", [1000, 6000, 30_000])
def test_the_city_has_the_size_asked_for_and_is_connected(segments):
    city = simulate_city(CityOptions(trips=500, segments=segments))
    assert len(city.streets) == pytest.approx(segments, rel=0.08)
    assert len(city.trips) == 500
    assert nx.is_connected(street_graph(city.streets))


def test_trips_drive_on_the_streets(city):
    paths = city.trips.take(np.arange(200)).paths
    x, y = city.trips.projection.to_metres(paths.lon, paths.lat)
    streets = shapely.STRtree(city.streets.to_crs(city.trips.projection.epsg).geometry)
    _, distance_m = streets.query_nearest(shapely.points(x, y), return_distance=True)
    assert distance_m.max() < 1


def test_most_trips_stay_in_their_district(city):
    stay = city.district_at(*city.trips.origins) == city.district_at(*city.trips.destinations)
    assert stay[city.corridor > 0].all()
    assert stay[city.corridor == 0].mean() == pytest.approx(0.62, abs=0.04)


def test_a_split_turns_one_community_into_two(city):
    split = simulate_city(CityOptions(trips=100, splits=1))
    assert split.streets["community"].nunique() == city.streets["community"].nunique() + 1


def test_the_logs_hold_every_kind_of_fault(city):
    fixes = pd.concat(simulate_logs(city)).sort_values(["vehicle", "time"])
    placed = fixes[fixes["lon"] != 0]
    step_s = fixes.groupby("vehicle")["time"].diff()
    assert len(placed) < len(fixes)
    assert fixes.duplicated().any()
    assert ((placed["lat"] - placed["lat"].median()).abs() > 0.15).any()
    assert ((step_s > 600) & (fixes["status"].shift() == 1)).any()
    assert (step_s.between(1, 9) & (fixes["status"].shift() == 0)).any()


def test_the_seed_decides_the_city(city):
    again, other = (simulate_city(CityOptions(trips=3000, seed=seed)) for seed in (0, 1))
    pd.testing.assert_frame_equal(again.trips.table, city.trips.table)
    assert not other.trips.table.equals(city.trips.table)
