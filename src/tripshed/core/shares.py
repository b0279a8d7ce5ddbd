"""Shares of a whole that may be nothing."""

import numpy as np

from tripshed.core.arrays import Floats, Ints


def ratio(part: Floats | Ints, whole: Floats | Ints, of_nothing: float = np.nan) -> Floats:
    """Divide, giving `of_nothing` where the whole is not above 0."""
    some = whole > 0
    return np.where(some, part / np.where(some, whole, 1), of_nothing)
