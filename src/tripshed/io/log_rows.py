"""The rows of a GPS log, each read and checked by itself."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tripshed.io import account as why
from tripshed.io import spills
from tripshed.io.account import Faults
from tripshed.io.files import LAYER_SUFFIXES, TABLE_SUFFIXES, printable
from tripshed.io.sources import TableFile
from tripshed.io.tables import ParseSettings, Rows, Schema
from tripshed.io.times import DATE_LIKE, Shape, read_times
from tripshed.io.values import Labels, read_labels, read_position, read_status


def read_fixes(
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
