import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import metrics

from tripshed.patterns.scores import Scores, silhouette_by_pattern


def score(distances, labels):
    return Scores.counted(labels).with_indices(distances, labels)


@given(st.integers(0, 10**6))
def test_silhouette_equals_scikit_learn_without_the_noise(seed):
    rng = np.random.default_rng(seed)
    points, labels = rng.normal(size=(60, 3)), np.append(rng.choice([0, 1, 2, 5], 59), 9)
    distances, kept = cdist(points, points), labels > 0
    expected = metrics.silhouette_samples(points[kept], labels[kept])
    assert score(distances, labels).silhouette == pytest.approx(expected.mean())
    by_pattern = silhouette_by_pattern(distances, labels)
    assert by_pattern[5] == pytest.approx(expected[labels[kept] == 5].mean())


def test_the_other_indices_equal_scikit_learn_where_medoids_are_means():
    star = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    points = np.vstack([np.add(star, (-20, 0)), 2 * star, np.add(star, (20, 0))])
    labels = np.repeat([1, 2, 3], 5)
    found = score(cdist(points, points), labels)
    assert found.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(points, labels))
    assert found.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(points, labels))


@pytest.mark.parametrize(
    ("labels", "within"),
    [([1, 1, 2, 2, 0], True), ([1, 1, 1, 2, 0], False), ([1, 2] + [0] * 5, True), ([0], False)],
)
def test_guards(labels, within):
    assert Scores.counted(np.array(labels)).as_row()["within_guards"] is within


def test_one_pattern_has_no_indices():
    assert np.isnan(score(np.ones((3, 3)), np.array([1, 1, 0])).silhouette)
