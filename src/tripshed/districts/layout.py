"""Where the cells that take part lie, and which of them are neighbours."""

from typing import NamedTuple, Self

import numpy as np

from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.districts.grid import OFF_GRID, ROW_STRIDE, positions

# The pull of all the neighbours of a cell: two for each side, and one for each corner.
FULL_PULL = 12.0

# Squares whose centres are this many cells apart are neighbours if the ground between is empty.
_WIDEST_GAP = 4
_SIDES = np.array([-ROW_STRIDE, -1, 1, ROW_STRIDE])
_CORNERS = np.array([-ROW_STRIDE - 1, -ROW_STRIDE + 1, ROW_STRIDE - 1, ROW_STRIDE + 1])


class Links(NamedTuple):
    """Pairs of neighbouring cells, each listed both ways.

    Attributes:
        pull: The log odds that `other` adds in favour of its district for `one`; 0 across a gap.
        joins: Whether the two are one piece if they are in one district. A corner is not enough.
    """

    one: Ints
    other: Ints
    pull: Floats
    joins: Bools

    @classmethod
    def of(cls, *kinds: tuple[Ints, Ints, float | Floats, bool]) -> Self:
        """Put together several lists of pairs, each with its `pull` and `joins`."""
        columns = zip(*(np.broadcast_arrays(*kind) for kind in kinds), strict=True)
        return cls(*map(np.concatenate, columns))


class Layout(NamedTuple):
    """The cells that take part, which are squares of the grid, zones or stations.

    Attributes:
        squares: The key of the square that holds each cell's middle, in rising order.
        variance: That of a trip end along either axis, in cells², where only its zone is known.
        town: Counted from 0. Each town is analysed by itself.
    """

    squares: Ints
    variance: Floats
    town: Ints
    links: Links

    @classmethod
    def of_squares(cls, keys: Ints) -> Self:
        """Lay out these squares, all in one town."""
        links = Links.of(
            (*_steps(keys, _SIDES), 2.0, True),
            (*_steps(keys, _CORNERS), 1.0, False),
            (*_gaps(keys)[:2], 0.0, True),
        )
        return cls(keys, np.zeros(len(keys)), np.zeros(len(keys), np.int64), links)

    def take(self, kept: Bools) -> "Layout":
        """Return the layout of some of the cells."""
        links, place = self.links, np.cumsum(kept) - 1
        both = kept[links.one] & kept[links.other]
        one, other = place[links.one[both]], place[links.other[both]]
        among = Links(one, other, links.pull[both], links.joins[both])
        return Layout(self.squares[kept], self.variance[kept], self.town[kept], among)


def bridging_squares(keys: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """Return the empty squares that close the gaps within districts, and their districts."""
    one, other, between = _gaps(keys)
    within = (labels[one] == labels[other]) & (labels[one] > 0)
    district, between = labels[one[within]], between[within]
    gap, step = np.nonzero(between != OFF_GRID)
    squares, first, square = np.unique(between[gap, step], return_index=True, return_inverse=True)
    # Where bridges cross, the shorter has the square and the longer is not built.
    owner = district[gap[first]]
    built = np.unique(square[~np.isin(gap, gap[owner[square] != district[gap]])])
    return squares[built], owner[built]


def _steps(keys: Ints, steps: Ints) -> tuple[Ints, Ints]:
    """Return the pairs of squares that lie one of these steps apart."""
    reached = positions((keys[:, None] + steps).ravel(), keys).reshape(-1, len(steps))
    one, step = np.nonzero(reached >= 0)
    return one, reached[one, step].astype(np.int64)


def _gaps(keys: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the pairs of squares that face each other across a gap, the nearest first.

    The third array has a row for each pair: the empty squares between, padded with `OFF_GRID`.
    """
    sides = np.bincount(_steps(keys, _SIDES)[0], minlength=len(keys))
    edge = np.flatnonzero(sides < len(_SIDES))
    reach = range(-_WIDEST_GAP, _WIDEST_GAP + 1)
    spans = sorted((east**2 + north**2, east, north) for east in reach for north in reach)
    paths = [_staircase(east, north) for span, east, north in spans if 1 < span <= _WIDEST_GAP**2]
    steps = np.unique(np.concatenate(paths))
    reached = positions((keys[edge, None] + steps).ravel(), keys).reshape(-1, len(steps))
    longest, found = max(map(len, paths)), []
    for path in paths:
        along = reached[:, np.searchsorted(steps, path)]
        clear = (along[:, :-1] < 0).all(axis=1) & (along[:, -1] >= 0)
        between = np.full((np.count_nonzero(clear), longest), OFF_GRID)
        between[:, : len(path) - 1] = keys[edge[clear], None] + path[:-1]
        found.append((edge[clear], along[clear, -1], between))
    one, other, between = map(np.concatenate, zip(*found, strict=True))
    return one, other, between


def _staircase(east: int, north: int) -> Ints:
    """Return the squares on a straight way to another, side by side, as differences of keys."""
    moves = np.repeat([np.sign(east), np.sign(north) * ROW_STRIDE], [abs(east), abs(north)])
    when = [(move + 0.5) / abs(way) for way in (east, north) for move in range(abs(way))]
    return np.cumsum(moves[np.argsort(when, kind="stable")])
