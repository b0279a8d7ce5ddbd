import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, single
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from tests.patterns.planted import CORRIDORS, HIGH_STREET, plant, trips_along
from tripshed.core.workers import Workers
from tripshed.patterns.baselines import DensityTree, c_medoids, shared_neighbour_distances
from tripshed.patterns.method import find_patterns
from tripshed.patterns.options import PatternOptions

clouds = st.integers(0, 10**6).map(lambda seed: np.random.default_rng(seed).normal(size=(80, 2)))


@given(clouds, st.integers(2, 8), st.floats(0.1, 0.8))
def test_a_cut_of_the_density_tree_is_dbscan(points, min_pts, radius):
    peer = DBSCAN(radius, min_samples=min_pts).fit(points)
    labels = DensityTree.of(cdist(points, points), min_pts).cut(radius)
    cores = peer.core_sample_indices_
    assert np.array_equal(labels == 0, peer.labels_ == -1)
    assert adjusted_rand_score(labels[cores], peer.labels_[cores]) == 1


@given(clouds, st.floats(0.1, 0.8))
def test_with_one_point_for_a_core_it_is_single_linkage(points, radius):
    labels = DensityTree.of(cdist(points, points), 1).cut(radius)
    assert adjusted_rand_score(labels, fcluster(single(pdist(points)), radius, "distance")) == 1


@given(clouds)
def test_shared_neighbours_are_counted_between_mutual_neighbours_only(points):
    distances = cdist(points, points) / 20
    lists = [set(np.argsort(row)[:10]) for row in distances]
    found = shared_neighbour_distances(distances, 10)
    for other, theirs in enumerate(lists):
        shared = len(lists[0] & theirs) if other in lists[0] and 0 in theirs else 0
        assert 0 <= found[0, other] - (1 - shared / 10) + 1e-9 < 0.1


@pytest.mark.parametrize("fuzzifier", [1.0, 1.25, 2.0])
def test_c_medoids_finds_the_middle_of_each_blob(fuzzifier):
    centres = np.array([(0, 0), (0, 30), (30, 0)])
    points = np.repeat(centres, 100, axis=0) + np.random.default_rng(0).normal(size=(300, 2))
    medoids = np.sort(c_medoids(cdist(points, points), 3, fuzzifier, seed=0))
    assert np.abs(points[medoids] - centres).max() < 0.5


def baselines(trips):
    options = PatternOptions(baselines=True, space_weight=0.5, time_weight=0.2)
    return find_patterns(trips, options, Workers(quiet=True)).baselines


def test_every_rival_is_scored_on_its_own_and_at_like_coverage():
    trips, _ = plant([corridor._replace(trips=60) for corridor in CORRIDORS], noise=200)
    table = baselines(trips).set_index(["comparison", "method"])
    assert len(table) == 12
    assert table.loc["like coverage", "coverage"].to_numpy() == pytest.approx(0.6, abs=0.03)
    assert table.loc[("own", "Hard c-means"), "coverage"] == 1
    assert (table.loc["like coverage", "silhouette"] > 0.7).all()


def test_rivals_survive_a_handful_of_identical_trips():
    assert baselines(trips_along([HIGH_STREET] * 6, 8))["silhouette"].isna().all()
