"""Exports that could be misread in silence, and advice that must work as it is written."""

import re

import geopandas as gpd
import pandas as pd
import pytest

from tests.io.table_samples import NEW_YORK, assert_same, csv, fleet, read, trip_table, write
from tripshed.core.errors import InputError
from tripshed.io.checkins import read_checkins
from tripshed.io.options import ReadOptions

ROME, MILAN, PORTO, ALEXANDRIA = (12.48, 41.88), (9.19, 45.46), (-8.61, 41.15), (29.92, 31.2)


def advised_columns(source, **given):
    with pytest.raises(InputError) as refusal:
        read(source, **given)
    return re.findall(r'columns="([^"]+)"\.$', str(refusal.value))[0]


@pytest.mark.parametrize("header", ["载客状态(0重车1空车)", "status (vacant=1; hired=0)"])
def test_a_legend_that_reverses_the_status_is_not_ignored(header):
    log = fleet().assign(status=lambda log: 1 - log["status"]).rename(columns={"status": header})
    with pytest.raises(InputError, match="occupied="):
        read(log)
    assert_same(read(log, occupied=0), read(fleet()))


@pytest.mark.parametrize(
    "header", ["载客状态(0空车1重车)", "状态(1重0空)", "status (0=unoccupied)"]
)
def test_a_legend_that_agrees_asks_nothing(header):
    assert_same(read(fleet().rename(columns={"status": header})), read(fleet()))


@pytest.mark.parametrize("header", ["gps_status", "GPS状态"])
def test_the_receivers_status_is_not_the_meters(header):
    assert_same(read(fleet().assign(**{header: 1})), read(fleet()))
    with pytest.raises(InputError, match="no status column"):
        read(fleet().rename(columns={"status": header}))


def test_dates_under_an_unknown_name_are_not_passed_over(tmp_path):
    log = fleet()
    path = write(tmp_path, log.assign(rq=log["time"].dt.date, time=log["time"].dt.time))
    assert_same(read(path, columns=advised_columns(path)), read(log))
    assert not read(path, columns="date=").dated


@pytest.mark.parametrize("name", ["gps_{:%Y%m%d}.csv", "{:%Y-%m-%d}/gps.csv"])
def test_files_named_for_days_date_their_clock_times(tmp_path, name):
    days = [fleet(start=start) for start in ("2018-09-14 08:00:07", "2018-09-15 08:00:09")]
    for log in days:
        write(tmp_path, log.assign(time=log["time"].dt.time), name.format(log["time"][0]))
    assert_same(read(tmp_path), read(pd.concat(days)))


def test_billing_times_are_the_trips_times():
    table = trip_table().rename(columns={"start": "开始计费时间", "end": "结束计费时间"})
    assert_same(read(table), read(trip_table()))


def test_points_in_one_column(tmp_path):
    log = fleet()
    shapes = gpd.points_from_xy(log.pop("lon"), log.pop("lat"))
    table = log.assign(geometry=shapes)
    for source in (table, write(tmp_path, table)):
        assert_same(read(source), read(fleet()))


@pytest.mark.parametrize("spelling", ["POINT ({} {})", "{},{}"])
def test_trip_ends_as_points_are_not_zones(tmp_path, spelling):
    clean = trip_table(at=(114.05, 22.54))
    table = clean[["start", "end"]].copy()
    for end in ("origin", "dest"):
        table[end] = list(map(spelling.format, clean[f"{end}_lon"], clean[f"{end}_lat"]))
    assert_same(read(write(tmp_path, table)), read(clean))


def test_a_pair_is_a_point_only_where_its_order_is_plain(tmp_path):
    places = 'type,location\npark,"{}"\n'
    found = read_checkins(write(tmp_path, places.format("116.39,39.9")), ReadOptions())
    assert found[["lon", "lat"]].to_numpy().tolist() == [[116.39, 39.9]]
    with pytest.raises(InputError, match="plainly the lon"):
        read_checkins(write(tmp_path, places.format("41.88,12.48")), ReadOptions())


def test_zone_numbers_under_the_heading_of_coordinates():
    table = trip_table(2).assign(origin_lon=[161, 4], origin_lat=43, dest_lon=12, dest_lat=48)
    assert set(read(table, columns=advised_columns(table)).table["origin_zone"]) == {"161", "4"}


@pytest.mark.parametrize("city", [NEW_YORK, (-43.2, -22.9)])
def test_one_piece_of_advice_unswaps_both_ends(city):
    clean = trip_table(at=city)
    swapped = clean.set_axis(
        ["start", "end", "origin_lat", "origin_lon", "dest_lat", "dest_lon"], axis=1
    )
    assert_same(read(swapped, columns=advised_columns(swapped)), read(clean))


def with_points(at, spelling):
    log = fleet(at=at)
    points = map(spelling.format, log.pop("lon"), log.pop("lat"))
    return log.assign(wkt=list(points))


@pytest.mark.parametrize("city", [ROME, PORTO, NEW_YORK, (114.05, 22.54)])
def test_points_with_the_latitude_first_are_noticed_and_can_be_read(city):
    log = with_points(city, "POINT ({1} {0})")
    assert advised_columns(log) == "lat_lon=wkt"
    assert_same(read(log, columns="lat_lon=wkt"), read(fleet(at=city)))


def test_a_given_zone_shows_a_swap_or_overrules_the_doubt():
    assert advised_columns(with_points(MILAN, "POINT ({1} {0})"), timezone="Europe/Rome")
    assert len(read(fleet(at=ROME[::-1]), timezone="Africa/Addis_Ababa")) == 6
    assert len(read(fleet(at=PORTO), timezone="UTC+3")) == 6


@pytest.mark.parametrize("city", [ROME, MILAN, ALEXANDRIA])
def test_points_in_the_standard_order_ask_nothing(city):
    assert_same(read(with_points(city, "POINT ({} {})")), read(fleet(at=city)))


def test_the_latitude_first_by_mistake_is_undone_by_the_advice():
    log = with_points(ROME, "POINT ({} {})")
    assert_same(read(log, columns=advised_columns(log, columns="lat_lon=wkt")), read(log))


def test_trip_ends_as_bare_pairs_with_the_latitude_first():
    table = trip_table()
    for end, name in (("origin", "a"), ("dest", "b")):
        table[name] = list(map("{}, {}".format, table.pop(f"{end}_lat"), table.pop(f"{end}_lon")))
    assert_same(read(table, columns="origin_lat_lon=a,dest_lat_lon=b"), read(trip_table()))


def test_the_guess_for_a_headerless_file_knows_new_york(tmp_path):
    log = fleet(at=NEW_YORK)
    path = write(tmp_path, csv(log[["vehicle", "time", "lat", "lon", "status"]], header=False))
    assert_same(read(path, columns=advised_columns(path)), read(log))


def test_one_name_cut_in_mid_letter_leaves_the_others_chinese(tmp_path):
    kinds = [f"{first}{second}店" for first in "餐饮书花酒药鞋" for second in "大小新老东西"]
    rows = [f"114.05,22.54,{kind}\n".encode("gbk") for kind in kinds * 2]
    rows.insert(3, b"114.05,22.54,\xb2\xcd\xd2\n")
    found = read_checkins(write(tmp_path, b"lon,lat,type\n" + b"".join(rows)), ReadOptions())
    assert set(found["category"]) == set(kinds)


def test_pandas_periods_bins_and_mappings():
    log = fleet()
    odd = log.assign(
        time=log["time"].dt.to_period("s"), band=pd.cut(log["lon"], 2), tags=[{}] * len(log)
    )
    assert_same(read(odd), read(log))


def test_a_lone_number_is_no_point():
    log = fleet()
    log["wkt"] = list(map("POINT ({} {})".format, log.pop("lon"), log.pop("lat")))
    log.loc[0, "wkt"] = "22.54"
    assert read(log).account["rows"]["dropped"] == {"unreadable position": 1}


def test_a_doubtful_date_in_its_own_column_is_the_one_shown(tmp_path):
    log = fleet(start="2018-09-03 08:00:07")
    path = write(tmp_path, log.assign(date="03.09.2018", time=log["time"].dt.time))
    with pytest.raises(InputError, match=r"'03\.09\.2018'.*time_format=\"%d\.%m\.%Y\" or"):
        read(path)
    assert_same(read(path, time_format="%d.%m.%Y"), read(log))
