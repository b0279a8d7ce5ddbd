"""Roles come from the usual headers or from the user, and a doubt is never settled in silence."""

import pandas as pd
import pytest

from tests.io.table_samples import (
    NEW_YORK,
    assert_same,
    csv,
    dropped,
    fleet,
    read,
    track,
    trip_table,
    write,
)
from tripshed.core.errors import InputError, OptionError


@pytest.mark.parametrize(
    "header",
    [
        "id,timestamp,longitude,latitude,occupied",
        "VehicleNum,Stime,Lng,Lat,OpenStatus",
        "Taxi ID,GPS Time,Longitude (deg),Latitude (deg),Occupancy Status",
        "车牌号,定位时间,经度,纬度,载客状态",
        "车辆编号,GPS时间,GPS经度,GPS纬度,空重车状态",
        "plate_no,date_time,x,y,state",
    ],
)
def test_log_headers(tmp_path, header):
    assert_same(read(write(tmp_path, csv(fleet(), header=header.split(",")))), read(fleet()))


@pytest.mark.parametrize(
    "header",
    [
        "tpep_pickup_datetime,tpep_dropoff_datetime,pickup_longitude,pickup_latitude,"
        "dropoff_longitude,dropoff_latitude",
        "Trip_Pickup_DateTime,Trip_Dropoff_DateTime,Start_Lon,Start_Lat,End_Lon,End_Lat",
        "Trip Start Timestamp,Trip End Timestamp,Pickup Centroid Longitude,"
        "Pickup Centroid Latitude,Dropoff Centroid Longitude,Dropoff Centroid Latitude",
        "Stime,Etime,Lng,Lat,ELng,ELat",
        "stime,etime,slon,slat,elon,elat",
        "started_at,ended_at,start_lng,start_lat,end_lng,end_lat",
        "上车时间,下车时间,上车经度,上车纬度,下车经度,下车纬度",
        "o_time,d_time,o_x,o_y,d_x,d_y",
    ],
)
def test_trip_table_headers(tmp_path, header):
    assert_same(
        read(write(tmp_path, csv(trip_table(), header=header.split(",")))), read(trip_table())
    )


def test_each_file_is_matched_by_its_own_header(tmp_path):
    log = fleet()
    write(tmp_path, log[:16], "a.csv")
    write(tmp_path, log[16:][["vehicle", "time", "lat", "lon", "status"]], "b.csv")
    assert_same(read(tmp_path), read(log))
    with pytest.raises(InputError, match="different headers"):
        read(tmp_path, columns="vehicle,time,lon,lat,status")


@pytest.mark.parametrize(
    "columns",
    [
        "vehicle=Wagen,status=besetzt",
        {"vehicle": "Wagen", "status": 5},
        ["id", "time", "lng", "lat", "status"],
    ],
)
def test_roles_by_name_number_or_position(columns):
    log = fleet().rename(columns={"vehicle": "Wagen", "status": "Besetzt"})
    assert_same(read(log, columns=columns), read(fleet()))


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ("vehicle=Plate", InputError, "no column 'Plate'.*vehicle, time, lon"),
        ("colour=lon", OptionError, "no role 'colour'"),
        ("vehicel,time,lon,lat,status", OptionError, "no role 'vehicel'"),
        ("time,lon=lon", OptionError, "not both"),
        ("_,vehicle,time,lon,lat,status", InputError, "has 5 columns"),
    ],
)
def test_mistaken_columns(columns, error, message):
    with pytest.raises(error, match=message):
        read(fleet(), columns=columns)


def test_two_columns_for_one_role_ask():
    log = fleet().assign(timestamp=lambda t: t["time"] + pd.Timedelta(hours=1))
    with pytest.raises(InputError, match=r"two columns that could be the time.*columns=.time="):
        read(log)


def test_a_log_whose_status_is_not_recognised_asks():
    with pytest.raises(InputError, match=r"no status column.*columns=.status="):
        read(fleet().rename(columns={"status": "libre"}))


def test_ids_are_text(tmp_path):
    ids = ["007", "7", "12345678901234567890", "12345678901234567891"]
    assert sorted(read(write(tmp_path, fleet(ids))).table["vehicle"].unique()) == sorted(ids)


def test_an_id_that_pandas_wrote_as_a_float_is_the_same_vehicle(tmp_path):
    log = track("7")
    log.loc[4:, "vehicle"] = "7.0"
    assert read(write(tmp_path, log)).table["vehicle"].tolist() == ["7", "7"]


def test_ids_that_excel_rounded_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2 \('1.38E\+10'\).*rounded"):
        read(write(tmp_path, fleet(["1.38E+10"])))


@pytest.mark.parametrize(
    ("vacant", "occupied"), [(False, True), ("空车", "重车"), ("FREE", "Occupied"), ("no", "yes")]
)
def test_status_as_booleans_or_words(tmp_path, vacant, occupied):
    log = fleet().assign(status=lambda t: t["status"].map({0: vacant, 1: occupied}))
    assert_same(read(log), read(fleet()))
    assert_same(read(write(tmp_path, log, encoding="gbk")), read(fleet()))


def test_other_status_codes_ask():
    log = fleet().assign(status=[1, 1, 6, 8, 8, 6, 1, 1, 6, 6, 6, 1] * 3)
    with pytest.raises(InputError, match=r"codes 1, 6, 8.*occupied="):
        read(log)
    with pytest.raises(InputError, match="among occupied=2"):
        read(log, occupied=2)
    for codes in ("6,8", [6, 8]):
        assert_same(read(log, occupied=codes), read(fleet()))


@pytest.mark.parametrize("name", ["vacant", "is_empty", "空车"])
def test_a_column_named_for_vacancy_asks(name):
    log = fleet().assign(status=lambda t: 1 - t["status"]).rename(columns={"status": name})
    with pytest.raises(InputError, match="occupied="):
        read(log)
    assert_same(read(log, occupied=0), read(fleet()))


def test_blank_fields_cost_their_rows_only(tmp_path):
    extra = "A,2018-09-14 09:00:00,114,22.5,\n,2018-09-14 09:00:00,114,22.5,1\nA,,114,22.5,1\n"
    trips = read(write(tmp_path, csv(fleet()) + extra + "A,2018-09-14 09:00:00,NULL,22.5,1\n"))
    assert dropped(trips) == {"no status": 1, "no vehicle": 1, "no time": 1, "no position": 1}


@pytest.mark.parametrize("at", [(114.05, 22.54), NEW_YORK, (-8.61, 41.15)])
def test_swapped_coordinates_are_named(at):
    log = fleet(at=at).rename(columns={"lon": "lat", "lat": "lon"})
    with pytest.raises(InputError, match=r"swapped.*columns="):
        read(log)
    assert_same(read(log, columns="lon=lat,lat=lon"), read(fleet(at=at)))


def test_one_swapped_file_among_many_is_named(tmp_path):
    write(tmp_path, fleet("ABCDEFGH"), "good.csv")
    write(tmp_path, track("Z").rename(columns={"lon": "lat", "lat": "lon"}), "bad.csv")
    with pytest.raises(InputError, match=r"bad\.csv has longitude 22\.54, latitude 114\.05"):
        read(tmp_path)


def test_projected_coordinates():
    table = pd.DataFrame({"o_x": [500000], "o_y": [2490000], "d_x": [501000], "d_y": [2490000]})
    with pytest.raises(InputError, match="crs="):
        read(table)
    trip = read(table, crs="EPSG:4547").table.iloc[0]
    assert (trip.origin_lon, trip.origin_lat) == pytest.approx((114.0, 22.5075), abs=5e-5)
    assert trip.distance_m == pytest.approx(1000, abs=0.1)
    with pytest.raises(InputError, match=r"outside the area.*swapped"):
        read(table.set_axis(["o_y", "o_x", "d_y", "d_x"], axis=1), crs=4547)
    with pytest.raises(InputError, match="outside the area"):
        read(trip_table(), crs=4547)


@pytest.mark.parametrize("datum", ["gcj02", "bd09"])
def test_chinese_datums_are_undone(datum):
    from tripshed.roads.datums import change_datum

    log = fleet()
    lon, lat = change_datum(log["lon"].to_numpy(), log["lat"].to_numpy(), "wgs84", datum)
    trips = read(log.assign(lon=lon, lat=lat), datum=datum)
    assert trips.paths.lon == pytest.approx(read(log).paths.lon, abs=5e-6)
    assert trips.paths.lat == pytest.approx(read(log).paths.lat, abs=5e-6)


def test_a_datum_in_the_header_is_not_ignored():
    with pytest.raises(InputError, match=r"datum=.gcj02"):
        read(fleet().rename(columns={"lon": "lon (GCJ-02)"}))
