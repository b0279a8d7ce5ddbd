"""Trip tables that give their times in parts: a date and an hour, or a start and a duration."""

import re
from collections.abc import Iterator

from tripshed.io.columns import TRIP_TABLE, Match
from tripshed.io.headers import AMOUNT, DATE_VALUE, DESTINATION, is_flag, mostly, words_of

HOUR_WORD = re.compile("hour|hr|hh|hora|heure|stunde|uur|ora|小时")
END_WORD = re.compile(f"{DESTINATION}|drop")
DURATION_NAME = re.compile(r"dur(?:a|ée|ee).*|.*(?:dauer|时长)")
HOUR_VALUE = re.compile(r"(?:[01]?\d|2[0-3])(?:\.0+)?")


def date_and_hour(match: Match) -> dict[str, int]:
    """Return the roles that make a column of dates and one of whole hours the start."""
    date, hours = _date_and_possible_hours(match)
    named = [at for at in hours if _has_word(match, at, HOUR_WORD)]
    if date is None or len(named) != 1 or "end" in match.positions:
        return {}
    return {"start_date": date, "start": named[0]}


def unused_time_notes(match: Match) -> Iterator[str]:
    """Name the columns that may tell when trips start or how long they take, and have no role."""
    if match.kind != TRIP_TABLE:
        return
    date, hours = _date_and_possible_hours(match)
    if date is not None and hours:
        hour = match.typed(hours[0]) if len(hours) == 1 else "NAME"
        yield (
            f"The dates in {match.shown(date)} have no times of day, and are not used. If a column "
            f'has the hours, give --columns "start_date={match.typed(date)},start={hour},end=".'
        )
    settled = "duration_s" in match.chosen or match.positions.keys() & {"end", "duration_s"}
    for at in match.free if "start" in match.positions and not settled else ():
        if _has_word(match, at, DURATION_NAME) and mostly(AMOUNT, match.heading.values(at)):
            yield (
                f"The column {match.shown(at)} is not used, since its unit is not known. For "
                f'seconds, give --columns "duration_s={match.typed(at)}". For minutes, rename it '
                "duration_min."
            )


def _has_word(match: Match, position: int, word: re.Pattern[str]) -> bool:
    return any(map(word.fullmatch, words_of(match.names[position])))


def _date_and_possible_hours(match: Match) -> tuple[int | None, list[int]]:
    """Return the column of dates of trips with no time of day, and those with numbers 0 to 23."""
    values, named = match.heading.values, match.positions
    if match.chosen.keys() & {"start", "start_date"} or named.keys() >= {"start", "start_date"}:
        return None, []
    free = [at for at in match.free if not _has_word(match, at, END_WORD)]
    starts = [named[role] for role in ("start", "start_date") if role in named] or free
    dates = [at for at in starts if mostly(DATE_VALUE, values(at))]
    hours = [
        at
        for at in free
        if values(at)
        and all(map(HOUR_VALUE.fullmatch, values(at)))
        and (_has_word(match, at, HOUR_WORD) or not is_flag(values(at)))
    ]
    return dates[0] if len(dates) == 1 else None, hours
