"""Files, folders, archives and tables in memory, and the limits on them."""

import bz2
import errno
import gzip
import json
import zipfile
from pathlib import Path

import geopandas as gpd
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from tests.io.table_samples import (
    assert_same,
    csv,
    dropped,
    fleet,
    read,
    track,
    trip_table,
    write,
)
from tripshed.core.errors import InputError, OutputError
from tripshed.io import files, spills
from tripshed.trips.store import write_trips

LOG = fleet()


def points(log=LOG):
    geometry = gpd.points_from_xy(log["lon"], log["lat"], crs=4326)
    return gpd.GeoDataFrame(log.drop(columns=["lon", "lat"]), geometry=geometry)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "make",
    [
        lambda: LOG.set_index(["vehicle", "time"]),
        lambda: LOG.astype({"vehicle": "category", "status": bool}),
        lambda: LOG.astype(str),
        lambda: LOG.astype(object).assign(extra=[{"a": 1}, 2, "b"] * 12),
        lambda: LOG.convert_dtypes(dtype_backend="pyarrow"),
        lambda: LOG.assign(time=LOG["time"].dt.tz_localize("Asia/Shanghai").dt.tz_convert("UTC")),
        lambda: LOG.assign(date=LOG["time"].dt.date, time=LOG["time"].dt.time),
        lambda: pl.from_pandas(LOG),
        lambda: pl.from_pandas(LOG).lazy().with_columns(pl.col("vehicle").cast(pl.Categorical)),
        lambda: pa.table(LOG),
        lambda: [LOG[:5], pa.table(LOG[5:])],
        points,
    ],
)
def test_tables_in_memory(tmp_path, make):
    assert_same(read(make()), read(write(tmp_path, LOG)))


def test_an_index_of_times_needs_no_name(tmp_path):
    log = LOG.set_index("time").rename_axis(None)
    log.to_parquet(tmp_path / "log.parquet")
    saved = tmp_path / "log.parquet", write(tmp_path, csv(log, index=True))
    others = log.tz_localize("Asia/Shanghai"), log.set_index("vehicle", append=True), points(log)
    for source in (log, *saved, *others):
        assert_same(read(source), read(LOG))
    table = trip_table()
    assert_same(read(table.set_index("start").rename_axis(None)), read(table))


def test_a_column_of_times_is_preferred_to_an_index_with_no_name():
    index = pd.date_range("2020-01-01", periods=len(LOG), freq="h")
    assert_same(read(LOG.set_axis(index)), read(LOG))


def test_a_projected_geodataframe_with_a_missing_point():
    log = points().to_crs(4547)
    log.loc[0, "geometry"] = None
    trips = read(log)
    assert trips.paths.lon == pytest.approx(read(LOG).paths.lon, abs=1e-9)
    assert dropped(trips) == {"no position": 1}


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("log.csv.gz", lambda path: path.write_bytes(gzip.compress(csv(LOG).encode("utf-16")))),
        ("log.bz2", lambda path: path.write_bytes(bz2.compress(csv(LOG).encode(), 1))),
        ("log.parquet", lambda path: LOG.to_parquet(path, row_group_size=7)),
        ("points.parquet", lambda path: points().to_parquet(path)),
        ("log.gpkg", lambda path: points().to_file(path)),
        ("log.xlsx", lambda path: LOG.to_excel(path, startrow=2, startcol=1, index=False)),
        ("log.xls", lambda path: path.write_text(csv(LOG, sep="\t"))),
        ("出租车 'a' [1]/Taxi_105", lambda path: write(path.parent, LOG, path.name)),
        (
            "logs.zip",
            lambda path: zipped(
                path,
                {
                    "a/1.csv": csv(LOG[:9]),
                    "../2.csv.gz": gzip.compress(csv(LOG[9:]).encode()),
                    "__MACOSX/._1.csv": b"\0\5",
                    "README.txt": "Taxi data",
                },
            ),
        ),
    ],
)
def test_formats(tmp_path, name, save):
    save(tmp_path / name)
    before = (tmp_path / name).read_bytes()
    assert_same(read(tmp_path / name), read(LOG))
    assert (tmp_path / name).read_bytes() == before


def test_every_sheet_of_data_is_read_and_notes_are_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book:
        pd.DataFrame({"About": ["Exported", "by the fleet"]}).to_excel(book, sheet_name="Notes")
        LOG[:16].to_excel(book, sheet_name="One")
        LOG[16:].to_excel(book, sheet_name="Two")
    assert_same(read(tmp_path / "log.xlsx"), read(LOG))


def test_a_folder_is_read_without_what_is_not_data(tmp_path):
    first = write(tmp_path, LOG[:16], "[logs]/day 1/a.csv")
    write(tmp_path, LOG[16:], "[logs]/day 2/b.CSV")
    folder = first.parents[1]
    for name in ("README.md", ".DS_Store", "_cabs.txt", "empty.csv", "trips.rejected.csv"):
        write(folder, "" if name == "empty.csv" else "x,y\n1,2", name)
    for name in ("out/summary.json", "out/report.html", "out/table.csv"):
        write(folder, "x,y\n1,2", name)
    write_trips(read(LOG), folder / "trips.parquet")
    trips = read([folder, first])
    assert_same(trips, read(LOG))
    assert (trips.account["files"], trips.account["files_skipped"]) == (2, 6)
    assert_same(read(str(folder / "day*" / "?.*")), trips)


@pytest.mark.parametrize(
    "name", ["{cab}.txt.gz", "2018-09-{day}/{cab}.csv", "{cab}/2018-09-{day}.csv", "{cab}/log.csv"]
)
def test_with_no_vehicle_column_the_path_names_the_vehicle(tmp_path, name):
    for cab, log in fleet(["cabA", "cabB"]).groupby("vehicle"):
        halves = [(14, log[:4]), (15, log[4:])] if "day" in name else [(14, log)]
        for day, rows in halves:
            write(tmp_path, rows.drop(columns="vehicle"), name.format(cab=cab, day=day))
    trips = read(str(tmp_path / "**" / "*.*"))
    assert_same(trips, read(fleet(["cabA", "cabB"])))
    assert "cabA" not in json.dumps(trips.account)


@pytest.mark.parametrize("start", ["2018-09-14 08:00:07", "2018-09-14 08:00:22"])
def test_a_file_that_plainly_holds_several_vehicles_asks(tmp_path, start):
    log = pd.concat([track("A"), track("B", start=start, at=(114.2, 22.6))])
    with pytest.raises(InputError, match=r"columns=.vehicle="):
        read(write(tmp_path, log.rename(columns={"vehicle": "Wagen"})))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no rows"),
        (b"vehicle,time,lon,lat,status\n", "no rows"),
        (gzip.compress(csv(LOG).encode())[:-30], "cannot be read"),
        (b"PAR1 and no more", "cannot be read"),
        (b"PK\x03\x04 and no more", "cannot be read"),
        (bytes(range(256)) + bytes(999), "not a table"),
        (b"a," * 3000 + b"\n" + b"1," * 3000, "over 2,000 columns"),
        (csv(LOG).encode() + b"9" * (9 << 20), "line of over 8 MB"),
    ],
    ids=range(8),
)
def test_files_that_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        read(write(tmp_path, content))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere.csv", "does not exist"),
        ("no*.csv", "matches no file"),
        ([], "No input"),
        (5, "int"),
    ],
)
def test_sources_that_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


def test_logs_and_trip_tables_do_not_mix():
    with pytest.raises(InputError, match="one kind"):
        read([LOG, trip_table()])


def test_what_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_UNPACKED_BYTES", 2**20)
    text = (csv(LOG) + csv(LOG[:1], header=False) * 60_000).encode()
    packed = [write(tmp_path, each.compress(text), each.__name__) for each in (gzip, bz2)]
    for path in (*packed, zipped(tmp_path / "a.zip", {"a.csv": text})):
        with pytest.raises(InputError, match="200 times its size"):
            read(path)


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_loaded(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", "y")
    with pytest.raises(InputError, match="over 50,000,000 cells"):
        read(tmp_path / "far.xlsx")


def test_one_vehicle_too_large_for_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(spills, "CUTTING_BYTES_PER_FIX", 10**10)
    with pytest.raises(InputError, match=r"12 fixes for one vehicle.*memory=100"):
        read(LOG, memory=100)


def test_a_full_scratch_disk_is_explained_and_leaves_nothing(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OutputError, match=r"full.*`scratch_dir`"):
        read(LOG, scratch_dir=tmp_path)
    assert not list(tmp_path.iterdir())
