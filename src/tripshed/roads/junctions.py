"""Road topology: cutting lines at junctions, pairing duplicates and closing small gaps.

Every order and choice here follows from coordinates and attributes, never from file order.
"""

from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse

from tripshed.core.arrays import Bools, Floats, Ints, Shapes
from tripshed.core.components import components
from tripshed.core.projection import Projection
from tripshed.trips.paths import runs

# Lines that cross at a shared vertex are on different levels if their heights differ by more.
CLEARANCE_M = 2.5
# About a tenth of a millimetre: enough to absorb rounding, too little to join what is apart.
_STEPS_PER_DEGREE = 1e9
# Less than a lane is wide, so that the centre lines of parallel roads stay apart.
NEAR_MISS_M = 2.0
_TOUCH_M = 0.01


class Lines(NamedTuple):
    """Vertices, line by line. Vertices at which lines meet have the same `node`.

    Attributes:
        line: The line of each vertex, ascending from 0 with no gaps.
        node: The node of each vertex.
        source: The row of the input that each vertex comes from.
        points: The longitude and latitude of each vertex.
    """

    line: Ints
    node: Ints
    source: Ints
    points: Floats

    @property
    def ends(self) -> Ints:
        """The positions of each line's first and last vertex, a line to a row."""
        return _ends(self.line)

    def take(self, vertices: Ints, line: Ints) -> "Lines":
        """Return these vertices, grouped anew into lines."""
        return Lines(line, self.node[vertices], self.source[vertices], self.points[vertices])

    def cut(self, at: Bools) -> "Lines":
        """Cut the lines at these vertices."""
        inner = at.copy()
        inner[self.ends] = False
        vertices = np.repeat(np.arange(len(at)), 1 + inner)
        opens = (np.diff(vertices) == 0) | (np.diff(self.line[vertices]) != 0)
        return self.take(vertices, np.concatenate([[0], np.cumsum(opens)]))

    def select(self, lines: Ints) -> "Lines":
        """Return these lines, in this order."""
        first, last = self.ends[lines].T
        sizes = last - first + 1
        return self.take(runs(first, sizes), np.repeat(np.arange(len(lines)), sizes))


def find_nodes(geometries: Shapes, source: Ints, lift_m: Floats) -> Lines:
    """Give the vertices of WGS84 LineStrings their nodes, and drop lines with no length.

    Vertices in one spot are one node, unless all the lines pass through and some are higher,
    by their Z values plus the `lift_m` of their source row.
    """
    xyz, line = shapely.get_coordinates(geometries, include_z=True, return_index=True)
    spot = number_pairs(*np.rint(xyz[:, :2] * _STEPS_PER_DEGREE).astype(np.int64).T)
    moves = np.flatnonzero(np.diff(spot, prepend=-1) | np.diff(line, prepend=-1))
    kept = moves[np.bincount(line[moves])[line[moves]] > 1]
    xyz, spot, source = xyz[kept], spot[kept], source[line[kept]]
    line = np.cumsum(np.diff(line[kept], prepend=-1) != 0) - 1

    height_m = np.nan_to_num(xyz[:, 2]) + lift_m[source]
    height_m[np.isin(spot, spot[_ends(line)])] = 0
    return Lines(line, number_pairs(spot, height_m, within=CLEARANCE_M), source, xyz[:, :2])


def cut_at_junctions(lines: Lines) -> Lines:
    """Cut where a line ends, turns back or parts from another, so pieces overlap only wholly."""
    steps = np.flatnonzero(np.diff(lines.line) == 0)
    distinct = steps[np.unique(_step_keys(lines)[steps], return_index=True)[1]]
    ways_out = np.bincount(np.concatenate([lines.node[distinct], lines.node[distinct + 1]]))
    is_junction = ways_out != 2
    is_junction[lines.node[lines.ends]] = True
    turns_back = (lines.node[:-2] == lines.node[2:]) & (lines.line[:-2] == lines.line[2:])
    is_junction[lines.node[1:-1][turns_back]] = True
    return lines.cut(is_junction[lines.node])


class Twins(NamedTuple):
    """Pieces grouped by their course, the groups from west to east and each in order of rank.

    Attributes:
        piece: The number of each piece.
        course: Its group, ascending from 0.
        opposed: Whether it is drawn against the first piece of its group.
    """

    piece: Ints
    course: Ints
    opposed: Bools

    @property
    def leaders(self) -> Ints:
        """The first piece of each group."""
        return np.asarray(self.piece[_ends(self.course)[:, 0]])


def find_twins(pieces: Lines, source_rank: Ints) -> Twins:
    """Group the pieces that run the same course either way, ranked as their sources are."""
    first = pieces.ends[:, 0]
    key = np.minimum.reduceat(_step_keys(pieces), first)
    rank = source_rank[pieces.source[first]]
    order = np.lexsort((pieces.node[first + 1], pieces.node[first], rank, key))
    course = number_pairs(key[order])
    # The first step tells the direction even of a loop, whose two ends are one node.
    step = pieces.node[first[order, None] + np.arange(2)]
    return Twins(order, course, (step != step[_ends(course)[course, 0]]).any(axis=1))


def share_a_node(end_nodes: Ints) -> sparse.csr_array:
    """Return the symmetric adjacency of lines, given the two end nodes of each."""
    line = np.repeat(np.arange(len(end_nodes)), 2)
    incidence = sparse.csr_array((np.ones(len(line), np.int32), (line, end_nodes.ravel())))
    one, other = sparse.triu(incidence @ incidence.T, k=1).coords
    return symmetric(one, other, len(end_nodes))


def symmetric(one: Ints, other: Ints, size: int) -> sparse.csr_array:
    """Return the graph that has these pairs as edges both ways, with sorted rows."""
    pairs = np.concatenate([one, other]), np.concatenate([other, one])
    return sparse.csr_array((np.ones(2 * len(one), bool), pairs), shape=(size, size))


def _ends(group: Ints) -> Ints:
    """Return the first and last position of each run of equal numbers."""
    first = np.flatnonzero(np.diff(group, prepend=-1))
    return np.column_stack([first, np.append(first, len(group))[1:] - 1])


def _step_keys(lines: Lines) -> Ints:
    """Name the step from each vertex to the next, alike both ways. Last vertices sort last."""
    here, there = lines.node, np.roll(lines.node, -1)
    keys = np.minimum(here, there) * (here.max() + 1) + np.maximum(here, there)
    keys[lines.ends[:, 1]] = np.iinfo(np.int64).max
    return np.asarray(keys)


def number_pairs(major: Ints, minor: Floats | Ints | None = None, within: float = 0) -> Ints:
    """Number distinct pairs in sorted order. Minor values `within` each other count as equal."""
    minor = np.zeros(len(major)) if minor is None else minor
    order = np.lexsort((minor, major))
    numbers = np.zeros(len(order), np.int64)
    numbers[order[1:]] = np.cumsum((np.diff(major[order]) != 0) | (np.diff(minor[order]) > within))
    return numbers


def join_near_misses(segments: Lines, projection: Projection) -> tuple[Lines, int]:
    """Make a junction of each near miss, and count the ends so joined. No vertex moves."""
    xy = np.column_stack(projection.to_metres(*segments.points.T))
    missing_node, target, along_m = _find_near_misses(segments, xy)
    if not len(target):
        return segments, 0
    segments, met_node = _open_junctions(segments, xy, target, along_m)
    merged = components(missing_node, met_node, segments.node.max() + 1)
    return segments._replace(node=merged[segments.node]), len(np.unique(missing_node))


def _find_near_misses(segments: Lines, xy: Floats) -> tuple[Ints, Ints, Floats]:
    """Return each end node that misses a segment, that segment, and how far along it.

    Unless it touches the segment, the end must be a dead end or cut off from it altogether. An
    end where the road goes on, near a road that can be reached another way, is a flyover.
    """
    ends = segments.ends
    end_nodes = segments.node[ends]
    nodes, first, ways_out = np.unique(end_nodes, return_index=True, return_counts=True)
    piece = components(end_nodes[:, 0], end_nodes[:, 1], nodes[-1] + 1)
    lines = shapely.linestrings(xy, indices=segments.line)
    points = shapely.points(xy[ends.ravel()[first]])
    # The tip of a stub is near the roads that the stub leaves.
    dead_end = (ways_out == 1) & (shapely.length(lines)[first // 2] > 2 * NEAR_MISS_M)

    reach = shapely.box(*(shapely.bounds(points) + NEAR_MISS_M * np.array([-1, -1, 1, 1])).T)
    end, target = shapely.STRtree(lines).query(reach)
    apart = (end_nodes[target] != nodes[end, None]).all(axis=1)
    end, target = end[apart], target[apart]
    loose = dead_end[end] | (piece[nodes[end]] != piece[end_nodes[target, 0]])
    near = shapely.distance(points[end], lines[target]) <= np.where(loose, NEAR_MISS_M, _TOUCH_M)
    end, target = end[near], target[near]
    return nodes[end], target, shapely.line_locate_point(lines[target], points[end])


def _open_junctions(
    segments: Lines, xy: Floats, target: Ints, along_m: Floats
) -> tuple[Lines, Ints]:
    """Cut the targets so far along them, and return the node at each such place.

    A place close to the target's end is that end, and places close together are one.
    """
    travelled_m = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(xy, axis=0).T))])
    first, last = segments.ends[target].T
    remaining_m = travelled_m[last] - travelled_m[first] - along_m
    met_node = segments.node[np.where(along_m <= remaining_m, first, last)]
    inner = np.minimum(along_m, remaining_m) > NEAR_MISS_M

    cut = number_pairs(target[inner], along_m[inner], within=NEAR_MISS_M)
    cut_m = np.full(len(np.unique(cut)), np.inf)
    np.minimum.at(cut_m, cut, (travelled_m[first] + along_m)[inner])
    new_nodes = segments.node.max() + 1 + np.arange(len(cut_m))
    met_node[inner] = new_nodes[cut]

    before = np.searchsorted(travelled_m, cut_m)
    points = np.column_stack([np.interp(cut_m, travelled_m, axis) for axis in segments.points.T])
    opened = Lines(
        np.insert(segments.line, before, segments.line[before]),
        np.insert(segments.node, before, new_nodes),
        np.insert(segments.source, before, segments.source[before]),
        np.insert(segments.points, before, points, axis=0),
    )
    return opened.cut(opened.node > segments.node.max()), met_node
