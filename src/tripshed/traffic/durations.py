"""Predicting the durations of trips from the speeds of the roads that they take."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from tripshed.core.arrays import Floats, Ints, ratio
from tripshed.matching.matches import Matches
from tripshed.traffic.clock import NO_TIME, SLOTS, Starts, slots_of
from tripshed.traffic.findings import Traffic
from tripshed.traffic.speeds import WHOLLY_MATCHED
from tripshed.trips.trips import Trips

# A link's own speed, and its own change with the hour, count as much as its street's at so many
# trips. The same holds for a street against the roads of its speed.
_PRIOR_TRIPS, _PRIOR_HOURLY_TRIPS = 3.0, 40.0
# The hour slows fast roads and slow ones differently.
_SPEED_CLASSES_KMH = (15, 22, 30, 45, 70)
_NEIGHBOUR_HOUR = 0.3
_ENDS_S = np.arange(0, 125, 5.0)


class RoadTimes(NamedTuple):
    """The seconds that a metre of each link takes in each slot."""

    paces: Floats

    @classmethod
    def of(cls, found: Traffic) -> Self:
        """Pull thinly measured speeds towards those of the same street, and of similar roads."""
        links, hours = found.links, found.hours
        street, timed = links["street_id"].to_numpy() - 1, links["timed_trips"].to_numpy(float)
        own = _paces(links)
        city = 3.6 / (found.summary["scores"]["speed_kmh"] or np.nan)
        of_street = _shrunk(_summed(street, timed * own), _summed(street, timed), city)
        usual = _shrunk(timed * own, timed, of_street[street])

        # Single precision, since these have a row for each link and a column for each slot.
        link, slot = hours["link_id"].to_numpy() - 1, slots_of(hours)
        trips, slowed = np.zeros((2, len(links), SLOTS), np.float32)
        trips[link, slot] = hours["timed_trips"]
        slowed[link, slot] = trips[link, slot] * ratio(_paces(hours), own[link], of_nothing=0)
        kind = np.digitize(3.6 / usual, _SPEED_CLASSES_KMH)
        factor = _shrunk(slowed.sum(axis=0), trips.sum(axis=0), 1.0, _PRIOR_HOURLY_TRIPS)
        sums = _summed(kind, slowed), _summed(kind, trips)
        factor = _shrunk(*sums, factor, _PRIOR_HOURLY_TRIPS)[kind].astype(np.float32)
        for group in (street, np.arange(len(links))):
            seen, expected = (_smoothed(_summed(group, each)) for each in (slowed, trips * factor))
            factor *= _shrunk(seen, expected, 1.0, _PRIOR_HOURLY_TRIPS)[group]
        factor *= usual[:, None]
        return cls(factor)

    def seconds(self, trips: Trips, matches: Matches) -> Floats:
        """Return the time of each trip's route, or NaN unless nearly all of it was matched."""
        driven, share = matches.traversals, matches.trips["matched_share"].to_numpy(float)
        trip, edge, metres = (driven[name].to_numpy() for name in ("trip", "edge", "metres"))
        starts = Starts.of(trips)
        seconds: Floats = np.zeros(len(trips))
        # The second round looks up the hour halfway through the trip, as the first foretells it.
        for _ in range(2):
            slot = starts.slots(elapsed_s=seconds / 2)
            spent_s = metres * self.paces[edge, slot[trip]]
            seconds = np.bincount(trip, spent_s, len(trips)).astype(float)
        return np.where(share >= WHOLLY_MATCHED, ratio(seconds, share), np.nan)


def calibrate(road_s: Floats, duration_s: Floats) -> tuple[float, float]:
    """Return the factor and the seconds to add that make road times the typical durations.

    The roads' times are means and leave out boarding, while a typical trip meets no long delay.
    """
    known = (road_s > 0) & (duration_s > 0)
    if not known.any():
        return 1.0, 0.0
    road_s, duration_s, ends_s = road_s[known], duration_s[known], _ENDS_S[:, None]
    factors = np.median((duration_s - ends_s) / road_s, axis=1, keepdims=True)
    errors = np.median(np.abs((factors * road_s + ends_s) / duration_s - 1), axis=1)
    best = np.where(factors[:, 0] > 0, errors, np.inf).argmin()
    return float(factors[best, 0]), float(_ENDS_S[best])


def _paces(table: pd.DataFrame) -> Floats:
    return ratio(np.array(3.6), table["speed_kmh"].to_numpy(float), of_nothing=0)


def _summed(group: Ints, values: Floats) -> Floats:
    members = np.ones(len(group), values.dtype), (group, np.arange(len(group)))
    return np.asarray(sparse.csr_array(members) @ values)


def _shrunk(
    total: Floats, trips: Floats, prior: Floats | float, worth: float = _PRIOR_TRIPS
) -> Floats:
    return np.asarray((total + worth * prior) / (trips + worth))


def _smoothed(by_slot: Floats) -> Floats:
    """Let each hour borrow from the hour before it and the hour after."""
    days = by_slot[:, :NO_TIME].reshape(-1, 2, 24)
    beside = np.roll(days, 1, axis=2) + np.roll(days, -1, axis=2)
    by_slot[:, :NO_TIME] += _NEIGHBOUR_HOUR * beside.reshape(-1, NO_TIME)
    return by_slot
