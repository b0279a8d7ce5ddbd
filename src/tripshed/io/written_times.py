"""Times written as text: by the user's pattern, or else each by its own shape."""

import re
from datetime import date
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tripshed.core.arrays import Floats
from tripshed.io.cells import matches, read_numbers
from tripshed.io.stamps import (
    CLOCK_DIRECTIVE,
    DATE_DIRECTIVE,
    DAY_US,
    SECOND_US,
    Shape,
    Spelling,
    Stamps,
)

CLOCK = (
    r"^(?P<before>.*?)(?P<hour>\d\d?):(?P<minute>\d\d?)"
    r"(?::(?P<second>\d\d?(?:[.,]\d+)?))?(?P<after>.*)$"
)
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
EPOCH = date(1970, 1, 1)
HALF = re.compile(r"(?<![a-z])([ap])\.?m\b\.?|(上午|下午)")
OFFSET = re.compile(r"\s*(?:(?:utc|gmt)?\s*([-+])(\d\d?):?(\d\d)?|z|utc|gmt)(?![\da-z])")
WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周).")
YEAR_FIRST = re.compile(r"(\d{4})(?:[-/. ](\d\d?)[-/. ](\d\d?)|(\d\d)(\d\d))")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
DATE_LIKE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)")
NAMED_MONTH = re.compile(r"(?:(\d\d?)[-/ ]?([a-z]{3,9})|([a-z]{3,9})[-/ ](\d\d?))[-/ ]?(\d{4})")


class Day(NamedTuple):
    """One reading of a date.

    Attributes:
        number: Days since 1970; None where the text has no date.
        half: 0 for AM, 1 for PM, None for a 24-hour clock.
        offset_s: The offset from UTC, if one is given.
        proves_day_first: What this date shows about the order of day and month, if anything.
        ambiguous: Whether it is another date with day and month exchanged.
    """

    number: int | None
    half: int | None = None
    offset_s: int | None = None
    proves_day_first: bool | None = None
    ambiguous: bool = False


def by_pattern(text: pa.Array, spelling: Spelling) -> Stamps:
    """Read the texts that fit the pattern of `--time-format`."""
    pattern = spelling.pattern
    if pattern in ("%H%M%S", "%H%M"):
        # As a number, 03:00:00 has lost its leading zero.
        text = pc.utf8_lpad(text, len(pattern), "0")
    zoned = "%z" in pattern.lower()
    moments = pd.to_datetime(text.to_pandas(), format=pattern, errors="coerce", utc=zoned)
    us = moments.dt.tz_localize(None).to_numpy("datetime64[us]").view(np.int64)
    if not DATE_DIRECTIVE.search(pattern):
        us, shape = us % DAY_US, Shape.CLOCK
    else:
        shape = (
            Shape.UTC if zoned else Shape.LOCAL if CLOCK_DIRECTIVE.search(pattern) else Shape.DATE
        )
    return Stamps.of(us, np.where(moments.isna(), Shape.UNREADABLE, shape))


def by_shape(text: pa.Array, spelling: Spelling) -> tuple[Stamps, Floats]:
    """Take the clock out of each value. What is left is one of a few dates, each read once.

    Also returns 1 where a date can only be day first, 0 where month first, and else NaN.
    """
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
        text = pc.replace_substring_regex(text, r"(\d+)[时点](\d+)分(\d+)秒", r"\1:\2:\3")
    if not matches(text, ":").all():
        text = pc.replace_substring_regex(text, r"(\d[ T_])(\d\d)(\d\d)(\d\d)", r"\1\2:\3:\4")
    found = pc.extract_regex(text, CLOCK)
    has_clock = np.asarray(found.is_valid())
    before, *clock, after = found.flatten()
    hour, minute, second = (
        np.nan_to_num(read_numbers(pc.if_else(pc.equal(each, ""), None, each))[0]) for each in clock
    )
    around = pc.binary_join_element_wise(pc.coalesce(before, text), after.fill_null(""), "\n")
    encoded = around.dictionary_encode()
    days = [_day(each, spelling) for each in encoded.dictionary.tolist()]
    table = np.array([each or Day(None) for each in days], np.float64).reshape(-1, len(Day._fields))
    codes = encoded.indices.to_numpy()
    number, half, offset_s, proof, ambiguous = table[codes].T
    dated, twelve_hour = ~np.isnan(number), ~np.isnan(half)
    valid = np.array([each is not None for each in days])[codes] & (dated | has_clock)
    valid &= (hour <= np.where(twelve_hour, 12, 24)) & (minute < 60) & (second < 61)
    valid &= dated | np.isnan(offset_s)
    hour = np.where(twelve_hour, hour % 12 + 12 * half, hour)
    whole_s = np.nan_to_num(number) * 86_400 + hour * 3600 + minute * 60 - np.nan_to_num(offset_s)
    shape = np.select(
        [
            ~valid,
            (ambiguous == 1) & (spelling.day_first is None),
            ~dated,
            ~has_clock,
            np.isnan(offset_s),
        ],
        [Shape.UNREADABLE, Shape.AMBIGUOUS, Shape.CLOCK, Shape.DATE, Shape.LOCAL],
        Shape.UTC,
    )
    if spelling.day_first is not None:
        shape[proof == (not spelling.day_first)] = Shape.UNREADABLE
    us = whole_s * SECOND_US + np.round(second * SECOND_US)
    return Stamps.of(us, shape), proof


@lru_cache(maxsize=2**14)
def read_day(before: str, after: str, day_first: bool) -> Day | None:
    """Read the text before and after a clock time, or return None if it is not understood."""
    before, after = before.lower(), after.lower()
    half = None
    if found := HALF.search(f"{before} {after}"):
        half = int(found[1] == "p" or found[2] == "下午")
        before, after = HALF.sub("", before), HALF.sub("", after)
    offset_s = None
    if found := OFFSET.match(after):
        sign, hours, minutes = found.groups()
        offset_s = (int(hours or 0) * 60 + int(minutes or 0)) * (-60 if sign == "-" else 60)
        after = after[found.end() :]
    text = re.sub(r"[年月]", "-", WEEKDAY.sub("", f"{before} {after}"))
    text = " ".join(re.sub(r"[,日]|(?<=\d)[t_](?= )|(?<=[a-z])\.", " ", text).split())
    try:
        day = _calendar_day(text, day_first) if text else Day(None)
    except ValueError:
        return None
    return day._replace(half=half, offset_s=offset_s)


def day_in_name(path: PurePath) -> int | None:
    """Return the day that a file, or else its folder, is named for."""
    found = DATE_LIKE.search(path.name) or DATE_LIKE.search(path.parent.name)
    day = read_day("".join(found.groups()), "", True) if found else None
    return day.number if day else None


def _calendar_day(text: str, day_first: bool) -> Day:
    if found := YEAR_FIRST.fullmatch(text):
        return Day(_number(*(int(part) for part in found.groups() if part)))
    if found := NAMED_MONTH.fullmatch(text):
        month = MONTHS.index((found[2] or found[3])[:3]) + 1
        return Day(_number(int(found[5]), month, int(found[1] or found[4])))
    if found := YEAR_LAST.fullmatch(text):
        a, b, year = map(int, found.groups())
        proof = a > 12 if max(a, b) > 12 else None
        day, month = (a, b) if (day_first if proof is None else proof) else (b, a)
        return Day(_number(year, month, day), None, None, proof, proof is None and a != b)
    raise ValueError(text)


def _number(year: int, month: int, day: int) -> int:
    return (date(year, month, day) - EPOCH).days


def _day(around: str, spelling: Spelling) -> Day | None:
    before, _, after = around.rpartition("\n")
    return read_day(before, after, bool(spelling.day_first)) if len(around) < 80 else None
