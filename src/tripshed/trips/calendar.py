"""Days, hours and dates as users write them, on the command line or in Python."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats
from tripshed.core.errors import OptionError

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_TYPES = ("weekday", "weekend")
MAX_HOLIDAYS = 10_000


class Hours(NamedTuple):
    """A half-open range of the clock, which may wrap past midnight."""

    start: float
    stop: float

    def holds(self, hours: Floats) -> Bools:
        """Tell which clock times fall in the range."""
        after, before = hours >= self.start, hours < self.stop
        return after & before if self.start < self.stop else after | before

    def __str__(self) -> str:
        ends = [divmod(round(hour * 60), 60) for hour in self]
        exact = any(minute for _, minute in ends)
        return "-".join(f"{h:02}:{m:02}" if exact else f"{h:02}" for h, m in ends)


class Dates(NamedTuple):
    """A range of dates with both ends included."""

    first: date
    last: date

    def holds(self, dates: "pd.Series[pd.Timestamp]") -> Bools:
        """Tell which dates fall in the range."""
        days = dates.to_numpy("datetime64[D]")
        return (days >= np.datetime64(self.first)) & (days <= np.datetime64(self.last))

    def __str__(self) -> str:
        if self.first == self.last:
            return str(self.first)
        return "..".join("" if end in (date.min, date.max) else str(end) for end in self)


def weekend_flags(dates: "pd.Series[pd.Timestamp]", holidays: Iterable[str]) -> Floats:
    """Return 1 on weekends and holidays, 0 on workdays and NaN where the date is unknown."""
    off = (dates.dt.day_of_week >= 5) | dates.isin(pd.to_datetime(list(holidays)))
    return np.where(dates.isna(), np.nan, off)


def items_in(given: object) -> list[Any]:
    """Split text at commas, and take any other collection or lone value as a list."""
    if isinstance(given, str):
        return [item.strip() for item in re.split("[,，]", given)]
    return list(given) if isinstance(given, Iterable) else [given]


def parse_days(given: object) -> list[str]:
    """Return day types and full day names; `mon-thu` is a range."""
    days = []
    for item in items_in(given):
        text = str(item).lower()
        if text.removesuffix("s") in DAY_TYPES:
            days.append(text.removesuffix("s"))
            continue
        ends = [_day_number(part.strip(), given) for part in text.split("-", 1)]
        days += [DAY_NAMES[(ends[0] + step) % 7] for step in range((ends[-1] - ends[0]) % 7 + 1)]
    return days


def _day_number(name: str, given: object) -> int:
    for number, day in enumerate(DAY_NAMES):
        if len(name) >= 3 and day.startswith(name):
            return number
    raise OptionError(f"--days takes weekday, weekend or names such as mon,tue, not {given!r}.")


def parse_hours(given: object, flag: str = "--hours") -> list[Hours]:
    """Return the ranges in `7-9`, `7:30-9,16-19`, `(7, 9)` or `[(7, 9), (16, 19)]`."""
    items = items_in(given)
    if len(items) == 2 and all(isinstance(item, Real) for item in items):
        items = [items]
    try:
        return [_hour_range(item) for item in items]
    except (ValueError, TypeError):
        raise OptionError(
            f"{flag} takes a range of two different hours from 0 to 24, such as 7-9 or 22-2, "
            f"not {given!r}."
        ) from None


def _hour_range(item: Any) -> Hours:
    start, stop = map(_hour, re.split("[-–]", item) if isinstance(item, str) else item)
    if start == stop or (start, stop) == (24, 0):
        raise ValueError(item)
    return Hours(start % 24, stop or 24)


def _hour(given: object) -> float:
    hours, _, minutes = str(given).partition(":")
    hour = (float(hours) * 60 + float(minutes or 0)) / 60
    if not (0 <= hour <= 24 and float(minutes or 0) < 60):
        raise ValueError(given)
    return hour


def parse_dates(given: object, flag: str = "--dates") -> list[Dates]:
    """Return the ranges in `A..B`, `A..`, `A,B..C` or the pair `(A, B)`; A may be a month."""
    items = items_in(given)
    if not isinstance(given, str) and len(items) == 2 and all(map(_is_one_date, items)):
        items = [items]
    return [_date_range(item, flag) for item in items]


def parse_holidays(given: object) -> tuple[str, ...]:
    """Return every date of these dates and ranges in ISO form."""
    ranges = [_date_range(item, "--holidays") for item in items_in(given or [])]
    if sum((last - first).days for first, last in ranges) > MAX_HOLIDAYS:
        raise OptionError(f"--holidays takes at most {MAX_HOLIDAYS:,} days.")
    days = {a + timedelta(step) for a, b in ranges for step in range((b - a).days + 1)}
    return tuple(str(day) for day in sorted(days))


def parse_date(given: object) -> date:
    """Return the one day that `--date` names."""
    first, last = _date_range(given, "--date")
    if first != last:
        raise OptionError(f"--date takes one day, such as 2024-03-01, not {given!r}.")
    return first


def _is_one_date(item: object) -> bool:
    return not isinstance(item, tuple | list) and ".." not in str(item)


def _date_range(item: object, flag: str) -> Dates:
    ends = item.split("..") if isinstance(item, str) else items_in(item)
    try:
        first = _span(ends[0]).first if ends[0] else date.min
        last = _span(ends[-1]).last if ends[-1] else date.max
        if len(ends) <= 2 and any(ends) and first <= last:
            return Dates(first, last)
    except (ValueError, IndexError):
        pass
    raise OptionError(
        f"{flag} takes dates written year first, such as 2024-03-01 or 2024-03-01..2024-03-31 "
        f"with the earlier one first, not {item!r}."
    )


def _span(given: object) -> Dates:
    """Return the days of one year, month or day."""
    text = str(given.date() if isinstance(given, datetime) else given).strip()
    if not re.fullmatch(r"\d{4}([-/]\d\d?){0,2}|(19|20)\d{6}", text):
        raise ValueError(given)
    period = pd.Period(text)
    return Dates(period.asfreq("D", "start").start_time.date(), period.end_time.date())
