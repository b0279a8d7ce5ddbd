import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.communities.cases import all_connected, graph_of, literal_modularity, networks
from tripshed.communities.graph import singletons
from tripshed.communities.options import CommunityOptions
from tripshed.communities.search import Search, merge_levels, quality, run


@given(networks())
def test_merging_levels_stays_connected_and_never_loses(network):
    flows, adjacency, start, rng = network
    labels = merge_levels(graph_of(flows, adjacency), start, CommunityOptions(), rng)
    assert all_connected(adjacency, labels)
    assert literal_modularity(flows, labels) >= literal_modularity(flows, start) - 1e-12


@given(networks(), st.integers(1, 30))
def test_a_run_is_connected_from_any_number_of_patches(network, patches):
    flows, adjacency, _, _ = network
    search = Search(graph_of(flows, adjacency), np.ones(len(flows)), patches, 2, CommunityOptions())
    assert all_connected(adjacency, run(search, 0))


@given(networks())
def test_quality_differs_from_modularity_by_a_constant(network):
    flows, adjacency, labels, _ = network
    graph, apart = graph_of(flows, adjacency), singletons(len(flows))
    gain = (quality(graph, labels) - quality(graph, apart)) / (flows.sum() / 2)
    expected = literal_modularity(flows, labels) - literal_modularity(flows, apart)
    assert gain == pytest.approx(expected, abs=1e-12)
