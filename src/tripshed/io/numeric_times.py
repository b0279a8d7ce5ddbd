"""Times written as a number: Unix times, spreadsheet days and digits such as 20080517030000."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tripshed.core.arrays import Floats, Ints
from tripshed.io.cells import matches, read_numbers
from tripshed.io.stamps import DAY_US, EARLIEST_S, LATEST_S, SECOND_US, Shape, Spelling, Stamps
from tripshed.io.written_times import read_day

EXCEL_EPOCH_DAYS = 25_569
FLOAT32_EXACT_BELOW = 2**24
# So many distinct times do not all fit a float32 by chance.
MIN_ROUNDED_TIMES = 20


def by_number(text: pa.Array, spelling: Spelling) -> Stamps:
    """Read the texts that are numbers."""
    # Excel writes 1.21102E+09 for a time that it has rounded to the nearest three hours.
    numeric = matches(text, r"^[\d.,]+$|^\d[.,]\d{6,}[eE]\+?\d+$")
    numbers = read_numbers(pc.if_else(numeric, text, None))[0]
    stamps = from_numbers(numbers, spelling)
    stamps.shape[np.isnan(numbers)] = Shape.UNREADABLE
    return stamps


def from_numbers(numbers: Floats, spelling: Spelling) -> Stamps:
    """Read Unix times in any unit by their size, and digits such as 20080517030000."""
    unread = np.where(np.isnan(numbers), Shape.BLANK, Shape.UNREADABLE)
    numbers = np.where(np.abs(numbers) < 1e19, numbers, -1)
    if spelling.format == "seconds":
        fits = (numbers >= 0) & (numbers < 2 * 86_400)
        return Stamps.of(numbers * SECOND_US, np.where(fits, Shape.CLOCK, unread))
    if spelling.format == "excel":
        clock = (numbers >= 0) & (numbers < 1)
        seconds = np.round((numbers - np.where(clock, 0, EXCEL_EPOCH_DAYS)) * 86_400)
        return Stamps.of(
            seconds * SECOND_US, np.select([clock, numbers > 0], [Shape.CLOCK, Shape.LOCAL], unread)
        )
    stamps = Stamps.of(np.zeros(len(numbers)), unread)
    low, high = numbers.min(initial=np.inf), numbers.max(initial=0)
    hourly = low > 1.99e9 and high < 2.1e9 and (_from_digits(numbers * 1e4) > 0).all()
    if hourly and spelling.format != "unix":
        return stamps
    for per_second in (1, 1e3, 1e6, 1e9):
        if high >= EARLIEST_S * per_second and low <= LATEST_S * per_second:
            fits = (numbers >= EARLIEST_S * per_second) & (numbers <= LATEST_S * per_second)
            stamps.us[fits] = np.round(numbers[fits] * (SECOND_US / per_second))
            stamps.shape[fits] = Shape.UTC
    for scale, shape in ((1, Shape.LOCAL), (1e6, Shape.DATE)):
        fits = (numbers > 1.99e13 / scale) & (numbers < 2.1e13 / scale)
        stamps.us[fits], stamps.shape[fits] = _from_digits(numbers[fits] * scale), shape
    return stamps


def was_float32(values: pa.Array, spelling: Spelling) -> bool:
    """Tell whether times have lost digits to single precision, now or before they were saved."""
    if pa.types.is_temporal(values.type):
        return False
    numbers = np.unique(read_numbers(values)[0])
    large = numbers[(numbers > FLOAT32_EXACT_BELOW) & (numbers < 1e19)]
    if pa.types.is_float32(values.type):
        return bool(
            len(large) or (spelling.format == "excel" and (np.modf(numbers[numbers > 1])[0]).any())
        )
    single = large.astype(np.float32)
    fits = (single == large) | (single.astype(str).astype(np.float64) == large)
    # Round times, such as midnights, fit of their own accord.
    return bool(len(large) >= MIN_ROUNDED_TIMES and fits.all() and (large % 60).any())


def _from_digits(numbers: Floats) -> Ints:
    """Read YYYYMMDDhhmmss, with 0 where that is no time."""
    day, clock = np.divmod(numbers.astype(np.int64), 1_000_000)
    days, codes = np.unique(day, return_inverse=True)
    read = [read_day(str(each), "", True) for each in days]
    number = np.array([each.number or 0 if each else 0 for each in read], np.int64)[codes]
    hour, minute, second = clock // 10_000, clock // 100 % 100, clock % 100
    valid = (number > 0) & (hour < 24) & (minute < 60) & (second < 60)
    return np.where(valid, number * DAY_US + ((hour * 60 + minute) * 60 + second) * SECOND_US, 0)
