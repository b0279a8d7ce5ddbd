from hypothesis import given
from hypothesis import strategies as st

from tripshed.core.arrays import slices


@given(st.integers(0, 30), st.integers(1, 9))
def test_slices_cover_each_row_once_and_none_is_empty(total, size):
    batches = [range(total)[rows] for rows in slices(total, size)]
    assert [row for batch in batches for row in batch] == list(range(total))
    assert all(1 <= len(batch) <= size for batch in batches)
