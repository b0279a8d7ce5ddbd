"""Trips that cross borders, counted and as the gravity model expects them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from tripshed.core.arrays import Floats, Ints, ratio
from tripshed.evidence.gravity import ZonedTrips

# The expected number is itself a mean of a few draws, which are not quite independent.
_VARIANCE_WITH_DRAWS = 1.25
# Trips end off the centres of their zones, so the expected number between two zones is in error
# however many trips there are: by about this share of it, times its coarseness. Over all borders
# most of that cancels. Both come from San Francisco's tracts, in `benchmarks.evidence zone_tables`.
_BORDER_ERROR = 0.2
_TOTAL_ERROR = 0.06

_Counter: TypeAlias = Callable[[Ints, Ints, Floats], Floats]
"""Sums weighted trips between labelled zones, to one number for each border."""


class Crossings(NamedTuple):
    """For each border, the trips across it, those expected, and the variance of the difference."""

    observed: Floats
    expected: Floats
    variance: Floats

    @property
    def beyond_distance(self) -> Floats:
        """The share of the expected crossings that do not happen, or 0 if none is expected."""
        return 1 - ratio(self.observed, self.expected, 1.0)

    @property
    def standard_error(self) -> Floats:
        """That of `beyond_distance`, if distance alone were at work."""
        return ratio(np.sqrt(self.variance), self.expected, 0.0)


def all_crossings(zonings: Sequence[ZonedTrips]) -> Crossings:
    """Count the trips between any two zones as those of one border, summed over the zonings."""

    def count(origin: Ints, dest: Ints, trips: Floats) -> Floats:
        return np.array([trips[origin != dest].sum()])

    return _summed(zonings, count, _TOTAL_ERROR)


def border_crossings(pairs: Ints, zonings: Sequence[ZonedTrips]) -> Crossings:
    """Count the trips either way between each pair of zones, summed over the zonings."""
    keys, border = np.unique(_pair_keys(*pairs.astype(np.int64).T), return_inverse=True)

    def count(origin: Ints, dest: Ints, trips: Floats) -> Floats:
        wanted = _pair_keys(origin, dest)
        nearest = np.searchsorted(keys, wanted)
        on_border = np.append(keys, -1)[nearest] == wanted
        return np.asarray(np.bincount(nearest, trips * on_border, len(keys))[border], np.float64)

    return _summed(zonings, count, _BORDER_ERROR)


def labelled(origin: Ints, dest: Ints, trips: Floats) -> tuple[Ints, Ints, Floats]:
    """Keep the trips that have both ends in a zone."""
    kept = (origin >= 0) & (dest >= 0)
    return origin[kept], dest[kept], trips[kept]


def _pair_keys(one: Ints, other: Ints) -> Ints:
    return np.asarray(np.minimum(one, other) << 32 | np.maximum(one, other))


def _summed(zonings: Sequence[ZonedTrips], count: _Counter, error_of_centres: float) -> Crossings:
    totals = np.sum([_crossings(zoning, count) for zoning in zonings], axis=0)
    observed, expected, sampling, coarse = totals
    return Crossings(observed, expected, sampling + np.square(error_of_centres * coarse))


def _crossings(zoning: ZonedTrips, count: _Counter) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the crossings, those expected, the sampling variance and their summed coarseness."""
    model = zoning.model
    origin, dest, trips = labelled(zoning.origin, zoning.dest, model.weights)
    observed, total = count(origin, dest, trips), trips.sum()
    starts, ones = zoning.origin[model.origin_rows], np.ones(len(model.origin_rows))

    def share(dest_rows: Ints) -> Floats:
        origin, dest, trips = labelled(starts, zoning.dest[dest_rows], ones)
        return count(origin, dest, trips) / max(len(trips), 1)

    # The draws are set against the sample that they came from, so that its luck cancels.
    shortfall = np.mean([share(rows) for rows in model.dest_rows], 0) - share(model.origin_rows)
    expected = np.clip(observed + total * shortfall, 0, total)
    # The binomial variance is an upper bound, as the model also fixes the ends and the lengths.
    binomial = expected * (1 - expected / (total or 1)) * max(model.scale, 1)
    coarse = count(*labelled(starts, zoning.dest[model.dest_rows[-1]], model.coarseness))
    return observed, expected, _VARIANCE_WITH_DRAWS * binomial, model.scale * coarse
