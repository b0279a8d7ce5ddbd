import igraph
import numpy as np
import pytest
from hypothesis import given

from tests.communities.cases import networks
from tripshed.communities.describe import community_scores
from tripshed.evidence.flows import Flows, chance_variance, modularity


def test_a_trip_within_one_segment_counts():
    ends = Flows(np.array([0, 1, 0]), np.array([0, 1, 1]), np.array([3, 3, 2]))
    assert modularity(ends, np.array([0, 1])) == 0.25


@given(networks())
def test_modularity_is_igraphs(network):
    *_, labels, rng = network
    pairs, count = rng.integers(len(labels), size=(30, 2)), rng.integers(1, 9, size=30)
    expected = igraph.Graph(len(labels), pairs.tolist()).modularity(labels, count.tolist())
    assert modularity(Flows(*pairs.T, count), labels) == pytest.approx(expected, abs=1e-12)


def test_chance_variance_is_that_of_random_trips():
    rng, labels = np.random.default_rng(0), np.arange(3)
    draws = rng.choice(3, size=(2000, 2, 400), p=[0.6, 0.3, 0.1])
    samples = [Flows(*ends, np.ones(400, int)) for ends in draws]
    observed = np.var([modularity(ends, labels) for ends in samples])
    assert chance_variance(*samples[0]) == pytest.approx(observed, rel=0.15)


def test_a_communitys_scores_by_hand():
    ends = Flows(np.array([0, 2, 3]), np.array([1, 3, 3]), np.array([6, 2, 1]))
    assert community_scores(ends, np.array([0, 0, 0, 1])).to_dict("list") == {
        "segments": [3, 1],
        "trips": [8, 3],
        "internal_trips": [6, 1],
        "af_index": [6, 2],
        "self_containment": [12 / 14, 2 / 4],
    }
