"""The table of trips that every analysis starts from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.projection import Projection
from tripshed.trips.paths import Paths

End = Literal["start", "end"]


@dataclass(frozen=True, eq=False)
class Trips:
    """Taxi trips, one to a row, in an order that does not depend on the order of the input.

    Attributes:
        table: `trip_id` (unique, ascending), `vehicle`, `start`, `end` (in the city's zone, NaT
            where unknown), `origin_lon`, `origin_lat`, `dest_lon`, `dest_lat`, `distance_m` and
            `duration_s`. Trips between zones have `origin_zone` and `dest_zone` as text, and NaN
            for coordinates. Rows that stand for several trips have a `count`.
        paths: The path of each row.
        dated: False where the input gave clock times but no date.
        holidays: ISO dates that count as weekend.
        account: Where the trips came from and what was dropped on the way, as plain JSON values.
    """

    table: pd.DataFrame
    paths: Paths
    dated: bool = True
    holidays: tuple[str, ...] = ()
    account: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints | Bools) -> Self:
        """Return the trips at these ascending positions, or where this mask holds."""
        positions = np.arange(len(self))[rows]
        table = self.table.iloc[positions].reset_index(drop=True)
        return replace(self, table=table, paths=self.paths.take(positions))

    @property
    def origins(self) -> tuple[Floats, Floats]:
        """The longitude and latitude of each pick-up."""
        return self.table["origin_lon"].to_numpy(), self.table["origin_lat"].to_numpy()

    @property
    def destinations(self) -> tuple[Floats, Floats]:
        """The longitude and latitude of each drop-off."""
        return self.table["dest_lon"].to_numpy(), self.table["dest_lat"].to_numpy()

    @property
    def counts(self) -> Ints:
        """How many trips each row stands for."""
        if "count" in self.table:
            return self.table["count"].to_numpy(np.int64)
        return np.ones(len(self), np.int64)

    @cached_property
    def projection(self) -> Projection:
        """The UTM zone that the trips lie in."""
        return Projection.around(*self.origins)

    def hours(self, end: End = "start") -> Floats:
        """Return the local clock time in hours from midnight, NaN where unknown."""
        local = self.table[end].dt.tz_localize(None)
        return np.asarray((local - local.dt.normalize()) / pd.Timedelta(hours=1), np.float64)

    def dates(self, end: End = "start") -> "pd.Series[pd.Timestamp]":
        """Return the local date, NaT where unknown."""
        dates: pd.Series[pd.Timestamp] = self.table[end].dt.tz_localize(None).dt.normalize()
        return dates.where(np.full(len(self), self.dated))

    def weekend(self, end: End = "start") -> Floats:
        """Return 1 on weekends and holidays, 0 on workdays and NaN where the date is unknown."""
        dates = self.dates(end)
        off = (dates.dt.dayofweek >= 5) | dates.isin(pd.to_datetime(list(self.holidays)))
        return np.where(dates.isna(), np.nan, off)

    def lots(self, seed: int) -> Floats:
        """Draw a number in [0, 1) for each trip from its id, for samples and halves.

        A trip draws the same lot whichever other trips are selected with it.
        """
        salt = np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
        hashed = pd.util.hash_array(self.table["trip_id"].to_numpy(np.uint64) ^ salt)
        return np.asarray((hashed >> np.uint64(11)) / 2.0**53)
