import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from tests.communities.cases import WORKERS, graph_of, networks
from tripshed.communities import consensus
from tripshed.communities.consensus import confidence, consensus_clustering, consensus_network
from tripshed.communities.options import CommunityOptions


@given(networks(), st.sampled_from([0.0, 0.5, 0.75]))
def test_the_network_is_the_papers_thresholded_matrix(network, threshold):
    flows, adjacency, _, rng = network
    runs, mass = rng.integers(3, size=(4, len(flows))), rng.integers(1, 4, size=len(flows))
    graph = consensus_network(
        graph_of(flows, adjacency).adjacent, runs, mass.astype(float), threshold
    )

    vertex = np.repeat(np.arange(len(mass)), mass)
    share = np.mean([run[vertex] == run[vertex][:, None] for run in runs], axis=0)
    member = np.eye(len(mass))[vertex]
    expected = member.T @ (share * (share >= threshold)) @ member
    np.testing.assert_allclose(graph.degree, expected.sum(axis=1) / np.sqrt(expected.sum()))
    np.fill_diagonal(expected, 0)
    start, to, weight = graph.links
    assert (sparse.csr_array((weight, to, start), expected.shape).toarray() == expected).all()


def agree_on_a_street(size, runs):
    adjacency = np.abs(np.subtract.outer(range(size), range(size))) == 1
    graph, rng = graph_of(adjacency.astype(float), adjacency), np.random.default_rng(0)
    return consensus_clustering(graph, np.ones(size), runs, CommunityOptions(), WORKERS, rng)


def test_runs_that_cut_a_street_in_different_places_agree_on_the_median():
    runs = [(np.arange(40) >= cut).astype(np.int32) for cut in (14, 20, 20, 20, 27)]
    labels, nmi = agree_on_a_street(40, runs)
    assert adjusted_rand_score(labels, runs[1]) == 1
    assert nmi[0] < 0.8
    assert nmi[-1] == 1


def test_too_many_slivers_are_pooled_without_moving_the_border(monkeypatch):
    sizes = []

    def watched(near, runs, *rest):
        sizes.append(runs.shape[1])
        return consensus_network(near, runs, *rest)

    monkeypatch.setattr(consensus, "_MAX_PAIRS", 0)
    monkeypatch.setattr(consensus, "consensus_network", watched)
    runs = [(np.arange(600) >= cut).astype(np.int32) for cut in range(250, 350)]
    labels, _ = agree_on_a_street(600, runs)
    assert sizes[0] < 60
    assert adjusted_rand_score(labels, np.arange(600) >= 300) > 0.9


def test_confidence_is_the_share_of_runs_that_put_a_vertex_with_its_community():
    final = np.array([0, 0, 0, 1, 1, 1])
    runs = [final, 1 - final, np.array([0, 0, 1, 1, 1, 1]), np.array([0, 1, 1, 2, 2, 2])]
    assert confidence(runs, final, np.ones(6)).tolist() == [1, 1, 0.75, 1, 1, 1]
