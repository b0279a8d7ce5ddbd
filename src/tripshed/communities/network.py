"""The weighted, spatially embedded network that SCMiner divides (Liu et al. 2022, section 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

from tripshed.communities.flows import (
    Flows,
    chance_variance,
    draw_sample,
    infer_trip_weight,
    modularity_terms,
)
from tripshed.communities.graph import Edges, Graph, Matrix, components
from tripshed.communities.options import SCMinerOptions
from tripshed.core.arrays import Floats, Ints
from tripshed.core.errors import UnsuitableTripsError

# In a grid a segment meets 6 others, and 16 reaches about a block beyond them.
_LOCAL_NEIGHBOURS = 16
_SMOOTHING_STEPS = 8
_LOCAL_SHARE = 0.8
# A component with more than this share of the trip ends, such as an airport, is never a fragment.
_FRAGMENT_SHARE = 0.01


@dataclass(frozen=True)
class FlowNetwork:
    """Segments or zones as vertices, their adjacency, and the trips among them.

    The search knows the null model only through `objective`, `excess` and `excess_variance`.
    A subclass that overrides those three searches against another one.

    Attributes:
        rows: The row of the input that each vertex stands for.
        adjacency: Which vertices meet.
        contiguity: The adjacencies that can hold a community together.
        border: The length of border between each pair of neighbours, in adjacencies.
        flows: The trips between vertices, in numbers of observed trips.
        first_half: The part of each flow that fell in the first of two random halves.
        trip_weight: The input's weight for one observed trip.
    """

    rows: Ints
    adjacency: Matrix
    contiguity: Matrix
    border: Matrix
    flows: Flows
    first_half: Floats
    trip_weight: float

    @classmethod
    def embed(
        cls,
        flows: Flows,
        adjacency: Matrix,
        options: SCMinerOptions,
        centres: Floats | None = None,
        draws: Floats | None = None,
    ) -> Self:
        """Put flows on a symmetric adjacency, leaving out those with an end at vertex -1.

        Args:
            flows: The trips, with weights at any scale.
            adjacency: True where two vertices meet.
            options: The rules of contiguity and borders, and the seed of the halves.
            centres: The x and y of each road segment's middle. Zones need none.
            draws: A number in [0, 1) for each flow, which decides the half of a single trip.
        """
        size = adjacency.shape[0]
        trip_weight = options.trip_weight or infer_trip_weight(flows, size)
        trips, first_half, trip_weight = draw_sample(flows, trip_weight, options.seed, draws)
        matched = (flows.origin >= 0) & (flows.dest >= 0) & (trips > 0)
        flows = Flows(flows.origin.astype(np.int32), flows.dest.astype(np.int32), trips)
        flows = flows.where(matched)

        contiguity = border = adjacency
        if centres is not None and size > _LOCAL_NEIGHBOURS:
            # A freeway has few junctions, so on the road graph alone it would cross another
            # community at no cost, and could tie two distant parts together.
            nearest = KDTree(centres).query(centres, _LOCAL_NEIGHBOURS + 1)[1]
            if options.border_neighbours:
                border = adjacency / 2 + _neighbour_matrix(nearest, options.border_neighbours) / 4
            if options.contiguity == "local":
                contiguity = _local_adjacency(adjacency, centres, nearest)
        if options.contiguity == "trips":
            directed = flows.matrix(size)
            contiguity = adjacency.multiply((directed + directed.T) > 0)
        rows = np.arange(size)
        return cls(rows, adjacency, contiguity, border, flows, first_half[matched], trip_weight)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def trips(self) -> float:
        """The number of observed trips."""
        return float(self.flows.trips.sum())

    @property
    def weighted_flows(self) -> Flows:
        """The flows at the scale of the input."""
        return self.flows._replace(trips=self.flows.trips * self.trip_weight)

    def objective(self, resolution: float = 1.0, boundary_cost: float = 0.0) -> Graph:
        """Return the graph whose objective is modularity, less a cost for each unit of border."""
        directed, strength = self.flows.matrix(len(self)), self.flows.strength(len(self))
        links = directed + directed.T
        if boundary_cost:
            links = links + boundary_cost * _scaled_by_traffic(self.border, strength)
        return Graph.of(links, Edges.of(self.contiguity), strength, resolution)

    def excess(self, labels: Ints) -> Floats:
        """Return the share of trips that each community keeps, less the null model's share."""
        return modularity_terms(self.flows, labels)

    def excess_variance(self, labels: Ints) -> float:
        """Return the variance of the total `excess` under the null model."""
        return chance_variance(self.flows, labels)

    def modularity(self, labels: Ints) -> float:
        """Return Q, the total `excess`."""
        return float(self.excess(labels).sum())

    def components(self) -> Ints:
        """Number the connected components from 0."""
        return components(Edges.of(self.contiguity), np.zeros(len(self), np.int32))

    def with_any_contiguity(self) -> Self:
        """Return the same network with every adjacency able to hold a community together."""
        return replace(self, contiguity=self.adjacency)

    def without_fragments(self, min_segments: int) -> Self:
        """Leave out each component that is too small for a community or has no internal trip.

        Raises:
            UnsuitableTripsError: No trip is left.
        """
        component = self.with_any_contiguity().components()
        between = self.flows.between(component)
        ends = between.strength(component.max() + 1)
        has_internal = between.where(between.origin == between.dest).strength(len(ends)) > 0
        large = np.bincount(component) >= min_segments
        kept = (large & has_internal) | (ends > _FRAGMENT_SHARE * ends.sum())
        # Where neighbours must share a trip, a segment with none is a component of its own.
        contiguous = self.components()
        visited = np.bincount(contiguous, self.flows.strength(len(self))) > 0
        rest = self.subnetworks(np.where(kept[component] & visited[contiguous], 0, -1), 1)[0]
        if not rest.trips:
            raise UnsuitableTripsError(
                "No trip has both ends on a connected part of the network that is large enough "
                "for a community. Give more trips, lower --min-segments or pass `--keep-fragments`."
            )
        return rest

    def subnetworks(self, labels: Ints, count: int) -> list[Self]:
        """Return each community from 0 up to `count`, with its internal trips."""
        between = self.flows.between(labels)
        members = _members(labels, count)
        internal = _members(np.where(between.origin == between.dest, between.origin, -1), count)
        position = np.zeros(len(self), np.int32)
        for vertices in members:
            position[vertices] = np.arange(len(vertices))
        origin, dest, trips = self.flows.between(position)
        return [
            replace(
                self,
                rows=self.rows[vertices],
                adjacency=self.adjacency[vertices][:, vertices],
                contiguity=self.contiguity[vertices][:, vertices],
                border=self.border[vertices][:, vertices],
                flows=Flows(origin[pairs], dest[pairs], trips[pairs]),
                first_half=self.first_half[pairs],
            )
            for vertices, pairs in zip(members, internal, strict=True)
        ]

    def halves(self) -> tuple[Self, Self]:
        """Return the same vertices with each half of the trips."""
        second_half = self.flows.trips - self.first_half
        return self._with_trips(self.first_half), self._with_trips(second_half)

    def _with_trips(self, trips: Floats) -> Self:
        flows = self.flows._replace(trips=trips).where(trips > 0)
        return replace(self, flows=flows, first_half=trips[trips > 0])


def _members(labels: Ints, count: int) -> Sequence[Ints]:
    """Return the positions of each label from 0 up to `count`."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(count + 1)))[1:-1]


def _scaled_by_traffic(border: Matrix, strength: Floats) -> Matrix:
    """Scale a border by the square root of the trips on a segment, as sampling noise grows.

    Most of that number is a local average. The rest is the overall mean, so that a border along
    empty streets still has a cost.
    """
    nearby, weight = strength, 1 + border.sum(axis=1)
    for _ in range(_SMOOTHING_STEPS):
        nearby = (nearby + border @ nearby) / weight
    trips = (_LOCAL_SHARE * nearby + (1 - _LOCAL_SHARE) * strength.mean()) / 2
    each_side = sparse.diags_array(trips**0.25)
    return each_side @ border @ each_side


def _neighbour_matrix(nearest: Ints, count: int) -> Matrix:
    """Return 1 where one vertex is among the `count` nearest of the other, and 2 if both are."""
    size = len(nearest)
    starts = np.arange(size + 1) * (count + 1)
    entries = np.ones(starts[-1]), nearest[:, : count + 1].ravel(), starts
    one_way = sparse.csr_array(entries, shape=(size, size))
    return one_way + one_way.T


def _local_adjacency(adjacency: Matrix, centres: Floats, nearest: Ints) -> Matrix:
    """Keep the adjacencies between near neighbours, and those that the network needs to connect."""
    lengths = adjacency.tocoo(copy=True)
    lengths.data = 1 + np.linalg.norm(centres[lengths.row] - centres[lengths.col], axis=1)
    needed = minimum_spanning_tree(lengths)
    close = _neighbour_matrix(nearest, _LOCAL_NEIGHBOURS)
    return adjacency.multiply((close + needed + needed.T) > 0)
