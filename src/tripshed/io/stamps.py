"""A time as it is written: its microseconds, and the clock that they are on."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.errors import OptionError

SECOND_US = 1_000_000
DAY_US = 86_400 * SECOND_US
# Times outside 1990 to 2100 are a receiver's reset clock, or no times at all.
EARLIEST_S, LATEST_S = 631_152_000, 4_102_444_800
NAMED_FORMATS = ("excel", "seconds", "unix", "utc")
DATE_DIRECTIVE, CLOCK_DIRECTIVE = re.compile("%[YymdbBjFDxc]"), re.compile("%[HIMSTXc]")


class Shape(IntEnum):
    """What a value turned out to hold."""

    BLANK = 0
    UNREADABLE = 1
    AMBIGUOUS = 2
    CLOCK = 3
    DATE = 4
    LOCAL = 5
    UTC = 6


class Stamps(NamedTuple):
    """Microseconds since 1970 on the clock that each value's `Shape` names, or since midnight."""

    us: Ints
    shape: Ints

    @classmethod
    def of(cls, us: Ints | Floats, shape: Ints | Shape) -> "Stamps":
        """Build from fresh arrays, with 0 for a time that is not a number."""
        if us.dtype.kind == "f":
            us = np.where(np.abs(us) < 2.0**62, np.round(us), 0)
        return cls(us.astype(np.int64), np.broadcast_to(shape, us.shape).astype(np.int8))


@dataclass(frozen=True)
class Spelling:
    """How times are written: `--time-format`, and whether 03/09 is in September, if known."""

    format: str | None = None
    day_first: bool | None = None

    @classmethod
    def declared(cls, given: str | None) -> "Spelling":
        """Check `--time-format`."""
        if given is None or given.lower() in NAMED_FORMATS:
            return cls(given and given.lower())
        try:
            pd.to_datetime(["x"], format=given, errors="coerce")
            if DATE_DIRECTIVE.search(given) and not re.search("%[YyFDxc]", given):
                raise ValueError(given)
            if DATE_DIRECTIVE.search(given) or CLOCK_DIRECTIVE.search(given):
                day, month = given.find("%d"), given.find("%m")
                return cls(given, day < month if min(day, month) >= 0 else None)
        except (ValueError, re.error):
            pass
        raise OptionError(
            '--time-format takes a pattern such as "%d/%m/%Y %H:%M:%S", with the year if it has a '
            f"date, or one of {', '.join(NAMED_FORMATS)}; not {given!r}."
        )

    @property
    def pattern(self) -> str:
        """The format if it is a pattern, or else nothing."""
        return self.format if self.format and self.format not in NAMED_FORMATS else ""
