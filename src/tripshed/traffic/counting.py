"""Counting matched trips, a batch at a time."""

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.matching.matches import Matches
from tripshed.roads.roads import Roads
from tripshed.traffic import totals
from tripshed.traffic.clock import Starts
from tripshed.traffic.speeds import Legs, entry_times
from tripshed.traffic.streets import Streets
from tripshed.traffic.totals import DAY_BLOCKS, Drives, Totals
from tripshed.trips.trips import Trips

# A route that ends within this of a junction, as GPS noise makes it, has not used the next link.
_LEAST_USE_M = 10.0


class Counter:
    """The totals of the roads, and a few figures on each trip.

    Attributes:
        starts: The clock of each trip.
        weight: The trips that each row stands for.
        vehicle: Each trip's, numbered from 1, or 0 if it names none.
        block: Each trip's block of days.
        matched_share: The share of each trip's path that was matched.
        timed_s: The seconds of each trip's timed legs, and `usual_s` what those links usually take.
        own_s: For each street, its seconds, each weighted by the street's share of that leg.
        whole_trip_s: The seconds of the legs that are whole trips.
    """

    def __init__(self, trips: Trips, roads: Roads) -> None:
        self.roads, self.streets = roads, Streets.of(roads)
        self.totals = Totals.empty(len(roads.edges), len(self.streets.table))
        self.starts, self.weight = Starts.of(trips), trips.counts.astype(float)
        self.vehicle = pd.factorize(trips.table["vehicle"].replace("", None))[0] + 1
        self.block: Ints = np.maximum(pd.factorize(trips.dates(), sort=True)[0], 0) % DAY_BLOCKS
        self.matched_share, self.timed_s, self.usual_s = np.zeros((3, len(trips)))
        self.own_s, self.whole_trip_s = np.zeros(len(self.streets.table)), 0.0
        self._paces: Floats | None = None

    def add(self, rows: Ints, trips: Trips, matches: Matches) -> None:
        """Count the matches of `trips`, which are these rows of all the trips."""
        self.matched_share[rows] = matches.trips["matched_share"].fillna(0)
        driven = matches.traversals
        if driven.empty:
            return
        trip, edge = driven["trip"].to_numpy(), driven["edge"].to_numpy()
        metres, seconds = driven["metres"].to_numpy(float), self._seconds(rows, trips, matches)
        slot = self.starts.slots(rows[trip], entry_times(trips, driven))
        least_m = np.minimum(self.roads.edges["length_m"].to_numpy() / 2, _LEAST_USE_M)
        used = metres >= least_m[edge]
        drives = Drives(
            np.searchsorted(trip[used], np.arange(len(rows) + 1)),
            self.weight[rows],
            self.vehicle[rows],
            self.block[rows],
            edge[used],
            slot[used],
            metres[used],
            seconds[used],
        )
        totals.add(self.totals, drives, self.streets.of_edge)

    @property
    def trip_spread(self) -> float:
        """How far a trip's time is from the usual time of its links, over the mean of those."""
        timed = self.timed_s > 0
        if not timed.any():
            return np.nan
        return float(np.std((self.timed_s - self.usual_s)[timed]) / self.usual_s[timed].mean())

    def _seconds(self, rows: Ints, trips: Trips, matches: Matches) -> Floats:
        """Return the time of each traversal, or NaN, and note how well the times are known."""
        street, weight = self.streets.of_edge, self.weight[rows]
        legs = Legs.of(trips, matches, len(street))
        self._paces = legs.fit_paces(weight, street, self._paces)
        seconds = legs.seconds[legs.of_traversal]
        if self._paces is None:
            return seconds
        shares, known_s = legs.shares(self._paces), np.nan_to_num(legs.seconds)
        usual_s = (legs.metres @ self._paces) * (known_s > 0)
        self.timed_s[rows] = np.bincount(legs.trip, known_s, len(rows))
        self.usual_s[rows] = np.bincount(legs.trip, usual_s, len(rows))
        weighted_s = known_s * weight[legs.trip]
        self.whole_trip_s += weighted_s[legs.whole].sum()
        own_s = weighted_s[legs.of_traversal] * shares * legs.street_shares(shares, street)
        self.own_s += np.bincount(street[legs.metres.indices], own_s, len(self.own_s))
        return np.asarray(seconds * shares)
