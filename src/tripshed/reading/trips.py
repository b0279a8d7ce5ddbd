"""From the user's files or tables to `Trips`."""

from dataclasses import replace
from typing import Any

import numpy as np

from tripshed.core.workers import Workers
from tripshed.reading import account
from tripshed.reading.columns import LOG
from tripshed.reading.logs import read_logs
from tripshed.reading.options import ReadOptions
from tripshed.reading.remedies import TRIPS_ROLE
from tripshed.reading.sources import Sources
from tripshed.reading.survey import Survey, check_options, scratch_folder, survey_sources
from tripshed.reading.trip_tables import read_trip_tables
from tripshed.trips.calendar import parse_holidays
from tripshed.trips.options import CuttingOptions
from tripshed.trips.store import describe_saved, load_trips
from tripshed.trips.trips import Trips

# What these say of a raw file means nothing for the trips that were saved from it.
RAW_ONLY = ("columns", "occupied", "time_format", "encoding", "max_rejected")


def read_trips(
    source: Any, options: ReadOptions, cutting: CuttingOptions, workers: Workers
) -> Trips:
    """Read GPS logs, trip tables or saved trips.

    Args:
        source: A file, folder or glob; a pandas, GeoPandas, Polars or Arrow table; a list of
            those; or `Trips`, which pass through.
        options: What the input cannot say of itself.
        cutting: The limits that make a trip.
        workers: Where the work runs.

    Raises:
        InputError: The input is ambiguous, or so much of it is unusable that trips would mislead.
    """
    check_options(options)
    if isinstance(source, list | tuple) and len(source) == 1:
        (source,) = source
    if isinstance(source, Trips):
        return replace(source, holidays=parse_holidays(options.holidays) or source.holidays)
    with scratch_folder(workers) as scratch:
        sources = Sources(scratch, options, TRIPS_ROLE)
        with workers.stage("Opening the input"):
            sources.add(source)
            if (saved := _saved_trips(sources, cutting)) is not None:
                return saved
            survey = survey_sources(sources, workers)
        account.announce_columns(survey)
        read = read_logs if survey.kind == LOG else read_trip_tables
        return _as_trips(survey, read(survey, cutting, workers), cutting)


def _saved_trips(sources: Sources, cutting: CuttingOptions) -> Trips | None:
    """Load a file of saved trips as it is, unless the options ask for something new of it.

    Otherwise leave in `sources` only the options that have not been applied to it already.
    """
    described = [describe_saved(file.path) if file.is_parquet else None for file in sources.files]
    if not described or described[0] is None or None in described:
        return None
    applied = described[0]["account"].get("options", {})
    asked, defaults = account.stated(sources.options, cutting), account.stated(CuttingOptions())
    new = {n for n, value in asked.items() if value not in (applied.get(n), defaults.get(n))}
    new -= set(RAW_ONLY)
    holidays = parse_holidays(sources.options.holidays) or tuple(described[0]["holidays"])
    if len(described) == 1 and new <= {"holidays"}:
        return replace(load_trips(sources.files[0].path), holidays=holidays)
    fresh = {name: value for name, value in vars(sources.options).items() if name in new}
    sources.options = replace(ReadOptions(**fresh), holidays=holidays or None)
    return None


def _as_trips(survey: Survey, reading: account.Reading, cutting: CuttingOptions) -> Trips:
    table, options = reading.table, survey.style.options
    if "trip_id" not in table:
        table.insert(0, "trip_id", np.arange(1, len(table) + 1))
    if not survey.style.dated:
        survey.note("The times have no date, so they are taken as one day. --date names it.")
    summary = account.account_of(survey, reading.ledger, reading.zone) | reading.details
    summary["options"] |= account.stated(cutting)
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
