"""What tripshed takes a file to be, from a sample, without reading all of it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tripshed.core.errors import InputError
from tripshed.core.workers import Workers
from tripshed.reading.accounting import account
from tripshed.reading.accounting.survey import (
    SAMPLED_FILES,
    Survey,
    check_options,
    scratch_folder,
    spread,
    survey_sources,
)
from tripshed.reading.accounting.verdict import complaints
from tripshed.reading.assembly.logs import read_fixes
from tripshed.reading.assembly.spills import ON_LOCAL_CLOCK
from tripshed.reading.assembly.trip_rows import read_trip_rows
from tripshed.reading.checkins import read_point_rows
from tripshed.reading.layer_facts import extent_of, is_layer, layer_facts
from tripshed.reading.options import ReadOptions
from tripshed.reading.remedies import TRIPS_ROLE, OptionNeededError, spelled
from tripshed.reading.tables.columns import LOG, TRIP_TABLE, ZONES
from tripshed.reading.tables.ledger import Ledger
from tripshed.reading.tables.rows import Rows, read_rows
from tripshed.reading.tables.sources import Sources
from tripshed.reading.values.localtime import NAT, in_zone, to_utc, zone_at
from tripshed.reading.values.times import SECOND_US, Shape
from tripshed.trips.options import CuttingOptions
from tripshed.trips.store import describe_saved

READ_WHOLE_BYTES, SAMPLE_BYTES = 16 * 2**20, 2**20
DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """What is known of one input, as plain JSON values; None where it is not known.

    Attributes:
        source: The path as given.
        kind: "GPS log", "trip table", "saved trips", "check-ins", "landmarks", "lines",
            "polygons", "points", "OpenStreetMap roads", "OSMnx graph" or "unknown".
        files: The number of files.
        format: How the first is stored.
        columns: The column of each role.
        attributes: All the columns of the first file.
        rows: The number of rows, or with `sampled` of the rows that were looked at.
        sampled: Whether the extent, period and counts come from a sample.
        unusable: Those of the rows that would be rejected, by reason.
        crs: The coordinate system of a GIS file.
        timezone: The city's time zone.
        extent: West, south, east and north in degrees, leaving out stray points.
        period: The first and the last local time.
        interval_s: The median time between a vehicle's fixes.
        needs: The options that it needs, as typed. Capitals stand for what only the user knows.
        problems: Why each is needed, and whatever else would stop the reading.
    """

    source: str
    kind: str = "unknown"
    files: int = 1
    format: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    attributes: list[str] = field(default_factory=list)
    rows: int | None = None
    sampled: bool = False
    unusable: dict[str, int] = field(default_factory=dict)
    crs: str | None = None
    timezone: str | None = None
    extent: list[float] | None = None
    period: list[str] | None = None
    interval_s: float | None = None
    needs: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        within = " (in the sample)" * self.sampled
        facts = {
            "files": self.files > 1 and f"{self.files:,}",
            "format": self.format,
            "columns": ", ".join(f"{role}={name}" for role, name in self.columns.items())
            or ", ".join(self.attributes),
            "rows": self.rows is not None and f"{self.rows:,}{' sampled' * self.sampled}",
            "unusable": "; ".join(f"{why}: {count:,}" for why, count in self.unusable.items()),
            "CRS": self.crs,
            "time zone": self.timezone,
            "extent": self.extent and ",".join(f"{edge:.4f}" for edge in self.extent) + within,
            "period": self.period and " to ".join(self.period) + within,
            "interval": self.interval_s and f"{self.interval_s:g} s",
            "needs": " ".join(self.needs) or (not self.problems and "no options"),
        }
        lines = [f"  {name:<10} {text}" for name, text in facts.items() if text]
        return "\n".join(
            [f"{self.source}: {self.kind}", *lines, *(f"  {p}" for p in self.problems)]
        )


def inspect_file(path: str | os.PathLike[str], options: ReadOptions) -> Inspection:
    """Describe a file, folder or glob. What would stop a reading is reported, not raised.

    Raises:
        InputError: There is no such file, or it cannot be opened.
    """
    check_options(options)
    facts: dict[str, Any] = {"needs": [], "problems": []}
    if is_layer(Path(path)):
        facts |= layer_facts(Path(path), options)
        if extent := facts.get("extent"):
            facts["timezone"] = zone_at((extent[0] + extent[2]) / 2, (extent[1] + extent[3]) / 2)
        return Inspection(source=os.fspath(path), **facts)
    workers = Workers(threads=1, quiet=True)
    with scratch_folder(workers) as scratch:
        sources = Sources(scratch, options, TRIPS_ROLE, glance=True)
        sources.add(path)
        facts["files"] = len(sources.files)
        facts["sampled"] = sources.glanced or len(sources.files) > SAMPLED_FILES
        sources.files = spread(sources.files, SAMPLED_FILES)
        while _gather(facts, sources, workers):
            pass
    return Inspection(source=os.fspath(path), **facts)


def _gather(facts: dict[str, Any], sources: Sources, workers: Workers) -> bool:
    """Add what can be learnt. Return whether an option was guessed that lets us learn more."""
    try:
        survey = _survey_as_any_kind(sources, workers)
        facts |= _layout_facts(survey)
        errors = complaints(survey, _add_value_facts(facts, survey))
    except InputError as error:
        errors = [error]
    facts["problems"] += map(str, errors)
    needed = [each for each in errors if isinstance(each, OptionNeededError) and each.option]
    for each in needed:
        placeholder = ReadOptions.declarations()[each.option].metavar or ""
        facts["needs"].append(spelled(each.option, each.guess or placeholder, each.role))
    guesses: dict[str, Any] = {
        each.option: each.guess
        for each in needed
        if each.guess and getattr(sources.options, each.option) is None
    }
    sources.options = replace(sources.options, **guesses)
    return bool(guesses)


def _survey_as_any_kind(sources: Sources, workers: Workers) -> Survey:
    try:
        return survey_sources(sources, workers)
    except OptionNeededError:
        for role in ("checkins", "landmarks"):
            with suppress(InputError):
                return survey_sources(replace(sources, role=role), workers)
        raise


def _layout_facts(survey: Survey) -> dict[str, Any]:
    table = survey.tables[0]
    facts = {
        "kind": survey.kind + " between zones" * (ZONES[0] in table.columns.names),
        "format": "Parquet",
        "columns": table.columns.names,
        "attributes": list(table.layout.header or ()),
    }
    if table.text is not None:
        encoding = (table.text.encoding or "ascii").upper().replace("_", "-")
        text = f"{encoding} text, separated by {DELIMITER_NAMES[table.layout.delimiter]}"
        facts["format"] = "Excel" if table.file.encoding else "packed " * table.text.packed + text
    elif describe_saved(table.file.path):
        facts["kind"] = "saved trips"
    return facts


def _add_value_facts(facts: dict[str, Any], survey: Survey) -> Ledger:
    ledger = Ledger()
    batches: Iterator[Rows]
    if sum(part.weight for part in survey.parts) <= READ_WHOLE_BYTES:
        batches = (rows for part in survey.parts for rows in read_rows(part, ledger))
    else:
        batches, facts["sampled"] = survey.sample(ledger, SAMPLE_BYTES), True
    tables = [_points(rows, survey) for rows in batches]
    facts |= {"rows": ledger.rows, "unusable": dict(ledger.rejected.most_common())}
    if tables and len(points := pd.concat(tables, ignore_index=True)):
        facts["extent"] = extent_of(points["lon"].to_numpy(), points["lat"].to_numpy())
        facts["timezone"] = account.city_zone(survey, ledger)
        facts |= _time_facts(points, survey, facts["timezone"] or "UTC")
    return ledger


def _points(rows: Rows, survey: Survey) -> pd.DataFrame:
    """Return `lon`, `lat`, and the `us` and `shape` of the time, whatever the kind of table."""
    if survey.kind == LOG:
        fixes = pd.DataFrame(read_fixes(rows, survey.style, by_folder=False)[0])
        shape = np.where(fixes["marks"] & ON_LOCAL_CLOCK, Shape.LOCAL, Shape.UTC)
        return fixes.assign(us=fixes["time_us"], shape=shape)
    if survey.kind == TRIP_TABLE:
        names = {"origin_lon": "lon", "origin_lat": "lat", "start_us": "us", "start_shape": "shape"}
        return read_trip_rows(rows, survey.style, CuttingOptions())[0].rename(columns=names)
    return read_point_rows(rows, survey.style)


def _time_facts(points: pd.DataFrame, survey: Survey, zone: str) -> dict[str, Any]:
    points = points[points["shape"] >= Shape.DATE]
    us, _ = to_utc(points["us"].to_numpy(), (points["shape"] != Shape.UTC).to_numpy(), zone)
    points = points.assign(us=us)[us != NAT]
    if points.empty:
        return {}
    ends = in_zone(points["us"].agg(["min", "max"]).to_numpy(), zone)
    form = "%Y-%m-%d %H:%M" if survey.style.dated else "%H:%M"
    facts: dict[str, Any] = {"period": list(ends.dt.strftime(form))}
    if survey.kind == LOG:
        steps = points.sort_values("us").groupby("vehicle")["us"].diff()
        facts["interval_s"] = (
            float(steps[steps > 0].median()) / SECOND_US if (steps > 0).any() else None
        )
    return facts
