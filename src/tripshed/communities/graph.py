"""The graph that the search works on, and the ways to regroup its vertices."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from tripshed.core.arrays import Floats, Ints
from tripshed.core.kernels import kernel

Matrix: TypeAlias = Any
"""A symmetric `scipy.sparse.csr_array` with a row for each vertex."""


class Edges(NamedTuple):
    """Symmetric edges without loops: vertex `v` reaches `to[start[v]:start[v + 1]]`."""

    start: Ints
    to: Ints
    weight: Floats

    @classmethod
    def of(cls, matrix: Matrix) -> "Edges":
        """Take a matrix's entries off the diagonal."""
        rows = sparse.csr_array(matrix)
        edges = cls(
            rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.astype(float)
        )
        return _contract(edges, singletons(rows.shape[0]))


class Graph(NamedTuple):
    """An objective and a constraint.

    Two vertices in one community earn their link's weight and pay the product of their pulls.
    With trips for links, and strength times sqrt(γ / 2m) for pull, the sum is m times modularity,
    up to a constant. Every community must be connected by `near` edges.
    """

    links: Edges
    near: Edges
    pull: Floats

    @classmethod
    def of(cls, links: Matrix, near: Edges, strength: Floats, resolution: float = 1.0) -> "Graph":
        """Build the graph whose objective is modularity at this resolution."""
        pull = strength * np.sqrt(resolution / (strength.sum() or 1.0))
        return cls(Edges.of(links), near, pull)

    def merged(self, groups: Ints) -> "Graph":
        """Make a vertex of each group, numbered from 0. Partitions keep their quality."""
        return Graph(
            contract(self.links, groups),
            contract(self.near, groups),
            sum_by(groups, self.pull),
        )


def singletons(vertices: int) -> Ints:
    """Return the partition with each vertex on its own."""
    return np.arange(vertices, dtype=np.int32)


def sum_by(groups: Ints, weights: Floats | Ints, size: int = 0) -> Floats:
    """Return the total weight of each group, for at least `size` groups."""
    return np.asarray(np.bincount(groups, weights, size), np.float64)


def renumber(labels: Ints) -> Ints:
    """Number non-negative labels from 0 without gaps, keeping their order."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


def carry(labels: Ints, groups: Ints) -> Ints:
    """Return the label of each group, all of whose members share it."""
    carried = np.empty(groups.max() + 1, np.int32)
    carried[groups] = labels
    return carried


def plurality(groups: Ints, labels: Ints, weights: Floats) -> Ints:
    """Return the label with most weight in each group; of equal labels, the lowest."""
    tally = sparse.csr_array((weights, (groups, labels)))
    # SciPy's own argmax loops over the rows in Python.
    most = np.maximum.reduceat(tally.data, tally.indptr[:-1])
    winners = np.flatnonzero(tally.data == np.repeat(most, np.diff(tally.indptr)))
    return np.asarray(tally.indices[winners[np.searchsorted(winners, tally.indptr[:-1])]], np.int32)


def heaviest(groups: Ints, weights: Floats) -> Ints:
    """Return the member with most weight in each group."""
    return plurality(groups, singletons(len(groups)), weights)


def inside(edges: Edges, labels: Ints) -> Edges:
    """Keep the edges that stay within a community."""
    kept = np.repeat(labels, np.diff(edges.start)) == labels[edges.to]
    start = np.concatenate([[0], np.cumsum(kept)])[edges.start]
    return Edges(start, edges.to[kept], edges.weight[kept])


def pieces(near: Edges, labels: Ints) -> Ints:
    """Number the connected pieces of the communities, in the order of their first vertices."""
    return _pieces(near, labels.astype(np.int32))


def reconnect(near: Edges, labels: Ints, mass: Floats) -> Ints:
    """Leave each community its heaviest piece, and share out the others among their neighbours."""
    piece = pieces(near, labels)
    main = heaviest(renumber(carry(labels, piece)), sum_by(piece, mass))
    return grow(near, np.where(np.isin(piece, main), labels, -1))


def scatter_patches(near: Edges, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Grow connected patches around fewer vertices than there are, drawn by their weights."""
    lots = rng.exponential(size=len(weights)) / weights
    seeds = np.full(len(weights), -1)
    seeds[np.sort(np.argpartition(lots, count)[:count])] = np.arange(count)
    return grow(near, seeds)


def grow(near: Edges, labels: Ints) -> Ints:
    """Give each vertex labelled -1 the label that is fewest steps away, and number from 0.

    A piece of the graph that no label reaches becomes a community of its own.
    """
    grown = labels.astype(np.int32)
    _spread(near, grown)
    return grown if grown.min() >= 0 and np.bincount(grown).all() else pieces(near, grown)


def contract(edges: Edges, groups: Ints) -> Edges:
    """Sum the edges between each pair of groups, which are numbered from 0."""
    return _contract(edges, groups.astype(np.int32, copy=False))


@kernel
def _contract(edges: Edges, groups: Ints) -> Edges:
    count = 0
    first = np.full(len(groups), -1, np.int32)
    following = np.empty(len(groups), np.int32)
    for vertex in range(len(groups) - 1, -1, -1):
        following[vertex] = first[groups[vertex]]
        first[groups[vertex]] = vertex
        count = max(count, groups[vertex] + 1)

    start = np.zeros(count + 1, np.int64)
    to = np.empty(min(len(edges.to), count * count), np.int32)
    weight = np.empty(len(to), np.float64)
    slot = np.full(count, -1, np.int64)
    filled = 0
    for group in range(count):
        row_start = filled
        vertex = first[group]
        while vertex >= 0:
            for edge in range(edges.start[vertex], edges.start[vertex + 1]):
                other = groups[edges.to[edge]]
                if other == group:
                    continue
                if slot[other] < row_start:
                    slot[other] = filled
                    to[filled] = other
                    weight[filled] = 0.0
                    filled += 1
                weight[slot[other]] += edges.weight[edge]
            vertex = following[vertex]
        start[group + 1] = filled
    return Edges(start, to[:filled], weight[:filled])


@kernel
def _pieces(near: Edges, labels: Ints) -> Ints:
    piece = np.full(len(labels), -1, np.int32)
    stack = np.empty(len(labels), np.int32)
    count = 0
    for root in range(len(labels)):
        if piece[root] >= 0:
            continue
        piece[root] = count
        stack[0] = root
        height = 1
        while height:
            height -= 1
            vertex = stack[height]
            for edge in range(near.start[vertex], near.start[vertex + 1]):
                other = near.to[edge]
                if piece[other] < 0 and labels[other] == labels[root]:
                    piece[other] = count
                    stack[height] = other
                    height += 1
        count += 1
    return piece


@kernel
def _spread(near: Edges, labels: Ints) -> None:
    queue = np.empty(len(labels), np.int32)
    tail = 0
    for vertex in range(len(labels)):
        if labels[vertex] >= 0:
            queue[tail] = vertex
            tail += 1
    head = 0
    while head < tail:
        vertex = queue[head]
        head += 1
        for edge in range(near.start[vertex], near.start[vertex + 1]):
            other = near.to[edge]
            if labels[other] < 0:
                labels[other] = labels[vertex]
                queue[tail] = other
                tail += 1
