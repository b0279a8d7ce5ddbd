"""From the user's files or tables to `Trips`."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from tripshed.core.antimeridian import MAX_LON, longitudes_near
from tripshed.core.workers import Workers
from tripshed.io import account, saved_trips
from tripshed.io.columns import LOG
from tripshed.io.coordinates import parse_datum
from tripshed.io.logs import read_logs
from tripshed.io.options import TRIPS_ROLE, ReadOptions
from tripshed.io.reader import check_options, scratch_folder, survey_sources
from tripshed.io.sources import Sources, TableFile
from tripshed.io.tables import Schema
from tripshed.io.trip_tables import read_trip_tables
from tripshed.trips.calendar import parse_holidays
from tripshed.trips.options import CuttingOptions
from tripshed.trips.paths import Paths
from tripshed.trips.store import load_trips, write_trips
from tripshed.trips.trips import SOURCE_DATUM, Trips


def read_trips(
    source: Any,
    options: ReadOptions,
    cutting: CuttingOptions,
    workers: Workers,
    stated: Collection[str] = (),
) -> Trips:
    """Read GPS logs, trip tables or saved trips.

    Args:
        source: A file, folder or glob; a pandas, GeoPandas, Polars or Arrow table; a list of
            those; or `Trips`, which are treated like their saved file.
        options: What the input cannot say of itself.
        cutting: The limits that make a trip.
        workers: Where the work runs.
        stated: The options that the user gave. Saved trips keep their own limits for the others.

    Raises:
        InputError: The input is ambiguous, or so much of it is unusable that trips would mislead.
    """
    check_options(options)
    if isinstance(source, list | tuple) and len(source) == 1:
        (source,) = source
    if isinstance(source, Trips):
        return _finished(_read_again(source, options, cutting, workers, stated))
    with scratch_folder(workers) as scratch:
        sources = Sources(scratch, options, TRIPS_ROLE)
        with workers.stage("Opening the input"):
            sources.add(source)
        return _finished(_read(sources, cutting, workers, stated))


def _read_again(
    trips: Trips,
    options: ReadOptions,
    cutting: CuttingOptions,
    workers: Workers,
    stated: Collection[str],
) -> Trips:
    applied = trips.account.get("options", {}) | {"holidays": None}
    datum = parse_datum(applied.get("datum"))
    remaining = saved_trips.still_to_apply(saved_trips.in_wgs84(options, datum), applied)
    if saved_trips.asks_nothing_new(remaining, saved_trips.new_limits(cutting, stated, applied)):
        return _with_holidays(trips, options)
    with scratch_folder(workers) as scratch:
        file = TableFile("the trips", scratch / "trips.parquet", True, PurePosixPath("trips"))
        write_trips(trips, file.path)
        read = _read(Sources(scratch, options, TRIPS_ROLE, files=[file]), cutting, workers, stated)
    changed = ("table", "paths", "dated", "holidays", "account", "rejected")
    return replace(trips, **{name: getattr(read, name) for name in changed})


def _read(
    sources: Sources, cutting: CuttingOptions, workers: Workers, stated: Collection[str]
) -> Trips:
    datum, applied = saved_trips.common_datum(sources), saved_trips.already_applied(sources)
    sources.options = saved_trips.in_wgs84(sources.options, datum)
    limits = saved_trips.new_limits(cutting, stated, applied or {})
    if applied is not None:
        sources.options = saved_trips.still_to_apply(sources.options, applied)
        cutting = CuttingOptions.among(applied | limits)
        if len(sources.files) == 1 and saved_trips.asks_nothing_new(sources.options, limits):
            return _with_holidays(load_trips(sources.files[0].path), sources.options)
    elif datum not in (None, "wgs84"):
        applied = {"datum": datum}
    with workers.stage("Matching columns"):
        survey = survey_sources(sources, workers)
    saved_trips.require_datum_not_undone(survey)
    account.announce_columns(survey)
    read = read_logs if survey.kind == LOG else partial(read_trip_tables, new_limits=limits)
    return _as_trips(survey, read(survey, cutting, workers), cutting, applied or {})


def _finished(trips: Trips) -> Trips:
    """Record the datum, and let the longitudes of a city on the antimeridian run on past 180°."""
    trips.table.attrs[SOURCE_DATUM] = parse_datum(trips.account.get("options", {}).get("datum"))
    if not (trips.table["origin_lon"].abs() > 360 - MAX_LON).any():
        return trips
    table, paths, meridian = trips.table.copy(), trips.paths, trips.projection.meridian
    for name in ("origin_lon", "dest_lon"):
        table[name] = longitudes_near(table[name].to_numpy(), meridian)
    paths = Paths(paths.offsets, longitudes_near(paths.lon, meridian), paths.lat)
    return replace(trips, table=table, paths=paths)


def _with_holidays(trips: Trips, options: ReadOptions) -> Trips:
    return replace(trips, holidays=parse_holidays(options.holidays) or trips.holidays)


def _as_trips(
    survey: Schema, reading: account.Reading, cutting: CuttingOptions, applied: dict[str, Any]
) -> Trips:
    table, options = reading.table, survey.style.options
    if "trip_id" not in table:
        table.insert(0, "trip_id", np.arange(1, len(table) + 1))
    if not survey.style.dated:
        survey.note("The times have no date, so they are taken as one day. --date names it.")
    summary = account.account_of(survey, reading.ledger, reading.zone) | reading.details
    summary["options"] = applied | summary["options"] | account.stated(cutting)
    summary["trips"] = account.tally("candidates", len(table), reading.dropped)
    summary["vehicles"] = int(table["vehicle"].nunique())
    account.announce_tally("rows", summary["rows"])
    account.announce_tally("trips", summary["trips"])
    return Trips(
        table,
        reading.paths,
        survey.style.dated,
        parse_holidays(options.holidays),
        summary,
        account.rejected_rows(survey, reading.ledger),
    )
