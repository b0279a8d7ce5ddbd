"""Counts of weighted trips, and the test of whether one is higher than chance allows."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammainc

from tripshed.core.arrays import Floats, Ints, ratio
from tripshed.trips.trips import Trips

GRADES = np.array(["none", "fair", "solid"])
# The chance that any of the counts tested earns the grade by luck.
_FAIR_CHANCE, _SOLID_CHANCE = 1e-3, 1e-6


class Tally(NamedTuple):
    """The trips of some rows or groups, and the variance that chance gives each count."""

    trips: Floats
    variance: Floats

    @classmethod
    def of(cls, trips: Trips, *, aggregated: bool) -> Self:
        """Tally each row.

        Between zones or stations, which is `aggregated`, a count is so many trips that were seen.
        At precise points it is the weight of one.
        """
        counts = trips.counts.astype(float)
        weight = np.asarray(trips.table.get("source_weight", 1.0)) if aggregated else counts
        return cls(counts, counts * weight)

    @property
    def records(self) -> Floats:
        """How many separate trips each count amounts to: Kish's effective sample size."""
        return ratio(self.trips**2, self.variance, 0.0)

    def by(self, group: Ints, groups: int) -> Self:
        """Add up the rows of each group. A row of group -1 is in none."""
        totals = (np.bincount(group + 1, each, groups + 1)[1:].astype(float) for each in self)
        return type(self)(*totals)


def grade_excess(records: Floats, excess: Floats, tests: int) -> Ints:
    """Grade Poisson counts that are `excess` times their limit, as positions in `GRADES`."""
    expected = ratio(records, excess, 1.0)
    chance = np.where(excess > 1, gammainc(records, expected) * tests, 1)
    return np.asarray((chance < _FAIR_CHANCE).astype(int) + (chance < _SOLID_CHANCE))
