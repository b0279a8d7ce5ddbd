"""Stay points, and the journeys between them, for logs that have no status.

A stay is found as in Li et al., "Mining User Similarity Based on Location History", 2008.
"""

import numpy as np

from tripshed.core.arrays import Floats, Ints
from tripshed.core.kernels import kernel
from tripshed.trips.cleaning import distances_m, metres_apart
from tripshed.trips.fixes import MICROSECONDS, Fixes
from tripshed.trips.options import CuttingOptions
from tripshed.trips.paths import runs

# Of a silence in the log, the time to cover its distance in slow traffic was not spent standing.
_TRAFFIC_MS = 5.0


def find_stays(fixes: Fixes, options: CuttingOptions) -> tuple[Ints, Ints]:
    """Return the first and last of the sorted fixes of each stay.

    A stay lasts from its first fix until a fix lies `stop_radius_m` from that one.
    """
    tracks = fixes.track_offsets(), fixes.time_us, fixes.lon, fixes.lat
    last = _stay_ends(*tracks, float(options.stop_radius_m), options.stop_s * float(MICROSECONDS))
    first = np.flatnonzero(last >= 0)
    return first, last[first]


def journeys(fixes: Fixes, options: CuttingOptions) -> tuple[Ints, Ints]:
    """Return the first and last fix of each movement between stays, or to an end of the track."""
    offsets, (arrived, left) = fixes.track_offsets(), find_stays(fixes, options)
    # If the logger slept through the stop, the journey is known only from where it woke.
    following = np.minimum(left + 1, offsets[np.searchsorted(offsets, left, "right")] - 1)
    step_s = (fixes.time_us[following] - fixes.time_us[left]) / MICROSECONDS
    step_m = distances_m(
        fixes.lon[left], fixes.lat[left], fixes.lon[following], fixes.lat[following]
    )
    left = np.where((step_s >= options.stop_s) & (step_m < step_s * _TRAFFIC_MS), following, left)
    first = np.sort(np.concatenate([offsets[:-1], left]))
    last = np.sort(np.concatenate([arrived, offsets[1:] - 1]))
    first, last = first[last > first], last[last > first]
    # Positions drift around a parked vehicle, and may split one stay in two.
    sizes = last - first + 1
    start, points = np.repeat(first, sizes), runs(first, sizes)
    away_m = distances_m(fixes.lon[start], fixes.lat[start], fixes.lon[points], fixes.lat[points])
    went = np.maximum.reduceat(away_m, np.cumsum(sizes) - sizes) > 2 * options.stop_radius_m
    return first[went], last[went]


@kernel
def _stay_ends(
    offsets: Ints, time_us: Ints, lon: Floats, lat: Floats, radius_m: float, stop_us: float
) -> Ints:
    """Return the last fix of the stay that begins at each fix, or -1 where none begins."""
    last = np.full(len(lon), -1)
    for track in range(len(offsets) - 1):
        anchor, final = offsets[track], offsets[track + 1] - 1
        for i in range(anchor + 1, final + 1):
            if metres_apart(lon[anchor], lat[anchor], lon[i], lat[i]) < radius_m:
                continue
            left_us, step_us = time_us[i], time_us[i] - time_us[i - 1]
            if step_us >= stop_us:
                step_m = metres_apart(lon[i - 1], lat[i - 1], lon[i], lat[i])
                left_us -= min(step_us, int(step_m / _TRAFFIC_MS * MICROSECONDS))
            if left_us - time_us[anchor] >= stop_us:
                last[anchor] = i - 1
            anchor = i
        if time_us[final] - time_us[anchor] >= stop_us:
            last[anchor] = final
    return last
