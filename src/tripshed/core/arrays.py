"""Short names for the array types that recur in signatures."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
# Shapely geometries, with None for a missing one.
Shapes: TypeAlias = NDArray[np.object_]
