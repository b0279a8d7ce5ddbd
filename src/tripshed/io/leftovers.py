"""Roles for the columns that no name accounts for, from the values in a table's first rows.

A role is filled only where the values leave one reading. Otherwise the user is asked.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tripshed.core.arrays import Floats
from tripshed.core.projection import METRES_PER_DEGREE
from tripshed.core.words import listed
from tripshed.io.columns import (
    ENDS,
    FLOW_TABLE,
    LOG,
    TRIP_TABLE,
    ZONES,
    Columns,
    Given,
    Heading,
    Match,
    match_names,
    spare_key,
)
from tripshed.io.headers import (
    AMOUNT,
    DATE_VALUE,
    DEGREES,
    TIME_VALUE,
    is_flag,
    mostly,
    words_of,
    zone_key,
)
from tripshed.io.hours import date_and_hour, unused_time_notes
from tripshed.io.times import SECOND_US, Shape, TimeFormat, parse_column, rounding_step_s
from tripshed.io.values import DOTTED_THOUSANDS, matches, read_numbers, with_thousands
from tripshed.places.cities import city_if_swapped

# These only choose between readings that the values allow.
ORIGIN_WORD = re.compile(r"^(?:orig|start|begin|pick|depart|from$|home|h$)|上车|起|出发")
DESTINATION_WORD = re.compile(r"^(?:dest|end|stop|drop|arriv|finish|to$|work|w$)|下车|终|到达")
LON_WORD, LAT_WORD = re.compile("lon|lng|^x$|经|經"), re.compile("lat(?!ion)|^y$|纬|緯")
DURATION_WORD = re.compile("^dur|^min|dauer|时长")
UNIT_WORDS = {1: re.compile("^(?:s|secs?|seconds)$"), 60: re.compile("^(?:mins?|minutes)$")}
ID_WORD = re.compile("id$|^key|^ref|号")
# Unlike `ID_WORD`, this leaves out "paid" and "refugees".
SURE_ID_WORD = re.compile("^(?:id|key|ref)$|号")
NUMBER_WORD = re.compile(f"{ID_WORD.pattern}|^n[or]$|^num")

ID_VALUE = re.compile(r"[\w-]+")
SPREADSHEET_DAY = re.compile(r"[34]\d{4}[.,]\d+")
# Three digits after a mark may also be thousands.
FINE_DEGREES, COARSE_DEGREES = (re.compile(rf".*\d[.,]\d{{{n}}}.*") for n in (4, 3))
METRES = re.compile(r"-?\d{5,8}[.,]\d*[1-9]\d*")
WHOLE_METRES = re.compile(r"-?\d{5,8}(?:[.,]0+)?")
TWO_DEGREES = re.compile(r"(?i:POINT)?[ (\[]*(-?\d{1,3}\.\d{3,})[, ]+(-?\d{1,3}\.\d{3,})[ )\]]*")
MAX_ID_COLUMNS, MAX_STRATA = 3, 4
# So few rows may have to stand for a rule with exceptions.
NEARLY_ALL = 0.9
USUAL_TRIP_LIMIT_S = 3 * 3600
CITY_DEGREES, SAME_PLACE_DEGREES = 1.0, 0.001


class Times(NamedTuple):
    """The first values of a column in seconds, with NaN for those that are no times."""

    seconds: Floats
    has_dates: bool


def map_columns(heading: Heading, given: Given, time_format: TimeFormat) -> Columns:
    """Decide what kind of table this is and give each role its column, or say what is missing."""
    match = named = match_names(heading, given)
    if match.kind in (LOG, TRIP_TABLE):
        _require_no_unread_points(match)
        if ends := _ends(match, time_format) or _zones(match):
            match = match_names(heading, given, ends)
        match = match.with_roles(_times(match, time_format))
    if match.kind == LOG:
        match = match.with_roles(_vehicle_key(match))
    elif match.kind == TRIP_TABLE:
        match = match.with_roles(date_and_hour(match))
    match.require_roles()
    match = match.with_durations(*_duration(match, time_format))
    inferred = tuple(role for role, at in match.positions.items() if at in named.free)
    columns = replace(match.columns(), inferred=inferred, notes=tuple(unused_time_notes(match)))
    if match.kind != TRIP_TABLE or not match.free or _has_exact_times(match, time_format):
        return columns
    ids, counts = _possible_ids(match), _possible_counts(match)
    # Without times, a route's length or flat fare would repeat with the row as an id does.
    doubtful = [
        at for at in ids if not ("start" in match.positions or _says(match, at, NUMBER_WORD))
    ]
    strata = match.free if counts and 1 < len(match.free) <= MAX_STRATA else []
    return replace(
        columns,
        spare={spare_key(match.typed(position)): position for position in (*ids, *strata)},
        possible_ids=tuple(map(match.typed, ids)),
        doubtful_ids=tuple(map(match.typed, doubtful)),
        possible_strata=tuple(map(match.typed, strata)),
        possible_counts=tuple(map(match.typed, counts)),
    )


def _has_exact_times(match: Match, time_format: TimeFormat) -> bool:
    """Times to the second belong to single trips, and tell them apart."""
    if "start" not in match.positions:
        return False
    seconds = _read_times(match, match.positions["start"], time_format).seconds
    return bool(np.nan_to_num(seconds % 60).any())


def _text(match: Match, position: int) -> pa.Array:
    return pa.array([value or None for value in match.heading.column(position)], pa.string())


def _numbers(match: Match, position: int) -> Floats:
    return read_numbers(_text(match, position))[0]


def _says(match: Match, position: int, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.search, words_of(match.names[position])))


def _read_times(match: Match, position: int, time_format: TimeFormat) -> Times:
    us, shape = parse_column(_text(match, position), time_format, Counter())
    seconds = np.where(shape >= Shape.AMBIGUOUS, us / SECOND_US, np.nan)
    return Times(seconds, not (shape == Shape.CLOCK).any())


def _time_columns(match: Match, time_format: TimeFormat) -> dict[int, Times]:
    """Return the free columns of times.

    One that could be an export's stamp, a date or any other number needs a second to bear it out.
    """
    found, doubtful = {}, set()
    for position in match.free:
        values = match.heading.values(position)
        if _says(match, position, DURATION_WORD):
            continue
        if mostly(SPREADSHEET_DAY, values):
            found[position] = _read_times(match, position, TimeFormat("excel"))
            doubtful.add(position)
        elif mostly(TIME_VALUE, values):
            times = _read_times(match, position, time_format)
            known = times.seconds[np.isfinite(times.seconds)]
            is_unix = len(known) == len(values) and not _says(match, position, NUMBER_WORD)
            if ":" in values[0] or is_unix:
                found[position] = times
            if len(known) > 1 and not (np.ptp(known) and (known % 86_400).any()):
                doubtful.add(position)
    named = (match.positions[role] for role in ("start", "end") if role in match.positions)
    pairs = _start_and_end(
        found | {at: _read_times(match, at, time_format) for at in named if found}
    )
    doubtful -= {position for pair in pairs for position in pair}
    sure = {position: times for position, times in found.items() if position not in doubtful}
    # A log must have a time, and its first rows may be many cabs at one instant.
    return sure or (found if match.kind == LOG else {})


def _follows(start: Times, end: Times) -> bool:
    """Tell whether one time lies after another by as long as trips take."""
    gaps = end.seconds - start.seconds
    if not (start.has_dates and end.has_dates):
        gaps = (gaps + 43_200) % 86_400 - 43_200
    gaps = gaps[np.isfinite(gaps)]
    return bool(gaps.any() and ((gaps >= 0) & (gaps < USUAL_TRIP_LIMIT_S)).mean() >= NEARLY_ALL)


def _start_and_end(times: dict[int, Times]) -> list[tuple[int, int]]:
    return [pair for pair in permutations(times, 2) if _follows(*map(times.__getitem__, pair))]


def _times(match: Match, time_format: TimeFormat) -> dict[str, int]:
    """Find the time of a log, or the start and the end of trips."""
    roles = ("time",) if match.kind == LOG else ("start", "end")
    known = {role: match.positions[role] for role in roles if role in match.positions}
    wanted = [role for role in roles if role not in known and role not in match.chosen]
    if not wanted or not (free := _time_columns(match, time_format)):
        return {}
    times = free | {at: _read_times(match, at, time_format) for at in known.values()}
    pairs = [dict(zip(roles, pair, strict=False)) for pair in _start_and_end(times)]
    pairs = [pair for pair in pairs if pair.items() >= known.items()]
    if match.kind == TRIP_TABLE and len(pairs) == 1:
        return {role: pairs[0][role] for role in wanted}
    # A table that lacks its coordinates is asked for those first.
    if roles[0] not in wanted or not (match.kind == TRIP_TABLE or "lon" in match.positions):
        return {}
    first = next(iter(free))
    # A lone number of ten digits may as well be a booking's.
    if len(times) == 1 and (match.kind == LOG or ":" in match.heading.values(first)[0]):
        is_end = "end" in wanted and _says(match, first, DESTINATION_WORD)
        return {"end" if is_end else roles[0]: first}
    raise match.heading.needs(
        f"has times in {listed(map(match.shown, free))}, and nothing says for sure which is the "
        f"{roles[0]}."
        + " To read the trips as untimed, say start= (nothing after the sign)."
        * (match.kind == TRIP_TABLE)
        + " Name the column as in",
        ",".join(f"{role}={match.typed(at)}" for role, at in zip(wanted, free, strict=False)),
    )


def _ends(match: Match, time_format: TimeFormat) -> dict[str, int]:
    """Find the coordinates of both ends of trips: two pairs of columns with like degrees."""
    roles = match.positions.keys()
    settled = {*ENDS} <= roles or "path" in roles or {"lon", "lat", "status"} <= roles
    if settled or match.chosen.keys() & {*ENDS, *ZONES, "lon", "lat"}:
        return {}
    axes = _twin_degrees(match, FINE_DEGREES) or _twin_degrees(match, COARSE_DEGREES)
    if not axes:
        return {}
    is_lon = [
        any(_says(match, at, LON_WORD) or np.nanmax(abs(_numbers(match, at))) > 90 for at in axis)
        for axis in axes
    ]
    is_lat = [any(_says(match, at, LAT_WORD) for at in axis) for axis in axes]
    lon_first, lat_first = is_lon[0] or is_lat[1], is_lon[1] or is_lat[0]
    degrees = (float(np.nanmedian(_numbers(match, axis[0]))) for axis in axes)
    swapped = lat_first if lon_first != lat_first else city_if_swapped(*degrees)
    lons, lats = axes[::-1] if swapped else axes
    signs = _signs_of_origin(match, time_format)
    leads = [signs[first] - signs[second] for first, second in (lons, lats)]
    lons, lats = (
        pair[::-1] if lead < 0 else pair for pair, lead in zip((lons, lats), leads, strict=True)
    )
    ends = dict(zip(ENDS, (lons[0], lats[0], lons[1], lats[1]), strict=True))
    if lon_first != lat_first and all(leads):
        return ends
    if {*ZONES} <= roles:
        return {}
    guess = ",".join(f"{role}={match.typed(at)}" for role, at in ends.items())
    raise match.heading.needs(
        "has two places on each row, as a trip table does, but its header does not say which "
        "column is which. Check the ends and the axes in",
        guess,
        guess,
        TRIP_TABLE,
    )


def _require_no_unread_points(match: Match) -> None:
    """Ask about two columns that each hold a point, which would otherwise pass for zones."""
    if match.positions.keys() & {"lon", "path", *ENDS} or match.chosen.keys() & {*ZONES}:
        return
    values = map(match.heading.values, range(len(match.names)))
    points = {at: each for at, each in enumerate(values) if mostly(TWO_DEGREES, each)}
    if len(points) != 2:
        return
    origin, dest = _origin_first(match, *points)
    first = next(filter(None, map(TWO_DEGREES.fullmatch, points[origin])))
    x, y = map(float, first.groups())
    axes = "lat_lon" if abs(y) > 90 or city_if_swapped(x, y) else "lon_lat"
    guess = f"origin_{axes}={match.typed(origin)},dest_{axes}={match.typed(dest)}"
    cause = "has two points on each row, as a trip table does. Check the ends and the axes in"
    raise match.heading.needs(cause, guess, guess, TRIP_TABLE)


def _origin_first(match: Match, one: int, other: int) -> tuple[int, int]:
    reverse = _says(match, one, DESTINATION_WORD) or _says(match, other, ORIGIN_WORD)
    return (other, one) if reverse else (one, other)


def _twin_degrees(
    match: Match, written: re.Pattern[str], per_degree: float = 1
) -> list[tuple[int, int]]:
    """Return the two pairs of columns whose degrees lie in one city, or nothing."""
    degrees = {
        position: _numbers(match, position) / per_degree
        for position in range(len(match.names))
        if not match.given.in_order and mostly(written, match.heading.values(position))
    }
    apart = {}
    for one, other in combinations(degrees, 2):
        both = np.array([degrees[one], degrees[other]])
        both = both[:, (abs(both) <= 180).all(axis=0)]
        if both.size and np.quantile(abs(both - np.median(both)), 0.75) < CITY_DEGREES:
            apart[one, other] = float(np.median(abs(both[0] - both[1])))
    if len({position for pair in apart for position in pair}) != 4:
        return []
    splits = [pairs for pairs in combinations(apart, 2) if len({*pairs[0], *pairs[1]}) == 4]
    best = min(splits, key=lambda pairs: sum(map(apart.__getitem__, pairs)), default=())
    # A log may hold each fix twice, as recorded and as matched to a road.
    return list(best) if sum(map(apart.__getitem__, best)) > SAME_PLACE_DEGREES else []


def _signs_of_origin(match: Match, time_format: TimeFormat) -> list[int]:
    """Score each name: up for a word of origins or of the earlier time's name, down likewise."""
    early, late = set[str](), set[str]()
    if len(pairs := _start_and_end(_time_columns(match, time_format))) == 1:
        early, late = (set(words_of(match.names[position])) for position in pairs[0])
    return [
        _says(match, position, ORIGIN_WORD)
        - _says(match, position, DESTINATION_WORD)
        + len(early.intersection(words_of(name)))
        - len(late.intersection(words_of(name)))
        for position, name in enumerate(match.names)
    ]


def _zones(match: Match) -> dict[str, int]:
    """In a table with no coordinates, find the columns that hold the user's zones, or else ask."""
    placed = match.positions.keys() & {"lon", "lat", "path", "status", *ENDS}
    if placed or {*ZONES} <= match.positions.keys() or match.given.in_order:
        return {}
    values = [match.heading.values(position) for position in range(len(match.names))]
    if any(sum(mostly(form, each) for each in values) >= 2 for form in (DEGREES, METRES)):
        return {}
    labels = [
        position
        for position, each in enumerate(values)
        if each and ":" not in each[0] and not mostly(DATE_VALUE, each) and not is_flag(each)
    ] or list(range(len(values)))

    def likeness(pair: tuple[int, int]) -> tuple[float, int, int, int]:
        """Zones share values, and are named alike, pair up in many ways and stand side by side."""
        one, other = pair
        shared_words = set(words_of(match.names[one])) & set(words_of(match.names[other]))
        fewer, more = sorted((set(values[one]), set(values[other])), key=len)
        pairs = set(zip(values[one], values[other], strict=False))
        return len(fewer & more) / max(len(fewer), 1), len(shared_words), len(pairs), one - other

    zones = max(combinations(labels, 2), key=likeness, default=None)
    # With few values in common, two columns pass for zones only in a table that has no times.
    if zones is None or (likeness(zones)[0] < 1 / 2 and "time" in match.positions):
        return {}
    known = _holding_zones(match.given, values)
    if not known and _twin_degrees(match, WHOLE_METRES, METRES_PER_DEGREE):
        return {}
    one, other = zones = _origin_first(match, *(known or zones))
    amounts = [at for at in match.free if at not in zones and _is_amount(match, at, ID_WORD)]
    if known:
        # Only all the rows can bear this out, which `check_counts` sees to.
        counts = amounts if len(values) == 3 and "count" not in match.chosen else []
        return dict(zip((*ZONES, "count"), (one, other, *counts), strict=False))
    example = f"origin_zone={match.typed(one)},dest_zone={match.typed(other)}"
    if amounts and not any(mostly(TIME_VALUE, values[at]) for at in match.free if at not in zones):
        example += f",count={match.typed(amounts[0]) if len(amounts) == 1 else 'NAME'}"
    raise match.heading.needs(
        f"has no coordinates, and looks like a table of trips between zones. {match.listing} "
        "If it names stations, pass --stations a list that has them. Otherwise say which is the "
        "origin, which the destination and which, if any, the count, as in",
        example,
        kind=FLOW_TABLE,
    )


def _holding_zones(given: Given, columns: list[list[str]]) -> tuple[int, ...]:
    """Return the two columns whose values are ids of the user's zones, if no others are."""
    keys = {at: list(map(zone_key, values)) for at, values in enumerate(columns) if values}
    fitting = (
        tuple(at for at in keys if np.mean([key in ids for key in keys[at]]) >= NEARLY_ALL)
        for ids in given.zone_ids
    )
    found = {each for each in fitting if len(each) >= 2}
    return found.pop() if list(map(len, found)) == [2] else ()


PART_FILE = re.compile(r"(?:^|[/\\])(?:part|data|[\da-f]{6})[^/\\]*$")
CALENDAR_KEY = re.compile("year|month|week|day|date|hour", re.IGNORECASE)


def _vehicle_key(match: Match) -> dict[str, int]:
    """Take a partition's one key for the vehicle, since the name of a part tells nothing."""
    keys = [
        position
        for position in match.free
        if position in match.heading.keys
        and not CALENDAR_KEY.search(match.names[position])
        and not mostly(DATE_VALUE, match.heading.values(position))
    ]
    wanted = "vehicle" not in {*match.positions, *match.chosen}
    fits = wanted and len(keys) == 1 and PART_FILE.search(match.heading.file)
    return {"vehicle": keys[0]} if fits else {}


def _duration(match: Match, time_format: TimeFormat) -> tuple[int | None, int]:
    """Find the column of durations where the times do not tell them, and its unit in seconds."""
    if "start" not in match.positions or "duration_s" in {*match.positions, *match.chosen}:
        return None, 1
    if "end" not in match.positions:
        named = [
            (position, unit_s)
            for position in match.free
            for unit_s, unit in UNIT_WORDS.items()
            if "duration" in words_of(match.names[position]) and _says(match, position, unit)
        ]
        return named[0] if len(named) == 1 else (None, 1)
    start, end = (_read_times(match, match.positions[r], time_format) for r in ("start", "end"))
    gaps = (end.seconds - start.seconds) % 86_400
    timed = np.isfinite(gaps)
    step_s = rounding_step_s(np.append(start.seconds[timed], end.seconds[timed]))
    for position in match.free if step_s and gaps[timed].any() else ():
        text = _text(match, position)
        numbers = with_thousands(
            read_numbers(text, grouped=True)[0], matches(text, DOTTED_THOUSANDS)
        )
        # A fare can pass for minutes, so minutes need a name.
        for unit_s in (1, 60) if _says(match, position, DURATION_WORD) else (1,):
            errors = numbers[timed] * unit_s - gaps[timed]
            close = abs(errors) < step_s + unit_s
            if close.mean() >= NEARLY_ALL and abs(errors[close].mean()) < gaps[timed].mean() / 4:
                return position, unit_s
    return None, 1


def _possible_ids(match: Match) -> list[int]:
    """Return the columns that could tell a repeated row from a second trip."""
    if "trip_id" in {*match.positions, *match.chosen}:
        return []
    distinct = [
        position
        for position in match.free
        if mostly(ID_VALUE, values := match.heading.values(position))
        and len(set(values)) > len(values) / 2
    ]
    distinct.sort(key=lambda position: not _says(match, position, NUMBER_WORD))
    return distinct[:MAX_ID_COLUMNS]


def _possible_counts(match: Match) -> list[int]:
    """Return the columns that could say how many trips a row stands for."""
    if "count" in match.chosen or match.positions.keys() & {"count", "path"}:
        return []
    return [position for position in match.free if _is_amount(match, position, SURE_ID_WORD)]


def _is_amount(match: Match, position: int, id_word: re.Pattern[str]) -> bool:
    """Tell whether a column has numbers that are no row numbers, ids or dates."""
    values = match.heading.values(position)
    if not mostly(AMOUNT, values) or mostly(DATE_VALUE, values) or _says(match, position, id_word):
        return False
    return not (len(values) > 2 and (np.diff(_numbers(match, position)) == 1).all())
