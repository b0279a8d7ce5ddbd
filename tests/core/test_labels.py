from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tripshed.core.partitions import rank_by_size


@given(st.lists(st.integers(-1, 6)))
def test_labels_count_from_one_by_falling_size(labels):
    ranks = Counter(label for label in labels if label >= 0).most_common()
    expected = {label: rank for rank, (label, _) in enumerate(ranks, start=1)}
    assert rank_by_size(np.array(labels, int)).tolist() == [expected.get(n, 0) for n in labels]
