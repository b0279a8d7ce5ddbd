"""GPS fixes as arrays, and their order by vehicle and time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tripshed.core.arrays import Bools, Floats, Ints

MICROSECONDS = 1_000_000
_SAMPLED_TRACKS = 1000


class Fixes(NamedTuple):
    """GPS fixes: any whole number for the vehicle, microseconds of UTC, WGS84 degrees.

    In traces keyed by trip, each trace has a `vehicle` of its own. With no status, every fix is
    `occupied`.
    """

    vehicle: Ints
    time_us: Ints
    lon: Floats
    lat: Floats
    occupied: Bools

    def take(self, rows: Ints | Bools | slice) -> "Fixes":
        """Return the fixes at these positions, or where this mask holds."""
        return Fixes(*(column[rows] for column in self))  # type: ignore[arg-type]

    def track_offsets(self) -> Ints:
        """Return where each vehicle's track starts among sorted fixes, and where the last ends."""
        return np.append(np.flatnonzero(~same_as_before(self.vehicle)), len(self.vehicle))

    def same_instant(self) -> Bools:
        """Mark the sorted fixes that have the vehicle and the time of the fix before."""
        return same_as_before(self.vehicle) & same_as_before(self.time_us)

    def median_intervals_s(self) -> Floats:
        """Return the median time between the sorted fixes of each track, or of a sample of them."""
        offsets = self.track_offsets()
        every = len(offsets) // _SAMPLED_TRACKS + 1
        ends = zip(offsets[:-1:every], offsets[1::every], strict=True)
        steps = (np.diff(self.time_us[start:stop]) for start, stop in ends if stop > start + 1)
        return np.array([np.median(each, overwrite_input=True) / MICROSECONDS for each in steps])


def sort_fixes(given: Fixes) -> tuple[Fixes, Ints]:
    """Group fixes by vehicle, in time order. Also return the position that each came from.

    Fixes of one instant come occupied first and then from west to east, so that the order of the
    input does not matter.
    """
    order = _by_vehicle_and_time(given)
    fixes = given.take(order)
    later = fixes.same_instant()
    tied = np.flatnonzero(later | np.roll(later, -1))
    ties, instant = fixes.take(tied), np.cumsum(~later[tied])
    ranked = tied[np.lexsort((ties.lat, ties.lon, ~ties.occupied, instant))]
    for column in (order, *fixes):
        column[tied] = column[ranked]
    return fixes, order


def same_as_before(values: NDArray[Any]) -> Bools:
    """Mark the values that equal the one before."""
    same = np.zeros(len(values), bool)
    np.equal(values[1:], values[:-1], out=same[1:])
    return same


def _by_vehicle_and_time(fixes: Fixes) -> Ints:
    """Sort by vehicle, and then only the tracks that are out of order, as few in a log are."""
    codes, vehicles = pd.factorize(fixes.vehicle, size_hint=1024)
    order = np.argsort(codes.astype(np.min_scalar_type(len(vehicles))), kind="stable")
    offsets = np.concatenate([[0], np.cumsum(np.bincount(codes))])
    time_us = fixes.time_us[order]
    backwards = np.flatnonzero(time_us[1:] < time_us[:-1]) + 1
    disordered = np.diff(np.searchsorted(backwards, offsets)) > np.isin(offsets[:-1], backwards)
    for start, stop in zip(offsets[:-1][disordered], offsets[1:][disordered], strict=True):
        order[start:stop] = order[start:stop][np.argsort(time_us[start:stop], kind="stable")]
    return order
