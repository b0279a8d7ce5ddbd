"""What the text around a clock time says: the date, the half of the day and the UTC offset."""

import re
from datetime import date
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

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
