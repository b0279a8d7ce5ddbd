"""The three public stages, and the times along paths."""

import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tripshed as ts
from tests.io.table_samples import assert_same, fleet, track, trip_table, write
from tripshed.io import fixes as stages


@pytest.fixture
def log(tmp_path):
    """Three cabs in shuffled rows, with a spike, a repeated row and a row with no position."""
    rows = fleet("CAB")
    rows.loc[3, "lon"] += 1
    rows.loc[12, "lat"] = np.nan
    return write(tmp_path, pd.concat([rows, rows.tail(1)]).sample(frac=1, random_state=0))


def test_the_stages_in_a_row_are_read_trips(log, monkeypatch):
    monkeypatch.setattr(stages, "FIXES_PER_SHARD", 5)
    said = {"holidays": "2018-09-14", "datum": "gcj02", "timezone": "Asia/Tokyo"}
    fixes = ts.read_fixes(log, **said)
    staged = ts.cut_trips(ts.clean_fixes(fixes, max_speed_kmh=150), flicker_s=5)
    whole = ts.read_trips(log, max_speed_kmh=150, flicker_s=5, **said)
    assert_same(staged, whole)
    assert staged.account | {"read_with": whole.account["read_with"]} == whole.account
    assert (staged.holidays, staged.input_files) == (whole.holidays, (log,))
    assert fixes.equals(fixes.sort_values(["vehicle", "time"]))
    assert (len(fixes), str(fixes["time"].dt.tz)) == (36, "Asia/Tokyo")


def test_a_filtered_table_keeps_its_account_and_columns_and_is_not_changed(log):
    fixes = ts.read_fixes(log).query("vehicle != 'B'").assign(speed=1.0).iloc[::-1]
    before = fixes.copy()
    cleaned = ts.clean_fixes(fixes)
    rows = ts.cut_trips(cleaned).account["rows"]
    assert rows["dropped"] == {stages.FILTERED: 13, "no position": 1, "position spike": 1}
    assert (rows["read"], rows["kept"], "speed" in cleaned) == (37, 22, True)
    assert fixes.equals(before)
    assert fixes.attrs == before.attrs


def test_values_blanked_between_stages_are_dropped_and_counted(log):
    fixes = ts.read_fixes(log)
    fixes.loc[5, "lon"] = np.nan
    assert ts.clean_fixes(fixes).attrs["account"]["rows"]["dropped"]["no position"] == 2


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_the_stages_take_tables_that_users_built(convert):
    whole = ts.read_trips(fleet())
    assert_same(ts.cut_trips(ts.clean_fixes(convert(fleet()))), whole)
    assert_same(ts.cut_trips(convert(ts.read_fixes(fleet()))), whole)


def test_the_stages_say_why_they_cannot_go_on():
    with pytest.raises(ts.InputError, match="read_trips"):
        ts.read_fixes(trip_table())
    with pytest.raises(ts.InputError, match="no fix is occupied"):
        ts.cut_trips(track(status=[0, 0, 0]))
    with pytest.raises(ts.InputError, match="min_distance_m"):
        ts.cut_trips(fleet(), min_distance_m=5000)
    with pytest.raises(ts.InputError, match="no rows"):
        ts.clean_fixes(ts.read_fixes(fleet()).head(0))


def test_the_fixes_of_trips_are_fixes_of_the_log():
    trips = ts.read_trips(fleet()).take(np.array([1, 5]))
    along = trips.to_fixes()
    assert len(along) == len(along.merge(ts.read_fixes(fleet()))) == 9


@pytest.mark.parametrize("reader", [pd.read_parquet, gpd.read_parquet])
def test_times_survive_saving_and_filtering(reader, tmp_path):
    log = fleet()
    log["time"] += pd.to_timedelta(np.arange(len(log)) ** 2 * 1001, unit="us")
    trips = ts.read_trips(log)
    ts.save_trips(trips, file := tmp_path / "trips.parquet")
    assert_same(ts.read_trips(file), trips)
    filtered = reader(file).query("vehicle != 'A'").iloc[::-1]
    assert_same(ts.read_trips(filtered), trips.take(trips.table["vehicle"] != "A"))
    assert ts.read_trips(filtered.drop(columns="elapsed_s")).to_fixes()["time"].isna().all()
    write(tmp_path, gpd.read_parquet(file), "trips.csv")
    assert len(ts.read_trips(tmp_path / "trips.csv")) == len(trips)


def test_a_polyline_keeps_the_times_of_its_points_around_a_spike():
    points = [[-8.61, 41.14], [-8.611, 41.14], [-7.0, 41.14], [-8.613, 41.14], [-8.614, 41.14]]
    table = pd.DataFrame({"TIMESTAMP": [1372636858], "POLYLINE": [str(points)]})
    assert ts.read_trips(table).paths.elapsed_s.tolist() == [0, 15, 45, 60]
