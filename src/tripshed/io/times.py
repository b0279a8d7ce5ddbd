"""A column of times in any usual spelling, with its column of dates if it has one."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tripshed.core.arrays import Ints
from tripshed.io import ledger as why
from tripshed.io.cells import as_text, read_numbers, try_cast
from tripshed.io.ledger import Faults
from tripshed.io.numeric_times import by_number, from_numbers
from tripshed.io.rows import Rows
from tripshed.io.stamps import (
    CLOCK_DIRECTIVE,
    DATE_DIRECTIVE,
    DAY_US,
    EARLIEST_S,
    LATEST_S,
    SECOND_US,
    Shape,
    Spelling,
    Stamps,
)
from tripshed.io.style import ParseSettings
from tripshed.io.written_times import by_pattern, by_shape, day_in_name

DATE_OF = {"time": "date", "start": "start_date", "end": "end_date"}


def read_times(
    rows: Rows, role: str, style: ParseSettings, after: Stamps | None = None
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
        **rows.faults(role, {why.BAD_TIME: shape == Shape.UNREADABLE}),
        **rows.faults(dates, {why.AMBIGUOUS_DATE: shape == Shape.AMBIGUOUS}),
    }


def raw_stamps(rows: Rows, role: str, spelling: Spelling) -> Stamps:
    """Read a role's times as they are written, with their column of dates if there is one."""
    times, dates = rows.values[role], rows.values.get(DATE_OF[role])
    if dates is None:
        return _read_stamps(times, spelling, rows.ledger.date_orders)
    return _read_split_stamps(dates, times, spelling, rows.ledger.date_orders)


def _read_stamps(values: pa.Array, spelling: Spelling, date_orders: Counter[bool]) -> Stamps:
    """Read one column, counting the dates that prove an order of day and month."""
    if pa.types.is_temporal(values.type):
        stamps = _from_typed(values)
    else:
        stamps = _quickly(values, spelling) or _by_distinct_value(values, spelling, date_orders)
    outside = (stamps.us < EARLIEST_S * SECOND_US) | (stamps.us > LATEST_S * SECOND_US)
    stamps.shape[outside & (stamps.shape >= Shape.DATE)] = Shape.UNREADABLE
    if values.null_count:
        stamps.shape[np.asarray(values.is_null())] = Shape.BLANK
    return stamps


def _read_split_stamps(
    dates: pa.Array, times: pa.Array, spelling: Spelling, date_orders: Counter[bool]
) -> Stamps:
    """Read a column of dates with a column of times. A time that has its own date keeps it."""
    days = _read_stamps(dates, spelling, date_orders)
    if DATE_DIRECTIVE.search(spelling.pattern) and CLOCK_DIRECTIVE.search(spelling.pattern):
        joined = pc.binary_join_element_wise(as_text(dates), as_text(times), " ")
        stamps = _read_stamps(joined, spelling, Counter())
        if (stamps.shape >= Shape.DATE).any():
            return stamps
    stamps = _read_stamps(times, spelling, date_orders)
    clock = stamps.shape == Shape.CLOCK
    stamps.us[clock] += days.us[clock] // DAY_US * DAY_US
    failure = np.where(days.shape == Shape.CLOCK, Shape.UNREADABLE, days.shape)
    stamps.shape[clock] = np.where(days.shape >= Shape.DATE, Shape.LOCAL, failure)[clock]
    return stamps


def _from_typed(values: pa.Array) -> Stamps:
    kind = values.type
    if pa.types.is_time(kind) or pa.types.is_duration(kind):
        unit = pa.time64("us") if pa.types.is_time(kind) else pa.duration("us")
        return Stamps.of(_microseconds(values.cast(unit, safe=False)), Shape.CLOCK)
    zone = getattr(kind, "tz", None)
    moments = values.cast(pa.timestamp("us", zone), safe=False)
    shape = Shape.DATE if pa.types.is_date(kind) else Shape.UTC if zone else Shape.LOCAL
    stamps = Stamps.of(_microseconds(moments), shape)
    # Undated trips are saved on 1970-01-01, and pandas puts bare clock times on 1900-01-01.
    early = np.flatnonzero(stamps.us < 3 * DAY_US)
    if len(early):
        wall = moments.take(early).to_pandas().dt.tz_localize(None)
        undated = early[((wall.dt.day_of_year <= 2) & wall.dt.year.isin([1900, 1970])).to_numpy()]
        stamps.us[early] = wall.to_numpy("datetime64[us]").view(np.int64) % DAY_US
        stamps.shape[undated] = Shape.CLOCK
    return stamps


def _microseconds(values: pa.Array) -> Ints:
    return values.view(pa.int64()).fill_null(0).to_numpy()  # type: ignore[no-any-return]


def _quickly(values: pa.Array, spelling: Spelling) -> Stamps | None:
    """Read a column that is all whole numbers or all ISO times, as most are."""
    if spelling.pattern:
        return None
    if not pa.types.is_string(values.type) or try_cast(values, pa.int64()) is not None:
        return from_numbers(read_numbers(values)[0], spelling)
    if (moments := try_cast(values, pa.timestamp("us"))) is not None:
        has_clock = np.asarray(pc.binary_length(values).fill_null(0)) > len("2008-05-17")
        return Stamps.of(_microseconds(moments), np.where(has_clock, Shape.LOCAL, Shape.DATE))
    if (moments := try_cast(values, pa.timestamp("us", "UTC"))) is not None:
        return Stamps.of(_microseconds(moments), Shape.UTC)
    return None


def _by_distinct_value(values: pa.Array, spelling: Spelling, date_orders: Counter[bool]) -> Stamps:
    encoded = values.dictionary_encode(null_encoding="encode")
    text, codes = as_text(encoded.dictionary), encoded.indices.to_numpy()
    us, shape = Stamps.of(
        np.zeros(len(text)), np.where(text.is_null(), Shape.BLANK, Shape.UNREADABLE)
    )
    for read in (by_pattern, by_number) if spelling.pattern else (by_number,):
        if len(left := np.flatnonzero(shape == Shape.UNREADABLE)):
            us[left], shape[left] = read(text.take(left), spelling)
    if len(left := np.flatnonzero(shape == Shape.UNREADABLE)):
        (us[left], shape[left]), proofs = by_shape(text.take(left), spelling)
        rows_with = np.bincount(codes, minlength=len(text))[left]
        for day_first in (True, False):
            date_orders[day_first] += int(rows_with[proofs == day_first].sum())
    return Stamps(us[codes], shape[codes])
