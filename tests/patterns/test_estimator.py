import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN

from tests.patterns import literal
from tripshed.core.errors import InputError, OptionError
from tripshed.patterns.fdbscan import FuzzyDBSCAN

# Whole coordinates give twins, and distances that lie exactly on a radius.
seeds = st.integers(0, 10**6)
clouds = seeds.map(lambda seed: np.random.default_rng(seed).integers(0, 16, (70, 2)) * 100.0)
FUZZY = {"eps_min": 100, "eps_max": 260, "min_pts_min": 3.3, "min_pts_max": 6}


@given(clouds, st.integers(1, 9), st.sampled_from(["dense", "sparse", "points"]))
def test_equal_bounds_are_dbscan_with_weights(points, min_pts, form):
    distances, weights = cdist(points, points), np.arange(70) % 5 / 2
    peer = DBSCAN(200, min_samples=min_pts).fit(points, sample_weight=weights)
    near = np.nonzero(np.triu(distances <= 300))
    data = {
        "dense": distances,
        "sparse": sparse.coo_array((distances[near], near)),
        "points": points,
    }
    found = FuzzyDBSCAN(
        eps_min=200,
        eps_max=200,
        min_pts_min=min_pts,
        min_pts_max=min_pts,
        metric="euclidean" if form == "points" else "precomputed",
    ).fit(data[form], sample_weight=weights)
    assert np.array_equal(found.core_sample_indices_, peer.core_sample_indices_)
    assert np.array_equal(found.labels_ == -1, peer.labels_ == -1)


@given(clouds, st.booleans())
def test_memberships_equal_their_definition(points, weakest):
    distances = cdist(points, points)
    _, expected = literal.fuzzy_dbscan(distances, *FUZZY.values(), weakest)
    found = FuzzyDBSCAN(**FUZZY, weakest_tie=weakest).fit(distances).memberships_
    clusters = [{row: column[row] for row in np.flatnonzero(column)} for column in found.T]
    for mine, theirs in zip(
        sorted(clusters, key=sorted), sorted(expected, key=sorted), strict=True
    ):
        assert mine == pytest.approx(theirs)


@given(clouds)
def test_a_weight_equals_repeated_rows(points):
    weights, model = np.arange(70) % 2 + 1, FuzzyDBSCAN(**FUZZY, metric="euclidean")
    repeated = clone(model).fit(np.repeat(points, weights, axis=0))
    labels = model.fit_predict(points, sample_weight=weights)
    assert np.array_equal(np.repeat(labels, weights), repeated.labels_)
    assert np.repeat(model.memberships_, weights, axis=0) == pytest.approx(repeated.memberships_)


@pytest.mark.parametrize(("distance", "label"), [(0.1, 0), (np.nextafter(0.1, 1), -1)])
def test_the_radius_holds_to_the_last_bit(distance, label):
    model = FuzzyDBSCAN(eps_min=0.1, eps_max=0.1, min_pts_min=2, min_pts_max=2)
    assert model.fit_predict([[0, distance], [distance, 0]]).tolist() == [label, label]


@pytest.mark.parametrize(
    ("data", "weights", "cause"),
    [
        (np.zeros((3, 2)), None, 'square.*metric="euclidean"'),
        (np.zeros((0, 0)), None, "not empty"),
        ([[0, np.nan], [np.nan, 0]], None, "NaN"),
        ([[0, -1], [-1, 0]], None, "negative"),
        ([[0, 1], [5, 0]], None, "symmetric"),
        (np.eye(2), None, "similarities"),
        ([["a"]], None, "real numbers"),
        (np.zeros((2, 2)), [1], "each of the 2"),
        (np.zeros((2, 2)), [1, -1], "0 or more"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, weights, cause):
    with pytest.raises(InputError, match=cause):
        FuzzyDBSCAN(**FUZZY).fit(data, sample_weight=weights)


def test_bounds_are_required():
    with pytest.raises(OptionError, match="`eps_max`"):
        FuzzyDBSCAN().fit([[0]])
