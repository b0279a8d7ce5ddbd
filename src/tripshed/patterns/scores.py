"""Silhouette, Davies-Bouldin and Calinski-Harabasz from distances alone, with medoids for centres.

Noise is left out of all three, so they flatter a method that clusters little. They are therefore
always reported with the coverage.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tripshed.core.arrays import Floats, Ints

LARGEST_SHARE = 0.5


@dataclass(frozen=True)
class Scores:
    """How much was clustered, and how well. The three indices need two patterns."""

    patterns: int
    noise: float
    coverage: float
    largest_share: float
    silhouette: float = np.nan
    davies_bouldin: float = np.nan
    calinski_harabasz: float = np.nan

    @classmethod
    def counted(cls, labels: Ints, counts: Floats | Ints | None = None) -> Self:
        """Count the patterns and the noise, which is labelled 0, without the indices."""
        totals = tally(labels, np.ones(len(labels), int) if counts is None else counts, 2)
        noise, sizes = totals[0].item(), totals[1:]
        clustered = sizes.sum().item()
        return cls(
            patterns=int(np.count_nonzero(sizes)),
            noise=noise,
            coverage=clustered / (clustered + noise),
            largest_share=sizes.max().item() / (clustered or 1),
        )

    def with_indices(self, distances: Floats, labels: Ints) -> Self:
        """Add the indices, from these trips or a sample of them."""
        rows, group, sizes, sums = _sums_by_pattern(distances, labels)
        if not 1 < len(sizes) < len(rows):
            return self
        medoids = rows[np.where(group == np.arange(len(sizes))[:, None], sums, np.inf).argmin(1)]
        to_medoid = distances[rows, medoids[group]].astype(float)
        scatter = np.bincount(group, to_medoid) / sizes
        apart = distances[np.ix_(medoids, medoids)]
        likeness = (scatter[:, None] + scatter) / np.where(apart > 0, apart, np.inf)
        centre = rows[sums.sum(axis=0).argmin()]
        between = (sizes * distances[centre, medoids] ** 2).sum() / (len(sizes) - 1)
        within = (to_medoid**2).sum() / (len(rows) - len(sizes))
        return replace(
            self,
            silhouette=float(_silhouettes(group, sizes, sums).mean()),
            davies_bouldin=float(likeness.max(axis=1).mean()),
            calinski_harabasz=float(between / within) if within else np.nan,
        )

    @property
    def shortfall(self) -> float:
        """By how much the largest pattern exceeds half of the clustered trips; 1 with none."""
        return max(self.largest_share - LARGEST_SHARE, 0) if self.patterns else 1

    @property
    def merit(self) -> float:
        """The silhouette, or less than any where there is none."""
        return float(np.nan_to_num(self.silhouette, nan=-2))

    def as_row(self) -> dict[str, Any]:
        """Return the score columns of a table."""
        return asdict(self) | {"within_guards": self.shortfall == 0}


def tally(bins: Ints, counts: Floats | Ints, length: int) -> NDArray[Any]:
    """Sum the counts in each of at least `length` bins. Whole counts give whole sums."""
    return np.bincount(bins, counts, length).astype(counts.dtype)


def silhouette_by_pattern(distances: Floats, labels: Ints) -> dict[int, float]:
    """Return each pattern's mean silhouette, or nothing with fewer than two patterns."""
    rows, group, sizes, sums = _sums_by_pattern(distances, labels)
    if len(sizes) < 2:
        return {}
    means = np.bincount(group, _silhouettes(group, sizes, sums)) / sizes
    return dict(zip(np.unique(labels[rows]).tolist(), means.tolist(), strict=True))


def _sums_by_pattern(distances: Floats, labels: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """Return the clustered rows, their group, its size, and the (group, row) sums of distance."""
    rows = np.flatnonzero(labels)
    _, group, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    ones = np.ones(len(rows), distances.dtype)
    members = sparse.csr_array((ones, (group, rows)), shape=(len(sizes), len(labels)))
    return rows, group, sizes, (members @ distances)[:, rows].astype(float)


def _silhouettes(group: Ints, sizes: Ints, sums: Floats) -> Floats:
    own = group, np.arange(len(group))
    within = sums[own] / np.maximum(sizes[group] - 1, 1)
    means = sums / sizes[:, None]
    means[own] = np.inf
    nearest = means.min(axis=0)
    wider = np.maximum(within, nearest)
    defined = (sizes[group] > 1) & (wider > 0)
    return np.asarray(np.divide(nearest - within, wider, out=np.zeros(len(group)), where=defined))
