"""Tables as their publishers wrote them."""

import pandas as pd
import pytest

from tests.io.table_samples import read
from tripshed.io.checkins import read_checkins
from tripshed.io.options import ReadOptions


@pytest.mark.parametrize(
    ("name", "rows", "zone"),
    [
        ("formats/nyc-2013-trips.csv", 10_000, "America/New_York"),
        ("formats/porto-polylines.csv", 320, "Europe/Lisbon"),
        ("manhattan/trips.csv", 22_168, "America/New_York"),
        ("santiago/trips.parquet", 452_166, "America/Santiago"),
    ],
)
def test_trip_tables_need_no_option(real_data, name, rows, zone):
    trips = read(real_data / name)
    assert (trips.account["rows"]["read"], trips.timezone) == (rows, zone)
    assert len(trips) > 0.9 * rows


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("formats/nyc-checkins.csv", 20_713),
        ("formats/shanghai-places.csv", 45_209),
        ("san-francisco/checkins.csv", 12_174 - 106),
    ],
)
def test_checkins_need_no_option(real_data, name, kept):
    assert len(read_checkins(real_data / name, ReadOptions())) == kept


def test_san_francisco_trips_run_from_an_occupied_fix_to_a_vacant_one(real_data):
    files = sorted((real_data / "san-francisco" / "cabs").iterdir())[:10]
    trips = read(files, columns="lat,lon,status,time")
    names = ["lat", "lon", "status", "time"]
    logs = {file.name.split(".")[0]: pd.read_csv(file, sep=" ", names=names) for file in files}
    fixes = pd.concat(logs, names=["vehicle"]).reset_index().set_index(["vehicle", "time"])
    assert trips.account["rows"]["read"] == len(fixes)
    assert len(trips) > 6_000
    for time, end, status in (("start", "origin", 1), ("end", "dest", 0)):
        seconds = trips.table[time].dt.as_unit("s").astype("int64")
        found = fixes.loc[list(zip(trips.table["vehicle"], seconds, strict=True))]
        assert set(found["status"]) == {status}
        assert found["lon"].tolist() == trips.table[f"{end}_lon"].tolist()
