"""Trips on a square grid, and their sums for each cell (section 3.1.1 of the paper).

Sums are all that detection reads, so a half or a resample of the trips costs one pass.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints, Shapes
from tripshed.core.errors import InputError, OptionError, UnsuitableTripsError
from tripshed.core.kernels import kernel
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.districts.options import DistrictOptions
from tripshed.trips.trips import Trips

MIN_TRIPS = 3
MAX_CELLS = 25_000

OFF_GRID = -1
USUAL_CELL_M = 500.0

# Larger cells are made of whole usual ones. They must still be enough to be divided.
_COARSER = (2, 4, 8)
_FEWEST_COARSE_CELLS = 20
_WANTED_SHARE_OF_TRIPS = 0.8
# A cell's key counts along rows from far south-west of the zone, so keys sort by row, then column.
ROW_STRIDE = 2**22
_KEY_OFFSET = ROW_STRIDE // 2
# UTM means little further than this from the zone's middle, or round the back of the globe.
_REACH_EAST_M, _REACH_NORTH_M = 1.5e6, 1.2e7


class Points(NamedTuple):
    """Positions in cells: cell (column, row) reaches from x = column to x = column + 1."""

    x: Floats
    y: Floats

    @classmethod
    def centres(cls, keys: Ints) -> "Points":
        """Return the middle of each of these cells."""
        column, row = columns_and_rows(keys)
        return cls(column + 0.5, row + 0.5)

    def coarser(self, times: float) -> "Points":
        """Return the same positions on a grid whose cells are so many times as wide."""
        return self if times == 1 else Points(self.x / times, self.y / times)

    def keys(self) -> Ints:
        """Return the key of the cell that each point lies in, `OFF_GRID` for NaN."""
        keys = (np.floor(self.y) + _KEY_OFFSET) * ROW_STRIDE + (np.floor(self.x) + _KEY_OFFSET)
        return np.where(np.isnan(keys), OFF_GRID, keys).astype(np.int64)


def columns_and_rows(keys: Ints) -> tuple[Ints, Ints]:
    """Return the easting and northing of each cell's south-west corner, in cells."""
    row, column = np.divmod(keys, ROW_STRIDE)
    return column - _KEY_OFFSET, row - _KEY_OFFSET


def positions(keys: Ints, among: Ints) -> Ints:
    """Return where each key stands among these distinct keys, or -1."""
    return pd.Index(among).get_indexer(pd.Index(keys, copy=False)).astype(np.int32)


@dataclass(frozen=True)
class Grid:
    """Squares anchored at multiples of their size in a UTM zone, so other periods line up."""

    projection: Projection
    cell_m: float

    def place(self, lon: Floats, lat: Floats) -> Points:
        """Return positions on the grid, NaN for points in another part of the world."""
        x, y = self.projection.to_metres(lon, lat)
        beyond = ~((np.abs(x - 500_000) < _REACH_EAST_M) & (np.abs(y) < _REACH_NORTH_M))
        x[beyond] = y[beyond] = np.nan
        return Points(x / self.cell_m, y / self.cell_m)

    def to_degrees(self, points: Points) -> tuple[Floats, Floats]:
        """Return WGS84 longitudes and latitudes."""
        return self.projection.to_degrees(points.x * self.cell_m, points.y * self.cell_m)

    def squares(self, keys: Ints) -> Shapes:
        """Return each cell as a polygon in WGS84. Neighbours share their corners exactly."""
        column, row = (each[:, None] for each in columns_and_rows(keys))
        east, north = np.array([[0.0, 1.0, 1.0, 0.0], [0.0, 0.0, 1.0, 1.0]])
        corners = self.to_degrees(Points(column + east, row + north))
        return np.asarray(shapely.polygons(np.stack(corners, axis=-1)))


class Cells(NamedTuple):
    """The cells where enough trips start.

    Attributes:
        keys: Ascending.
        origin, destination: The place in `keys` of each trip's ends, or -1.
        end_keys: The keys of each trip's ends, whether those cells take part or not.
    """

    keys: Ints
    origin: Ints
    destination: Ints
    end_keys: tuple[Ints, Ints]

    @classmethod
    def taking_part(cls, grid: Grid, origins: Ints, destinations: Ints, counts: Ints) -> Self:
        """Choose the cells from the keys of the trips' ends."""
        keys = np.sort(_busy(origins, counts)[0])
        if not len(keys):
            raise UnsuitableTripsError(
                f"Districts need cells where at least {MIN_TRIPS} trips start, and no "
                f"{grid.cell_m:g} m cell has as many. Give more trips, or a larger --cell-m."
            )
        if len(keys) > MAX_CELLS:
            raise InputError(
                f"The trips fill {len(keys):,} cells of {grid.cell_m:g} m, and districts can "
                f"compare {MAX_CELLS:,}. Use --cell-m {_size_that_fits(grid, origins, counts)}, "
                "or choose a part of the region with --area."
            )
        ends = origins, destinations
        return cls(keys, positions(origins, keys), positions(destinations, keys), ends)


def coarsening(starts: Points, counts: Ints, widest_m: float) -> int:
    """Return how many times wider than usual a cell must be for most trips to take part.

    In a sparse city, cells of the usual size would leave a few specks of the map.
    """
    chosen, (_, trips) = 1, _busy(starts.keys(), counts)
    for times in _COARSER:
        if trips.sum() >= _WANTED_SHARE_OF_TRIPS * counts.sum() or times * USUAL_CELL_M > widest_m:
            break
        _, coarse = _busy(starts.coarser(times).keys(), counts)
        if len(coarse) >= _FEWEST_COARSE_CELLS:
            chosen, trips = times, coarse
    return chosen


def _busy(origins: Ints, counts: Ints) -> tuple[Ints, Floats]:
    """Return the keys of the cells where enough trips start, and those trips."""
    cell, keys = pd.factorize(origins)
    trips = np.bincount(cell, counts)
    enough = (trips >= MIN_TRIPS) & (keys != OFF_GRID)
    return keys[enough], np.asarray(trips[enough], np.float64)


def _size_that_fits(grid: Grid, origins: Ints, counts: Ints) -> int:
    """Return a round cell size within the limit, with a margin for judging by cell centres."""
    cell, keys = pd.factorize(origins)
    centres, trips, size_m = Points.centres(keys), np.bincount(cell, counts), grid.cell_m
    while True:
        size_m = 50 * math.ceil(1.1 * size_m / 50)
        busy, _ = _busy(centres.coarser(size_m / grid.cell_m).keys(), trips)
        if len(busy) <= 0.8 * MAX_CELLS:
            return size_m


# A longer trip leaves the city. It is no part of daily travel, and would stretch an ellipse.
MAX_TRIP_M = 150_000
# Without a floor, a trip that ends where it began would have infinite weight.
_SHORTEST_TRIP_M = 1.0


class Flows(NamedTuple):
    """The trips between pairs of cells, counted plainly and weighted by 1 / distance."""

    origin: Ints
    destination: Ints
    trips: Floats
    weight: Floats

    def thinned(self, pairs: int) -> "Flows":
        """Return at most so many pairs, keeping every nth trip and counting it n times."""
        if len(self.trips) <= pairs:
            return self
        step = self.trips.sum() / pairs
        trips = step * np.diff(np.floor(np.cumsum(self.trips) / step), prepend=0)
        kept = np.flatnonzero(trips)
        weight = self.weight[kept] * trips[kept] / self.trips[kept]
        return Flows(self.origin[kept], self.destination[kept], trips[kept], weight)


class Sums(NamedTuple):
    """What some of the trips add up to, over the cells where enough of them start.

    Attributes:
        keys: The cells, ascending.
        trips: The trips that start in each.
        moments: A row for each cell: the sums of w, wx, wy, wxx, wxy and wyy over its drop-offs,
            with x and y in cells from its centre.
    """

    keys: Ints
    trips: Floats
    moments: Floats
    flows: Flows


class Travel(NamedTuple):
    """The trips that start in a cell that takes part, by pair of cells.

    Attributes:
        keys: The cells.
        origin, destination: The cells of each pair; -1 for a destination that takes no part.
        offsets: The trips of pair `i` are `offsets[i]:offsets[i + 1]`.
        east, north: Each drop-off, in cells from the centre of its pick-up's cell.
        weight: 1 / distance (Equation 1 of the paper).
        counts: How many trips each row stands for.
    """

    keys: Ints
    origin: Ints
    destination: Ints
    offsets: Ints
    east: Floats
    north: Floats
    weight: Floats
    counts: Ints

    @classmethod
    def of(
        cls, grid: Grid, cells: Cells, ends: tuple[Points, Points], counts: Ints, floor: float
    ) -> Self:
        """Weigh and group the trips; `floor` is the least distance, in cells."""
        rows = np.flatnonzero(cells.origin >= 0)
        # There are few enough cells for 16 bits, which NumPy sorts in linear time.
        for cell in (cells.destination, cells.origin):
            rows = rows[np.argsort(cell[rows].astype(np.int16), kind="stable")]
        origin, destination = cells.origin[rows], cells.destination[rows]
        first = np.flatnonzero(np.diff(origin, prepend=-1) | np.diff(destination, prepend=-1))
        offsets = np.append(first, len(rows))
        floor = max(floor, _SHORTEST_TRIP_M / grid.cell_m)
        east, north, weight = _drop_offs(*ends, rows, floor, MAX_TRIP_M / grid.cell_m)
        pairs = origin[first], destination[first]
        return cls(cells.keys, *pairs, offsets, east, north, weight, counts[rows])

    @property
    def too_long(self) -> int:
        """The number of trips that leave the city, and so shape no ellipse."""
        return int(self.counts[self.weight == 0].sum())

    def add_up(self, counts: Ints) -> Sums:
        """Sum the trips, each taken so many times."""
        trips, moments, pair_trips, pair_weight = _add_up(self, counts)
        enough = trips >= MIN_TRIPS
        renumbered = np.append(np.where(enough, np.cumsum(enough) - 1, -1), -1).astype(np.int32)
        origin, destination = renumbered[self.origin], renumbered[self.destination]
        pairs = np.flatnonzero((origin >= 0) & (destination >= 0) & (pair_trips > 0))
        flows = Flows(origin[pairs], destination[pairs], pair_trips[pairs], pair_weight[pairs])
        return Sums(self.keys[enough], trips[enough], moments[enough], flows)


@kernel
def _drop_offs(start: Points, end: Points, rows: Ints, floor: float, longest: float) -> Floats:
    result = np.zeros((3, len(rows)))
    for i, row in enumerate(rows):
        distance = np.sqrt((end.x[row] - start.x[row]) ** 2 + (end.y[row] - start.y[row]) ** 2)
        if distance <= longest:
            result[0, i] = end.x[row] - (np.floor(start.x[row]) + 0.5)
            result[1, i] = end.y[row] - (np.floor(start.y[row]) + 0.5)
            result[2, i] = 1 / max(distance, floor)
    return result


@kernel
def _add_up(travel: Travel, counts: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    trips, moments = np.zeros(len(travel.keys)), np.zeros((len(travel.keys), 6))
    pair_trips, pair_weight = np.zeros(len(travel.origin)), np.zeros(len(travel.origin))
    for pair, cell in enumerate(travel.origin):
        for i in range(travel.offsets[pair], travel.offsets[pair + 1]):
            w, x, y = counts[i] * travel.weight[i], travel.east[i], travel.north[i]
            for moment, term in enumerate((w, w * x, w * y, w * x * x, w * x * y, w * y * y)):
                moments[cell, moment] += term
            pair_trips[pair] += counts[i]
            pair_weight[pair] += w
        trips[cell] += pair_trips[pair]
    return trips, moments, pair_trips, pair_weight


class Gridded(NamedTuple):
    """The grid, the cells that take part, and the trips that start in those, singly and summed."""

    grid: Grid
    cells: Cells
    travel: Travel
    sums: Sums

    @classmethod
    def of(
        cls,
        trips: Trips,
        projection: Projection,
        options: DistrictOptions,
        workers: Workers,
        widest_m: float = math.inf,
    ) -> Self:
        """Choose the size of a cell unless it is given, up to `widest_m`, and then the cells."""
        grid = Grid(projection, options.cell_m or USUAL_CELL_M)
        starts, ends = workers.map(_placed, [trips.origins, trips.destinations], grid)
        times = 1 if options.cell_m else coarsening(starts, trips.counts, widest_m)
        grid = Grid(projection, times * grid.cell_m)
        starts, ends = starts.coarser(times), ends.coarser(times)

        cells = Cells.taking_part(grid, starts.keys(), ends.keys(), trips.counts)
        if options.districts and options.districts > len(cells.keys):
            raise OptionError(
                f"--districts is {options.districts}, but only {len(cells.keys)} cells take part. "
                "Ask for fewer, or use a smaller --cell-m."
            )
        travel = Travel.of(grid, cells, (starts, ends), trips.counts, options.distance_floor)
        return cls(grid, cells, travel, travel.add_up(travel.counts))


def _placed(grid: Grid, points: tuple[Floats, Floats]) -> Points:
    return grid.place(*points)
