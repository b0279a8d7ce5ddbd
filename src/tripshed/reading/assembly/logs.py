"""GPS logs of any size: read in parts, spilled to disk by vehicle, and cut a shard at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.kernels import kernel
from tripshed.core.workers import Workers
from tripshed.reading.accounting.account import Reading, city_zone, far_from_city
from tripshed.reading.accounting.survey import Survey
from tripshed.reading.accounting.verdict import (
    require_readable,
    require_sound_rows,
    require_sound_trips,
)
from tripshed.reading.assembly import spills
from tripshed.reading.tables import ledger as why
from tripshed.reading.tables.columns import ENDS
from tripshed.reading.tables.headers import roles_of
from tripshed.reading.tables.ledger import MAX_STATUS_CODES, Ledger
from tripshed.reading.tables.rows import Part, Rows, read_rows
from tripshed.reading.tables.sources import LAYER_SUFFIXES, TABLE_SUFFIXES, TableFile, printable
from tripshed.reading.values.cells import (
    Labels,
    is_occupied,
    read_labels,
    reverses_flags,
    status_code,
)
from tripshed.reading.values.dates import DATE_LIKE
from tripshed.reading.values.fields import Faults, Style, read_position, read_times
from tripshed.reading.values.localtime import NAT, in_zone, to_utc
from tripshed.reading.values.times import SECOND_US, Shape
from tripshed.trips.calendar import items_in
from tripshed.trips.cutting import Fixes, cut_trips
from tripshed.trips.options import CuttingOptions
from tripshed.trips.paths import Paths

FLICKER = "meter flicker"


class _Shard(NamedTuple):
    table: pd.DataFrame
    points: Path
    ledger: Ledger
    dropped: dict[str, int]
    intervals_s: Floats


def read_logs(survey: Survey, cutting: CuttingOptions, workers: Workers) -> Reading:
    """Turn logs into trips, never holding more than a few shards of fixes."""
    scratch, by_folder = survey.sources.scratch, _named_by_folder(survey)
    with workers.stage("Reading fixes"):
        sample = Ledger()
        for rows in survey.sample(sample):
            read_fixes(rows, survey.style, by_folder)
        require_readable(survey, sample)
        results, ledger = survey.scan(_spill_fixes, workers, scratch, by_folder)
        require_sound_rows(survey, ledger)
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


def read_fixes(rows: Rows, style: Style, by_folder: bool) -> tuple[NDArray[np.void], pa.Table]:
    """Return the usable rows as `spills.FIX` records, and the `name` of each `vehicle` key."""
    lon, lat, misplaced = read_position(rows, ("lon", "lat"), style)
    stamps, mistimed = read_times(rows, "time", style)
    vehicles, unnamed = _read_vehicles(rows, by_folder)
    occupied, unknown = _read_status(rows, style)
    untimed = {why.NO_TIME: stamps.shape == Shape.BLANK}
    keep = rows.ledger.sift({**misplaced, **untimed, **mistimed, **unnamed, **unknown}, rows.places)
    names = vehicles.names.fill_null("")
    keys = pd.util.hash_array(names.to_numpy(zero_copy_only=False), categorize=False)
    fixes = np.empty(len(rows), spills.FIX)
    flags = occupied * spills.OCCUPIED | (stamps.shape == Shape.LOCAL) * spills.ON_LOCAL_CLOCK
    fixes["vehicle"], fixes["marks"] = keys[vehicles.codes], rows.places << spills.FLAG_BITS | flags
    fixes["time_us"], fixes["lon"], fixes["lat"] = stamps.us, lon, lat
    return fixes if keep.all() else fixes.compress(keep), pa.table({"vehicle": keys, "name": names})


def _named_by_folder(survey: Survey) -> bool:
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


def _read_status(rows: Rows, style: Style) -> tuple[Bools, Faults]:
    labels = read_labels(rows.values["status"])
    given = style.options.occupied
    occupied = set(map(status_code, items_in([] if given is None else given)))
    header = rows.table.columns.names["status"]
    trusted = "vacant" not in roles_of(header) and not reverses_flags(header)
    codes = [name and status_code(name) for name in labels.names.tolist()]
    meanings = [code and is_occupied(code, occupied, trust_flags=trusted) for code in codes]
    counts = np.bincount(labels.codes, minlength=len(codes))
    for number in np.argsort(-counts)[:MAX_STATUS_CODES]:
        if codes[number]:
            rows.ledger.statuses[codes[number]] += int(counts[number])
    faults = {
        why.NO_STATUS: np.array([not code for code in codes])[labels.codes],
        why.UNKNOWN_STATUS: np.array([each is None for each in meanings])[labels.codes],
    }
    return np.array([each is True for each in meanings])[labels.codes], rows.faults(
        "status", faults
    )


def _spill_fixes(
    style: Style, scratch: Path, by_folder: bool, parts: Sequence[Part]
) -> tuple[tuple[list[spills.Spill], pa.Table], Ledger]:
    ledger = Ledger()
    names = pa.table({"vehicle": np.empty(0, np.uint64), "name": pa.array([], pa.string())})

    def batches() -> Iterator[NDArray[np.void]]:
        nonlocal names
        for part in parts:
            for rows in read_rows(part, ledger):
                fixes, met = read_fixes(rows, style, by_folder)
                new = ~np.isin(met["vehicle"].to_numpy(), names["vehicle"].to_numpy())
                names = pa.concat_tables([names, met.filter(new)]).combine_chunks()
                yield fixes

    written = spills.write_spills(batches(), scratch / f"fixes-{parts[0].number}")
    return (written, names), ledger


def _cut_shard(
    files: list[str], scratch: Path, zone: str, options: CuttingOptions, shard: spills.Shard
) -> _Shard:
    records, ledger = spills.read_shard(files, shard), Ledger()
    marks = records["marks"].copy()
    time_us, later_us = to_utc(records["time_us"], marks & spills.ON_LOCAL_CLOCK > 0, zone)
    occupied, places = marks & spills.OCCUPIED > 0, marks >> spills.FLAG_BITS
    fixes = Fixes(records["vehicle"], time_us, records["lon"], records["lat"], occupied)
    # Rows in any order cannot say which of the two hours a repeated clock time is in.
    keep = ledger.sift({why.CLOCK_CHANGE: (time_us == NAT) | (time_us != later_us)}, places)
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
    targets = np.full(len(trips), -1)
    targets[order] = paths.offsets[:-1]
    stop = 0
    for shard in shards:
        own = slice(stop, stop := stop + len(shard.table))
        lon, lat = np.fromfile(shard.points).reshape(2, -1)
        _place_paths(Paths.of_sizes(sizes[own], lon, lat), targets[own], paths)
    start_us, end_us = (trips.pop(name).to_numpy()[order] for name in ("start_us", "end_us"))
    table = {
        "vehicle": vehicles["name"].array[rank[order]],
        "start": in_zone(start_us, zone),
        "end": in_zone(end_us, zone),
        **{name: trips.pop(name).to_numpy()[order] for name in (*ENDS, "distance_m")},
        "duration_s": (end_us - start_us) / SECOND_US,
    }
    return pd.DataFrame(table, copy=False), paths


@kernel
def _place_paths(paths: Paths, targets: Ints, gathered: Paths) -> None:
    """Copy each path to its target point in `gathered`, unless that is -1."""
    for trip, target in enumerate(targets):
        if target >= 0:
            for step in range(paths.offsets[trip + 1] - paths.offsets[trip]):
                gathered.lon[target + step] = paths.lon[paths.offsets[trip] + step]
                gathered.lat[target + step] = paths.lat[paths.offsets[trip] + step]
