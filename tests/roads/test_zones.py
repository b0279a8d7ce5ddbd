import numpy as np
import pandas as pd
import pytest
import shapely
from shapely import box

from tests.roads.drawing import WORKERS, layer, located, squares, touching, trips_at, zone_trips
from tripshed.core.errors import InputError
from tripshed.io.layers import read_zones


@pytest.fixture(scope="module")
def new_york(real_data):
    return read_zones(real_data / "formats" / "nyc-zones")


def by_number(zones, column, *numbers):
    rows, _ = zones.locate(zone_trips(numbers, numbers), WORKERS)
    return [zones.segments[column].iloc[row] if row >= 0 else None for row in rows]


@pytest.mark.parametrize("side_m", [20, 1000])
def test_sides_are_borders_and_corners_are_not(side_m):
    zones = read_zones(squares(2, 2, side_m, name=list("abcd")))
    assert touching(zones) == {"ab", "ac", "bd", "cd"}


@pytest.mark.parametrize(
    ("other", "pairs"),
    [
        pytest.param(box(1004, 0, 2000, 1000), {"ab"}, id="small gap"),
        pytest.param(box(970, 0, 2000, 1000), {"ab"}, id="overlap"),
        pytest.param(box(1000, 940, 2000, 2000), {"ab"}, id="short border"),
        pytest.param(box(400, 400, 600, 600), {"ab"}, id="inside"),
        pytest.param(box(1100, 0, 2000, 1000), set(), id="river"),
    ],
)
def test_borders_need_not_be_exact(other, pairs):
    assert touching(read_zones(layer(box(0, 0, 1000, 1000), other, name=["a", "b"]))) == pairs


def test_a_point_on_a_border_counts_once_in_any_file_order():
    drawn = squares(2, 2, name=list("abcd")).to_crs(4326)
    trips = trips_at(*shapely.get_coordinates(drawn.geometry).T)
    one, other = read_zones(drawn), read_zones(drawn[::-1])
    pd.testing.assert_frame_equal(one.segments, other.segments)
    rows, _ = one.locate(trips, WORKERS)
    assert (rows == other.locate(trips, WORKERS)[0]).all()
    assert shapely.intersects_xy(one.segments.geometry.to_numpy()[rows], *trips.origins).all()


def test_ends_go_to_the_smallest_zone_or_the_nearest():
    shapes = box(0, 0, 1000, 1000), box(400, 400, 600, 600), box(1050, 0, 2000, 1000)
    zones = read_zones(layer(*shapes, name=["town", "park", "suburb"]))
    points = (100, 100), (500, 500), (1040, 500), (2500, 500), (np.nan, np.nan)
    assert located(zones, "name", *points) == ["town", "park", "suburb", None, None]


def test_another_city_is_refused():
    with pytest.raises(InputError, match="another city"):
        read_zones(squares(2, 1)).locate(trips_at(np.array([116.4]), np.array([39.9])), WORKERS)


def test_the_id_column_is_found_from_the_trips():
    drawn = squares(3, 1, OBJECTID=[1, 2, 3], community=[3.0, 1.0, 2.0], name=list("abc"))
    zones = read_zones(drawn)
    assert by_number(zones, "name", "1", "02", "3.0", "99", None) == ["b", "c", "a", None, None]
    assert by_number(zones, "name", "c", " a") == ["c", "a"]


def test_two_possible_id_columns_ask_which():
    drawn = squares(2, 1, ward=[1, 2], tract=[2, 1], name=list("ab"))
    with pytest.raises(InputError, match=r"the ward or the tract .* zone_id="):
        by_number(read_zones(drawn), "name", "1", "2")
    assert by_number(read_zones(drawn, id_column="TRACT"), "name", "1", "2") == ["b", "a"]


def test_polygons_with_one_id_are_one_zone_once_the_column_is_named():
    drawn = squares(3, 1, ward=[1, 2, 1])
    with pytest.raises(InputError, match='zone_id="ward"'):
        by_number(read_zones(drawn), "ward", "1", "2")
    zones = read_zones(drawn, id_column="ward")
    assert zones.segments.count_geometries().tolist() == [2, 1]


@pytest.mark.parametrize("columns", [{}, {"ward": [1, 2]}, {"LocationID": [1, 2]}])
def test_unknown_numbers_are_refused(columns):
    with pytest.raises(InputError, match="polygons that these trips refer to"):
        by_number(read_zones(squares(2, 1, **columns)), "segment_id", "77", "78")


def test_a_missing_id_column_lists_those_there_are():
    with pytest.raises(InputError, match=r"no column taz .* one of: ward"):
        read_zones(squares(2, 1, ward=[1, 2]), id_column="taz")


def test_new_york_zones_by_number(new_york):
    assert (len(new_york), new_york.account["same_id_merged"]) == (260, 3)
    found = by_number(new_york, "zone", "132", "56", "264")
    assert found == ["JFK Airport", "Corona", None]


def test_new_york_borders_include_all_exact_ones(new_york):
    polygons = new_york.segments.to_crs(new_york.projection.epsg).make_valid().to_numpy()
    one, other = shapely.STRtree(polygons).query(polygons, predicate="intersects")
    one, other = one[one < other], other[one < other]
    exact = shapely.length(shapely.intersection(polygons[one], polygons[other])) > 50
    assert exact.sum() > 500
    assert new_york.adjacency[one[exact], other[exact]].all()


def test_new_york_pick_ups_land_where_geopandas_puts_them(new_york, real_data):
    table = pd.read_csv(real_data / "formats" / "nyc-2013-trips.csv")
    lon, lat = table["pickup_longitude"].to_numpy(), table["pickup_latitude"].to_numpy()
    rows, _ = new_york.locate(trips_at(lon, lat), WORKERS)
    point, zone = new_york.segments.sindex.query(shapely.points(lon, lat), predicate="within")
    assert len(point) > 9000
    assert (rows[point] == zone).all()
    assert (rows[lon == 0] == -1).all()
