"""How far two divisions of the same items agree. Labels are never negative.

scikit-learn has these scores too, and the tests hold them to it. Importing it would cost each
command about a second.
"""


import numpy as np

from tripshed.core.arrays import Ints


def contingency(*labels: Ints, shape: tuple[int, ...] | None = None) -> Ints:
    """Count the items that have each combination of labels, with an axis for each division."""
    table = np.zeros(shape or [each.max(initial=0) + 1 for each in labels], np.int64)
    np.add.at(table, labels, 1)
    return table


def best_matching(table: Ints) -> tuple[Ints, Ints]:
    """Pair the rows and columns of a contingency table one to one, for the greatest total.

    Label 0 is no group, and is never paired.
    """
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(table[1:, 1:], maximize=True)
    return rows + 1, columns + 1


def adjusted_rand(one: Ints, other: Ints) -> float:
    """Return Hubert and Arabie's index: 1 for the same division, and 0 for chance."""
    table = contingency(one, other)
    both, first, second, every = (
        float(np.sum(count * (count - 1)))
        for count in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    by_chance = first * second / every
    room = (first + second) / 2 - by_chance
    return (both - by_chance) / room if room else 1.0
