"""Modularity: the trips that zones keep, against destinations that ignore their origins."""

import numpy as np

from tripshed.core.arrays import Floats, Ints


def modularity_terms(origin: Ints, dest: Ints, trips: Floats | Ints, zones: int = 0) -> Floats:
    """Return the share of all trips that each zone keeps, less what chance would give it.

    `origin` and `dest` number the zones from 0. The result has at least `zones` terms.
    """
    shares = end_shares(origin, dest, trips, zones)
    kept = np.bincount(origin, trips * (origin == dest), len(shares))
    return np.asarray(kept / (trips.sum() or 1) - np.square(shares))


def chance_variance(origin: Ints, dest: Ints, trips: Floats | Ints) -> float:
    """Return the variance of modularity if a trip's destination had no tie to its origin."""
    shares = end_shares(origin, dest, trips)
    expected = np.square(shares).sum()
    spread = expected + expected**2 - 2 * np.power(shares, 3).sum()
    return float(max(spread, 0) / max(trips.sum(), 1))


def end_shares(origin: Ints, dest: Ints, trips: Floats | Ints, zones: int = 0) -> Floats:
    """Return each zone's share of the trip ends, for at least so many zones."""
    zones = max(zones, origin.max(initial=0) + 1, dest.max(initial=0) + 1)
    ends = np.bincount(origin, trips, zones) + np.bincount(dest, trips, zones)
    return np.asarray(ends / (ends.sum() or 1))
