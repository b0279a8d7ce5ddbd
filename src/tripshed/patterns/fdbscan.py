"""Fuzzy DBSCAN (after Ienco and Bordogna 2016), exact, at one radius or at several at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.errors import OptionError
from tripshed.core.estimator import Estimator, parameters
from tripshed.core.options import ThreadOptions, option
from tripshed.patterns.options import DensityOptions
from tripshed.patterns.search import NONE, Band, GraphSearch, NeighbourSearch


class RadiusGrid(NamedTuple):
    """The bounds of fuzzy DBSCAN. A sample's density counts the sample itself.

    Attributes:
        bands: The radii of each level, from tight to wide. The paper has one level.
        min_pts_min: The density above which a sample is a core.
        min_pts_max: The density at which its core degree reaches 1.
    """

    bands: list[Band]
    min_pts_min: float
    min_pts_max: float


class Cluster(NamedTuple):
    """The slots of cores that are connected under `band`, and whose borders lie in `border`."""

    cores: Ints
    band: Band
    border: Band


@dataclass(frozen=True, kw_only=True)
class _Parameters(ThreadOptions, DensityOptions):
    metric: str = option(
        "precomputed",
        "Whether X is a matrix of distances (precomputed) or rows of coordinates (euclidean).",
        choices=("precomputed", "euclidean"),
    )


class FuzzyDBSCAN(Estimator[_Parameters]):
    """DBSCAN with fuzzy cores and borders: the clustering of TC-FDBSCAN (Liu et al. 2021, 2.3).

    A sample's density is the weighted sum of its nearness to all samples, itself included. Its
    core degree rises from 0 at `min_pts_min` to 1 at `min_pts_max`, and cores within `eps_max` of
    each other form a cluster. With equal bounds this is DBSCAN. Give at least one bound of each
    pair. Radii are in the unit of the distances.

    Attributes:
        labels_: Each sample's cluster, from 0 by falling weight, or -1 for noise. A border takes
            the cluster of its highest degree.
        memberships_: The degrees from 0 to 1, as an array of (sample, cluster).
        membership_table_: The degrees above 0 as a table: `row`, `cluster`, `core` and
            `membership`. Each row's own cluster comes first.
        core_sample_indices_: The rows of the cores, ascending.
        radii_: Each cluster's `eps_max` and `border_eps_max`. After `fit`, all are the same.

    Example:
        >>> points = [[0, 0], [0, 1], [1, 0], [1, 1], [3, 1], [9, 9]]
        >>> model = ts.FuzzyDBSCAN(
        ...     eps_min=1.5, eps_max=2.5, min_pts_min=2, min_pts_max=4, metric="euclidean"
        ... ).fit(points)
        >>> model.labels_.tolist()
        [0, 0, 0, 0, 0, -1]
        >>> model.memberships_[:, 0].tolist()
        [1.0, 1.0, 1.0, 1.0, 0.5, 0.0]
    """

    labels_: Ints
    membership_table_: pd.DataFrame
    core_sample_indices_: Ints
    radii_: pd.DataFrame

    @parameters(_Parameters)
    def __init__(self, **given: Any) -> None:
        super().__init__(**given)

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:  # noqa: N803
        """Cluster the samples, and return the estimator.

        Args:
            X: A square, symmetric matrix of distances, or with `metric="euclidean"` a row of
                coordinates for each sample. In a SciPy sparse matrix, a pair that is not stored
                is not near, and one that is stored one way counts both ways.
            y: Ignored, as in scikit-learn.
            sample_weight: How many samples each row stands for: any number from 0 up.

        Raises:
            InputError: `X` or the weights are not as described.
            OptionError: No radius or no MinPts is set.
        """
        eps_max = self._grid().bands[-1].eps_max
        return self.fit_search(GraphSearch(X, self.options.metric, eps_max, sample_weight))

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Ints:  # noqa: N803
        """Call `fit`, and return `labels_`."""
        return self.fit(X, y, sample_weight).labels_

    def fit_search(
        self,
        search: NeighbourSearch,
        *,
        tighter: Sequence[Band] = (),
        select: Callable[[list[Ints]], list[Cluster]] | None = None,
    ) -> Self:
        """Cluster the samples of a neighbour search, which need not hold their distances.

        Args:
            search: The samples.
            tighter: Ascending radii, below the estimator's own, at which to connect cores too.
            select: Picks the clusters from the groups of cores at each radius. By default they
                are the groups at the estimator's own.
        """
        grid, slots = self._grid(tighter), np.arange(len(search.rows))
        groups = connect_cores(search, grid)
        clusters = select(groups) if select else clusters_among(slots, groups[-1], grid.bands[-1])
        degrees = core_degrees(search, grid, clusters)
        cores, others = slots[degrees > 0], slots[degrees == 0]
        borders = border_degrees(search, clusters, degrees, others, self.options.weakest_tie)

        of_cores = {"cluster": _numbered(clusters, len(slots))[cores], "membership": degrees[cores]}
        table = pd.concat([pd.DataFrame({"slot": cores, **of_cores}), borders], ignore_index=True)
        table = table.assign(row=search.rows[table["slot"]], core=table.index < len(cores))
        self._label(own_first(table, search, clusters), search, clusters)
        return self

    @property
    def memberships_(self) -> Floats:
        """The degree of each sample in each cluster. It is built on demand, as it can be large."""
        self._require_fitted()
        table, degrees = self.membership_table_, np.zeros((len(self.labels_), len(self.radii_)))
        degrees[table["row"], table["cluster"]] = table["membership"]
        return degrees

    def _grid(self, tighter: Sequence[Band] = ()) -> RadiusGrid:
        eps, min_pts = self.options.eps, self.options.min_pts
        if eps is None or min_pts is None:
            raise OptionError(
                "FuzzyDBSCAN needs a radius and a least density. Set --eps-min or --eps-max, and "
                "--min-pts-min or --min-pts-max."
            )
        return RadiusGrid([*tighter, Band(*eps)], *min_pts)

    def _label(self, table: pd.DataFrame, search: NeighbourSearch, clusters: list[Cluster]) -> None:
        """Number the clusters by falling weight, then by first row, and set the attributes."""
        own = table.drop_duplicates("row")
        totals = np.bincount(own["cluster"], search.weights[own["slot"]])
        first_rows = own.groupby("cluster")["row"].min()
        number = np.argsort(np.lexsort((first_rows, -totals))).astype(np.int32)
        self.labels_ = np.full(len(search.rows), NONE, np.int32)
        self.labels_[own["row"]] = number[own["cluster"]]
        self.core_sample_indices_ = own.loc[own["core"], "row"].to_numpy()
        table = table.assign(cluster=number[table["cluster"]])
        self.membership_table_ = table[["row", "cluster", "core", "membership"]]
        radii = [(cluster.band.eps_max, cluster.border.eps_max) for cluster in clusters]
        self.radii_ = pd.DataFrame(radii, number, ["eps_max", "border_eps_max"], float).sort_index()


def connect_cores(search: NeighbourSearch, grid: RadiusGrid) -> list[Ints]:
    """Return for each level the group of connected cores that each slot is in, or `NONE`."""
    # With equal bounds a sample that just reaches MinPts is a core, as in DBSCAN.
    needed = float(min(np.nextafter(grid.min_pts_min, np.inf), grid.min_pts_max))
    densities = search.densities(grid.bands, needed, np.arange(len(search.rows)))
    first_level = (densities < needed).sum(axis=1)

    by_level = []
    groups: Ints = np.full(len(first_level), NONE)
    for level, band in enumerate(grid.bands):
        # What is joined at a tight radius stays joined at a wider one.
        new = np.flatnonzero(first_level == level)
        groups = groups.copy()
        groups[new] = groups.max() + 1 + np.arange(len(new))
        groups = search.connect(band.eps_max, groups, new)
        by_level.append(groups)
    return by_level


def clusters_among(slots: Ints, groups: Ints, band: Band) -> list[Cluster]:
    """Sort these slots into their groups at a level, leaving out those that are not cores there."""
    cores = slots[groups[slots] != NONE]
    cores = cores[np.argsort(groups[cores], kind="stable")]
    parts = np.split(cores, np.flatnonzero(np.diff(groups[cores])) + 1)
    return [Cluster(part, band, band) for part in parts if len(part)]


def core_degrees(search: NeighbourSearch, grid: RadiusGrid, clusters: list[Cluster]) -> Floats:
    """Return each slot's core degree at the radius of its cluster, or 0 outside the clusters."""
    degrees = np.zeros(len(search.rows))
    low, high = grid.min_pts_min, grid.min_pts_max
    for band in {cluster.band for cluster in clusters}:
        cores = np.concatenate([cluster.cores for cluster in clusters if cluster.band == band])
        densities = search.densities([band], high, cores)[:, 0]
        degrees[cores] = (densities - low) / (high - low) if high > low else 1
    return degrees


def border_degrees(
    search: NeighbourSearch,
    clusters: list[Cluster],
    core_degree: Floats,
    slots: Ints,
    weakest_tie: bool = False,
) -> pd.DataFrame:
    """Return `slot`, `cluster` and `membership` for each cluster that one of the slots borders."""
    found: list[Floats] = [np.empty((0, 3))]
    numbers = _numbered(clusters, len(core_degree))
    for band in sorted({cluster.border for cluster in clusters}):
        alike = [number for number, cluster in enumerate(clusters) if cluster.border == band]
        groups = np.where(np.isin(numbers, alike), numbers, NONE)
        degrees = np.where(groups == NONE, 0, core_degree)
        found.append(search.borders(band, groups, degrees, slots, weakest=weakest_tie))
    table = pd.DataFrame(np.concatenate(found), columns=["slot", "cluster", "membership"])
    return table.astype({"slot": int, "cluster": int})


def own_first(
    table: pd.DataFrame, search: NeighbourSearch, clusters: list[Cluster]
) -> pd.DataFrame:
    """Sort memberships by `row`, then by falling degree. A tie goes to the heavier cores."""
    weight, key = (
        np.array([values[cluster.cores].sum() for cluster in clusters])[table["cluster"]]
        for values in (search.weights, search.tie_keys)
    )
    order = np.lexsort((key, -weight, -table["membership"], table["row"]))
    return table.iloc[order].reset_index(drop=True)


def _numbered(clusters: list[Cluster], slots: int) -> Ints:
    """Return the position in `clusters` of each core's cluster, and `NONE` for other slots."""
    numbers = np.full(slots, NONE)
    for number, cluster in enumerate(clusters):
        numbers[cluster.cores] = number
    return numbers
