import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import tripshed as ts
from tests.communities.cases import (
    all_connected,
    find,
    literal_modularity,
    square_zones,
    zone_trips,
)

SIDE = 20
GRID = nx.to_scipy_sparse_array(nx.grid_2d_graph(SIDE, SIDE))
ROW, COLUMN = np.divmod(np.arange(SIDE**2), SIDE)
PLANTED = 2 * (ROW >= 8) + (COLUMN >= 12)


def planted_flows(inside=0.15, outside=0.01):
    same = PLANTED[:, None] == PLANTED
    return np.random.default_rng(0).poisson(np.where(same, inside, outside))


def with_real_weights(flows):
    return flows * np.random.default_rng(1).lognormal(0, 0.7, flows.shape)


def fit(flows, adjacency=GRID, **parameters):
    return ts.SCMiner(**{"runs": 6, "levels": 2, "threads": 1} | parameters).fit(flows, adjacency)


@pytest.fixture(scope="module")
def model():
    return fit(sparse.csr_array(planted_flows()))


def test_planted_communities_are_recovered_and_scored(model):
    flows = planted_flows()
    assert adjusted_rand_score(PLANTED, model.labels_) > 0.95
    assert np.unique(model.labels_).tolist() == list(range(model.n_communities_))
    assert model.hierarchy_.tolist() == [model.labels_.tolist()]
    assert model.modularity_ == pytest.approx(literal_modularity(flows + flows.T, model.labels_))
    assert all_connected(GRID, model.labels_)


@pytest.mark.parametrize("scale", [1e-9, 0.001, 0.37, 1000, 1e15])
def test_the_scale_of_counts_changes_nothing(model, scale):
    scaled = fit(planted_flows() * scale)
    assert (scaled.labels_ == model.labels_).all()
    assert scaled.unseen_modularity_ == model.unseen_modularity_
    assert scaled.trip_weight_ == pytest.approx(scale)


@pytest.mark.parametrize("scale", [0.001, 1000])
@pytest.mark.parametrize("rates", [(0.15, 0.01), (20, 2)], ids=["sparse", "dense"])
def test_real_weights_recover_planted_communities(scale, rates):
    labels = fit(with_real_weights(planted_flows(*rates)) * scale).labels_
    assert adjusted_rand_score(PLANTED, labels) > 0.9


@pytest.mark.parametrize(
    "disguise",
    [lambda flows: flows * 1000, lambda flows: flows + flows.T, with_real_weights],
    ids=["scaled", "symmetric", "real"],
)
def test_noise_has_no_structure_in_any_form(disguise):
    model = fit(disguise(planted_flows(0.01, 0.01)))
    assert not model.has_structure_
    assert not model.labels_.any()


def test_symmetric_flows_and_one_way_adjacency_give_the_same_communities(model):
    flows = planted_flows()
    flows = flows + flows.T
    symmetric = fit(sparse.coo_matrix(flows), 7.5 * sparse.triu(GRID) + sparse.eye(SIDE**2))
    assert adjusted_rand_score(model.labels_, symmetric.labels_) > 0.95
    assert symmetric.modularity_ == pytest.approx(literal_modularity(flows, symmetric.labels_))


def test_components_stay_apart_and_an_unused_vertex_has_no_community():
    flows = np.pad(np.full((6, 6), 20), (0, 1))
    adjacency = sparse.block_diag([np.eye(4, k=1), np.eye(2, k=1), [[0]]])
    assert fit(flows, adjacency).labels_.tolist() == [0, 0, 0, 0, 1, 1, -1]
    assert fit(flows, adjacency, keep_fragments=True).labels_.tolist() == [0, 0, 0, 0, 1, 1, 2]
    assert fit(flows, np.zeros((7, 7))).labels_.tolist() == [0, 1, 2, 3, 4, 5, -1]


@pytest.mark.parametrize(
    ("flows", "message"),
    [
        (np.ones((2, 3)), "square"),
        (np.ones(2), "square"),
        (np.ones((3, 3)), "a row and a column for each vertex"),
        (sparse.csr_array([[1, -1], [0, 1]]), "negative"),
        (sparse.csr_array([[1, np.nan], [0, 1]]), "NaN"),
        ([[1, np.inf], [0, 1]], "infinite"),
        ([["a", "b"], ["c", "d"]], "real numbers"),
        (np.zeros((2, 2)), "no value above 0"),
    ],
)
def test_bad_flows_are_refused(flows, message):
    with pytest.raises(ts.InputError, match=message):
        fit(flows, np.ones((2, 2)))


def test_a_clone_has_the_parameters_and_gives_the_same_labels(model):
    copy = clone(model)
    assert copy.get_params() == model.get_params()
    assert not hasattr(copy, "labels_")
    assert (copy.fit_predict(planted_flows(), GRID) == model.labels_).all()


def test_the_departures_can_be_switched_off():
    paper = {"exact_consensus": True, "traffic_share": 0, "keep_fragments": True}
    model = fit(planted_flows(), published=True, contiguity="any", **paper)
    assert adjusted_rand_score(PLANTED, model.labels_) > 0.9


@pytest.mark.parametrize("scale", [0.001, 2.5])
def test_fractional_counts_are_reported_at_their_own_scale(scale):
    side = np.arange(6) < 2
    counts = np.where(side == side[:, None], 100, 1) * scale
    found = find(zone_trips(counts), square_zones([(column, 0) for column in range(6)]))
    assert found.segments["community"].tolist() == [2, 2, 1, 1, 1, 1]
    assert found.flows["trips"].sum() == pytest.approx(counts.sum())
    assert found.summary["counts"]["trips_used"] == pytest.approx(counts.sum())
    assert found.summary["counts"]["trips_unmatched"] == 0
    assert found.communities["self_containment"].tolist() == pytest.approx([200 / 201, 50 / 51])
