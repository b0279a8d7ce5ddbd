"""Where every row went. Each task keeps a ledger, and the ledgers add up."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tripshed.core.arrays import Bools, Ints
from tripshed.trips.cutting import sift

EMPTY = "empty row"
REPEATED_HEADER = "repeated header"
OTHER_HEADER = "header of another table"
WRONG_WIDTH = "wrong number of fields"
CUT_SHORT = "last line cut short"
BAD_TEXT = "text in another encoding"
NO_VEHICLE = "no vehicle"
ROUNDED_ID = "vehicle id rounded to a power of ten"
NO_POSITION = "no position"
BAD_POSITION = "unreadable position"
ZERO_POSITION = "position at 0,0"
OUT_OF_RANGE = "position out of range"
NO_TIME = "no time"
BAD_TIME = "unreadable time"
AMBIGUOUS_DATE = "day and month in unknown order"
CLOCK_CHANGE = "time skipped or repeated by a clock change"
NO_STATUS = "no status"
UNKNOWN_STATUS = "unknown status code"
NO_ZONE = "no zone"
BAD_COUNT = "count that is not a whole number"
NO_COUNT = "count of zero or none"
BAD_PATH = "unreadable path"
NO_PATH = "path of fewer than two points"
LONG_PATH = "path of too many points"
REPEATED_ROW = "repeated row"
NO_CATEGORY = "no category"
NO_NAME = "no name"
FAR_AWAY = "far from the city"

# For each reason, the rows that it applies to.
Faults = Mapping[str, Bools]

MAX_LISTED_PER_REASON = 100_000
MAX_STATUS_CODES = 50
# A row's place is one number: its part of the input, then its line within that part.
LINE_BITS = 36


@dataclass
class Ledger:
    """Counts of rows, with the places of the first that were rejected.

    Attributes:
        rows: The rows read.
        rejected: The number of rows rejected for each reason.
        places: The places of the first of them, ascending.
        faults: The number of rows with each fault, though a row is rejected for its first only.
        examples: For a reason, the place and the text of one value that it was given for.
        lines: The number of lines in each part, which turns a place into a line of its file.
        mended: Faults that cost no row.
        statuses: How often each status code was met.
        date_orders: The dates that can only be day first (True) or month first (False).
        middles: The median longitude and latitude of each batch, and its number of points.
    """

    rows: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    places: dict[str, Ints] = field(default_factory=dict)
    faults: Counter[str] = field(default_factory=Counter)
    examples: dict[str, tuple[int, str]] = field(default_factory=dict)
    lines: Counter[int] = field(default_factory=Counter)
    mended: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    date_orders: Counter[bool] = field(default_factory=Counter)
    middles: list[tuple[float, float, int]] = field(default_factory=list)

    @property
    def kept(self) -> int:
        """The number of rows not rejected."""
        return self.rows - self.rejected.total()

    def reject(self, reason: str, places: Ints) -> None:
        """Record that the rows at these places are dropped."""
        if len(places):
            self.rejected[reason] += len(places)
            self.note_places(reason, places)

    def sift(self, faults: Mapping[str, Bools], places: Ints) -> Bools:
        """Reject each row for the first fault that it has, and mark the rest."""
        keep, dropped = sift(faults)
        for reason, mask in dropped.items():
            self.reject(reason, places[mask])
        return keep

    def add(self, other: "Ledger") -> None:
        """Take in the ledger of later rows."""
        self.rows += other.rows
        self.rejected += other.rejected
        self.faults += other.faults
        self.lines.update(other.lines)
        self.mended += other.mended
        self.date_orders += other.date_orders
        self.statuses = Counter(
            dict((self.statuses + other.statuses).most_common(MAX_STATUS_CODES))
        )
        self.examples = other.examples | self.examples
        self.middles += other.middles
        for reason, places in other.places.items():
            self.note_places(reason, places)

    def note_places(self, reason: str, places: Ints) -> None:
        """List rows among the rejected without counting them, as for trips that break a limit."""
        listed = self.places.get(reason, places[:0])
        if len(listed) < MAX_LISTED_PER_REASON or places.min() < listed[-1]:
            merged = np.sort(np.concatenate([listed, places]), kind="stable")
            self.places[reason] = merged[:MAX_LISTED_PER_REASON].copy()
