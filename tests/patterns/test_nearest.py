import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tripshed.patterns.distance import (
    DIRECTION,
    END,
    POINTS,
    START,
    Metric,
    Weights,
    outline_trajectories,
)
from tripshed.patterns.neighbours import nearest_trajectories


@given(seed=st.integers(0, 999), count=st.sampled_from([2, 15, 16, 17, 300]))
def test_the_search_finds_what_trying_every_other_track_finds(seed, count):
    rng = np.random.default_rng(seed)
    trajectories = outline_trajectories(rng.normal(0, 200, (count + 40, 2, POINTS)).cumsum(axis=2))
    trajectories[:, [START, END, DIRECTION]] = rng.random((len(trajectories), 3))
    trajectories[1] = trajectories[0]
    metric = Metric(Weights(0.6, 0.1, 0.3), 2000)

    rows, distances = nearest_trajectories(trajectories, trajectories[:count], metric)

    every = metric.between(trajectories, trajectories[:count]).copy()
    np.testing.assert_array_equal(distances, every[np.arange(len(trajectories)), rows])
    np.fill_diagonal(every, np.inf)
    np.testing.assert_array_equal(distances, every.min(axis=1))
