"""Fuzzy DBSCAN on trips, with a radius for each pattern.

Downtown trips chain into one cluster at the radius that an airport route needs, so a sprawling
cluster is split at tighter radii. That leaves more trips as noise, so borders may then be widened.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.workers import Workers
from tripshed.patterns.distance import Metric, Weights, resample
from tripshed.patterns.fdbscan import (
    Cluster,
    FuzzyDBSCAN,
    RadiusGrid,
    border_degrees,
    clusters_among,
)
from tripshed.patterns.neighbours import TreeSearch
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.radii import band_at
from tripshed.patterns.search import NONE, Band

# A cluster sprawls when its cores lie, on average, more than this many radii or degrees apart.
_SPRAWL_RADII = 1.1
_SPRAWL_DEG = 25
# One that stands alone even at the widest level may spread this far, however small the radius.
_SPRAWL_ALONE = 0.1
# Two clusters are distinct when their cores lie this many times the sum of their radii apart.
_DISTINCT_RADII = 1.3
_CORE_SAMPLE = 96
# A radius is slack if this share of the cores stay cores at one this many times tighter.
_KEPT_CORES = 0.9
_SLACK = 1.5
# A cluster with fewer cores than this share of MinPts_min is taken for chance.
_LEAST_CORES = 0.15
# A little above the least that is acceptable, since it is met on a sample.
_WANTED_COVERAGE = 0.32
_HARDLY_NOISE = 0.85
_COVERAGE_SAMPLE = 12_000


def cluster_trajectories(
    trajectories: Floats,
    metric: Metric,
    grid: RadiusGrid,
    options: PatternOptions,
    workers: Workers,
    counts: Floats | Ints | None = None,
) -> FuzzyDBSCAN:
    """Run fuzzy DBSCAN. With a radius set by hand, it is exactly the paper's."""
    search = TreeSearch(trajectories, metric, workers, counts)
    *tighter, widest = grid.bands

    def select(groups: list[Ints]) -> list[Cluster]:
        if options.split_patterns:
            clusters = _Hierarchy(search, grid, groups).clusters()
        else:
            clusters = clusters_among(np.arange(len(trajectories)), groups[-1], widest)
        if options.widen_borders:
            return _widen_borders(search, widest.eps_max, clusters, options)
        return clusters

    model = FuzzyDBSCAN(
        eps_min=widest.eps_min,
        eps_max=widest.eps_max,
        min_pts_min=grid.min_pts_min,
        min_pts_max=grid.min_pts_max,
        weakest_tie=options.weakest_tie,
    )
    return model.fit_search(search, tighter=tighter, select=None if options.eps else select)


def sets_coverage(coverage: float, radii: pd.DataFrame) -> bool:
    """Tell whether the share of trips in patterns is the one that widened borders aim for."""
    widened = (radii["border_eps_max"] > radii["eps_max"]).any()
    return bool(widened and coverage < _HARDLY_NOISE)


@dataclass(frozen=True)
class _Hierarchy:
    """The groups of connected cores at each level of radius, each within one of the next."""

    search: TreeSearch
    grid: RadiusGrid
    groups: list[Ints]

    def clusters(self) -> list[Cluster]:
        """Take each cluster at the widest level at which it keeps to one route and direction."""
        found = self._compact(np.arange(len(self.search.trajectories)), len(self.groups) - 1)
        continuum = 2 * self._weight(*found) < self.search.weights[self.groups[-1] != NONE].sum()
        return self._distinct(found) if continuum else found

    def _compact(self, slots: Ints, level: int) -> list[Cluster]:
        found = []
        for cluster in self._parts(slots, level):
            sprawling = level > 0 and self._sprawls(cluster, alone=level == len(self.groups) - 1)
            parts = self._compact(cluster.cores, level - 1) if sprawling else []
            found += parts or self._without_slack(cluster, level)
        return found

    def _distinct(self, clusters: list[Cluster]) -> list[Cluster]:
        """Of two close density peaks in a continuum, keep the one with more cores."""
        kept: list[Cluster] = []
        for cluster in sorted(clusters, key=lambda cluster: -self._weight(cluster)):
            if all(
                self.search.metric.between(self._sample(cluster), self._sample(other)).mean()
                >= _DISTINCT_RADII * (cluster.band.eps_max + other.band.eps_max)
                for other in kept
            ):
                kept.append(cluster)
        return kept

    def _sample(self, cluster: Cluster) -> Floats:
        return self.search.trajectories[_spaced(self.search, cluster.cores, _CORE_SAMPLE)]

    def _weight(self, *clusters: Cluster) -> float:
        """Return the number of trips that the cores stand for."""
        return sum(float(self.search.weights[cluster.cores].sum()) for cluster in clusters)

    def _parts(self, slots: Ints, level: int) -> list[Cluster]:
        parts = clusters_among(slots, self.groups[level], self.grid.bands[level])
        least = _LEAST_CORES * self.grid.min_pts_min
        return [part for part in parts if self._weight(part) >= least]

    def _sprawls(self, cluster: Cluster, *, alone: bool) -> bool:
        some = self._sample(cluster)
        # Time is left out, since a pattern may well last all day.
        space, _, direction = self.search.metric.weights
        route, turn = (
            replace(self.search.metric, weights=part).between(some, some).mean()
            for part in (Weights(1, 0, 0), Weights(0, 0, 1))
        )
        limit = max(_SPRAWL_RADII * cluster.band.eps_max, alone * _SPRAWL_ALONE)
        loose = space * route + direction * turn > limit
        return bool(loose or (direction > 0 and turn * 180 > _SPRAWL_DEG))

    def _without_slack(self, cluster: Cluster, level: int) -> list[Cluster]:
        """Tighten a radius that is far wider than the cores need, or that hides a clean break."""
        for tighter in range(level):
            parts = self._parts(cluster.cores, tighter)
            if self._weight(*parts) >= _KEPT_CORES * self._weight(cluster):
                slack = cluster.band.eps_max / parts[0].band.eps_max
                return parts if len(parts) > 1 or slack > _SLACK else [cluster]
        return [cluster]


def _widen_borders(
    search: TreeSearch, widest: float, clusters: list[Cluster], options: PatternOptions
) -> list[Cluster]:
    """Give tightened clusters the least border radius that covers nearly a third of the trips.

    That radius stops at the widest level. But where nearly all trips follow a pattern, the rest are
    mostly stragglers and not noise, so every border is given some slack.
    """
    slots = _spaced(search, np.arange(len(search.rows)), _COVERAGE_SAMPLE)
    # With full cores and a band that falls from 0, the distance can be read from the degree.
    probing = [cluster._replace(border=Band(0.0, widest)) for cluster in clusters]
    near = border_degrees(search, probing, np.ones(len(search.rows)), np.unique(slots))
    distance = (1 - near["membership"]) * widest
    own_radius = np.array([cluster.band.eps_max for cluster in clusters])[near["cluster"]]
    by_slot = distance.where(distance >= own_radius, 0).groupby(near["slot"]).min()
    needed = np.sort(by_slot.reindex(slots, fill_value=widest))
    if (needed == 0).sum() >= _HARDLY_NOISE * len(slots):
        return [c._replace(border=band_at(_SLACK * c.band.eps_max, options)) for c in clusters]
    radius = float(needed[int(_WANTED_COVERAGE * len(slots)) + 1])
    return [
        cluster._replace(border=band_at(max(radius, cluster.band.eps_max), options))
        for cluster in clusters
    ]


def _spaced(search: TreeSearch, slots: Ints, most: int) -> Ints:
    """Return a sample of slots, in proportion to their weights and spread evenly over the tree."""
    return slots[resample(search.weights[slots])[:: len(slots) // most + 1]]
