"""The neighbour searches that fuzzy DBSCAN needs, and their answers for a matrix or for points.

`neighbours.py` gives the same answers for trips, without a matrix.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from tripshed.core.arrays import Floats, Ints
from tripshed.core.components import components
from tripshed.core.errors import InputError

NONE = -1
# A sparse matrix drops zeros, so this stands for a distance of 0.
_TOUCHING = np.finfo(np.float64).tiny
_SLACK = 1e-4  # for rounding in a matrix of distances, relative to ε_max


class Band(NamedTuple):
    """A fuzzy radius: nearness is 1 up to ε_min and falls in a straight line to 0 at ε_max."""

    eps_min: float
    eps_max: float

    def nearness(self, distances: Floats) -> Floats:
        """Return the degree, from 0 to 1, to which samples this far apart are neighbours."""
        if self.eps_min == self.eps_max:
            return (distances <= self.eps_max).astype(float)
        return np.asarray(np.interp(distances, self, (1, 0)))


class NeighbourSearch(ABC):
    """An index of weighted samples. It names each by its slot, a position of its own choosing.

    Attributes:
        rows: The row of the input that each slot holds.
        weights: The weight in each slot.
        tie_keys: Of two equal clusters, a shared border goes to the one with the lesser sum of
            these over its cores.
    """

    rows: Ints
    weights: Floats
    tie_keys: Floats

    @abstractmethod
    def densities(self, bands: list[Band], enough: float, slots: Ints) -> Floats:
        """Return a row of two numbers for each slot, from its weighted sums of nearness.

        The first is under how many of the widening bands the sum falls short of `enough`. The
        second is the sum under the widest of those, or `enough` if there is none.
        """

    @abstractmethod
    def connect(self, eps_max: float, groups: Ints, new: Ints) -> Ints:
        """Merge the groups of cores that lie within ε_max. Other slots have the group `NONE`.

        `new` lists the cores that are still alone in their groups, which may speed the search.
        """

    @abstractmethod
    def borders(
        self, bands: list[Band], groups: Ints, degrees: Floats, slots: Ints, *, weakest: bool
    ) -> Floats:
        """Return rows of (slot, group, degree) for each group with a core near one of the slots.

        The degree is the greatest min(core degree, nearness) over the group's cores, or with
        `weakest` the least above 0. Nearness is by the group's own band.
        """


class GraphSearch(NeighbourSearch):
    """A search that lists every pair within ε_max.

    Raises:
        InputError: The data are not finite points or a matrix of distances, as `metric` says, or
            the weights are not one number from 0 up for each sample.
    """

    def __init__(self, data: Any, metric: str, eps_max: float, weights: Any = None) -> None:
        listed = _pairs_in_matrix if metric == "precomputed" else _pairs_of_points
        pairs = listed(_numbers(data, "X"), eps_max)
        count = pairs.shape[0]
        apart = pairs.row != pairs.col
        # Pairs were chosen in the input's own precision, which must not be undone in float64.
        distances = np.clip(pairs.data[apart].astype(np.float64), _TOUCHING, eps_max)
        graph = sparse.csr_array((distances, (pairs.row[apart], pairs.col[apart])), pairs.shape)
        self._pairs = (graph.maximum(graph.T) + _TOUCHING * sparse.eye_array(count)).tocoo()
        self.rows, self.tie_keys = np.arange(count), np.zeros(count)
        self.weights = np.ones(count) if weights is None else _checked_weights(weights, count)

    def densities(self, bands: list[Band], enough: float, slots: Ints) -> Floats:
        """Sum over the listed pairs."""
        pairs, weights = self._pairs, self.weights[self._pairs.col]
        sums = [np.bincount(pairs.row, band.nearness(pairs.data) * weights) for band in bands]
        short = np.array(sums)[:, slots] < enough
        densities = np.where(short, np.array(sums)[:, slots], -1).max(axis=0)
        return np.column_stack([short.sum(axis=0), np.where(short[0], densities, enough)])

    def connect(self, eps_max: float, groups: Ints, new: Ints) -> Ints:
        """Take the connected components of the listed pairs of cores."""
        one, other = groups[self._pairs.row], groups[self._pairs.col]
        linked = (one != NONE) & (other != NONE) & (self._pairs.data <= eps_max)
        return merge_groups(groups, one[linked], other[linked])

    def borders(
        self, bands: list[Band], groups: Ints, degrees: Floats, slots: Ints, *, weakest: bool
    ) -> Floats:
        """Reduce the listed pairs of one of the slots and a core."""
        slot, core = self._pairs.coords
        degree = np.zeros(len(core))
        for band in set(bands):
            under = np.array([each == band for each in bands])[groups[core]]
            degree[under] = np.minimum(degrees[core], band.nearness(self._pairs.data))[under]
        tied = (degree > 0) & np.isin(slot, slots)
        ties = pd.Series(degree[tied]).groupby([slot[tied], groups[core[tied]]])
        return (ties.min() if weakest else ties.max()).reset_index().to_numpy(float)


def merge_groups(groups: Ints, one: Ints, other: Ints) -> Ints:
    """Renumber the slots' groups so that each of `one` is joined with its `other`."""
    merged = components(one, other, max(int(groups.max()), 0) + 1)
    return np.where(groups == NONE, NONE, merged[groups]).astype(np.int64)


def _numbers(data: Any, name: str) -> Any:
    """Return a dense or CSR array of floats, in the input's own precision."""
    try:
        array = sparse.csr_array(data) if sparse.issparse(data) else np.asarray(data)
        if array.dtype.kind == "c":
            raise TypeError("They are complex.")
        return array if array.dtype in (np.float32, np.float64) else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers. {error}") from error


def _pairs_in_matrix(matrix: Any, eps_max: float) -> Any:
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InputError(
            f"Precomputed distances must be a square matrix that is not empty, and X has the shape "
            f"{matrix.shape}. For rows of coordinates, set `--metric euclidean`."
        )
    values = matrix.data if sparse.issparse(matrix) else matrix
    if not values.min(initial=0) >= 0:
        raise InputError("Distances must be 0 or more, and X has negative or missing (NaN) ones.")
    if matrix.diagonal().max() > _SLACK * eps_max:
        raise InputError("The diagonal of X must be 0. Give distances, not similarities.")
    if sparse.issparse(matrix):
        stored, near = matrix.tocoo(), values <= eps_max
        return sparse.coo_array((values[near], (stored.row[near], stored.col[near])), matrix.shape)
    row, column = np.nonzero(matrix <= eps_max)
    distances = matrix[row, column]
    if np.abs(distances - matrix[column, row]).max() > _SLACK * eps_max:
        raise InputError("Distances must be the same both ways, and X is not symmetric.")
    return sparse.coo_array((distances, (row, column)), matrix.shape)


def _pairs_of_points(points: Any, eps_max: float) -> Any:
    from scipy.spatial import KDTree

    points = points.toarray() if sparse.issparse(points) else points
    if points.ndim != 2 or not points.size:
        raise InputError(
            f"Points must be rows of coordinates, one or more, and X has the shape {points.shape}."
        )
    if not np.isfinite(points).all():
        raise InputError("Points must be finite, and X has missing (NaN) or infinite values.")
    tree = KDTree(points)
    pairs = tree.sparse_distance_matrix(tree, eps_max, output_type="ndarray")
    return sparse.coo_array((pairs["v"], (pairs["i"], pairs["j"])), (len(points), len(points)))


def _checked_weights(given: Any, count: int) -> Floats:
    weights = _numbers(given, "sample_weight")
    if weights.shape != (count,):
        raise InputError(
            f"sample_weight must have a number for each of the {count:,} samples, and it has the "
            f"shape {weights.shape}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must be finite and 0 or more.")
    return np.asarray(weights, np.float64)
