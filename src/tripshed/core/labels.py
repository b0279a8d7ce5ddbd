"""Labels as every result gives them: counted from 1 by falling size, with 0 for none."""

import numpy as np

from tripshed.core.arrays import Ints


def rank_by_size(labels: Ints) -> Ints:
    """Renumber labels from 1 by falling size; negative labels become 0.

    Of equal groups, the one met first leads.
    """
    ranked = np.zeros(len(labels), np.int32)
    grouped = labels >= 0
    _, first, group = np.unique(labels[grouped], return_index=True, return_inverse=True)
    totals = np.bincount(group)
    ranked[grouped] = np.argsort(np.lexsort((first, -totals)))[group] + 1
    return ranked
