"""Neighbour searches among trips, pruned by a tree of bounding boxes.

No search keeps a list of neighbours, and each skips whatever can no longer change its answer.
Trips are named by their slot in the tree. Each kernel unpacks the tree once: taking an array out
of it counts a reference, and threads that do so in their inner loops stall each other.
"""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tripshed.core.arrays import Floats, Ints, slices
from tripshed.core.components import root
from tripshed.core.kernels import inlined, kernel
from tripshed.core.workers import Workers
from tripshed.patterns.distance import (
    DIRECTION,
    LENGTH,
    START,
    Metric,
    bound,
    measure,
    points_of,
    to_blocks,
)
from tripshed.patterns.lanes import LANES, Constants
from tripshed.patterns.search import NONE, Band, NeighbourSearch, merge_groups

# How much of a shift in one quarter of a path shows in the distance. Only speed depends on it.
_SHIFT_PER_QUARTER = 0.15
_TRIPS_A_TASK = 1024
_FIRST_LOOK_LEAVES = 2
MIXED = -2

# A heap of the nodes still to visit, each after the least distance to any trajectory in it.
Walk: TypeAlias = list[tuple[Any, int]]


class BoxTree(NamedTuple):
    """Similar trajectories share a leaf. Leaves are numbered first, then each level up to the root.

    Attributes:
        order: The row that each slot holds. Leaf `n` has the slots from `n * LANES`.
        trajectories: The trajectories to search from: by default, the one in each slot.
        leaves: The trajectory in each slot, as (leaf, column, lane).
        boxes: The boxes around the children of each branch, as (branch, column, lane).
        children: The children of branch `n` are the nodes from `children[n]` to `children[n + 1]`.
        constants: The metric.
    """

    order: Ints
    trajectories: Floats
    leaves: Floats
    boxes: Floats
    children: Ints
    constants: Constants


class Groups(NamedTuple):
    """The group of each slot and node: `NONE` without a core, `MIXED` with cores of several."""

    total: int
    of_slot: Ints
    of_node: Ints


class Cores(NamedTuple):
    """The core degree, ε_min and ε_max in each slot, and the greatest of each in each node."""

    of_slot: Floats
    of_node: Floats


class TreeSearch(NeighbourSearch):
    """The exact neighbour search among trajectories, in memory proportional to their number.

    With `queries`, the `slots` that are searched from are rows of those trajectories instead.
    """

    def __init__(
        self,
        trajectories: Floats,
        metric: Metric,
        workers: Workers,
        weights: Floats | Ints | None = None,
        *,
        queries: Floats | None = None,
    ) -> None:
        tree = build_tree(trajectories, metric)
        self.metric, self.rows, self.trajectories = metric, tree.order, tree.trajectories
        self.weights = (
            np.ones(len(trajectories)) if weights is None else weights[self.rows].astype(float)
        )
        # A tie goes to the cluster that starts further west, whatever the order of the rows.
        self.tie_keys = self.trajectories[:, 0].astype(float)
        self._tree = tree if queries is None else tree._replace(trajectories=queries)
        self._workers = workers

    def densities(self, bands: list[Band], enough: float, slots: Ints) -> Floats:
        """Walk outwards from each trip, and stop as soon as it has enough."""
        return self._each(_densities, slots, self.weights, np.array(bands), enough)

    def connect(self, eps_max: float, groups: Ints, new: Ints) -> Ints:
        """Join the new cores to their nearest neighbours first, which leaves little to search."""
        groups = self._join(eps_max, groups, new, _FIRST_LOOK_LEAVES)
        # A link can be found from either end, so the largest group need not search.
        largest = np.bincount(groups[groups != NONE], minlength=1).argmax()
        rest = np.flatnonzero((groups != NONE) & (groups != largest))
        return self._join(eps_max, groups, rest, len(self._tree.leaves))

    def borders(
        self, bands: list[Band], groups: Ints, degrees: Floats, slots: Ints, *, weakest: bool
    ) -> Floats:
        """Walk outwards from each trip, past the boxes that cannot raise a degree."""
        of_slot = np.column_stack([degrees, np.array(bands)[groups]])
        of_slot[groups == NONE] = 0
        cores = Cores(of_slot, over_nodes(np.maximum, of_slot))
        return self._each(_borders, slots, _over_tree(groups), cores, weakest)

    def _join(self, eps_max: float, groups: Ints, slots: Ints, patience: int) -> Ints:
        if not len(slots):
            return groups
        pairs = self._each(_links, slots, eps_max, _over_tree(groups), patience)
        return merge_groups(groups, *pairs.T)

    def _each(self, search: Callable[..., Any], slots: Ints, *shared: object) -> NDArray[Any]:
        tasks = [slots[rows] for rows in slices(max(len(slots), 1), _TRIPS_A_TASK)]
        return np.concatenate(self._workers.map(search, tasks, self._tree, *shared))


def nearest_trajectories(
    probes: Floats, trajectories: Floats, metric: Metric
) -> tuple[Ints, Floats]:
    """Return the row of the trajectory nearest each probe, and the distance.

    One exact copy of a probe is passed over, so that a trip is never its own neighbour.
    """
    return _nearest(build_tree(trajectories, metric), np.ascontiguousarray(probes))


def build_tree(trajectories: Floats, metric: Metric) -> BoxTree:
    """Index one or more trajectories."""
    order = _similar_together(trajectories, metric)
    trajectories = trajectories[order]
    leaves = to_blocks(trajectories)
    low, high = leaves.min(axis=2), leaves.max(axis=2)
    boxes: list[Floats] = []
    children, first = [], 0
    while not boxes or len(low) > 1:
        starts = np.arange(0, len(low), LANES)
        boxes.append(to_blocks(np.hstack([low, high])))
        children.append(first + starts)
        first += len(low)
        low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    branches = np.concatenate(boxes), np.concatenate([*children, [first]])
    return BoxTree(order, trajectories, leaves, *branches, metric.constants(trajectories))


def over_nodes(extreme: np.ufunc, by_slot: NDArray[Any]) -> NDArray[Any]:
    """Return for each node the `np.minimum` or `np.maximum` of a value over its slots."""
    levels = [by_slot]
    while len(levels) < 3 or len(levels[-1]) > 1:
        levels.append(extreme.reduceat(levels[-1], np.arange(0, len(levels[-1]), LANES)))
    return np.concatenate(levels[1:])


def _over_tree(of_slot: Ints) -> Groups:
    total = int(of_slot.max()) + 1
    highest = over_nodes(np.maximum, of_slot)
    lowest = over_nodes(np.minimum, np.where(of_slot == NONE, total, of_slot))
    return Groups(total, of_slot, np.where(lowest < highest, MIXED, highest))


def _similar_together(trajectories: Floats, metric: Metric) -> Ints:
    """Halve the trajectories repeatedly, each time across the feature in which they vary most."""
    space, time, direction = metric.weights
    scale_m = metric.scale_m + metric.per_length * np.median(trajectories[:, LENGTH])
    parts = np.array_split(points_of(trajectories), 4, axis=2)
    quarters = np.stack([part.mean(axis=2) for part in parts], axis=2).reshape(
        len(trajectories), -1
    )
    features = np.vstack(
        [
            quarters.T * (_SHIFT_PER_QUARTER * space / scale_m),
            trajectories[:, START] * 2 * time,
            trajectories[:, DIRECTION] * 2 * direction,
        ]
    )
    order = np.arange(len(trajectories))
    size = LANES << int(np.ceil(np.log2(max(len(trajectories) / LANES, 1))))
    while size > LANES:
        whole = len(order) // size * size
        _halve(features, order[:whole].reshape(-1, size), size // 2)
        _halve(features, order[None, whole:], size // 2)
        size //= 2
    return order


def _halve(features: Floats, groups: Ints, half: int) -> None:
    """Reorder each group so that its first `half` members are the lowest in its widest feature."""
    if len(groups) and groups.shape[1] > half:
        some = groups[:, :: max(half // 32, 1)]
        widest = features[:, some].var(axis=2).argmax(axis=0)
        halves = np.argpartition(features[widest[:, None], groups], half, axis=1)
        groups[:] = np.take_along_axis(groups, halves, axis=1)


@inlined
def _start_walk(leaves: int, branches: int) -> Walk:
    """Begin at the root."""
    return [(0.0, leaves + branches - 1)]


@kernel
def _queue_children(walk: Walk, first: int, end: int, bounds: Floats, reach: float) -> None:
    """Add those of the nodes `first:end` whose lower bounds are within reach."""
    for child in range(first, end):
        if bounds[child - first] <= reach:
            heappush(walk, (np.float64(bounds[child - first]), child))


@inlined
def _filled_lanes(trips: int, leaf: int) -> int:
    """Return the number of trajectories in a leaf. Only the last can be short."""
    return min(LANES, trips - leaf * LANES)


@inlined
def _nearness(distance: float, band: Band) -> float:
    if band.eps_min == band.eps_max:
        return 1.0 if distance <= band.eps_max else 0.0
    return min(max((band.eps_max - distance) / (band.eps_max - band.eps_min), 0.0), 1.0)


@kernel
def _densities(tree: BoxTree, weights: Floats, bands: Floats, enough: float, slots: Ints) -> Floats:
    """Return what `NeighbourSearch.densities` does."""
    found = np.empty((len(slots), 2))
    order, trajectories, leaves, boxes, children, constants = tree
    lanes = np.empty(LANES, np.float32)
    near, weight = np.empty(len(order) + 1), np.empty(len(order) + 1)
    for place in range(len(slots)):
        slot, level, count, density = slots[place], len(bands) - 1, 0, 0.0
        band = Band(bands[level, 0], bands[level, 1])
        walk = _start_walk(len(leaves), len(boxes))
        while walk and level >= 0:
            nearest, node = heappop(walk)
            if nearest > band.eps_max:
                break
            if node >= len(leaves):
                branch = node - len(leaves)
                bound(trajectories, slot, boxes, branch, constants, lanes)
                _queue_children(walk, children[branch], children[branch + 1], lanes, band.eps_max)
                continue
            measure(trajectories, slot, leaves, node, constants, lanes)
            counted = count
            for lane in range(_filled_lanes(len(order), node)):
                near[count], weight[count] = lanes[lane], weights[node * LANES + lane]
                count += lanes[lane] <= band.eps_max
            for neighbour in range(counted, count):
                density += _nearness(near[neighbour], band) * weight[neighbour]
            # With enough under this band, count the neighbours so far under the next tighter one.
            while density >= enough and level >= 0:
                level -= 1
                band = Band(bands[level, 0], bands[level, 1])
                counted, count, density = count, 0, 0.0
                for neighbour in range(counted):
                    near[count], weight[count] = near[neighbour], weight[neighbour]
                    density += _nearness(near[count], band) * weight[count]
                    count += near[count] <= band.eps_max
        found[place, 0], found[place, 1] = level + 1, density if level >= 0 else enough
    return found


@kernel
def _links(tree: BoxTree, eps_max: float, groups: Groups, patience: int, slots: Ints) -> Ints:
    """Return pairs of groups that these cores join, each looking into `patience` leaves at most."""
    parents = np.arange(groups.total)
    joined = np.empty((groups.total, 2), np.int64)
    joins = 0
    order, trajectories, leaves, boxes, children, constants = tree
    lanes = np.empty(LANES, np.float32)
    for slot in slots:
        mine, looks = root(parents, groups.of_slot[slot]), 0
        walk = _start_walk(len(leaves), len(boxes))
        while walk and looks < patience:
            _, node = heappop(walk)
            group = groups.of_node[node]
            if group == NONE or (group != MIXED and root(parents, group) == mine):
                continue
            if node >= len(leaves):
                branch = node - len(leaves)
                bound(trajectories, slot, boxes, branch, constants, lanes)
                _queue_children(walk, children[branch], children[branch + 1], lanes, eps_max)
                continue
            looks += 1
            measure(trajectories, slot, leaves, node, constants, lanes)
            for lane in range(_filled_lanes(len(order), node)):
                group = groups.of_slot[node * LANES + lane]
                if group != NONE and lanes[lane] <= eps_max:
                    theirs = root(parents, group)
                    if theirs != mine:
                        parents[theirs] = mine
                        joined[joins, 0], joined[joins, 1] = mine, theirs
                        joins += 1
    return joined[:joins].copy()


@kernel
def _borders(tree: BoxTree, groups: Groups, cores: Cores, weakest: bool, slots: Ints) -> Floats:
    """Return what `NeighbourSearch.borders` does."""
    found = [0.0][:0]
    held = np.zeros(groups.total)
    met = np.empty(groups.total, np.int64)
    order, trajectories, leaves, boxes, children, constants = tree
    lanes = np.empty(LANES, np.float32)
    for slot in slots:
        meetings = 0
        walk = _start_walk(len(leaves), len(boxes))
        while walk:
            nearest, node = heappop(walk)
            group = groups.of_node[node]
            band = Band(cores.of_node[node, 1], cores.of_node[node, 2])
            hope = min(cores.of_node[node, 0], _nearness(nearest, band))
            if hope == 0 or (not weakest and group != MIXED and hope <= held[group]):
                continue
            if node >= len(leaves):
                branch = node - len(leaves)
                bound(trajectories, slot, boxes, branch, constants, lanes)
                _queue_children(walk, children[branch], children[branch + 1], lanes, band.eps_max)
                continue
            measure(trajectories, slot, leaves, node, constants, lanes)
            for lane in range(_filled_lanes(len(order), node)):
                core = node * LANES + lane
                band = Band(cores.of_slot[core, 1], cores.of_slot[core, 2])
                degree = min(cores.of_slot[core, 0], _nearness(lanes[lane], band))
                if degree > 0:
                    group = groups.of_slot[core]
                    if held[group] == 0:
                        held[group], met[meetings] = degree, group
                        meetings += 1
                    held[group] = min(held[group], degree) if weakest else max(held[group], degree)
        for group in met[:meetings]:
            for value in (float(slot), float(group), held[group]):
                found.append(value)
            held[group] = 0
    return np.array(found).reshape(-1, 3)


@kernel
def _nearest(tree: BoxTree, probes: Floats) -> tuple[Ints, Floats]:
    order, _, leaves, boxes, children, constants = tree
    rows, distances = np.zeros(len(probes), np.int64), np.empty(len(probes))
    lanes = np.empty(LANES, np.float32)
    for probe in range(len(probes)):
        best, met_itself = np.inf, False
        walk = _start_walk(len(leaves), len(boxes))
        while walk and walk[0][0] < best:
            node = heappop(walk)[1]
            branch = node - len(leaves)
            if branch >= 0:
                bound(probes, probe, boxes, branch, constants, lanes)
                for lane in range(children[branch + 1] - children[branch]):
                    if lanes[lane] < best:
                        heappush(walk, (np.float64(lanes[lane]), children[branch] + lane))
                continue
            measure(probes, probe, leaves, node, constants, lanes)
            for lane in range(_filled_lanes(len(order), node)):
                if lanes[lane] == 0 and not met_itself:
                    met_itself = True
                elif lanes[lane] < best:
                    best, rows[probe] = np.float64(lanes[lane]), order[node * LANES + lane]
        distances[probe] = best
    return rows, distances
