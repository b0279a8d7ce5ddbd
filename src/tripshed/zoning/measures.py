"""Self-containment, modularity and balance of labelled trips, with 95% intervals.

The `Flows` here number the zones from 0, and their `trips` are observed ones, which are taken to be
independent of each other.
"""

from typing import NamedTuple

import numpy as np
import shapely

from tripshed.core.arrays import Floats, Shapes, ratio
from tripshed.evidence.flows import Flows, end_shares, modularity_terms
from tripshed.evidence.structure import ERRORS_IN_INTERVAL


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def columns(self, name: str) -> dict[str, float]:
        """Return the three under the names that tables give them."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def summed(flows: Flows) -> Flows:
    """Return one row for each pair of zones that has trips, in order."""
    pairs = flows.matrix(max(flows.origin.max(initial=0), flows.dest.max(initial=0)) + 1)
    pairs.eliminate_zeros()
    table = pairs.tocoo()
    return Flows(table.row, table.col, table.data)


def measure(flows: Flows) -> dict[str, float]:
    """Return the three scores that need only the flows, with their intervals."""
    return (
        self_containment(flows).columns("self_containment")
        | modularity(flows).columns("modularity")
        | balance(flows).columns("balance")
    )


def self_containment(flows: Flows) -> Estimate:
    """Return the share of trips that stay in their zone, with Wilson's interval."""
    total, prior = flows.trips.sum(), ERRORS_IN_INTERVAL**2
    kept = flows.trips[flows.origin == flows.dest].sum()
    middle = (kept + prior / 2) / (total + prior)
    half = ERRORS_IN_INTERVAL * np.sqrt(kept * (1 - kept / total) + prior / 4) / (total + prior)
    return Estimate(float(kept / total), float(max(middle - half, 0)), float(min(middle + half, 1)))


def modularity(flows: Flows) -> Estimate:
    """Return Newman's Q, with the interval of the delta method."""
    return _estimate(modularity_terms(*flows).sum(), _influence(flows), flows)


def balance(flows: Flows) -> Estimate:
    """Return the largest departure of a zone's trip ends from the mean, as a share of the mean."""
    shares, total = end_shares(*flows), flows.trips.sum()
    inside = np.bincount(flows.origin, flows.trips * (flows.origin == flows.dest), len(shares))
    # A trip gives a zone none, half or all of its ends.
    variance = np.maximum(shares / 2 + inside / total / 2 - shares**2, 0)[shares > 0] / total
    zones = len(variance)
    departure = np.abs(shares[shares > 0] * zones - 1)
    half = ERRORS_IN_INTERVAL * np.sqrt(variance) * zones
    return Estimate(*(float(max((departure + side * half).max(), 0)) for side in (0, -1, 1)))


def modularity_lead(one: Flows, other: Flows) -> Estimate:
    """Return by how much the first of two labellings of the same rows has the higher modularity."""
    lead = modularity_terms(*one).sum() - modularity_terms(*other).sum()
    return _estimate(lead, _influence(one) - _influence(other), one)


def containment_lead(one: Flows, other: Flows) -> Estimate:
    """Return how much more of the same rows the first of two labellings keeps."""
    each = (one.origin == one.dest).astype(float) - (other.origin == other.dest)
    return _estimate((each * one.trips).sum() / (one.trips.sum() or 1), each, one)


def compactness(polygons: Shapes) -> Floats:
    """Return the share of its convex hull that each polygon fills."""
    return np.minimum(ratio(shapely.area(polygons), shapely.area(shapely.convex_hull(polygons))), 1)


def _influence(flows: Flows) -> Floats:
    """Return what one more trip of each row would do to modularity, up to a constant."""
    shares = end_shares(*flows)
    return np.asarray((flows.origin == flows.dest) - shares[flows.origin] - shares[flows.dest])


def _estimate(value: float, influence: Floats, flows: Flows) -> Estimate:
    if not (total := flows.trips.sum()):
        return Estimate(np.nan, np.nan, np.nan)
    deviation = influence - (influence * flows.trips).sum() / total
    half = ERRORS_IN_INTERVAL * np.sqrt((np.square(deviation) * flows.trips).sum()) / total
    return Estimate(float(value), float(value - half), float(value + half))
