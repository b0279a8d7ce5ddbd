"""Connected components: of a list of links at once, or link by link inside a kernel."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tripshed.core.arrays import Ints
from tripshed.core.kernels import inlined


def components(one: Ints, other: Ints, items: int) -> Ints:
    """Number from 0 the groups that the links from `one` to `other` make of so many items."""
    links = sparse.coo_array((np.ones(len(one)), (one, other)), shape=(items, items))
    return np.asarray(connected_components(links, directed=False)[1])


@inlined
def root(parent: Ints, item: int) -> int:
    """Return the item that stands for a set in a union-find forest, halving the path to it."""
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item
