"""The three indices of land use (Section 3.2.2 of the paper), for any division of the city."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints, ratio
from tripshed.districts.activities import ACTIVITIES
from tripshed.districts.flows import TripWeights
from tripshed.districts.purposes import Purposes
from tripshed.trips.trips import Trips

LEAST_COMMUTES = 100
MORNING_H = (6, 10)
BY_PURPOSE, BY_MORNING = "home to work", "weekday mornings"


class Demand(NamedTuple):
    """What each row adds to the indices: its trips, its commutes and its activity.

    Attributes:
        commutes: The commutes that each row stands for, None if they are unknown.
        basis: What was taken for a commute: `BY_PURPOSE`, `BY_MORNING` or None.
        activity: The likeliest activity after each drop-off, None without check-ins.
    """

    weights: TripWeights
    commutes: Floats | None
    basis: str | None
    activity: Ints | None

    @classmethod
    def of(cls, trips: Trips, weights: TripWeights, purposes: Purposes | None, rule: str) -> Self:
        """Count commutes by a `rule`, which is a value of the option `commutes`."""
        activity = purposes.after.activity if purposes else None
        if purposes and rule != "morning":
            likeliest = rule == "likeliest"
            share = purposes.likeliest_commutes if likeliest else purposes.commute_probability
            commutes = weights.counts * share.astype(float)
            if rule != "auto" or commutes.sum() >= LEAST_COMMUTES:
                return cls(weights, commutes * weights.unit, BY_PURPOSE, activity)
        hours = trips.hours()
        morning = (hours >= MORNING_H[0]) & (hours < MORNING_H[1]) & (trips.weekend() != 1)
        if morning.any():
            return cls(weights, weights.counts * morning * weights.unit, BY_MORNING, activity)
        return cls(weights, None, None, activity)


class Indices(NamedTuple):
    """The tables that `Districts` describes under these names."""

    cross_regional: pd.DataFrame
    commuting: pd.DataFrame
    fulfilled_demand: pd.DataFrame | None

    def self_containment(self) -> Floats:
        """Return the diagonal of the cross-regional index."""
        table = self.cross_regional
        return table["share"][table["origin"] == table["destination"]].to_numpy()


def measure_indices(demand: Demand, origin: Ints, destination: Ints, areas: int) -> Indices:
    """Count the trips between the areas 1 to `areas`. A trip with an end in 0 is left out."""
    pair = origin.astype(np.int64) * (areas + 1) + destination

    def between(amounts: Floats | Ints) -> Floats:
        sums = np.bincount(pair, amounts, (areas + 1) ** 2)
        return np.asarray(sums, np.float64).reshape(areas + 1, -1)[1:, 1:]

    counts, as_given = demand.weights.counts, demand.weights.as_given
    trips = as_given(between(counts))
    commutes = np.zeros(trips.shape) if demand.commutes is None else between(demand.commutes)
    by_activity = None
    if demand.activity is not None:
        tables = [between(counts * (demand.activity == each)) for each in range(len(ACTIVITIES))]
        by_activity = as_given(np.array(tables))
    return Indices(
        _cross_regional(trips),
        _commuting(commutes),
        None if by_activity is None else _fulfilled_demand(by_activity),
    )


def _cross_regional(trips: Floats | Ints) -> pd.DataFrame:
    """Equation 5."""
    share = ratio(trips, trips.sum(axis=1, keepdims=True))
    return _by_pair(trips=trips, share=share)


def _commuting(commutes: Floats) -> pd.DataFrame:
    """Equation 6."""
    both_ways = commutes + commutes.T
    np.fill_diagonal(both_ways, commutes.diagonal())
    direction = ratio(commutes, both_ways)
    np.fill_diagonal(direction, np.nan)
    return _by_pair(commutes=commutes, both_ways=both_ways, direction=direction)


def _fulfilled_demand(by_activity: Floats | Ints) -> pd.DataFrame:
    """Equation 7."""
    trips = by_activity.sum(axis=2).T
    kept = by_activity.diagonal(axis1=1, axis2=2).T
    area, activity = np.indices(trips.shape).reshape(2, -1)
    columns = {"trips": trips.ravel(), "kept": kept.ravel(), "share": ratio(kept, trips).ravel()}
    return pd.DataFrame({"origin": area + 1, "activity": np.array(ACTIVITIES)[activity], **columns})


def _by_pair(**tables: Floats | Ints) -> pd.DataFrame:
    origin, destination = np.indices(next(iter(tables.values())).shape).reshape(2, -1) + 1
    columns = {name: table.ravel() for name, table in tables.items()}
    return pd.DataFrame({"origin": origin, "destination": destination, **columns})
