"""The fields that every kind of table shares: a position and a time, each with its faults."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tripshed.core.arrays import Bools, Floats
from tripshed.reading.geography.datum import parse_crs, to_wgs84
from tripshed.reading.options import ReadOptions
from tripshed.reading.remedies import OptionNeededError, spelled
from tripshed.reading.tables import ledger
from tripshed.reading.tables.rows import Rows
from tripshed.reading.values.cells import read_numbers, split_points
from tripshed.reading.values.dates import day_in_name
from tripshed.reading.values.times import (
    DAY_US,
    Shape,
    Spelling,
    Stamps,
    read_split_stamps,
    read_stamps,
)

Faults = Mapping[str, Bools]
DATE_OF = {"time": "date", "start": "start_date", "end": "end_date"}
# No city lies south of this, but New York does with its coordinates exchanged.
SOUTHERNMOST_LAT = -60
# A system is used somewhat beyond the area that it was made for.
CRS_MARGIN_DEGREES = 3
SAMPLED_POINTS = 500


@dataclass(frozen=True)
class Style:
    """What holds for the whole input, which every task needs to know.

    Attributes:
        options: What the user said.
        role: Which input this is: `trips`, `checkins` or `landmarks`.
        spelling: How times are written.
        day: The day, counted from 1970, that bare clock times lie on; None to reject them.
        dates_only: Whether the times are dates with no clock.
        named_days: Whether bare clock times lie on the day that their file is named for.
    """

    options: ReadOptions
    role: str
    spelling: Spelling
    day: int | None = None
    dates_only: bool = False
    named_days: bool = False

    @property
    def dated(self) -> bool:
        """Whether the times are on real dates."""
        return self.day != 0

    def needs(self, cause: str, option: str, example: str, sure: bool = False) -> OptionNeededError:
        """Return the error that asks for an option, with a value that is `sure` or an example."""
        message = f"{cause} {spelled(option, example, self.role)}."
        return OptionNeededError(message, option, example if sure else None, self.role)


def raw_stamps(rows: Rows, role: str, spelling: Spelling) -> Stamps:
    """Read a role's times as they are written, with their column of dates if there is one."""
    times, dates = rows.values[role], rows.values.get(DATE_OF[role])
    if dates is None:
        return read_stamps(times, spelling, rows.ledger.date_orders)
    return read_split_stamps(dates, times, spelling, rows.ledger.date_orders)


def read_times(
    rows: Rows, role: str, style: Style, after: Stamps | None = None
) -> tuple[Stamps, Faults]:
    """Read a role's times as `LOCAL` or `UTC`. A bare clock time is the next one `after`."""
    us, shape = stamps = raw_stamps(rows, role, style.spelling)
    clock = shape == Shape.CLOCK
    if not style.dated:
        shape[shape >= Shape.DATE] = Shape.UNREADABLE
    if after is not None:
        follows = clock & (after.shape >= Shape.LOCAL)
        us[follows] = after.us[follows] + (us[follows] - after.us[follows]) % DAY_US
        shape[follows] = Shape.LOCAL
        clock &= ~follows
    day = day_in_name(rows.table.file.original) if style.named_days else style.day
    us[clock] += (day or 0) * DAY_US
    shape[clock] = Shape.UNREADABLE if day is None else Shape.LOCAL
    if not style.dates_only:
        # Spreadsheets leave out the clock at midnight.
        shape[shape == Shape.DATE] = Shape.LOCAL
    says_utc = re.search("utc|gmt", rows.table.columns.names[role], re.IGNORECASE)
    if style.spelling.format == "utc" or (
        says_utc and not re.match(r"\s*[-+]\s*0?[1-9]", says_utc.string[says_utc.end() :])
    ):
        shape[shape == Shape.LOCAL] = Shape.UTC
    dates = DATE_OF[role] if DATE_OF[role] in rows.values else role
    return stamps, {
        **rows.faults(role, {ledger.BAD_TIME: shape == Shape.UNREADABLE}),
        **rows.faults(dates, {ledger.AMBIGUOUS_DATE: shape == Shape.AMBIGUOUS}),
    }


def read_position(
    rows: Rows, roles: tuple[str, str], style: Style
) -> tuple[Floats, Floats, Faults]:
    """Read a pair of coordinate columns as WGS84 degrees."""
    columns, values = rows.table.columns, [rows.values[role] for role in roles]
    is_point = columns.positions[roles[0]] == columns.positions[roles[1]]
    (x, bad_x), (y, bad_y) = map(read_numbers, split_points(values[0]) if is_point else values)
    swap = None if is_point else columns.swapped
    converted = rows.table.file.in_degrees and columns.names[roles[0]].startswith("geometry")
    lon, lat, faults = to_degrees(rows, x, y, style, swap, converted)
    unreadable = {ledger.BAD_POSITION: bad_x | bad_y}
    rows.faults(roles[1] if bad_y.any() and not bad_x.any() else roles[0], unreadable)
    return lon, lat, {**unreadable, **rows.faults(roles[0], faults)}


def to_degrees(
    rows: Rows, x: Floats, y: Floats, style: Style, swap: str | None, converted: bool
) -> tuple[Floats, Floats, Faults]:
    """Bring points to WGS84 and find those that are nowhere.

    `swap` is the `--columns` that would exchange the two, and `converted` says that `--crs` and
    `--datum` have been applied already.
    """
    blank, zero = np.isnan(x) | np.isnan(y), (x == 0) & (y == 0)
    given = np.flatnonzero(np.isfinite(x) & np.isfinite(y) & ~zero)
    sampled = given[:: len(given) // SAMPLED_POINTS + 1]
    lon, lat = x, y
    if not converted and (style.options.crs is not None or style.options.datum):
        lon, lat = np.full((2, len(x)), np.nan)
        with np.errstate(all="ignore"):
            lon[given], lat[given] = to_wgs84(
                x[given], y[given], crs=style.options.crs, datum=style.options.datum
            )
    inside = (np.abs(lon) <= 180) & (np.abs(lat) <= 90)
    if len(sampled):
        if style.options.crs is None or converted:
            _require_order(rows, x[sampled], y[sampled], style, swap)
        else:
            _require_fitting_crs(rows, (x[sampled], y[sampled]), lon[sampled], lat[sampled], style)
    if len(usable := sampled[inside[sampled]]):
        middle = float(np.median(lon[usable])), float(np.median(lat[usable]))
        rows.ledger.middles.append((*middle, len(given)))
    faults = {
        ledger.NO_POSITION: blank,
        ledger.ZERO_POSITION: zero,
        ledger.OUT_OF_RANGE: ~inside & ~blank & ~zero,
    }
    return lon, lat, faults


def _require_order(rows: Rows, x: Floats, y: Floats, style: Style, swap: str | None) -> None:
    swapped = (np.abs(x) <= 90) & (np.abs(y) <= 180) & ((y > 90) | (y < SOUTHERNMOST_LAT))
    if swapped.mean() < 0.9:
        return
    found = (
        f"{rows.table.file.name} has longitude {x[swapped][0]:.2f}, latitude {y[swapped][0]:.2f}, "
        "where no city is: the two look swapped."
    )
    if swap is None:
        raise OptionNeededError(f"{found} Write each point with its longitude first.")
    if rows.table.columns.names.get("lon", "").startswith("column "):
        raise OptionNeededError(f"{found} Exchange lon and lat in --columns.", "columns")
    raise style.needs(f"{found} Exchange them with", "columns", swap)


def _require_fitting_crs(
    rows: Rows, given: tuple[Floats, Floats], lon: Floats, lat: Floats, style: Style
) -> None:
    system = parse_crs(style.options.crs)
    in_degrees = (np.abs(given) <= 180).all(axis=0)
    fits = ~in_degrees if system.is_projected else in_degrees
    if (area := system.area_of_use) and area.west < area.east:
        fits &= np.abs(lon - np.clip(lon, area.west, area.east)) <= CRS_MARGIN_DEGREES
        fits &= np.abs(lat - np.clip(lat, area.south, area.north)) <= CRS_MARGIN_DEGREES
    if not system.is_projected:
        _require_order(rows, *given, style, "lon=NAME,lat=NAME")
    if not fits.any():
        raise OptionNeededError(
            f"{rows.table.file.name} has x {given[0][0]:.10g}, y {given[1][0]:.10g}, which lies "
            f"outside the area of {system.name}. Check --crs, and that x is the easting and y the "
            "northing: if they are swapped, say which is which with --columns lon=NAME,lat=NAME.",
            "crs",
        )
