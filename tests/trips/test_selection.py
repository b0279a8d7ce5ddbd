"""Selecting trips, splitting them into periods, and saving them."""

import datetime

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from tests.io.table_samples import assert_same, fleet, read, trip_table
from tripshed.core.errors import InputError, OptionError
from tripshed.trips import store
from tripshed.trips.periods import split_periods

STARTS = [
    "2015-12-31 06:59:59",  # Thursday
    "2015-12-31 07:00:00",
    "2016-01-01 08:59:59",  # Friday, a holiday
    "2016-01-02 09:00:00",  # Saturday
    "2016-01-04 23:30:00",  # Monday, though Tuesday in UTC
    "2016-02-02 01:00:00",  # Tuesday
]
BOX = (-73.98025, 40.7, -73.9, 40.8)


@pytest.fixture(scope="module")
def trips():
    table = trip_table(6).drop(columns="end").assign(start=STARTS)
    table.loc[0, "origin_lon"], table.loc[1, "dest_lat"] = -74, 40.9
    return read(table, holidays="2016-01-01")


def ids(trips):
    return trips.table["trip_id"].tolist()


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({}, [1, 2, 3, 4, 5, 6]),
        ({"days": "weekday"}, [1, 2, 5, 6]),
        ({"days": "Weekends"}, [3, 4]),
        ({"days": "mon,tue"}, [5, 6]),
        ({"days": ["Friday"]}, [3]),
        ({"days": "sat-mon"}, [4, 5]),
        ({"hours": "7-9"}, [2, 3]),
        ({"hours": (7, 9)}, [2, 3]),
        ({"hours": "22-2"}, [5, 6]),
        ({"hours": "23:30-0"}, [5]),
        ({"hours": "0-24"}, [1, 2, 3, 4, 5, 6]),
        ({"hours": [(1, 2), (9, 10)]}, [4, 6]),
        ({"dates": "2016-01-01..2016-01-04"}, [3, 4, 5]),
        ({"dates": (datetime.date(2016, 1, 1), pd.Timestamp("2016-01-04"))}, [3, 4, 5]),
        ({"dates": "2015-12-31,2016-02"}, [1, 2, 6]),
        ({"dates": "2016-01-04.."}, [5, 6]),
        ({"area": BOX}, [3, 4, 5, 6]),
        ({"area": ",".join(map(str, BOX))}, [3, 4, 5, 6]),
        ({"area": shapely.box(*BOX)}, [3, 4, 5, 6]),
        (
            {"area": gpd.GeoDataFrame(geometry=[shapely.box(*BOX)] * 2, crs=4326).to_crs(2263)},
            [3, 4, 5, 6],
        ),
        ({"days": "weekday", "hours": "7-9"}, [2]),
    ],
)
def test_select(trips, conditions, expected):
    assert ids(trips.select(**conditions)) == expected


def test_selections_are_recorded_and_leave_the_original_alone(trips):
    assert trips.select(days="weekday").select(hours=(7, 9)).account["selections"] == [
        {"days": "weekday", "before": 6, "after": 4},
        {"hours": "07-09", "before": 4, "after": 1},
    ]
    assert "selections" not in trips.account


def test_paths_follow_their_trips():
    trips = read(fleet()).select(area=(114, 22.55, 115, 22.58))
    assert set(trips.table["vehicle"]) == {"B"}
    assert set(trips.paths.lat) == {22.57034}


def test_an_empty_selection_says_what_there_is(trips):
    with pytest.raises(InputError, match=r"No trip matches dates=.2020-01-01..*from 2015-12-31"):
        trips.select(dates="2020-01-01")


def test_untimed_trips_cannot_be_selected_by_time():
    with pytest.raises(InputError, match="`hours` needs pick-up times"):
        read(trip_table().drop(columns=["start", "end"])).select(hours="7-9")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("days", each) for each in ("someday", "", [])),
        *(("hours", each) for each in ("7", "7-7", "7-25", 7, (7, 8, 9), "nan-3", [])),
        *(("dates", each) for each in ("01/02/2016", "2016-02-30", "2016-02..2016-01", "..", [])),
        *(("area", each) for each in ("1,2,3", (3, 2, 1, 4), shapely.Point(0, 0))),
    ],
)
def test_conditions_that_mean_nothing(trips, name, value):
    with pytest.raises(OptionError, match=f"{name}"):
        trips.select(**{name: value})


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("day-type", {"weekday": [1, 2, 5, 6], "weekend": [3, 4]}),
        (
            "hour",
            {"01-02": [6], "06-07": [1], "07-08": [2], "08-09": [3], "09-10": [4], "23-24": [5]},
        ),
        (
            "day",
            {
                "2015-12-31": [1, 2],
                "2016-01-01": [3],
                "2016-01-02": [4],
                "2016-01-04": [5],
                "2016-02-02": [6],
            },
        ),
        ("month", {"2015-12": [1, 2], "2016-01": [3, 4, 5], "2016-02": [6]}),
        ("year", {"2015": [1, 2], "2016": [3, 4, 5, 6]}),
        ("22-2,6:30-9", {"0630-0900": [1, 2, 3], "22-02": [5, 6]}),
        (
            "2016-01-02..2016-03-01,2015-12-31",
            {"2015-12-31": [1, 2], "2016-01-02_to_2016-03-01": [4, 5, 6]},
        ),
    ],
)
def test_periods_come_in_time_order(trips, by, expected):
    assert [(label, ids(each)) for label, each in split_periods(trips, by).items()] == list(
        expected.items()
    )


def test_periods_that_are_refused(trips):
    with pytest.raises(InputError, match="period 12-13 of `by`"):
        split_periods(trips, "7-9,12-13")
    with pytest.raises(OptionError, match="`by` takes"):
        split_periods(trips, "season")


def test_trips_describe_themselves():
    assert repr(read(fleet())) == (
        "<Trips: 6 trips by 3 vehicles, with paths, from 2018-09-14 08:01 to 2018-09-14 08:04 "
        "(Asia/Shanghai), around longitude 114.06, latitude 22.57>"
    )


@pytest.fixture
def mixed():
    lines = [None, "LINESTRING (-73.98 40.75, -73.97 40.755, -73.96 40.76)"] * 3
    return read(trip_table(6).assign(wkt=lines), holidays="2015-01-15")


def test_saved_trips_are_geoparquet_and_load_as_they_were(tmp_path, monkeypatch, mixed):
    monkeypatch.setattr(store, "ROWS_PER_GROUP", 4)
    store.write_trips(mixed, path := tmp_path / "trips.parquet")
    again = store.load_trips(path)
    assert_same(again, mixed)
    assert (again.account, again.holidays) == (mixed.account, mixed.holidays)
    layer = gpd.read_parquet(path)
    assert layer.crs.equals(4326, ignore_axis_order=True)
    assert layer.geometry.tolist() == mixed.to_geodataframe().geometry.tolist()
    assert layer.geometry.isna().tolist() == [True, False] * 3
    np.testing.assert_array_equal(layer["start"], mixed.table["start"])


def test_our_files_are_known_and_a_newer_one_is_refused(tmp_path, monkeypatch, mixed):
    mixed.to_geodataframe().to_parquet(other := tmp_path / "other.parquet")
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 2)
        store.write_trips(mixed, newer := tmp_path / "newer.parquet")
    assert [store.is_trips_file(each) for each in (newer, other, tmp_path)] == [True, False, False]
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        read(newer)
