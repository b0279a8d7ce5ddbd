import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components, shortest_path

from tests.communities.cases import all_connected, graph_of, literal_modularity, networks
from tripshed.communities.graph import components, grow, plurality, reconnect, renumber
from tripshed.communities.search import absorb, absorb_small


@given(networks())
def test_merging_sums_the_flows_between_groups(network):
    flows, adjacency, labels, _ = network
    start, to, weight = graph_of(flows, adjacency).merged(labels).links
    member = np.eye(labels.max() + 1)[labels]
    expected = member.T @ flows @ member
    np.fill_diagonal(expected, 0)
    assert (sparse.csr_array((weight, to, start), expected.shape).toarray() == expected).all()


@given(networks())
def test_components_are_scipys_components(network):
    flows, adjacency, _, rng = network
    colour = rng.integers(3, size=len(flows))
    expected = connected_components(adjacency & (colour == colour[:, None]))[1]
    assert (components(graph_of(flows, adjacency).adjacent, colour) == expected).all()


@given(networks())
def test_each_vertex_grows_into_a_nearest_seed(network):
    flows, adjacency, _, _ = network
    seeds = np.full(len(flows), -1)
    seeds[:2] = 0, 1
    grown = grow(graph_of(flows, adjacency).adjacent, seeds)
    steps = shortest_path(adjacency.astype(float), indices=[0, 1])
    reached = np.isfinite(steps.min(axis=0))
    assert all_connected(adjacency, grown)
    assert (steps[grown[reached], reached] == steps.min(axis=0)[reached]).all()


@given(networks())
def test_reconnecting_mends_any_labels_and_keeps_sound_ones(network):
    flows, adjacency, sound, rng = network
    near, mass = graph_of(flows, adjacency).adjacent, 1 + rng.random(len(flows))
    assert all_connected(adjacency, reconnect(near, rng.integers(4, size=len(flows)), mass))
    assert (reconnect(near, sound, mass) == sound).all()


def test_plurality_goes_by_weight_and_then_to_the_lowest_label():
    groups, labels = np.array([0, 0, 0, 1, 1]), np.array([2, 2, 1, 5, 3])
    assert plurality(groups, labels, np.array([1, 1, 3, 2, 2.0])).tolist() == [1, 3]


@given(networks(), st.integers(1, 30))
def test_absorbing_matches_its_literal_twin(network, min_size):
    flows, adjacency, labels, rng = network
    noise = rng.random(flows.shape) / 100  # No two merges then gain the same.
    flows = flows + noise + noise.T
    expected = labels.copy()
    for size in range(1, min_size):
        for small in range(labels.max() + 1):
            inside = expected == small
            beside = set(expected[adjacency[inside].any(axis=0)]) - {small}
            if inside.sum() == size and beside:
                merges = [np.where(inside, other, expected) for other in beside]
                expected = max(merges, key=lambda merged: literal_modularity(flows, merged))
    assert (absorb_small(graph_of(flows, adjacency), labels, min_size) == renumber(expected)).all()


def test_a_marked_community_joins_the_neighbour_it_trades_with():
    flows = np.array([[8, 0, 0], [0, 0, 3], [0, 3, 8.0]])
    adjacency = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], bool)
    marked = np.array([False, True, False])
    assert absorb(graph_of(flows, adjacency), np.arange(3), marked).tolist() == [0, 1, 1]
