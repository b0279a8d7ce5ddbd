"""Running totals of trips, distance and time, whose size depends on the roads and not the trips."""

from typing import NamedTuple, Self

import numpy as np

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.kernels import inlined, kernel
from tripshed.traffic.clock import PERIODS, SLOTS

VEHICLES_COUNTED = 5
# Dates this far apart share a block. A prime, so that a block is not one day of the week.
DAY_BLOCKS = 31
# The last axis of `Totals.hours` and `Totals.days`.
TRIPS, TIMED, METRES, SECONDS = range(4)
_IN_PERIOD = np.array([period.slots for period in PERIODS]).T


class Totals(NamedTuple):
    """What has been counted so far.

    Attributes:
        hours: Edges by slots by trips, timed trips, and the metres and seconds of those.
        vehicles: Edges by periods by the first few different vehicles, numbered from 1.
        days: The same as `hours`, for streets by blocks of days.
        squares: For each street, the sums over its timed trips of metres², metres × seconds and
            seconds², from which the error of its speed follows.
        driven_m: For each edge, by all trips.
    """

    hours: Floats
    vehicles: Ints
    days: Floats
    squares: Floats
    driven_m: Floats

    @classmethod
    def empty(cls, edges: int, streets: int) -> Self:
        """Return totals of no trips."""
        return cls(
            np.zeros((edges, SLOTS, 4)),
            np.zeros((edges, len(PERIODS), VEHICLES_COUNTED), np.int32),
            np.zeros((streets, DAY_BLOCKS, 4)),
            np.zeros((streets, 3)),
            np.zeros(edges),
        )


class Drives(NamedTuple):
    """Trips and their traversals.

    Attributes:
        offsets: Trip `i` has the traversals `offsets[i]:offsets[i + 1]`.
        weight: The trips that each row stands for.
        vehicle: Each trip's, from 1, or 0 if it names none.
        block: Each trip's block of days.
        edge: Each traversal's, with its `slot`, `metres`, and `seconds` or NaN.
    """

    offsets: Ints
    weight: Floats
    vehicle: Ints
    block: Ints
    edge: Ints
    slot: Ints
    metres: Floats
    seconds: Floats


def add(totals: Totals, drives: Drives, street: Ints) -> None:
    """Add trips to the totals. A trip counts once on an edge or street, even if it returns."""
    _add_to_edges(totals, drives, _IN_PERIOD)
    _add_to_streets(totals, drives, street)


@kernel
def _add_to_edges(totals: Totals, drives: Drives, in_period: Bools) -> None:
    edges = len(totals.driven_m)
    last_trip, last_timed = np.full(edges, -1), np.full(edges, -1)
    entered_in = np.zeros(edges, np.int8)
    hours, vehicles = totals.hours, totals.vehicles
    for trip in range(len(drives.vehicle)):
        weight, vehicle = drives.weight[trip], drives.vehicle[trip]
        for row in range(drives.offsets[trip], drives.offsets[trip + 1]):
            edge = drives.edge[row]
            totals.driven_m[edge] += weight * drives.metres[row]
            if last_trip[edge] != trip:
                last_trip[edge], entered_in[edge] = trip, drives.slot[row]
                hours[edge, entered_in[edge], TRIPS] += weight
                for period in range(in_period.shape[1]):
                    if in_period[entered_in[edge], period]:
                        _note_vehicle(vehicles, edge, period, vehicle)
            if drives.seconds[row] > 0:
                slot = entered_in[edge]
                hours[edge, slot, TIMED] += weight * (last_timed[edge] != trip)
                hours[edge, slot, METRES] += weight * drives.metres[row]
                hours[edge, slot, SECONDS] += weight * drives.seconds[row]
                last_timed[edge] = trip


@inlined
def _note_vehicle(vehicles: Ints, edge: int, period: int, vehicle: int) -> None:
    for place in range(VEHICLES_COUNTED):
        if vehicles[edge, period, place] == 0:
            vehicles[edge, period, place] = vehicle
        if vehicles[edge, period, place] == vehicle:
            break


@kernel
def _add_to_streets(totals: Totals, drives: Drives, street_of_edge: Ints) -> None:
    days, squares = totals.days, totals.squares
    last_trip = np.full(len(squares), -1)
    metres, seconds = np.zeros(len(squares)), np.zeros(len(squares))
    for trip in range(len(drives.vehicle)):
        start, stop = drives.offsets[trip], drives.offsets[trip + 1]
        for row in range(start, stop):
            if drives.seconds[row] > 0:
                metres[street_of_edge[drives.edge[row]]] += drives.metres[row]
                seconds[street_of_edge[drives.edge[row]]] += drives.seconds[row]
        weight, block = drives.weight[trip], drives.block[trip]
        for row in range(start, stop):
            street = street_of_edge[drives.edge[row]]
            if last_trip[street] == trip:
                continue
            m, s = metres[street], seconds[street]
            last_trip[street], metres[street], seconds[street] = trip, 0.0, 0.0
            days[street, block, TRIPS] += weight
            days[street, block, TIMED] += weight * (s > 0)
            days[street, block, METRES] += weight * m
            days[street, block, SECONDS] += weight * s
            squares[street, 0] += weight * m * m
            squares[street, 1] += weight * m * s
            squares[street, 2] += weight * s * s
