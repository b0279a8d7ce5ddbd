"""From raw fixes to trips with paths: beside the peers, and at ten times the size.

The peers run in the Python that TRIPSHED_PEERS names, or else in this one. It needs
`pip install transbigdata movingpandas fastmob polars pyarrow`.
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import (
    SAN_FRANCISCO,
    TRIPSHED,
    Cost,
    cached,
    main,
    process,
    side_by_side,
    table,
)

PEERS = os.environ.get("TRIPSHED_PEERS", sys.executable)
COLUMNS = ["VehicleNum", "Time", "Lng", "Lat", "OpenStatus"]
PART_CABS = 10
FIXES_PER_SMALL_FILE = 1_100

# No peer writes its result to disk, though tripshed does.
TRANSBIGDATA = """
import sys, pandas as pd, transbigdata as tbd
columns = ["VehicleNum", "Time", "Lng", "Lat", "OpenStatus"]
fixes = pd.read_csv(sys.argv[1], engine="pyarrow")
fixes = tbd.clean_taxi_status(fixes, col=["VehicleNum", "Time", "OpenStatus"])
trips = tbd.taxigps_to_od(fixes, col=columns)
paths, _ = tbd.taxigps_traj_point(fixes, trips, col=columns)
print(len(trips), len(paths))
"""
FASTMOB = """
import sys, polars as pl
from fastmob.preprocessing import filter, segment
names = dict(uid_col="VehicleNum", datetime_col="Time", lat_col="Lat", lng_col="Lng")
fixes = pl.read_csv(sys.argv[1], try_parse_dates=True)
fixes = filter(fixes, max_speed_kmh=200, **names)
fixes = segment(fixes, method="value_change", col_name="OpenStatus", **names)
trips = fixes.filter(pl.col("OpenStatus") == 1).group_by("VehicleNum", "segment_id").agg(
    pl.col("Time").min().alias("start"), pl.col("Time").max().alias("end"), "Lng", "Lat"
)
print(len(trips))
"""
MOVINGPANDAS = """
import sys, pandas as pd, movingpandas as mpd
fixes = pd.read_csv(sys.argv[1], engine="pyarrow")
tracks = mpd.TrajectoryCollection(fixes, "VehicleNum", t="Time", x="Lng", y="Lat", crs=4326)
spells = mpd.ValueChangeSplitter(tracks).split(col_name="OpenStatus", n_processes=2)
print(sum(each.df["OpenStatus"].iloc[0] == 1 for each in spells))
"""


def peers():
    """San Francisco as one CSV in time order, each tool as a whole process."""
    log = one_csv()
    costs = side_by_side(
        {
            "tripshed": lambda: cut(log),
            "TransBigData": lambda: process(PEERS, "-c", TRANSBIGDATA, log),
            "fastmob": lambda: process(PEERS, "-c", FASTMOB, log),
        }
    )
    compare("11.2 million fixes to trips with paths", costs, "2, then 3", "3")


def movingpandas():
    """The first ten cabs, since MovingPandas would take hours over them all."""
    log = cached("sf-part.csv", lambda path: write_csv(in_time_order(cabs(PART_CABS)), path))
    costs = side_by_side(
        {
            "tripshed": lambda: cut(log),
            "MovingPandas": lambda: process(PEERS, "-c", MOVINGPANDAS, log),
        },
        rounds=1,
    )
    compare(f"{PART_CABS} cabs to trips with paths", costs, "2", "")


def many_fixes():
    """Ten fleets like San Francisco's, in one CSV."""
    growth("11 million to 112 million fixes", one_csv(), cached("sf-tenfold.csv", write_tenfold))


def many_files():
    """The fixes of San Francisco, in files of 1,100 rows."""
    few, many = (
        cached(f"sf-{count}-files", lambda path, count=count: write_files(path, count))
        for count in (1_000, 10_000)
    )
    growth("1,000 to 10,000 files", few, many)


def cut(source) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        return process(*TRIPSHED, "trips", source, "-o", Path(folder) / "trips.parquet")


def compare(title, costs, speed_target, memory_target):
    ours = costs["tripshed"]
    header = ["Tool", "Seconds", "Peak GB", "Times as long", "Target", "Times the memory", "Target"]
    rows = [["tripshed", ours.seconds, ours.peak_gb, "", "", "", ""]]
    for name, cost in costs.items():
        if cost is not ours:
            slower, larger = cost.seconds / ours.seconds, cost.peak_gb / ours.peak_gb
            rows.append(
                [name, cost.seconds, cost.peak_gb, slower, speed_target, larger, memory_target]
            )
    table(title, header, rows)


def growth(title, small, large):
    cut(small)
    tenth, whole = cut(small), cut(large)
    table(
        title,
        ["A tenth, s", "Whole, s", "Ratio", "Target", "Peak GB", "Target"],
        [
            [
                tenth.seconds,
                whole.seconds,
                whole.seconds / tenth.seconds,
                "at most 12",
                whole.peak_gb,
                "under 4",
            ]
        ],
    )


def cabs(count=None) -> pa.Table:
    """Return the fixes of the first cabs, with local times, under TransBigData's column names."""
    tables = []
    for path in sorted((SAN_FRANCISCO / "cabs").iterdir())[:count]:
        log = pd.read_csv(path, sep=" ", names=["Lat", "Lng", "OpenStatus", "Time"])
        instants = pd.to_datetime(log["Time"], unit="s", utc=True)
        log["Time"] = instants.dt.tz_convert("America/Los_Angeles").dt.tz_localize(None)
        log["Time"] = log["Time"].dt.as_unit("s")
        log["VehicleNum"] = path.name.removeprefix("new_").split(".")[0]
        tables.append(pa.Table.from_pandas(log[COLUMNS]))
    return pa.concat_tables(tables)


def in_time_order(fixes):
    return fixes.sort_by([("Time", "ascending"), ("VehicleNum", "ascending")])


def one_csv() -> Path:
    return cached("sf.csv", lambda path: write_csv(in_time_order(cabs()), path))


def write_csv(fixes, path):
    with path.open("ab") as file:
        if not file.tell():
            file.write(",".join(COLUMNS).encode() + b"\n")
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(fixes, file, options)


def write_tenfold(path):
    """Write the fleets in turn for each stretch of time, so that every vehicle spans the file."""
    for batch in pyarrow.csv.open_csv(one_csv()):
        for fleet in range(10):
            names = pc.binary_join_element_wise(batch["VehicleNum"], str(fleet), "")
            write_csv(batch.set_column(0, "VehicleNum", names), path)


def write_files(folder, count):
    folder.mkdir()
    fixes = cabs(None if count > 1_000 else 100)
    for number in range(count):
        rows = fixes.slice(number * FIXES_PER_SMALL_FILE, FIXES_PER_SMALL_FILE)
        write_csv(rows, folder / f"{number:05}.csv")


if __name__ == "__main__":
    main(peers, movingpandas, many_fixes, many_files)
