import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tripshed.core.components import components, root

ITEMS = 8


@given(st.lists(st.tuples(st.integers(0, ITEMS - 1), st.integers(0, ITEMS - 1))))
def test_union_find_joins_the_same_items_as_all_links_at_once(links):
    parent = np.arange(ITEMS)
    for one, other in links:
        parent[root(parent, one)] = root(parent, other)
    roots = np.array([root(parent, item) for item in range(ITEMS)])
    groups = components(*np.array(links, int).reshape(-1, 2).T, ITEMS)
    assert ((roots[:, None] == roots) == (groups[:, None] == groups)).all()
