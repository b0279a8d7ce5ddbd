"""Sources with no meter: stops beside trackintel, planted journeys, and each kind at two sizes.

trackintel runs in the Python that TRIPSHED_PEERS names, or else in this one. Times are
processor seconds.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import tripshed as ts
from benchmarks.harness import DATA, main, process, table
from benchmarks.trips import PEERS, cabs
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.trips.cleaning import distances_m
from tripshed.trips.fixes import Fixes
from tripshed.trips.options import CuttingOptions
from tripshed.trips.stops import find_stays

CABS = 5
NAMES = {"VehicleNum": "vehicle", "Time": "time", "Lng": "lon", "Lat": "lat"}
TRACKINTEL = """
import sys, time, geopandas as gpd, pandas as pd, trackintel as ti
log = pd.read_parquet(sys.argv[1]).rename(columns={"vehicle": "user_id", "time": "tracked_at"})
points = gpd.points_from_xy(log.pop("lon"), log.pop("lat"), crs=4326)
fixes = ti.Positionfixes(gpd.GeoDataFrame(log, geometry=points))
started = time.process_time()
_, stays = fixes.generate_staypoints(
    dist_threshold=100, time_threshold=5, gap_threshold=1e6, include_last=True
)
seconds = time.process_time() - started
stays = pd.DataFrame(stays[["user_id", "started_at"]]).assign(seconds=seconds)
stays.to_parquet(sys.argv[2])
"""


def trackintel():
    """Stay points of 100 m and 5 minutes in real cabs, with each tool's table in memory."""
    log = cabs(CABS).to_pandas().rename(columns=NAMES)[list(NAMES.values())]
    log = ts.clean_fixes(log, quiet=True)
    # The tools differ on purpose in how they take a silence, so also compare without any.
    session = (log.groupby("vehicle")["time"].diff() >= pd.Timedelta(minutes=5)).cumsum()
    unbroken = log.assign(vehicle=log["vehicle"] + session.astype("str"))
    table(
        f"Stay points in {len(log):,} fixes; tripshed's time includes cutting the journeys",
        ["Tracks", "Ours", "Theirs", "Both", "Ours, s", "Theirs, s", "Times as fast", "Target"],
        [["Split at silences", *stays(unbroken), 10], ["Whole", *stays(log), 10]],
    )


def stays(log):
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder) / "fixes.parquet", Path(folder) / "stays.parquet"
        log.to_parquet(given)
        process(PEERS, "-c", TRACKINTEL, given, found)
        theirs = pd.read_parquet(found)
    seconds = min(cpu_s(ts.cut_trips, log) for _ in range(3))
    time_us = log["time"].dt.tz_convert(None).to_numpy("datetime64[us]").view(np.int64)
    columns = pd.factorize(log["vehicle"])[0], time_us, log["lon"], log["lat"], time_us > 0
    first, _ = find_stays(Fixes(*map(np.array, columns)), CuttingOptions())
    ours = set(log[["vehicle", "time"]].take(first).itertuples(index=False, name=None))
    peers = set(theirs[["user_id", "started_at"]].itertuples(index=False, name=None))
    peer_s = theirs["seconds"].iloc[0]
    return len(ours), len(peers), len(ours & peers), seconds, peer_s, peer_s / seconds


def journeys():
    """Simulated drives with 10 m of GPS noise, parked for 6 to 60 minutes before and after."""
    trips, rng = (
        simulate_city(CityOptions(trips=2000, segments=1500)).trips,
        np.random.default_rng(0),
    )
    driving = trips.to_fixes().drop(columns="vehicle").rename(columns={"trip_id": "vehicle"})
    parts = [driving]
    for end, sign in (("first", -1), ("last", 1)):
        ends = driving.drop_duplicates("vehicle", keep=end)
        parked = ends.loc[ends.index.repeat(rng.integers(12, 120, len(ends)))]
        steps = pd.to_timedelta(30 * sign * (parked.groupby("vehicle").cumcount() + 1), unit="s")
        parts.append(parked.assign(time=parked["time"] + steps))
    log = pd.concat(parts, ignore_index=True)
    metres_per_degree = 111_320 * np.array([np.cos(np.radians(log["lat"].mean())), 1])
    log[["lon", "lat"]] += rng.normal(0, 10, (len(log), 2)) / metres_per_degree
    found = ts.read_trips(log, quiet=True).table
    true = trips.table.set_index("trip_id").loc[found["vehicle"].astype(int)]
    errors_m = np.concatenate(
        [
            distances_m(
                *(np.array(each[f"{end}_{x}"]) for each in (found, true) for x in ("lon", "lat"))
            )
            for end in ("origin", "dest")
        ]
    )
    missed_m = trips.table.set_index("trip_id")["distance_m"].drop(true.index)
    once = int((found["vehicle"].value_counts() == 1).sum())
    table(
        "Planted journeys",
        [
            "Planted",
            "Found",
            "Found once",
            "Longest missed, m",
            "Median error of an end, m",
            "95th percentile, m",
        ],
        [[len(trips), len(found), once, missed_m.max(), *np.quantile(errors_m, [0.5, 0.95])]],
    )


def sizes():
    """Each kind of source from a file, at a tenth of its size and whole."""
    log = cabs(60).to_pandas().rename(columns=NAMES).sort_values(["vehicle", "time"])
    status = log.pop("OpenStatus")
    traces = log.assign(order_id=status.diff().ne(0).cumsum() + 10**6)[status == 1]
    bikes = pd.read_csv(DATA / "bay-bikes" / "trips.csv.gz")
    kinds = {
        "Traces, fixes": (traces, write_csv, {}),
        "No status, fixes": (log, write_csv, {}),
        "GPX, points": (log[:100_000], write_gpx, {}),
        "Stations, trips": (bikes, write_csv, {"stations": DATA / "bay-bikes" / "stations.csv"}),
        "Matrix, cells": (np.random.default_rng(0).gamma(0.5, 9, 10**6), write_matrix, {}),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, (data, write, given) in kinds.items():
            path = Path(folder) / ("input.gpx" if write is write_gpx else "input.csv")
            seconds = []
            # The first reading pays for imports.
            for size in (len(data) // 100, len(data) // 10, len(data)):
                write(data[:size], path)
                seconds.append(cpu_s(ts.read_trips, path, **given))
            rows.append([kind, len(data), *seconds[1:]])
    table("Reading", ["Source", "Size", "A tenth, s", "Whole, s"], rows)


def cpu_s(function, source, **given):
    started = time.process_time()
    function(source, quiet=True, **given)
    return time.process_time() - started


def write_csv(rows, path):
    rows.to_csv(path, index=False)


def write_matrix(cells, path):
    zones = int(len(cells) ** 0.5)
    pd.DataFrame(cells[: zones**2].reshape(zones, zones).round(2)).to_csv(path)


def write_gpx(log, path):
    tracks = (
        "".join(
            f'<trkpt lat="{fix.lat}" lon="{fix.lon}"><time>'
            f"{fix.time.isoformat()}-07:00</time></trkpt>\n"
            for fix in own.itertuples()
        )
        for _, own in log.groupby("vehicle")
    )
    body = "".join(f"<trk><trkseg>{track}</trkseg></trk>" for track in tracks)
    path.write_text(f'<?xml version="1.0"?><gpx version="1.1">{body}</gpx>')


if __name__ == "__main__":
    main(trackintel, journeys, sizes)
