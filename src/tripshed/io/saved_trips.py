"""Trips that tripshed saved, and which options are still to be applied to them."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tripshed.core.errors import InputError, OptionError
from tripshed.core.options import flag
from tripshed.io.coordinates import parse_datum
from tripshed.io.options import ReadOptions
from tripshed.io.sources import Sources, TableFile, source_datum
from tripshed.io.tables import Schema
from tripshed.io.trip_tables import has_saved_columns
from tripshed.trips.options import CuttingOptions
from tripshed.trips.store import describe_saved

# These need the fixes' times, which trips do not keep.
_NEED_FIXES = ("max_speed_kmh", "gps_error_m", "flicker_s", "max_gap_s")


def already_applied(sources: Sources) -> dict[str, Any] | None:
    """Return the options that saved trips were read with, or None for any other input."""
    saved = [describe_saved(file.path) if file.is_parquet else None for file in sources.files]
    if not saved or saved[0] is None or None in saved:
        return None
    return {**saved[0]["account"].get("options", {}), "holidays": ",".join(saved[0]["holidays"])}


def common_datum(sources: Sources) -> str | None:
    """Return the datum that tripshed first read these trips in, if every file records the same."""
    datums = set(map(_recorded_datum, sources.files))
    return datums.pop() if len(datums) == 1 else None


def in_wgs84(options: ReadOptions, datum: str | None) -> ReadOptions:
    """Leave out the coordinate system and the datum of trips that were brought from `datum`."""
    if datum is None:
        return options
    asked = parse_datum(options.datum)
    if datum != "wgs84" and asked not in (datum, "wgs84"):
        raise OptionError(
            f"These trips were already brought from {datum} to WGS84, so --datum {asked} cannot "
            "apply. Leave it out, or read the raw files again."
        )
    return replace(options, crs=None, datum=None if asked in (datum, "wgs84") else options.datum)


def require_datum_not_undone(survey: Schema) -> None:
    """Refuse to shift trips that tripshed may have shifted already."""
    datum = parse_datum(survey.style.options.datum)
    for table in survey.tables if datum != "wgs84" else ():
        if has_saved_columns(table) and _recorded_datum(table.file) != "wgs84":
            raise InputError(
                f"{table.file.name} has the columns of trips that tripshed has read, so it may be "
                f"in WGS84 already, and --datum {datum} would move it a second time. Leave --datum "
                f"out. If the coordinates really are in {datum}, rename the column trip_id to id."
            )


def still_to_apply(options: ReadOptions, applied: dict[str, Any]) -> ReadOptions:
    """Leave out what was said of the raw files, but for the datum, which `in_wgs84` settles."""
    return ReadOptions(
        datum=options.datum,
        timezone=None if options.timezone == applied.get("timezone") else options.timezone,
        date=None if "date" in applied else options.date,
        holidays=options.holidays or applied["holidays"],
        max_rejected=options.max_rejected,
    )


def new_limits(
    cutting: CuttingOptions, stated: Collection[str], applied: dict[str, Any]
) -> dict[str, float]:
    """Return the limits that the user asks for, and that the trips were not cut with.

    Raises:
        OptionError: Such a limit cannot apply to trips that are already cut.
    """
    defaults = vars(CuttingOptions())
    limits = {
        name: value
        for name, value in vars(cutting).items()
        if (name in stated or value != defaults[name]) and value != applied.get(name)
    }
    for name in limits.keys() & applied.keys():
        old, value = applied[name], limits[name]
        if name in _NEED_FIXES or (value < old if name.startswith("min_") else value > old):
            raise OptionError(
                f"These trips were already cut with {flag(name)} {old:g}, and {value:g} needs the "
                "rows that they were cut from. Leave it out, or read the raw files again."
            )
    return limits


def asks_nothing_new(options: ReadOptions, limits: dict[str, float]) -> bool:
    """Tell whether the saved trips can be used as they are."""
    return not (limits or options.datum or options.timezone or options.date)


def _recorded_datum(file: TableFile) -> str | None:
    if not file.is_parquet:
        return None
    if saved := describe_saved(file.path):
        return parse_datum(saved["account"].get("options", {}).get("datum"))
    return source_datum(file.path)
