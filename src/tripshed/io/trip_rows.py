"""The rows of a trip table, each read and checked by itself."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tripshed.core.arrays import Bools, Ints
from tripshed.io import account as why
from tripshed.io.account import Faults
from tripshed.io.columns import ENDS, ZONES, Columns
from tripshed.io.files import MAX_PATH_POINTS
from tripshed.io.headers import plain
from tripshed.io.polylines import read_paths
from tripshed.io.tables import ParseSettings, Rows
from tripshed.io.times import SECOND_US, Shape, Stamps, read_times
from tripshed.io.values import read_labels, read_numbers, read_position, to_degrees
from tripshed.trips.cutting import measure, without_spikes
from tripshed.trips.options import CuttingOptions
from tripshed.trips.paths import Paths

PORTO_INTERVAL_S = 15
MAX_COUNT = 10**9
BAD_POINTS = "point dropped from a path"
TEXT_ROLES = ("vehicle", "trip_id", "source_id", *ZONES)


def read_trip_rows(
    rows: Rows, style: ParseSettings, cutting: CuttingOptions
) -> tuple[pd.DataFrame, Paths]:
    """Return the usable rows under their roles' names, with times as yet on their own clocks."""
    table = pd.DataFrame({"place": rows.places})
    faults: list[Faults] = []
    paths = _add_paths(rows, style, cutting, table, faults)
    _add_ends(rows, style, paths, table, faults)
    _add_times(rows, style, table, faults)
    _add_labels(rows, table, faults)
    _add_numbers(rows, table, faults)
    merged: dict[str, Bools] = {}
    for each in faults:
        merged |= {reason: mask | merged.get(reason, False) for reason, mask in each.items()}
    keep = rows.ledger.sift(merged, rows.places)
    return table[keep], paths.take(np.flatnonzero(keep))


def is_porto(columns: Columns) -> bool:
    """Tell whether lists of points are 15 s apart, as in the Porto data."""
    names = columns.names
    timed = names.keys() & {"end", "duration_s"}
    return plain(names.get("path", "")) == "polyline" and "start" in names and not timed


def _add_paths(
    rows: Rows,
    style: ParseSettings,
    cutting: CuttingOptions,
    table: pd.DataFrame,
    faults: list[Faults],
) -> Paths:
    table[["distance_m", "duration_s"]], table["jumps"] = np.nan, False
    if "path" not in rows.values:
        return Paths.absent(len(rows))
    written, unreadable, is_list = read_paths(rows.values["path"])
    converted = rows.table.file.in_degrees
    lon, lat, nowhere = to_degrees(rows, written.lon, written.lat, style, "", converted)
    timed = is_list & is_porto(rows.table.columns)
    paths, time_us = _cleaned(Paths(written.offsets, lon, lat), nowhere, timed, cutting)
    present = paths.sizes > 0
    rows.ledger.mended[BAD_POINTS] += int((written.sizes - paths.sizes)[present].sum())
    first, last = paths.offsets[:-1][present], paths.offsets[1:][present] - 1
    measures = measure(first, last, time_us, paths.lon, paths.lat, cutting)
    table.loc[present, "distance_m"] = measures.distance_m
    table.loc[present, "duration_s"] = np.where(timed[present], measures.duration_s, np.nan)
    table.loc[present, "jumps"] = timed[present] & measures.jumps
    found = {why.BAD_PATH: unreadable, why.LONG_PATH: written.sizes > MAX_PATH_POINTS}
    if "dest_lon" not in rows.values:
        outside = written.sizes_with(nowhere[why.OUT_OF_RANGE]) > 0
        found |= {why.OUT_OF_RANGE: outside & ~present, why.NO_PATH: ~present}
    faults.append(rows.faults("path", found))
    return paths


def _cleaned(
    paths: Paths, nowhere: Faults, timed: Bools, cutting: CuttingOptions
) -> tuple[Paths, Ints]:
    """Drop the points that are nowhere, and spikes where times are known; return those times."""
    kept = paths.in_lines(~np.any(list(nowhere.values()), axis=0))
    paths, time_us = paths.keeping(kept), np.flatnonzero(kept) * PORTO_INTERVAL_S * SECOND_US
    if not timed.any():
        return paths, time_us
    sound = without_spikes(paths.offsets, time_us, paths.lon, paths.lat, cutting)
    kept = paths.in_lines(sound | np.repeat(~timed, paths.sizes))
    return paths.keeping(kept), time_us[kept]


def _add_ends(
    rows: Rows, style: ParseSettings, paths: Paths, table: pd.DataFrame, faults: list[Faults]
) -> None:
    """Take the ends from the path where there is one, so that the two always agree."""
    ends, pathless = paths.ends(), paths.sizes == 0
    for roles in (ENDS[:2], ENDS[2:]):
        if roles[0] in rows.values and roles[1] in rows.values and pathless.any():
            *position, found = read_position(rows, (roles[0], roles[1]), style)
            faults.append({reason: mask & pathless for reason, mask in found.items()})
            for role, values in zip(roles, position, strict=True):
                ends[role] = np.where(pathless, values, ends[role])
    for role, values in ends.items():
        table[role] = values


def _add_times(rows: Rows, style: ParseSettings, table: pd.DataFrame, faults: list[Faults]) -> None:
    start = None
    for role in ("start", "end"):
        stamps = Stamps.of(np.zeros(len(rows)), Shape.BLANK)
        if role in rows.values:
            stamps, found = read_times(rows, role, style, after=start)
            faults.append(found)
        known = stamps.shape >= Shape.LOCAL
        table[f"{role}_us"] = np.where(known, stamps.us, 0)
        table[f"{role}_shape"] = np.where(known, stamps.shape, np.int8(Shape.BLANK))
        start = stamps


def _add_labels(rows: Rows, table: pd.DataFrame, faults: list[Faults]) -> None:
    for role in TEXT_ROLES:
        if role not in rows.values:
            continue
        labels = read_labels(rows.values[role])
        table[role] = labels.to_text().cast(pa.large_string()).to_pandas()
        found = {why.BAD_TEXT: labels.garbled}
        if role in ZONES:
            found[why.NO_ZONE] = labels.blank
        faults.append(rows.faults(role, found))


def _add_numbers(rows: Rows, table: pd.DataFrame, faults: list[Faults]) -> None:
    for role in ("duration_s", "distance_m"):
        if role in rows.values:
            given, _ = read_numbers(rows.values[role], grouped=role == "duration_s")
            table[role] = np.where(np.isfinite(given), given, table[role])
    if "count" in rows.values:
        counts, unreadable = read_numbers(rows.values["count"], grouped=True)
        none = ~unreadable & (np.isnan(counts) | (counts == 0))
        whole = (counts > 0) & (counts <= MAX_COUNT) & (counts == np.floor(counts))
        faults.append(rows.faults("count", {why.NO_COUNT: none, why.BAD_COUNT: ~whole & ~none}))
        table["count"] = np.where(whole, counts, 0).astype(np.int64)
