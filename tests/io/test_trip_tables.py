"""Tables of one trip to a row: ends, paths, zones, counts, ids, and trips saved earlier."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyproj
import pytest

from tests.io.table_samples import assert_same, dropped, fleet, read, trip_table, write
from tripshed.core.errors import InputError
from tripshed.io import trip_rows
from tripshed.trips.store import write_trips

POINTS = [[round(-8.61 + 0.001 * step, 3), 41.15] for step in range(7)]
WKT = "LINESTRING (" + ", ".join(f"{x} {y}" for x, y in POINTS) + ")"
ZONES = pd.DataFrame({"PULocationID": [7, 132], "DOLocationID": [132.0, 4.0]})


def test_ends_alone_make_untimed_trips_with_straight_distances():
    table = trip_table().drop(columns=["start", "end"])
    trips = read(pd.concat([table, table]))
    assert len(trips) == 8
    assert trips.table["start"].isna().all()
    metres = pyproj.Geod(ellps="WGS84").inv(*trips.origins, *trips.destinations)[2]
    assert trips.table["distance_m"].to_numpy() == pytest.approx(metres, rel=1e-6)


def test_rows_and_limits_are_accounted_for(tmp_path):
    table = trip_table(30)
    table.loc[0, ["origin_lon", "origin_lat"]] = 0
    table.loc[1, "dest_lat"] = 404
    table.loc[2, "dest_lon"] = -7.398
    table.loc[3, "end"] = table.loc[3, "start"] - pd.Timedelta(minutes=1)
    table.loc[4, "end"] += pd.Timedelta(hours=3)
    trips = read(write(tmp_path, pd.concat([table, table[29:]])))
    assert trips.account["rows"]["read"] == 31
    assert (trips.account["trips"]["candidates"], len(trips)) == (28, 25)
    assert trips.rejected[["line", "reason"]].to_numpy().tolist() == [
        [2, "position at 0,0"],
        [3, "position out of range"],
        [4, "far from the city"],
        [5, "too short in time"],
        [6, "too long in time"],
        [32, "repeated row"],
    ]


def test_a_stated_duration_beats_rounded_times():
    table = trip_table().assign(**{"end": lambda t: t["start"], "Trip Seconds": "1,260"})
    assert set(read(table).table["duration_s"]) == {1260}


def test_much_rejection_stops_unless_allowed():
    table = trip_table(40)
    table.loc[:15, "origin_lon"] = np.nan
    with pytest.raises(
        InputError, match=r"16 of 40 rows are unusable: no position.*`max_rejected`"
    ):
        read(table)
    assert len(read(table, max_rejected=0.5)) == 24


def test_two_cities_stop():
    with pytest.raises(InputError, match=r"several cities.*`city_radius_km`"):
        read([trip_table(40), trip_table(20, at=(-87.6, 41.9))])


@pytest.mark.parametrize("path", [WKT, str(POINTS), POINTS, "SRID=4326;" + WKT])
def test_paths(tmp_path, path):
    table = pd.DataFrame({"geometry": [path]})
    for source in (table, write(tmp_path, table)):
        trips = read(source)
        assert np.column_stack(trips.paths[1:3]).tolist() == POINTS
        assert trips.table.loc[0, ["origin_lon", "dest_lon"]].tolist() == [-8.61, -8.604]
        assert trips.table["distance_m"][0] == pytest.approx(503.7, abs=0.2)


def test_porto_polylines(tmp_path):
    spiked = [*POINTS[:3], [-9.5, 41.15], *POINTS[4:]]
    paths = [POINTS, [], POINTS[:1], spiked, POINTS[:3]]
    table = pd.DataFrame(
        {"TRIP_ID": list("abcde"), "TIMESTAMP": 1408039037, "POLYLINE": map(str, paths)}
    )
    trips = read(write(tmp_path, table))
    assert dropped(trips) == {"path of fewer than two points": 2}
    assert dropped(trips, "trips") == {"too short in time": 1}
    assert sorted(zip(trips.table["source_id"], trips.paths.sizes, strict=True)) == [
        ("a", 7),
        ("d", 6),
    ]
    assert set((trips.table["end"] - trips.table["start"]).dt.total_seconds()) == {90}


def test_what_is_no_line_is_an_unreadable_path():
    others = ["POINT (1 2)", "CIRCULARSTRING (0 0, 1 1, 2 0)", "[[1, 2], [3]]", "LINESTRING (1"]
    assert dropped(read(pd.DataFrame({"wkt": [WKT, *others]}))) == {"unreadable path": 4}


def test_a_path_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(trip_rows, "MAX_PATH_POINTS", 5)
    with pytest.raises(InputError, match="points, which is the limit"):
        read(pd.DataFrame({"wkt": [WKT]}))


def test_zone_numbers_are_text_with_no_coordinates():
    trips = read(ZONES)
    assert trips.table[["origin_zone", "dest_zone"]].to_numpy().tolist() == [
        ["132", "4"],
        ["7", "132"],
    ]
    assert np.isnan(trips.origins).all()


def test_unix_times_between_zones_ask_for_the_time_zone():
    table = ZONES.assign(pickup_datetime=1421326807)
    with pytest.raises(InputError, match="timezone="):
        read(table)
    assert int(read(table, timezone="America/New_York").hours()[0]) == 8


def test_coordinates_are_preferred_to_zones_unless_zones_are_named():
    table = trip_table(2).join(ZONES)
    assert "origin_zone" not in read(table).table
    assert "origin_zone" in read(table, columns="origin_zone=PULocationID").table


def test_counts(tmp_path):
    text = 'origin,destination,trips\nA,B,"1,200"\nA,C,0\nB,A,3\nB,A,3\n'
    assert read(write(tmp_path, text)).counts.tolist() == [1200, 3, 3]
    assert read(write(tmp_path, text + "C,A,2.5\n")).counts.tolist() == [1200, 3, 3, 2.5]
    with pytest.raises(InputError, match=r"line 6 \('-2'\).*positive number"):
        read(write(tmp_path, text + "C,A,-2\n"))
    with pytest.raises(InputError, match=r"1\.200.*decimals or thousands"):
        read(write(tmp_path, text.replace("1,200", "1.200")))


def test_whole_number_ids_become_trip_ids():
    trips = read(trip_table().assign(trip_id=[40, 30, 20, 10]))
    assert trips.table["trip_id"].tolist() == [10, 20, 30, 40]
    assert trips.table["start"].is_monotonic_decreasing


def test_a_bare_id_that_repeats_is_the_vehicle():
    assert read(trip_table().assign(id=[5, 5, 6, 6])).table["vehicle"].tolist() == list("5566")


@pytest.fixture
def saved(tmp_path):
    trips = read(fleet(step_s=15), min_duration_s=0, timezone="Asia/Tokyo", holidays="2018-09-14")
    write_trips(trips, tmp_path / "trips.parquet")
    return trips, tmp_path / "trips.parquet"


def test_saved_trips_come_back_whole_whatever_was_said_of_the_raw_files(saved):
    trips, path = saved
    again = read(path, columns="lat,lon,status,time", timezone="Asia/Tokyo")
    assert_same(again, trips)
    assert (again.account, again.holidays) == (trips.account, ("2018-09-14",))
    assert read(trips).table is trips.table


def test_new_limits_apply_to_saved_trips(saved):
    assert read(saved[1], min_duration_s=50).table["trip_id"].tolist() == [1, 2, 3]


def test_a_zone_given_later_leaves_the_clock_of_saved_zone_trips_alone(tmp_path):
    write_trips(read(ZONES.assign(start="2015-01-15 08:00:07")), tmp_path / "trips.parquet")
    trips = read(tmp_path / "trips.parquet", timezone="America/New_York")
    assert str(trips.table["start"][0]) == "2015-01-15 08:00:07-05:00"


def test_a_datum_is_undone_once_only(tmp_path):
    trips = read(fleet(), datum="gcj02")
    write_trips(trips, tmp_path / "done.parquet")
    assert_same(read(tmp_path / "done.parquet", datum="GCJ-02", min_duration_s=61), trips)
    write_trips(read(fleet()), tmp_path / "raw.parquet")
    assert read(tmp_path / "raw.parquet", datum="gcj02").paths.lon == pytest.approx(
        trips.paths.lon, abs=1e-9
    )


@pytest.mark.parametrize(
    "keep_later",
    [
        lambda path: pd.read_parquet(path).query("trip_id > 2")[::-1].to_parquet(path),
        lambda path: gpd.read_parquet(path).query("trip_id > 2").to_parquet(path),
        lambda path: pq.write_table(pq.read_table(path).filter(pc.field("trip_id") > 2), path),
    ],
)
def test_saved_trips_that_the_user_filtered_keep_their_ids(saved, keep_later):
    trips, path = saved
    keep_later(path)
    again = read(path)
    assert_same(again, trips.take(np.arange(2, 6)))
    assert again.account["trips"]["kept"] == 4


@pytest.mark.parametrize(
    "source",
    [
        fleet(),
        fleet().assign(time=lambda t: t["time"].dt.time),
        trip_table(),
        ZONES.assign(count=3),
    ],
    ids=["log", "undated", "no paths", "zones"],
)
def test_trips_survive_a_geodataframe(source):
    trips = read(source)
    again = read(trips.to_geodataframe())
    assert_same(again, trips)
    assert again.dated == trips.dated
