"""`inspect` says what a file is and what it needs, from a sample."""

import geopandas as gpd
import pytest
import shapely

from tests.io.table_samples import csv, fleet, read, write
from tripshed.core.errors import InputError
from tripshed.io import inspection
from tripshed.io.inspection import inspect_file
from tripshed.io.options import ReadOptions
from tripshed.trips.store import write_trips


def inspect(path):
    return inspect_file(path, ReadOptions())


def test_a_log(tmp_path):
    found = inspect(write(tmp_path, fleet()))
    assert (found.kind, found.rows, found.sampled, found.needs) == ("GPS log", 36, False, [])
    assert (found.timezone, found.interval_s) == ("Asia/Shanghai", 30)
    assert found.period == ["2018-09-14 08:00", "2018-09-14 08:05"]
    assert found.extent == [114.05012, 22.54034, 114.07212, 22.60034]
    assert "vehicle=vehicle" in str(found)


def test_a_large_log_is_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(inspection, "READ_WHOLE_BYTES", 1000)
    monkeypatch.setattr(inspection, "SAMPLE_BYTES", 500)
    found = inspect(write(tmp_path, fleet(range(50))))
    assert found.sampled
    assert found.rows < 60
    assert found.extent[3] == pytest.approx(24.01034)


@pytest.mark.parametrize("crs", [4326, 4547])
def test_a_large_geoparquet_of_points_is_sampled(tmp_path, monkeypatch, crs):
    monkeypatch.setattr("tripshed.io.sources.SAMPLED_ROWS", 36)
    log = fleet(range(50))
    points = gpd.points_from_xy(log.pop("lon"), log.pop("lat"), crs=4326).to_crs(crs)
    gpd.GeoDataFrame(log, geometry=points).to_parquet(tmp_path / "log.parquet", row_group_size=12)
    found = inspect(tmp_path / "log.parquet")
    assert (found.kind, found.sampled, found.rows, found.needs) == ("GPS log", True, 36, [])
    assert found.extent[3] == pytest.approx(24.01034)


@pytest.mark.parametrize(
    ("content", "needs"),
    [
        (csv(fleet(), header=False), ["--columns vehicle,time,lon,lat,status"]),
        (fleet().replace({"status": {0: 6}}), ["--occupied CODES"]),
        (fleet().assign(lon=500000, lat=2490000), ["--crs CRS"]),
        (csv(fleet(start="2018-09-03"), date_format="%d/%m/%Y %H:%M:%S"), ["--time-format FORMAT"]),
        (fleet().assign(lon=500000, status=6), ["--crs CRS", "--occupied CODES"]),
    ],
    ids=range(5),
)
def test_needs_are_reported_not_raised(tmp_path, content, needs):
    found = inspect(write(tmp_path, content))
    assert found.kind == "GPS log"
    assert sorted(found.needs) == needs
    assert len(found.problems) == len(needs)


def test_other_tables(tmp_path):
    write_trips(read(fleet()), tmp_path / "trips.parquet")
    assert inspect(tmp_path / "trips.parquet").kind == "saved trips"
    assert inspect(write(tmp_path, "lon,lat,category\n114.05,22.54,Bar\n")).kind == "check-ins"
    unnamed = fleet().rename(columns={"status": "libre"})
    assert "no status" in inspect(write(tmp_path, unnamed)).problems[0]
    with pytest.raises(InputError, match="does not exist"):
        inspect(tmp_path / "nowhere.csv")


@pytest.mark.parametrize("read_whole_bytes", [0, 10**6])
@pytest.mark.parametrize("name", ["roads.gpkg", "roads.shp"])
def test_a_gis_file_whole_or_by_its_header(tmp_path, monkeypatch, name, read_whole_bytes):
    monkeypatch.setattr(inspection, "READ_WHOLE_BYTES", read_whole_bytes)
    line = shapely.LineString([(500000, 2490000), (501000, 2491000)])
    gpd.GeoDataFrame({"name": ["a"]}, geometry=[line], crs=4547).to_file(tmp_path / name)
    found = inspect(tmp_path / name)
    assert (found.kind, found.rows, found.attributes) == ("lines", 1, ["name"])
    assert found.extent[:2] == pytest.approx([114.0, 22.5075], abs=1e-4)
    assert found.timezone in ("Asia/Shanghai", "Asia/Hong_Kong")
