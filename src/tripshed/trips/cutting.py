"""From the fixes of some vehicles to their trips."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.kernels import kernel
from tripshed.trips.cleaning import MICROSECONDS, metres_apart, spike_filter
from tripshed.trips.options import CuttingOptions
from tripshed.trips.paths import Paths, runs

REPEATED = "repeated fix"
SAME_INSTANT = "second fix at the same instant"
SPIKE = "position spike"

CUT_OFF = "cut off by the start or end of the log"
GAP = "gap between fixes"
TOO_LONG = "too long in time"
TOO_BRIEF = "too short in time"
JUMP = "jump in position"
TOO_SHORT = "too short in distance"


class Fixes(NamedTuple):
    """GPS fixes: any whole number for the vehicle, microseconds of UTC, WGS84 degrees."""

    vehicle: Ints
    time_us: Ints
    lon: Floats
    lat: Floats
    occupied: Bools

    def take(self, rows: Ints | Bools) -> "Fixes":
        """Return these fixes."""
        return Fixes(*(column[rows] for column in self))  # type: ignore[arg-type]


class Measures(NamedTuple):
    """What the limits ask about each candidate trip; NaN where it is not known."""

    duration_s: Floats
    distance_m: Floats
    longest_gap_s: Floats
    jumps: Bools


class Segmentation(NamedTuple):
    """The trips of some vehicles, and what was left out.

    Attributes:
        table: `vehicle`, `start_us`, `end_us` and `distance_m` of each trip.
        paths: The path of each trip.
        dropped_fixes: The positions in the input of the fixes dropped, by reason.
        dropped_trips: The number of candidate trips dropped, by reason.
        flickers: The number of vacant spells that did not end a trip.
        intervals_s: The median time between a vehicle's fixes, for each vehicle with several.
    """

    table: pd.DataFrame
    paths: Paths
    dropped_fixes: dict[str, Ints]
    dropped_trips: dict[str, int]
    flickers: int
    intervals_s: Floats


def cut_trips(fixes: Fixes, options: CuttingOptions) -> Segmentation:
    """Clean the fixes of whole vehicles, given in any order, and cut them into trips."""
    fixes, dropped_fixes = _cleaned(fixes, options)
    first, last, whole, flickers = _occupied_spells(fixes, options.flicker_s)
    measures = measure(first, last, fixes.time_us, fixes.lon, fixes.lat, options)
    keep, dropped = first_faults({CUT_OFF: ~whole} | broken_limits(measures, options))
    first, last = first[keep], last[keep]
    points = runs(first, last - first + 1)
    table = {
        "vehicle": fixes.vehicle[first],
        "start_us": fixes.time_us[first],
        "end_us": fixes.time_us[last],
        "distance_m": measures.distance_m[keep],
    }
    return Segmentation(
        pd.DataFrame(table),
        Paths.of_sizes(last - first + 1, fixes.lon[points], fixes.lat[points]),
        dropped_fixes,
        {reason: int(mask.sum()) for reason, mask in dropped.items()},
        flickers,
        _intervals_s(fixes),
    )


def without_spikes(
    offsets: Ints, time_us: Ints, lon: Floats, lat: Floats, options: CuttingOptions
) -> Bools:
    """Mark the fixes of each track that are no spikes."""
    return spike_filter(offsets, time_us, lon, lat, *_speed_limit(options))


def measure(
    first: Ints, last: Ints, time_us: Ints, lon: Floats, lat: Floats, options: CuttingOptions
) -> Measures:
    """Measure each trip along its fixes, from `first` to `last` inclusive."""
    duration_s = (time_us[last] - time_us[first]) / MICROSECONDS
    return Measures(duration_s, *_walk(first, last, time_us, lon, lat, *_speed_limit(options)))


def broken_limits(measures: Measures, options: CuttingOptions) -> dict[str, Bools]:
    """Mark the trips that break each limit. An unknown measure breaks none."""
    return {
        GAP: measures.longest_gap_s > options.max_gap_s,
        TOO_LONG: measures.duration_s > options.max_duration_s,
        TOO_BRIEF: measures.duration_s < options.min_duration_s,
        JUMP: measures.jumps,
        TOO_SHORT: measures.distance_m < options.min_distance_m,
    }


def first_faults(faults: Mapping[str, Bools]) -> tuple[Bools, dict[str, Bools]]:
    """Return the rows with no fault, and every other row under the first fault that it has."""
    keep = np.ones(len(next(iter(faults.values()))), bool)
    dropped = {}
    for reason, faulty in faults.items():
        if (mask := faulty & keep).any():
            dropped[reason] = mask
            keep &= ~mask
    return keep, dropped


def _speed_limit(options: CuttingOptions) -> tuple[float, float]:
    return options.max_speed_kmh / 3.6, float(options.gps_error_m)


def _cleaned(given: Fixes, options: CuttingOptions) -> tuple[Fixes, dict[str, Ints]]:
    """Put fixes in order of vehicle and time, with one for each instant and no spikes."""
    order, dropped = _one_per_instant(given, _in_order(given))
    fixes = given.take(order)
    offsets = _track_offsets(fixes.vehicle)
    keep = without_spikes(offsets, fixes.time_us, fixes.lon, fixes.lat, options)
    return fixes.take(keep), dropped | {SPIKE: order[~keep]}


def _in_order(fixes: Fixes) -> Ints:
    """Order by vehicle and time. Logs are mostly in order, so this beats one sort of both keys."""
    codes, vehicles = pd.factorize(fixes.vehicle)
    order = np.argsort(codes.astype(np.min_scalar_type(len(vehicles))), kind="stable")
    offsets = np.concatenate([[0], np.cumsum(np.bincount(codes))])
    time_us = fixes.time_us[order]
    backwards = np.flatnonzero(time_us[1:] < time_us[:-1]) + 1
    disordered = np.diff(np.searchsorted(backwards, offsets)) > np.isin(offsets[:-1], backwards)
    for start, stop in zip(offsets[:-1][disordered], offsets[1:][disordered], strict=True):
        order[start:stop] = order[start:stop][np.argsort(time_us[start:stop], kind="stable")]
    return order


def _one_per_instant(fixes: Fixes, order: Ints) -> tuple[Ints, dict[str, Ints]]:
    """Of a vehicle's fixes at one instant keep an occupied one, then the most western."""
    later = _same_as_before(fixes.vehicle[order]) & _same_as_before(fixes.time_us[order])
    tied = np.flatnonzero(later | np.roll(later, -1))
    ties, instant = fixes.take(order[tied]), np.cumsum(~later[tied])
    ranking = np.lexsort((ties.lat, ties.lon, ~ties.occupied, instant))
    order[tied] = order[tied][ranking]
    repeated = np.all([_same_as_before(column) for column in ties.take(ranking)], axis=0)
    dropped = {REPEATED: order[tied[repeated]], SAME_INSTANT: order[tied[later[tied] & ~repeated]]}
    return order[~later], dropped


def _same_as_before(values: NDArray[Any]) -> Bools:
    same = np.zeros(len(values), bool)
    same[1:] = values[1:] == values[:-1]
    return same


def _track_offsets(vehicle: Ints) -> Ints:
    return np.append(np.flatnonzero(~_same_as_before(vehicle)), len(vehicle))


def _occupied_spells(fixes: Fixes, flicker_s: float) -> tuple[Ints, Ints, Bools, int]:
    """Find each spell's first occupied fix and the vacant fix that ends it.

    Also return which spells have a vacant fix on both sides, and how many flickers were bridged.
    """
    opens_track = np.append(~_same_as_before(fixes.vehicle), True)
    starts = np.flatnonzero(opens_track[:-1] | ~_same_as_before(fixes.occupied))
    aboard = fixes.occupied[starts]
    first, after = starts[aboard], np.append(starts[1:], len(fixes.vehicle))[aboard]
    flicker = fixes.vehicle[first[1:]] == fixes.vehicle[first[:-1]]
    flicker &= fixes.time_us[first[1:]] - fixes.time_us[after[:-1]] < flicker_s * MICROSECONDS
    bridged = np.flatnonzero(flicker)
    first, after = np.delete(first, bridged + 1), np.delete(after, bridged)
    whole = ~opens_track[first] & ~opens_track[after]
    return first, after - opens_track[after], whole, len(bridged)


@kernel
def _walk(
    first: Ints,
    last: Ints,
    time_us: Ints,
    lon: Floats,
    lat: Floats,
    max_speed_ms: float,
    error_m: float,
) -> tuple[Floats, Floats, Bools]:
    """Return each trip's length, its longest gap, and whether a step of it is too fast."""
    distance_m, gap_s = np.zeros(len(first)), np.zeros(len(first))
    jumps = np.zeros(len(first), np.bool_)
    reach_per_us = max_speed_ms / MICROSECONDS
    for trip in range(len(first)):
        for i in range(first[trip], last[trip]):
            step_m = metres_apart(lon[i], lat[i], lon[i + 1], lat[i + 1])
            step_us = time_us[i + 1] - time_us[i]
            distance_m[trip] += step_m
            gap_s[trip] = max(gap_s[trip], step_us / MICROSECONDS)
            jumps[trip] |= step_m > step_us * reach_per_us + error_m
    return distance_m, gap_s, jumps


def _intervals_s(fixes: Fixes) -> Floats:
    offsets = _track_offsets(fixes.vehicle)
    tracks = np.split(fixes.time_us, offsets[1:-1])
    return np.array([np.median(np.diff(each)) / MICROSECONDS for each in tracks if len(each) > 1])
