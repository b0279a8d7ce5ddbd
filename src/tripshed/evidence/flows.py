"""Weighted trips between vertices or zones: their modularity, and their two random halves."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tripshed.core.arrays import Bools, Floats, Ints

# Fewer counts than this can share a divisor by accident.
_MIN_COUNTS_FOR_DIVISOR = 100
# Wide enough for weights that were stored in single precision.
_RELATIVE_TOLERANCE = 1e-6
_MAX_TRIPS_PER_PAIR = 1e12


class Flows(NamedTuple):
    """The weight of trips from one vertex to another. A pair may appear more than once."""

    origin: Ints
    dest: Ints
    trips: Floats | Ints

    def where(self, kept: Bools) -> "Flows":
        """Return the pairs where the mask holds."""
        return Flows(self.origin[kept], self.dest[kept], self.trips[kept])

    def strength(self, vertices: int) -> Floats:
        """Return the trip ends at each vertex."""
        sent, received = (
            np.bincount(end, self.trips, vertices) for end in (self.origin, self.dest)
        )
        return np.asarray(sent + received, np.float64)

    def between(self, labels: Ints) -> "Flows":
        """Return the same trips between the communities of their ends."""
        return Flows(labels[self.origin], labels[self.dest], self.trips)

    def matrix(self, vertices: int) -> sparse.csr_array:
        """Return the trips from each vertex to each, in that direction."""
        pairs = self.origin, self.dest
        return sparse.csr_array((self.trips.astype(float), pairs), shape=(vertices, vertices))


class Sample(NamedTuple):
    """Weights restated as numbers of observed trips, so that their scale has no effect.

    Attributes:
        trips: Each pair's weight, divided by `trip_weight`.
        first_half: The part of `trips` that fell in the first of two random halves.
        trip_weight: The weight of one observed trip. Where trips weigh differently, it is the
            value that makes `trips` add up to Kish's effective sample size.
    """

    trips: Floats
    first_half: Floats
    trip_weight: float


def draw_sample(flows: Flows, trip_weight: float, seed: int, draws: Floats | None) -> Sample:
    """Count the observed trips behind each weight, and deal each of them into one of two halves.

    Args:
        flows: Pairs with weights of 0 or more.
        trip_weight: The weight of one observed trip. A lighter pair is one trip too.
        seed: Decides the halves.
        draws: A number in [0, 1) for each pair, which decides the half of a single trip.
    """
    weights, present = flows.trips.astype(float), flows.trips > 0
    observed = np.clip(np.rint(weights / trip_weight), present, _MAX_TRIPS_PER_PAIR)
    each = weights[present] / observed[present]
    if np.allclose(each, trip_weight, rtol=_RELATIVE_TOLERANCE, atol=0):
        trips = observed
    else:
        trip_weight = float(each @ (weights[present] / weights.sum()))
        trips = weights / trip_weight
    in_first = np.random.default_rng(seed).binomial(observed.astype(np.int64), 0.5)
    if draws is not None:
        in_first = np.where(observed == 1, draws < 0.5, in_first)
    return Sample(trips, trips * in_first / np.maximum(observed, 1), trip_weight)


def infer_trip_weight(flows: Flows, vertices: int) -> float:
    """Return the weight of one observed trip, or the largest weight if each pair is a single trip.

    Too low a value would put one trip in both halves, and noise would then pass for structure.
    """
    # Symmetric matrices differ in whether they count a loop once or twice.
    weights = flows.trips[(flows.trips > 0) & (flows.origin != flows.dest)]
    if not len(weights):
        weights = flows.trips[flows.trips > 0]
    if not len(weights):
        return 1.0
    if weights.max() < _MAX_TRIPS_PER_PAIR and (weights == np.rint(weights)).all():
        many = len(weights) >= _MIN_COUNTS_FOR_DIVISOR
        return float(np.gcd.reduce(weights.astype(np.int64))) if many else 1.0

    # In a table with most pairs filled, each weight sums many trips. Otherwise, scaled counts are
    # multiples of their smallest value, which is also their commonest.
    is_table = vertices**2 / 4 <= len(weights) <= vertices**2
    smallest = float(weights.min())
    if weights.max() * _RELATIVE_TOLERANCE < smallest:
        multiples = np.rint(weights / smallest)
        is_scaled = np.allclose(weights / smallest, multiples, rtol=_RELATIVE_TOLERANCE, atol=0)
        if is_scaled and (is_table or np.bincount(multiples.astype(np.int64)).argmax() == 1):
            return smallest
    return float(weights.mean() if is_table else flows.trips.max())


def modularity(flows: Flows, labels: Ints) -> float:
    """Return Q (Liu et al. 2022, equation 1), or 0 where there are no trips."""
    return float(modularity_terms(*flows.between(labels)).sum())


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
