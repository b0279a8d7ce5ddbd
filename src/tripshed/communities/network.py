"""Roads weighted by trips (Liu et al. 2022, section 4.1), and the scores of a partition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from tripshed.communities.graph import Edges, Graph, Matrix, pieces, sum_by
from tripshed.communities.options import CommunityOptions
from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.roads.network import Network
from tripshed.roads.zones import Zones
from tripshed.trips.trips import Trips

# In a grid a segment meets 6 others, and 16 reaches about a block beyond them.
_BESIDE = 6
_CLOSE_BY = 16
_SMOOTHING_STEPS = 8
_LOCAL_SHARE = 0.8
FRAGMENT_SHARE = 0.01


class Ends(NamedTuple):
    """So many trips from one vertex to another. A pair may appear more than once."""

    origin: Ints
    dest: Ints
    trips: Ints

    def where(self, kept: Bools) -> "Ends":
        """Return the pairs where the mask holds."""
        return Ends(self.origin[kept], self.dest[kept], self.trips[kept])

    def strength(self, vertices: int) -> Floats:
        """Return the trip ends at each vertex."""
        return sum_by(self.origin, self.trips, vertices) + np.bincount(
            self.dest, self.trips, vertices
        )

    def between(self, labels: Ints) -> "Ends":
        """Return the same trips between the communities of their ends."""
        return Ends(labels[self.origin], labels[self.dest], self.trips)

    def matrix(self, vertices: int) -> Matrix:
        """Return the trips from each vertex to each, in that direction."""
        pairs = self.origin, self.dest
        return sparse.csr_array((self.trips.astype(float), pairs), shape=(vertices, vertices))


@dataclass(frozen=True)
class FlowNetwork:
    """Segments, and the trips that have both ends among them.

    Attributes:
        rows: The row of the network that each vertex stands for.
        adjacency: Which of them meet.
        contiguous: The adjacencies that can hold a community together.
        border: What it counts for to part each pair of neighbours.
        ends: The trips, between vertices.
        first_half: How many of each pair's trips fell in the first of two random halves.
    """

    rows: Ints
    adjacency: Matrix
    contiguous: Matrix
    border: Matrix
    ends: Ends
    first_half: Ints

    @classmethod
    def embed(
        cls, network: Network, trips: Trips, located: tuple[Ints, Ints], options: CommunityOptions
    ) -> Self:
        """Put the trips whose ends are both `located` on the network."""
        origin, dest = (rows.astype(np.int32) for rows in located)
        matched = (origin >= 0) & (dest >= 0) & (trips.counts > 0)
        ends = Ends(origin, dest, trips.counts).where(matched)
        contiguous = border = network.adjacency
        if not isinstance(network, Zones) and len(network) > _CLOSE_BY:
            border, local = _surroundings(contiguous, np.column_stack(network.centres))
            contiguous = local if options.contiguity == "local" else contiguous
        if options.contiguity == "trips":
            flows = ends.matrix(len(network))
            contiguous = contiguous.multiply((flows + flows.T) > 0)
        first_half = _halve(trips, options.seed)[matched]
        return cls(np.arange(len(network)), network.adjacency, contiguous, border, ends, first_half)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def trips(self) -> int:
        """The number of trips."""
        return int(self.ends.trips.sum())

    def islands(self) -> Ints:
        """Number the connected pieces."""
        return pieces(Edges.of(self.contiguous), np.zeros(len(self), np.int32))

    def unconstrained(self) -> Self:
        """Return the same area with every adjacency able to hold a community together."""
        return replace(self, contiguous=self.adjacency)

    def without_fragments(self, min_segments: int) -> Self:
        """Leave out each piece that is too small for a community or that no trip stays within.

        A piece with `FRAGMENT_SHARE` of the trip ends, such as an airport, stays even so.
        """
        island = self.unconstrained().islands()
        between = self.ends.between(island)
        ends = between.strength(island.max() + 1)
        lived_in = between.where(between.origin == between.dest).strength(len(ends)) > 0
        large = np.bincount(island) >= min_segments
        kept = (large & lived_in) | (ends > FRAGMENT_SHARE * ends.sum())
        # Where neighbours must share a trip, a segment with none is a piece of its own.
        piece = self.islands()
        visited = np.bincount(piece, self.ends.strength(len(self))) > 0
        return self.parts(np.where(kept[island] & visited[piece], 0, -1), 1)[0]

    def parts(self, labels: Ints, count: int) -> list[Self]:
        """Return the area of each community from 0 up to `count`."""
        between = self.ends.between(labels)
        members = _members(labels, count)
        internal = _members(np.where(between.origin == between.dest, between.origin, -1), count)
        place = np.zeros(len(self), np.int32)
        for vertices in members:
            place[vertices] = np.arange(len(vertices))
        origin, dest, trips = self.ends.between(place)
        return [
            replace(
                self,
                rows=self.rows[vertices],
                adjacency=self.adjacency[vertices][:, vertices],
                contiguous=self.contiguous[vertices][:, vertices],
                border=self.border[vertices][:, vertices],
                ends=Ends(origin[pairs], dest[pairs], trips[pairs]),
                first_half=self.first_half[pairs],
            )
            for vertices, pairs in zip(members, internal, strict=True)
        ]

    def halves(self) -> tuple[Self, Self]:
        """Return the same segments with each half of the trips."""
        second_half = self.ends.trips - self.first_half
        return self._with_counts(self.first_half), self._with_counts(second_half)

    def _with_counts(self, count: Ints) -> Self:
        ends = self.ends._replace(trips=count).where(count > 0)
        return replace(self, ends=ends, first_half=ends.trips)

    def graph(self, resolution: float = 1.0, boundary_cost: float = 0.0) -> Graph:
        """Return modularity, less a cost for each pair of neighbours parted, as an objective."""
        flows, strength = self.ends.matrix(len(self)), self.ends.strength(len(self))
        links = flows + flows.T
        if boundary_cost:
            links = links + boundary_cost * _chance_along(self.border, strength)
        return Graph.of(links, Edges.of(self.contiguous), strength, resolution)


def _members(labels: Ints, count: int) -> Sequence[Ints]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(count + 1)))[1:-1]


def _chance_along(border: Matrix, strength: Floats) -> Matrix:
    """Scale a border by what a detour could catch by luck: the root of the trips on a segment.

    Mostly that is the number nearby. The rest is the area's mean, so empty streets are not free.
    """
    nearby, weight = strength, 1 + border.sum(axis=1)
    for _ in range(_SMOOTHING_STEPS):
        nearby = (nearby + border @ nearby) / weight
    trips = (_LOCAL_SHARE * nearby + (1 - _LOCAL_SHARE) * strength.mean()) / 2
    each_side = sparse.diags_array(trips**0.25)
    return each_side @ border @ each_side


def _halve(trips: Trips, seed: int) -> Ints:
    """Return how many of each row's trips fall in the first half."""
    drawn = np.random.default_rng(seed).binomial(trips.counts, 0.5)
    return np.where(trips.counts == 1, trips.lots(seed) < 0.5, drawn)


def _surroundings(adjacency: Matrix, centres: Floats) -> tuple[Matrix, Matrix]:
    """Return the weights of a border, and the adjacencies between segments that are close by.

    A freeway has few junctions, so on the road graph alone it crosses another community for free
    and can tie two far blobs together. So a border also counts the streets beside a segment, and
    a link that leaps over other streets holds only where the network would fall apart without it.
    """
    size = len(centres)
    nearest = KDTree(centres).query(centres, _CLOSE_BY + 1)[1]

    def within(count: int) -> Matrix:
        starts = np.arange(size + 1) * (count + 1)
        entries = np.ones(starts[-1]), nearest[:, : count + 1].ravel(), starts
        one_way = sparse.csr_array(entries, shape=adjacency.shape)
        return one_way + one_way.T

    lengths = adjacency.tocoo(copy=True)
    lengths.data = 1 + np.linalg.norm(centres[lengths.row] - centres[lengths.col], axis=1)
    needed = minimum_spanning_tree(lengths)
    local = adjacency.multiply((within(_CLOSE_BY) + needed + needed.T) > 0)
    return adjacency / 2 + within(_BESIDE) / 4, local


def modularity(ends: Ends, labels: Ints) -> float:
    """Return Q (Liu et al. 2022, equation 1), or 0 where there are no trips."""
    return float(contributions(ends, labels).sum())


def contributions(ends: Ends, labels: Ints) -> Floats:
    """Return the share of all trips that each community keeps, less what chance would give it."""
    origin, dest, count = ends.between(labels)
    kept = np.bincount(origin, count * (origin == dest), labels.max() + 1)
    return np.asarray(kept / max(count.sum(), 1) - np.square(_shares(ends, labels)))


def chance_variance(ends: Ends, labels: Ints) -> float:
    """Return the variance of Q if a trip's destination had nothing to do with its origin."""
    shares = _shares(ends, labels)
    expected = np.square(shares).sum()
    spread = expected + expected**2 - 2 * np.power(shares, 3).sum()
    return float(max(spread, 0) / max(ends.trips.sum(), 1))


def describe_communities(ends: Ends, labels: Ints) -> pd.DataFrame:
    """Return the size, trips, AF index and self-containment of each community, numbered from 0.

    The paper gives the AF index no formula. Internal trip ends per segment that has any is
    inferred from its words and its range.
    """
    count = labels.max() + 1
    between = ends.between(labels)
    internal_ends = ends.where(between.origin == between.dest).strength(len(labels))
    internal, strength = np.bincount(labels, internal_ends), between.strength(count)
    return pd.DataFrame(
        {
            "segments": np.bincount(labels),
            "trips": (strength - internal / 2).astype(np.int64),
            "internal_trips": (internal / 2).astype(np.int64),
            "af_index": internal / np.maximum(np.bincount(labels, internal_ends > 0), 1),
            "self_containment": internal / np.maximum(strength, 1),
        }
    )


def describe_level(area: FlowNetwork, labels: Ints) -> dict[str, float]:
    """Return the scores of a whole partition."""
    each = describe_communities(area.ends, labels)
    one, other = area.adjacency.nonzero()
    return {
        "communities": len(each),
        "modularity": modularity(area.ends, labels),
        "self_containment": float(each["internal_trips"].sum() / area.trips),
        "cut_share": float((labels[one] != labels[other]).sum() / max(len(one), 1)),
        "af_max": float(each["af_index"].max()),
        "af_min": float(each["af_index"].min()),
        "af_mean": float(each["af_index"].mean()),
    }


def _shares(ends: Ends, labels: Ints) -> Floats:
    """Return each community's share of the trip ends."""
    strength = np.bincount(labels, ends.strength(len(labels)))
    return np.asarray(strength / max(strength.sum(), 1))
