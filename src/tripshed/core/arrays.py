"""Array types, and small operations on arrays."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# Shapely geometries, with None for a missing one.
Shapes: TypeAlias = NDArray[np.object_]


def slices(total: int, size: int) -> list[slice]:
    """Cover so many rows in order, `size` at a time. The last slice may reach past the end."""
    return [slice(start, start + size) for start in range(0, total, size)]


def ratio(part: Floats | Ints, whole: Floats | Ints, of_nothing: float = np.nan) -> Floats:
    """Divide, giving `of_nothing` where the whole is not above 0."""
    some = whole > 0
    return np.where(some, part / np.where(some, whole, 1), of_nothing)


def weighted_quantile(values: Floats | Ints, weights: Floats | Ints, share: float) -> Floats:
    """Return the least value, along the first axis, that a share of the weight does not exceed."""
    return np.asarray(np.quantile(values, share, axis=0, weights=weights, method="inverted_cdf"))


def whole_if_possible(trips: Floats) -> Floats | Ints:
    """Return counts as integers, and fractional weights as they are."""
    is_whole = (trips == np.rint(trips)).all() and trips.max(initial=0) < 2**53
    return trips.astype(np.int64) if is_whole else trips
