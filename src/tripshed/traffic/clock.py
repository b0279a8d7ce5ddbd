"""The hours of the week by which traffic is counted, and the named periods that they make up."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats, Ints, ratio
from tripshed.trips.calendar import DAY_TYPES, Hours
from tripshed.trips.trips import Trips

# Slots 0 to 23 are the hours of a weekday, or of an undated day, and 24 to 47 those of a weekend.
NO_TIME = 48
SLOTS = NO_TIME + 1
UNDATED = "undated"
_HOUR, _WEEKEND = np.arange(NO_TIME) % 24, np.arange(NO_TIME) >= 24


class Period(NamedTuple):
    """Some slots, with the prefix of their columns in `links` and a title."""

    prefix: str
    title: str
    slots: Bools


PERIODS = (
    Period("", "All", np.ones(SLOTS, bool)),
    Period(
        "morning_", "Weekdays 7–10 h", np.append(~_WEEKEND & Hours(7, 10).holds(_HOUR * 1.0), False)
    ),
    Period(
        "evening_",
        "Weekdays 16–19 h",
        np.append(~_WEEKEND & Hours(16, 19).holds(_HOUR * 1.0), False),
    ),
    Period("night_", "Nights 22–5 h", np.append(Hours(22, 5).holds(_HOUR * 1.0), False)),
    Period("weekend_", "Weekends", np.append(_WEEKEND, False)),
)


class Starts(NamedTuple):
    """Each trip's clock time at pick-up in hours, and 1 where its start or end is at a weekend."""

    hour: Floats
    weekend: Floats
    weekend_at_end: Floats

    @classmethod
    def of(cls, trips: Trips) -> Self:
        """Read the trips' clocks."""
        return cls(
            trips.hours(), np.nan_to_num(trips.weekend()), np.nan_to_num(trips.weekend("end"))
        )

    def slots(self, trip: Ints | slice = slice(None), elapsed_s: Floats | float = 0.0) -> Ints:
        """Return the slot of the moment so many seconds into each of these trips."""
        hour = self.hour[trip] + elapsed_s / 3600
        weekend = np.where(hour < 24, self.weekend[trip], self.weekend_at_end[trip])
        return np.asarray(np.nan_to_num(np.floor(hour) % 24 + 24 * weekend, nan=NO_TIME), np.int8)


def slot_columns(slots: Ints, *, dated: bool) -> dict[str, object]:
    """Return the columns `day_type` and `hour` for these slots."""
    day_type = pd.Categorical.from_codes(slots // 24, pd.Index(DAY_TYPES if dated else [UNDATED]))
    return {"day_type": day_type, "hour": (slots % 24).astype(np.int8)}


def slots_of(table: pd.DataFrame) -> Ints:
    """Undo `slot_columns`."""
    return np.asarray(table["hour"] + 24 * (table["day_type"] == "weekend"))


def hours_observed(trips: Trips, slot: Ints) -> Floats:
    """Return for each slot the hours that turn all its trips into those of one normal hour.

    `slot` is that of each trip's start. All are NaN if the trips have no dates.
    """
    if not trips.dated:
        return np.full(SLOTS, np.nan)
    coverage = trips.coverage
    hours = [coverage.hours(day, (hour, hour + 1)) for day in DAY_TYPES for hour in range(24)]
    normal_hours = np.append(hours, 0) / max(coverage.days["source"].nunique(), 1)
    every, normal = (np.bincount(slot, trips.counts * kept, SLOTS) for kept in (1, coverage.normal))
    return np.asarray(normal_hours * ratio(every, normal, of_nothing=1))
