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
    outline_tracks,
)
from tripshed.patterns.neighbours import nearest_tracks


@given(seed=st.integers(0, 999), count=st.sampled_from([2, 15, 16, 17, 300]))
def test_the_search_finds_what_trying_every_other_track_finds(seed, count):
    rng = np.random.default_rng(seed)
    tracks = outline_tracks(rng.normal(0, 200, (count + 40, 2, POINTS)).cumsum(axis=2))
    tracks[:, [START, END, DIRECTION]] = rng.random((len(tracks), 3))
    tracks[1] = tracks[0]
    metric = Metric(Weights(0.6, 0.1, 0.3), 2000)

    rows, distances = nearest_tracks(tracks, tracks[:count], metric)

    every = metric.between(tracks, tracks[:count]).copy()
    np.testing.assert_array_equal(distances, every[np.arange(len(tracks)), rows])
    np.fill_diagonal(every, np.inf)
    np.testing.assert_array_equal(distances, every.min(axis=1))
