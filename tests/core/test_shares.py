import numpy as np

from tripshed.core.arrays import ratio


def test_a_share_of_nothing_is_missing_unless_it_is_given():
    part, whole = np.array([[1, 3], [0, 0]]), np.array([[4], [0]])
    np.testing.assert_array_equal(ratio(part, whole), [[0.25, 0.75], [np.nan, np.nan]])
    assert ratio(part, whole, of_nothing=0).tolist() == [[0.25, 0.75], [0, 0]]
