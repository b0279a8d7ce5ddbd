"""One set of trips for each period that `--by` names."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tripshed.core.errors import InputError, OptionError
from tripshed.core.words import counted, listed
from tripshed.trips import calendar
from tripshed.trips.coverage import NORMAL
from tripshed.trips.selection import require_sources, require_times
from tripshed.trips.trips import Trips

CALENDAR_UNITS = {"day": "D", "month": "M", "year": "Y"}
_NAMED = 10


def split_periods(trips: Trips, by: str) -> dict[str, Trips]:
    """Split trips by their local pick-up time, or by their source.

    Args:
        trips: The trips to split.
        by: `day-type`, `hour`, `day`, `month` or `year`, which give the periods that have trips;
            or ranges of hours (`7-9,16-19`) or dates (`A..B,C..D`), each of which must have some;
            or `source`. `without_fragments` then leaves out the periods that are too thin.

    Returns:
        The periods in time order, under labels that any system takes as folder names: `weekday`,
        `07-09`, `2008-05-17`, `2008-05`, `2008-05-17_to_2008-05-23`.
    """
    by = ",".join(map(str, calendar.items_in(by))).lower().replace("_", "-")
    if is_by_source(by):
        return {name: trips.select(sources=[name]) for name in require_sources(trips)}
    if by == "day-type":
        require_times(trips, "`--by day-type`", dated=True)
        weekend = trips.weekend()
        types = [name for kind, name in enumerate(calendar.DAY_TYPES) if (weekend == kind).any()]
        return {name: trips.select(days=name) for name in types}
    if by == "hour":
        require_times(trips, "`--by hour`", dated=False)
        hours = np.floor(trips.hours())
        return _by_ranges(
            trips, "hours", [calendar.Hours(h, h + 1) for h in range(24) if h in hours]
        )
    if by in CALENDAR_UNITS:
        require_times(trips, f"`--by {by}`", dated=True)
        units = np.unique(trips.dates().dropna().to_numpy(f"datetime64[{CALENDAR_UNITS[by]}]"))
        return {str(unit): trips.select(dates=str(unit)) for unit in units}
    if re.search(r"\d{4}", by):
        return _by_ranges(trips, "dates", calendar.parse_dates(by, "--by"))
    if by[:1].isdigit():
        return _by_ranges(trips, "hours", calendar.parse_hours(by, "--by"))
    raise OptionError(
        "--by takes day-type, hour, day, month, year, source, hours such as 7-9,16-19 or dates "
        f"such as 2024-03-01..2024-03-31,2024-04-01..2024-04-30, not {by!r}."
    )


def is_by_source(by: object) -> bool:
    """Tell whether `--by` asks for sources, which are not periods of time."""
    return str(by).strip().lower() == "source"


def without_fragments(
    trips: Trips, periods: dict[str, Trips], by: str
) -> tuple[dict[str, Trips], list[str]]:
    """Leave out the days, months or years that hold only stray trips or fragments of days.

    Returns:
        The other periods, and notes on those left out and on the days that are kept though short.
    """
    unit = CALENDAR_UNITS.get(str(by).strip().lower())
    if unit is None:
        return periods, []
    days = trips.coverage.days.query("trips > 0")
    by_period = days.groupby(days["date"].to_numpy(f"datetime64[{unit}]").astype(str))
    scant = [str(label) for label, own in by_period if own["fragment"].all()]
    short = [str(label) for label, own in by_period if (own["status"] != NORMAL).all()]
    notes = []
    if scant:
        lost = sum(periods[label].counts.sum() for label in scant)
        notes.append(
            f"Periods left out: {listed(scant, _NAMED)}. With {counted(lost, 'trip')} in all, they "
            "hold only stray dates or a fragment of a day."
        )
    if short := [label for label in short if label not in scant]:
        notes.append(
            f"Periods with hours missing or thin: {listed(short, _NAMED)}. A difference from other "
            "periods may come of that alone."
        )
    return {label: each for label, each in periods.items() if label not in scant}, notes


def _by_ranges(
    trips: Trips, condition: str, ranges: Sequence[calendar.Hours] | Sequence[calendar.Dates]
) -> dict[str, Trips]:
    require_times(trips, "--by", dated=condition == "dates")
    periods = {}
    for each in sorted(ranges):
        label = str(each).replace(":", "").replace("..", "_to_").strip("_")
        try:
            chosen: dict[str, Any] = {condition: each}
            periods[label] = trips.select(**chosen)
        except InputError:
            raise InputError(
                f"No trip falls in the period {each} of --by. There are {trips}."
            ) from None
    return periods
