import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from tests.roads.drawing import WORKERS, degrees, layer, located, trips_at, zone_trips
from tripshed.core.errors import InputError
from tripshed.core.workers import Workers
from tripshed.io.roads import read_roads
from tripshed.roads.snapping import index_edges, nearest_lines


@pytest.fixture(scope="module")
def roads():
    return read_roads(layer([(0, 0), (1000, 0)], [(500, 400), (500, 60)], name=["long", "side"]))


def snap(lines, points, reach_m):
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    x, y = np.array(points, float).T.copy()
    return nearest_lines(index_edges(*vertices.T, line), x, y, reach_m)


@given(st.integers(0, 2**32), st.integers(1, 300), st.sampled_from([5.0, 200.0, np.inf]))
def test_the_tree_agrees_with_measuring_every_line(seed, count, reach_m):
    rng = np.random.default_rng(seed)
    walks = rng.uniform(0, 2000, (count, 1, 2)) + rng.normal(0, 60, (count, 4, 2)).cumsum(axis=1)
    lines, points = shapely.linestrings(walks), rng.uniform(-300, 2300, (100, 2))
    gaps_m = shapely.distance(shapely.points(points)[:, None], lines)
    nearest, distances_m = snap(lines, points, reach_m)
    assert (nearest == np.where(gaps_m.min(axis=1) <= reach_m, gaps_m.argmin(axis=1), -1)).all()
    assert distances_m == pytest.approx(np.minimum(gaps_m.min(axis=1), reach_m))


@given(st.permutations(range(40)))
def test_a_tie_goes_to_the_first_line(order):
    hub = (200_000.123, 2_500_000.456)
    spokes = [[hub, (hub[0] + 91.7, hub[1] + 3.3 * k)][:: (-1) ** k] for k in order]
    nearest, _ = snap(shapely.linestrings(spokes), [hub, (hub[0] - 7.1, hub[1] - 3.9)], 200.0)
    assert nearest.tolist() == [0, 0]


def test_the_nearest_line_wins_not_the_nearest_vertex(roads):
    assert located(roads, "name", (500, 5), (500, 40)) == ["long", "side"]


def test_ends_beyond_reach_or_unknown_are_unmatched(roads):
    points = (100, -199), (100, -201), (np.nan, np.nan), (9, 0), (8, 0)
    assert located(roads, "name", *points) == ["long", None, None, "long", "long"]


def test_threads_and_blocks_change_nothing(roads):
    points = np.random.default_rng(0).uniform((0, -200), (1000, 300), (120_000, 2))
    trips = trips_at(*degrees(points))
    origins, destinations = roads.locate(trips, WORKERS)
    assert (origins == destinations).all()
    assert (origins == roads.locate(trips, Workers(threads=1, quiet=True))[0]).all()


def test_no_trips_have_no_rows(roads):
    assert [len(rows) for rows in roads.locate(trips_at(*degrees()), WORKERS)] == [0, 0]


def test_another_city_is_refused(roads):
    with pytest.raises(InputError, match=r"1,9\d\d km away.*another city"):
        roads.locate(trips_at(np.array([116.4]), np.array([39.9])), WORKERS)


def test_the_advised_area_holds_all_the_roads(roads):
    with pytest.raises(InputError) as refusal:
        located(roads, "name", (0, 0), (3000, 0), (0, 3000))
    box = np.array(str(refusal.value).split('"')[1].split(","), float)
    assert ((box - roads.segments.total_bounds) * [-1, -1, 1, 1] > 0).all()


def test_roads_of_a_small_part_of_town_ask_for_an_area(roads):
    with pytest.raises(InputError, match=r"Only 33.3% .* area=.114\.\d+,22\."):
        located(roads, "name", (0, 0), (3000, 0), (0, 3000))


def test_zone_numbers_ask_for_zones(roads):
    with pytest.raises(InputError, match="`zones`"):
        roads.locate(zone_trips(["1"], ["2"]), WORKERS)


def test_swapped_coordinates_are_named(real_data):
    manhattan = read_roads(real_data / "manhattan" / "roads.gpkg")
    with pytest.raises(InputError, match=r"look swapped.*`columns`"):
        manhattan.locate(trips_at(np.array([40.75]), np.array([-73.98])), WORKERS)
