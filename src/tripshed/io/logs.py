"""GPS logs of any size: read in parts, spilled to disk by vehicle, and cut a shard at a time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tripshed.core.arrays import Floats, Ints
from tripshed.core.workers import Workers
from tripshed.io import account as why
from tripshed.io import spills
from tripshed.io.account import Faults, Ledger, Reading
from tripshed.io.checks import require_sound_rows, require_sound_trips
from tripshed.io.city import city_zone, far_from_city
from tripshed.io.columns import ENDS
from tripshed.io.files import LAYER_SUFFIXES, TABLE_SUFFIXES, printable
from tripshed.io.localtime import NAT, in_zone, to_utc
from tripshed.io.reader import scan
from tripshed.io.sources import TableFile
from tripshed.io.tables import ParseSettings, Rows, Schema
from tripshed.io.times import DATE_LIKE, SECOND_US, Shape, read_times
from tripshed.io.values import Labels, read_labels, read_position, read_status
from tripshed.trips.cutting import Fixes, cut_trips
from tripshed.trips.options import CuttingOptions
from tripshed.trips.paths import Paths, runs


def read_fix_rows(
    rows: Rows, style: ParseSettings, by_folder: bool
) -> tuple[NDArray[np.void], pa.Table]:
    """Return the usable rows as `spills.FIX` records, and the `name` of each `vehicle` key."""
    lon, lat, misplaced = read_position(rows, ("lon", "lat"), style)
    stamps, mistimed = read_times(rows, "time", style)
    vehicles, unnamed = _read_vehicles(rows, by_folder)
    occupied, unknown = read_status(rows, style)
    untimed = {why.NO_TIME: stamps.shape == Shape.BLANK}
    keep = rows.ledger.sift({**misplaced, **untimed, **mistimed, **unnamed, **unknown}, rows.places)
    names = vehicles.names.fill_null("")
    keys = pd.util.hash_array(names.to_numpy(zero_copy_only=False), categorize=False)
    fixes = np.empty(len(rows), spills.FIX)
    flags = occupied * spills.OCCUPIED | (stamps.shape == Shape.LOCAL) * spills.ON_LOCAL_CLOCK
    fixes["vehicle"], fixes["marks"] = keys[vehicles.codes], rows.places << spills.FLAG_BITS | flags
    fixes["time_us"], fixes["lon"], fixes["lat"] = stamps.us, lon, lat
    return fixes if keep.all() else fixes.compress(keep), pa.table({"vehicle": keys, "name": names})


def named_by_folder(survey: Schema) -> bool:
    """Tell whether files are named for days, or all alike, so that their folders name vehicles."""
    files = [table.file for table in survey.tables if "vehicle" not in table.columns.positions]
    stems = {_stem(file) for file in files}
    if len({file.original for file in files}) < 2:
        return False
    folders = {file.original.parent.name for file in files}
    if all(DATE_LIKE.search(folder) for folder in folders):
        return False
    return len(stems) == 1 or all(DATE_LIKE.fullmatch(stem) for stem in stems)


def _stem(file: TableFile) -> str:
    path = file.original
    while path.suffix and path.suffix.lower() in TABLE_SUFFIXES + LAYER_SUFFIXES:
        path = path.with_suffix("")
    return printable(path.name)


def _read_vehicles(rows: Rows, by_folder: bool) -> tuple[Labels, Faults]:
    if "vehicle" not in rows.values:
        file = rows.table.file
        folder = printable(file.original.parent.name)
        return Labels(
            np.zeros(len(rows), np.int32), pa.array([folder if by_folder else _stem(file)])
        ), {}
    labels = read_labels(rows.values["vehicle"])
    faults = {
        why.NO_VEHICLE: labels.blank,
        why.BAD_TEXT: labels.garbled,
        why.ROUNDED_ID: labels.rounded,
    }
    return labels, rows.faults("vehicle", faults)


# Shuffled rows could not run on so steadily by chance.
MIN_STEPS_AHEAD, MAX_STEPS_BACK_SHARE = 10, 0.1


def resolve_repeated_hour(vehicle: Ints, places: Ints, earlier_us: Ints, later_us: Ints) -> Ints:
    """Choose between the two instants that each fix can mean, with `NAT` where nothing tells."""
    doubtful = earlier_us != later_us
    if not doubtful.any():
        return earlier_us
    time_us = np.where(doubtful, NAT, earlier_us)
    order = np.lexsort((places, vehicle))
    at = np.flatnonzero(doubtful[order])
    apart = (np.diff(at) > 1) | (np.diff(vehicle[order[at]]) != 0)
    for run in np.split(order[at], np.flatnonzero(apart) + 1):
        # Some logs have their newest row first.
        for rows in (run, run[::-1]):
            if turn := _turn_back(earlier_us[rows], later_us[rows[0]] - earlier_us[rows[0]]):
                time_us[rows] = np.concatenate([earlier_us[rows[:turn]], later_us[rows[turn:]]])
    return time_us


def _turn_back(clock_us: Ints, repeated_us: int) -> int | None:
    """Return the first row after the clock was put back, if the rows plainly show that once.

    Rows that were sorted by the clock mix the two hours, and never step back.
    """
    steps = np.diff(clock_us)
    leaps = np.flatnonzero(np.abs(steps) > repeated_us / 2)
    ahead, late = (steps > 0).sum(), (steps < 0).sum() - 1
    steady = ahead >= MIN_STEPS_AHEAD and late <= MAX_STEPS_BACK_SHARE * ahead
    return int(leaps[0]) + 1 if steady and len(leaps) == 1 and steps[leaps[0]] < 0 else None


FLICKER = "meter flicker"


class _Shard(NamedTuple):
    table: pd.DataFrame
    points: Path
    ledger: Ledger
    dropped: dict[str, int]
    intervals_s: Floats


def read_logs(survey: Schema, cutting: CuttingOptions, workers: Workers) -> Reading:
    """Turn logs into trips, never holding more than a few shards of fixes."""
    scratch, read = (
        survey.sources.scratch,
        partial(read_fix_rows, by_folder=named_by_folder(survey)),
    )
    with workers.stage("Reading fixes"):
        results, ledger = scan(survey, read, workers, partial(_spill_fixes, scratch))
    zone = city_zone(survey, ledger) or "UTC"
    with workers.stage("Cutting trips"):
        files = [spill for written, _ in results for spill in written]
        plan = spills.plan_shards(files, survey.name, workers)
        shards, dropped = [], Counter[str]()
        for shard in workers.stream(
            _cut_shard, plan, [str(each.path) for each in files], scratch, zone, cutting
        ):
            ledger.add(shard.ledger)
            dropped.update(shard.dropped)
            shards.append(shard._replace(ledger=Ledger()))
        require_sound_rows(survey, ledger)
        names = pa.concat_tables([names for _, names in results])
        table, paths = _in_time_order(shards, names, zone, cutting, dropped)
    require_sound_trips(survey, len(table), dropped, ledger)
    intervals_s = np.concatenate([shard.intervals_s for shard in shards])
    return Reading(
        table, paths, zone, ledger, dropped, {"interval_s": float(np.median(intervals_s))}
    )


def _spill_fixes(
    scratch: Path, batches: Iterator[tuple[NDArray[np.void], pa.Table]], task: int
) -> tuple[list[spills.Spill], pa.Table]:
    """Write a task's fixes to disk, and return the files and the names of their vehicles."""
    names = pa.table({"vehicle": np.empty(0, np.uint64), "name": pa.array([], pa.string())})

    def fixes() -> Iterator[NDArray[np.void]]:
        nonlocal names
        for batch, met in batches:
            new = ~np.isin(met["vehicle"].to_numpy(), names["vehicle"].to_numpy())
            names = pa.concat_tables([names, met.filter(new)]).combine_chunks()
            yield batch

    written = spills.write_spills(fixes(), scratch / f"fixes-{task}")
    return written, names


def _cut_shard(
    files: list[str], scratch: Path, zone: str, options: CuttingOptions, shard: spills.Shard
) -> _Shard:
    records, ledger = spills.read_shard(files, shard), Ledger()
    marks = records["marks"].copy()
    readings = to_utc(records["time_us"], marks & spills.ON_LOCAL_CLOCK > 0, zone)
    occupied, places = marks & spills.OCCUPIED > 0, marks >> spills.FLAG_BITS
    time_us = resolve_repeated_hour(records["vehicle"], places, *readings)
    fixes = Fixes(records["vehicle"], time_us, records["lon"], records["lat"], occupied)
    keep = ledger.sift({why.CLOCK_CHANGE: time_us == NAT}, places)
    if not keep.all():
        fixes, places = fixes.take(keep), places[keep]
    cut = cut_trips(fixes, options)
    for reason, rows in cut.dropped_fixes.items():
        ledger.reject(reason, places[rows])
    ledger.mended[FLICKER] = cut.flickers
    points = scratch / f"paths-{shard.number}"
    with points.open("wb") as file:
        file.writelines([cut.paths.lon.data, cut.paths.lat.data])
    table = cut.table.assign(**cut.paths.ends(), points=cut.paths.sizes)
    return _Shard(table, points, ledger, cut.dropped_trips, cut.intervals_s)


def _in_time_order(
    shards: list[_Shard], names: pa.Table, zone: str, cutting: CuttingOptions, dropped: Counter[str]
) -> tuple[pd.DataFrame, Paths]:
    """Gather the trips of all shards by start and vehicle. Each path is copied once, from disk."""
    trips = pd.concat([shard.table for shard in shards], ignore_index=True)
    vehicles = names.to_pandas().drop_duplicates("vehicle").sort_values("name")
    rank = pd.Index(vehicles["vehicle"]).get_indexer(pd.Index(trips["vehicle"]))
    far = far_from_city(trips, cutting.city_radius_km)
    dropped[why.FAR_AWAY] += int(far.sum())
    order: Ints = np.lexsort((rank, trips["start_us"]))
    order = order[~far[order]]
    sizes = trips["points"].to_numpy()
    paths = Paths.of_sizes(sizes[order], np.empty(sizes[order].sum()), np.empty(sizes[order].sum()))
    targets = np.zeros(len(trips), np.int64)
    targets[order] = paths.offsets[:-1]
    stop = 0
    for shard in shards:
        own = slice(stop, stop := stop + len(shard.table))
        near = np.repeat(~far[own], sizes[own])
        points = runs(targets[own], np.where(far[own], 0, sizes[own]))
        paths.lon[points], paths.lat[points] = (
            np.fromfile(shard.points).reshape(2, -1).compress(near, axis=1)
        )
    start_us, end_us = (trips.pop(name).to_numpy()[order] for name in ("start_us", "end_us"))
    table = {
        "vehicle": vehicles["name"].array[rank[order]],
        "start": in_zone(start_us, zone),
        "end": in_zone(end_us, zone),
        **{name: trips.pop(name).to_numpy()[order] for name in (*ENDS, "distance_m")},
        "duration_s": (end_us - start_us) / SECOND_US,
    }
    return pd.DataFrame(table, copy=False), paths
