"""Labels as every result gives them: counted from 1 by falling size, with 0 for none."""

import numpy as np

from tripshed.core.arrays import Floats, Ints


def rank_by_size(labels: Ints, sizes: Floats | Ints | None = None) -> Ints:
    """Renumber labels from 1 by falling total size; negative labels become 0.

    Each item counts for `sizes`, or for one. Of equal groups, the one met first leads.
    """
    ranked = np.zeros(len(labels), np.int32)
    grouped = labels >= 0
    _, first, group = np.unique(labels[grouped], return_index=True, return_inverse=True)
    totals = np.bincount(group, None if sizes is None else sizes[grouped])
    ranked[grouped] = np.argsort(np.lexsort((first, -totals)))[group] + 1
    return ranked
