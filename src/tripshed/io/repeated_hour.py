"""The hour that clocks repeat in autumn, told apart by the order of a vehicle's rows."""

import numpy as np

from tripshed.core.arrays import Ints
from tripshed.io.localtime import NAT

# Shuffled rows could not run on so steadily by chance.
MIN_STEPS_AHEAD, MAX_STEPS_BACK_SHARE = 10, 0.1


def settled_times(vehicle: Ints, places: Ints, earlier_us: Ints, later_us: Ints) -> Ints:
    """Choose between the two instants that each fix can mean, with `NAT` where nothing tells."""
    doubtful = earlier_us != later_us
    if not doubtful.any():
        return earlier_us
    time_us = np.where(doubtful, NAT, earlier_us)
    order = np.lexsort((places, vehicle))
    at = np.flatnonzero(doubtful[order])
    apart = (np.diff(at) > 1) | (np.diff(vehicle[order[at]]) != 0)
    for run in np.split(order[at], np.flatnonzero(apart) + 1):
        # Some logs have their newest row first.
        for rows in (run, run[::-1]):
            if turn := _turn_back(earlier_us[rows], later_us[rows[0]] - earlier_us[rows[0]]):
                time_us[rows] = np.concatenate([earlier_us[rows[:turn]], later_us[rows[turn:]]])
    return time_us


def _turn_back(clock_us: Ints, repeated_us: int) -> int | None:
    """Return the first row after the clock was put back, if the rows plainly show that once.

    Rows that were sorted by the clock mix the two hours, and never step back.
    """
    steps = np.diff(clock_us)
    leaps = np.flatnonzero(np.abs(steps) > repeated_us / 2)
    ahead, late = (steps > 0).sum(), (steps < 0).sum() - 1
    steady = ahead >= MIN_STEPS_AHEAD and late <= MAX_STEPS_BACK_SHARE * ahead
    return int(leaps[0]) + 1 if steady and len(leaps) == 1 and steps[leaps[0]] < 0 else None
