"""Small tables with known trips, and short ways to write and read them."""

import numpy as np
import pandas as pd

from tripshed.core.workers import Workers
from tripshed.io.options import ReadOptions
from tripshed.io.trips import read_trips
from tripshed.trips.options import CuttingOptions

TWO_TRIPS = (0, 0, 1, 1, 1, 1, 0, 0, 1, 1, 1, 0)
SHENZHEN, NEW_YORK, SAN_FRANCISCO = (114.05, 22.54), (-73.98, 40.75), (-122.41, 37.78)


def track(vehicle="A", status=TWO_TRIPS, start="2018-09-14 08:00:07", at=SHENZHEN, step_s=30):
    """A cab that drives east by 0.002 degrees, about 200 m, with each fix."""
    steps = np.arange(len(status))
    return pd.DataFrame(
        {
            "vehicle": vehicle,
            "time": pd.Timestamp(start) + pd.to_timedelta(steps * step_s, unit="s"),
            "lon": np.round(at[0] + 0.00012 + 0.002 * steps, 5),
            "lat": round(at[1] + 0.00034, 5),
            "status": list(status),
        }
    )


def fleet(vehicles="ABC", at=SHENZHEN, **others):
    """Cabs on parallel streets 3 km apart, with two trips each."""
    tracks = [track(v, at=(at[0], at[1] + 0.03 * n), **others) for n, v in enumerate(vehicles)]
    return pd.concat(tracks, ignore_index=True)


def trip_table(rows=4, at=NEW_YORK):
    steps = np.arange(rows)
    start = pd.Timestamp("2015-01-15 08:00:07") + pd.to_timedelta(steps * 61, unit="s")
    return pd.DataFrame(
        {
            "start": start,
            "end": start + pd.Timedelta(minutes=10),
            "origin_lon": np.round(at[0] + 0.0001 * (steps % 97), 4),
            "origin_lat": at[1],
            "dest_lon": at[0] + 0.02,
            "dest_lat": at[1] + 0.01,
        }
    )


def csv(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def write(folder, content, name="log.csv", encoding="utf-8"):
    content = csv(content) if isinstance(content, pd.DataFrame) else content
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def read(source, **given):
    groups = ReadOptions.among(given), CuttingOptions.among(given)
    return read_trips(source, *groups, Workers.among({"threads": 1} | given))


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.table, other.table, check_exact=True)
    for mine, theirs in zip(one.paths, other.paths, strict=True):
        np.testing.assert_array_equal(mine, theirs)


def dropped(trips, what="rows"):
    return trips.account[what]["dropped"]
