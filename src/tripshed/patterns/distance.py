"""The distance between two trips in route, time and direction.

The bound runs the same operations as the distance, in the same order, on gaps that are no larger.
Rounding is monotonic, so it holds in float32 to the last bit, and pruning by it is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from tripshed.core.arrays import Bools, Floats, Ints, slices
from tripshed.core.errors import InputError, OptionError, UnsuitableTripsError
from tripshed.core.kernels import kernel
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.patterns.lanes import LANES, Lanes, Reader, lanewise
from tripshed.patterns.options import DistanceOptions
from tripshed.trips.paths import Paths
from tripshed.trips.trips import Trips

POINTS = 16

# A track's columns. Points are in metres; times and directions are in turns, of the clock or of
# the compass, so that one formula measures round both.
X, Y = 0, POINTS
START, END, DURATION, DIRECTION = range(2 * POINTS, 2 * POINTS + 4)
COLUMNS = DIRECTION + 1

_INSTANT = 1e-9  # keeps 0 / 0 out of the time distance


def to_tracks(trips: Trips) -> Floats:
    """Return a track for each trip. All must have paths; unknown times read as midnight."""
    points = spaced_points(trips.paths, trips.projection, POINTS)
    tracks = outline_tracks(points)
    start, end = np.nan_to_num(trips.hours("start")), trips.hours("end")
    end = np.where(np.isnan(end), start, end)
    tracks[:, START], tracks[:, END] = start / 24, end / 24
    tracks[:, DURATION] += (end - start) / 24 % 1
    tracks[:, DIRECTION] = mean_direction(points)
    return tracks


def outline_tracks(points: Floats) -> Floats:
    """Return float32 tracks with these (trip, x or y, point) routes, and no time or direction."""
    tracks = np.zeros((len(points), COLUMNS), np.float32)
    # Near the origin, float32 resolves millimetres.
    middle = np.median(points[:, :, :1], axis=0)
    tracks[:, :START] = (points - middle).reshape(len(points), -1)
    tracks[:, DURATION] = _INSTANT
    return tracks


def spaced_points(paths: Paths, projection: Projection, count: int) -> Floats:
    """Return `count` points evenly spaced along each path, as (trip, x or y, point) in metres."""
    x, y = projection.to_metres(paths.lon, paths.lat)
    points = np.empty((len(paths.sizes), 2, count))
    _interpolate(np.array(paths.offsets, np.int64), x, y, points)
    return points


def mean_direction(points: Floats) -> Floats:
    """Return each line's linear directional mean, in turns anticlockwise from east."""
    steps = np.diff(points)
    lengths = np.hypot(steps[:, :1], steps[:, 1:])
    steps /= np.where(lengths > 0, lengths, 1)
    east, north = steps.sum(axis=2).T
    return np.asarray(np.arctan2(north, east) / (2 * np.pi) % 1)


@kernel
def _interpolate(offsets: Ints, x: Floats, y: Floats, points: Floats) -> None:
    count = points.shape[2]
    along = np.zeros(len(x))
    for trip in range(len(points)):
        first, last = offsets[trip], offsets[trip + 1] - 1
        for fix in range(first, last):
            along[fix + 1] = along[fix] + np.hypot(x[fix + 1] - x[fix], y[fix + 1] - y[fix])
        fix = first
        for point in range(count):
            wanted = along[last] * point / (count - 1)
            while fix < last - 1 and along[fix + 1] < wanted:
                fix += 1
            step = along[fix + 1] - along[fix]
            share = (wanted - along[fix]) / step if step > 0 else 0.0
            points[trip, 0, point] = x[fix] + share * (x[fix + 1] - x[fix])
            points[trip, 1, point] = y[fix] + share * (y[fix + 1] - y[fix])


_SPACE_WEIGHT, _TIME_WEIGHT, _DIRECTION_WEIGHT, _SCALE_M, _IS_SPAN = range(5)
_BEYOND_EARTH_M = 2.0**26


class Weights(NamedTuple):
    """The paper's α, β and γ, which add up to 1."""

    space: float
    time: float
    direction: float


@dataclass(frozen=True)
class Metric:
    """D = α·space + β·time + γ·direction, each part from 0 to 1.

    Attributes:
        weights: α, β and γ.
        scale_m: The modified Hausdorff distance at which the space part reaches 1.
        time_form: `clock` or `span`.
    """

    weights: Weights
    scale_m: float
    time_form: str = "clock"

    @property
    def constants(self) -> Floats:
        """The metric as kernels take it."""
        return np.array([*self.weights, self.scale_m, self.time_form == "span"], np.float32)

    def between(self, tracks: Floats, others: Floats) -> Floats:
        """Return the float32 distance from each track to each of the others."""
        blocks = to_blocks(others)
        distances = np.empty((len(tracks), len(blocks) * LANES), np.float32)
        _fill(np.ascontiguousarray(tracks), blocks, self.constants, distances)
        return distances[:, : len(others)]


def metres_apart(tracks: Floats, others: Floats) -> Floats:
    """Return the modified Hausdorff distance from each track to each of the others."""
    return Metric(Weights(1, 0, 0), _BEYOND_EARTH_M).between(tracks, others) * _BEYOND_EARTH_M


def to_blocks(rows: Floats) -> Floats:
    """Regroup rows as (block, column, lane). The last row fills the lanes left over."""
    padded = np.pad(rows, ((0, -len(rows) % LANES), (0, 0)), mode="edge")
    return np.ascontiguousarray(padded.reshape(-1, LANES, rows.shape[1]).transpose(0, 2, 1))


def _distance(trip: Reader, block: Reader, constants: Reader) -> list[Lanes]:
    def apart(column: int) -> Lanes:
        gap = abs(trip(column) - block(column))
        return gap.min(1 - gap)

    space_m = _modified_hausdorff(lambda mine, theirs: trip(mine) - block(theirs))
    return [_weigh(space_m, apart, trip(DURATION) + block(DURATION), constants)]


def _lower_bound(trip: Reader, box: Reader, constants: Reader) -> list[Lanes]:
    """A box holds the least value of each column, then the greatest."""

    def outside(mine: int, theirs: int) -> Lanes:
        return trip(mine) - trip(mine).max(box(theirs)).min(box(COLUMNS + theirs))

    def apart(column: int) -> Lanes:
        farthest = (trip(column) - box(column)).max(box(COLUMNS + column) - trip(column))
        return abs(outside(column, column)).min(1 - farthest)

    longest = trip(DURATION) + box(COLUMNS + DURATION)
    return [_weigh(_modified_hausdorff(outside), apart, longest, constants)]


def _modified_hausdorff(gap: Callable[[int, int], Lanes]) -> Lanes:
    """Return the mean distance to the other line's nearest point, the larger of the two ways."""
    from_mine: dict[int, Lanes] = {}
    from_theirs: dict[int, Lanes] = {}
    for theirs in range(POINTS):
        for mine in range(POINTS):
            east, north = gap(X + mine, X + theirs), gap(Y + mine, Y + theirs)
            squared = east.squared_plus(north * north)
            from_mine[mine] = squared.min(from_mine.get(mine, squared))
            from_theirs[theirs] = squared.min(from_theirs.get(theirs, squared))
    there, back = (
        reduce(Lanes.__add__, map(Lanes.sqrt, nearest.values()))
        for nearest in (from_mine, from_theirs)
    )
    return there.max(back) / POINTS


def _weigh(
    space_m: Lanes, apart: Callable[[int], Lanes], durations: Lanes, constants: Reader
) -> Lanes:
    space = (space_m / constants(_SCALE_M)).min(1)
    clock = apart(START) + apart(END)
    # Twice the time from the earlier start to the later end is the shift plus both durations.
    span = 1 / (durations / clock + 1)
    time = span * constants(_IS_SPAN) + clock * (1 - constants(_IS_SPAN))
    direction = apart(DIRECTION) * 2
    return (
        space * constants(_SPACE_WEIGHT)
        + time * constants(_TIME_WEIGHT)
        + direction * constants(_DIRECTION_WEIGHT)
    )


_distance_lanes = lanewise(_distance)
_lower_bound_lanes = lanewise(_lower_bound)


@kernel
def measure(
    tracks: Floats, row: int, blocks: Floats, block: int, constants: Floats, out: Floats
) -> None:
    """Put in `out` the distances from one track to the sixteen of a block."""
    _distance_lanes(tracks, row, blocks, block, constants, out)


@kernel
def bound(
    tracks: Floats, row: int, boxes: Floats, block: int, constants: Floats, out: Floats
) -> None:
    """Put in `out` the least distances from one track to any track in each of sixteen boxes."""
    _lower_bound_lanes(tracks, row, boxes, block, constants, out)


@kernel
def _fill(tracks: Floats, blocks: Floats, constants: Floats, distances: Floats) -> None:
    out = np.empty(LANES, np.float32)
    for row in range(len(tracks)):
        for block in range(len(blocks)):
            measure(tracks, row, blocks, block, constants, out)
            for lane in range(LANES):
                distances[row, block * LANES + lane] = out[lane]


# In order of preference. The silhouette favours whichever part dominates, so the range is narrow:
# more direction gives mere compass sectors, and less mixes the two ways along a street.
_WEIGHTINGS = [
    Weights(1 - time - direction, time, direction)
    for time in (0.05, 0.1, 0.15, 0.2)
    for direction in (0.35, 0.4, 0.3, 0.25, 0.2)
]
_SCALE_SAMPLE = 1000
_OUTLIERS = 32
# Where nearly all trips share one route, a percentile would measure GPS noise.
_LEAST_SCALE_M = 2000.0
_PAIRS_A_TASK = 2**20


class Compared(NamedTuple):
    """The trips that can be compared, shuffled so that the first so many are a sample.

    Attributes:
        rows: The position of each track among the trips.
        timed: Whether they are compared by time too.
    """

    tracks: Floats
    rows: Ints
    timed: bool

    @classmethod
    def of(cls, trips: Trips, options: DistanceOptions) -> Self:
        """Make tracks of the trips, in the order of their lots."""
        usable, timed = _usable(trips, options)
        by_lot = np.argsort(trips.lots(options.seed)[usable])
        return cls(to_tracks(trips.take(usable))[by_lot], np.flatnonzero(usable)[by_lot], timed)


def trip_distances(trips: Trips, options: DistanceOptions, workers: Workers) -> Floats:
    """Return the distance, from 0 to 1, between every two trips, as a square float32 array.

    Unset weights are 0.6 for space, 0.05 for time and 0.35 for direction; a weight of 1 gives that
    part alone. Rows and columns of trips with no path, or no time among timed trips, are NaN.

    Raises:
        InputError: The array would not fit in `workers.memory_gb`.
    """
    needed_gb = 4 * len(trips) ** 2 / 1e9
    if needed_gb > workers.memory_gb:
        raise InputError(
            f"The distances between {len(trips):,} trips need {needed_gb:,.1f} GB. "
            "Select fewer trips, or raise --memory."
        )
    compared = Compared.of(trips, options)
    tracks = np.zeros((len(trips), compared.tracks.shape[1]), np.float32)
    tracks[compared.rows] = compared.tracks
    distances = distance_matrix(tracks, candidate_metrics(compared, options)[0], workers)
    left_out = np.delete(np.arange(len(trips)), compared.rows)
    distances[left_out] = distances[:, left_out] = np.nan
    return distances


def _usable(trips: Trips, options: DistanceOptions) -> tuple[Bools, bool]:
    """Return which trips can be compared, and whether by time too, as they are if most have one."""
    has_path = trips.paths.sizes > 0
    if not has_path.any():
        raise UnsuitableTripsError(
            "Travel patterns compare routes, and these trips have no paths, only their two ends. "
            "Give GPS logs, or a table with a path for each trip."
        )
    if (trips.counts[has_path] != 1).any():
        raise UnsuitableTripsError(
            "Travel patterns compare single trips, and these rows have counts. "
            "Give one row for each trip."
        )
    has_time = has_path & ~np.isnan(trips.hours("start"))
    if options.time_weight and not has_time.any():
        raise OptionError("These trips have no times. Leave out --time-weight, or set it to 0.")
    most = 2 * has_time.sum() > has_path.sum()
    timed = bool(most if options.time_weight is None else options.time_weight)
    return (has_time if timed else has_path), timed


def candidate_metrics(compared: Compared, options: DistanceOptions) -> list[Metric]:
    """Return the twenty weightings, or as many as the options leave open."""
    given = np.array(options.weights, float)
    if not compared.timed:
        given[1] = 0
    unset = np.isnan(given)
    weights = np.where(unset, _WEIGHTINGS, given)
    free = weights[:, unset]
    weights[:, unset] = free / free.sum(axis=1, keepdims=True) * max(1 - np.nansum(given), 0)
    if not weights.any():
        raise OptionError("These trips have no times. Raise --space-weight or --direction-weight.")
    weights /= weights.sum(axis=1, keepdims=True)
    scale_m = options.space_scale_m or _scale_m(compared.tracks, options.space_percentile)
    distinct = dict.fromkeys(Weights(*row) for row in weights.round(6).tolist())
    return [Metric(each, scale_m, options.time_distance) for each in distinct]


def distance_matrix(tracks: Floats, metric: Metric, workers: Workers) -> Floats:
    """Return the distance between every two tracks."""
    distances = np.empty((len(tracks), len(tracks)), np.float32)
    step = max(_PAIRS_A_TASK // max(len(tracks), 1), 1)
    bands = slices(len(tracks), step)
    for rows, found in zip(bands, workers.stream(_onwards, bands, tracks, metric), strict=True):
        distances[rows, rows.start :] = found
        distances[rows.start :, rows] = found.T
    return distances


def _onwards(tracks: Floats, metric: Metric, rows: slice) -> Floats:
    return metric.between(tracks[rows], tracks[rows.start :])


def _scale_m(tracks: Floats, percentile: float) -> float:
    if percentile < 100:
        sample = tracks[:_SCALE_SAMPLE]
        apart_m = metres_apart(sample, sample)
    else:
        # A sample would miss the farthest pair, which has a trip far from the city's middle.
        outlying = np.argsort(np.square(tracks[:, :START]).sum(axis=1))[-_OUTLIERS:]
        apart_m = metres_apart(tracks[outlying], tracks)
    return max(round(float(np.percentile(apart_m, percentile)), 1), _LEAST_SCALE_M)
