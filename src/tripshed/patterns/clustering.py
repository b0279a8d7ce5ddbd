"""From trips to numbered patterns: radii and MinPts from the data, then fuzzy DBSCAN.

Tracks come shuffled, so the first so many are a sample.

Downtown trips chain into one cluster at the radius that an airport route needs, so a sprawling
cluster is taken again at tighter radii. That sheds trips, so borders may then reach further.
"""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.partitions import rank_by_size
from tripshed.core.workers import Workers
from tripshed.patterns.distance import Metric, Weights, X
from tripshed.patterns.fdbscan import (
    Cluster,
    RadiusGrid,
    border_degrees,
    clusters_among,
    connect_cores,
    core_degrees,
    numbered,
)
from tripshed.patterns.neighbours import NONE, Band, BoxTree, build_tree
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.scores import LEAST_COVERAGE

_INNER_SHARE = 0.75  # ε_min over ε_max
_MIN_PTS_RATIO = 2.0  # MinPts_max over MinPts_min
_FEWEST_PTS = 4.0
_LEAST_EPS = 0.001

_MOST_CORES = 0.75
# The cores at each rung, as a share of those at the widest. A city centre comes apart early.
_RUNGS = np.array([0.6, 1.3, 2.5, 4, 6, 8, 10, 13, 16, 20, 26, 33, 42, 52, 65, 80, 90, 95]) / 100
_PROBES = 800
_MOST_REFERENCES = 40_000

# In a gap the radius grows by the ratio within so many percentiles. One that leaves most trips
# as noise must be plainer still.
_GAP_PERCENTILES = 5
_GAP_CONTRAST = 2.5
_GAP_RATIO = 1.4
_EARLY_GAP_RATIO = 2.0
_LEAST_BELOW_GAP = 0.08
_INTO_GAP = 0.2  # further in, the borders take in more of the background


class Probes:
    """A sample of trips, with their distances to a larger sample that stands for all the others."""

    def __init__(self, tracks: Floats, metric: Metric) -> None:
        self.trips = len(tracks)
        self._distances = metric.between(tracks[:_PROBES], tracks[:_MOST_REFERENCES])
        self._others = self._distances.shape[1] - 1
        self._stands_for = (self.trips - 1) / self._others

    def densities(self, band: Band) -> Floats:
        """Estimate each probe's density among all trips."""
        sums = [np.interp(row, band, (1, 0), right=0).sum() for row in self._distances]
        return np.asarray(1 + (np.array(sums) - 1) * self._stands_for)

    def core_radii(self, min_pts: float) -> Floats:
        """Estimate the ε_max from which each probe is a core."""
        rank = min(max(round(min_pts / self._stands_for), 1), self._others)
        # Neighbours on the two sides of the band's middle make up for each other.
        middle = np.partition(self._distances, rank, axis=1)[:, rank].astype(float)
        return np.asarray(np.clip(middle * 2 / (1 + _INNER_SHARE), _LEAST_EPS, 1))

    def curve(self, ladder: RadiusGrid) -> pd.DataFrame:
        """Tabulate the densities at the widest rung, and the radii that make trips cores."""
        shares = np.arange(1, 101) / 100
        return pd.DataFrame(
            {
                "share": shares,
                "neighbours": np.quantile(self.densities(ladder.bands[-1]), 1 - shares),
                "core_eps_max": np.quantile(self.core_radii(ladder.min_pts_min), shares),
            }
        )


def choose_ladder(probes: Probes, options: PatternOptions) -> RadiusGrid:
    """Fill in the bounds that the options leave unset.

    A radius that the user gives is the only rung, as in the paper, and MinPts then come from the
    bends of the neighbour-count curve. Otherwise MinPts is fixed and the radii follow from it.
    """
    eps = _complete(options.eps_min, options.eps_max, 1 / _INNER_SHARE)
    min_pts = _complete(options.min_pts_min, options.min_pts_max, _MIN_PTS_RATIO)
    usual = usual_min_pts(probes.trips)
    low, high = min_pts or (usual, _MIN_PTS_RATIO * usual)
    radii = probes.core_radii(low)
    if eps or not options.guarded:
        band = Band(*eps) if eps else band_at(float(np.median(radii)))
        return RadiusGrid([band], *(min_pts or _bends(probes.densities(band))))
    widest = _gap(radii) or float(np.quantile(radii, _MOST_CORES))
    rungs = np.unique([*np.quantile(radii[radii <= widest], _RUNGS), widest])
    return RadiusGrid([band_at(radius) for radius in rungs.tolist()], low, high)


def usual_min_pts(trips: int) -> float:
    """Return MinPts_min for so many trips.

    It is one in 200 up to 10,000 trips. From there it grows as their cube root, so that more trips
    give finer patterns as well as surer ones, and the search stays affordable.
    """
    return round(max(50 * min(trips / 10_000, math.cbrt(trips / 10_000)), _FEWEST_PTS), 1)


def band_at(eps_max: float) -> Band:
    """Return the usual band that ends at a radius."""
    return Band(_INNER_SHARE * eps_max, eps_max)


def _complete(low: float | None, high: float | None, ratio: float) -> tuple[float, float] | None:
    """Return a pair of bounds from either of them."""
    if high is not None:
        return float(high / ratio if low is None else low), float(high)
    return None if low is None else (float(low), low * ratio)


def _gap(radii: Floats) -> float | None:
    """Return a radius just inside a clear gap in the core radii, if there is one.

    Routes that stand out from a thin background leave such a gap. Most cities have none.
    """
    logs = np.log(np.percentile(radii, np.arange(101)))
    climb = logs[_GAP_PERCENTILES:] - logs[:-_GAP_PERCENTILES]
    shares = (np.arange(len(climb)) + _GAP_PERCENTILES / 2) / 100
    # The curve is also steep at both its ends, but a gap has a flat stretch on either side.
    below, above = np.minimum.accumulate(climb), np.minimum.accumulate(climb[::-1])[::-1]
    steep = climb > _GAP_CONTRAST * np.maximum(below, above)
    wide = climb > np.log(np.where(shares < LEAST_COVERAGE, _EARLY_GAP_RATIO, _GAP_RATIO))
    gaps = steep & wide & (shares >= _LEAST_BELOW_GAP)
    if not gaps.any():
        return None
    gap = np.where(gaps, climb, 0).argmax()
    return float(np.exp(logs[gap] + climb[gap] * _INTO_GAP))


def _bends(densities: Floats) -> tuple[float, float]:
    """Return the heights of the falling curve's two bends, where three straight lines fit best."""
    shares = np.linspace(0, 1, 41)
    curve = np.quantile(densities, 1 - shares)

    def misfit(bends: tuple[int, int]) -> float:
        corners = [0, *bends, -1]
        return float(np.square(np.interp(shares, shares[corners], curve[corners]) - curve).sum())

    first, second = min(combinations(range(1, len(shares) - 1), 2), key=misfit)
    return max(float(curve[second]), _FEWEST_PTS), max(float(curve[first]), _FEWEST_PTS)


# A cluster sprawls when its cores lie, on average, more than this many radii or degrees apart.
_SPRAWL_RADII = 1.1
_SPRAWL_DEG = 25
# One that stands alone even at the widest rung may spread this far, however small the radius.
_SPRAWL_ALONE = 0.1
# Two clusters are distinct when their cores lie this many times the sum of their radii apart.
_DISTINCT_RADII = 1.3
_CORE_SAMPLE = 96
# A radius is slack if this share of the cores stay cores at one this many times tighter.
_KEPT_CORES = 0.9
_SLACK = 1.5
# A cluster with fewer cores than this share of MinPts_min is a chance huddle.
_LEAST_CORES = 0.15
# A little above the least that is acceptable, since it is met on a sample.
_WANTED_COVERAGE = 0.32
_HARDLY_NOISE = 0.85
_COVERAGE_SAMPLE = 12_000


@dataclass(frozen=True)
class Hierarchy:
    """The groups of connected cores at each rung of a ladder. Each lies within one of the next."""

    tree: BoxTree
    metric: Metric
    ladder: RadiusGrid
    groups: list[Ints]

    def clusters(self) -> list[Cluster]:
        """Take each cluster at the widest rung at which it keeps to one route and one direction."""
        found = self._compact(np.arange(len(self.tree.tracks)), len(self.groups) - 1)
        continuum = 2 * _core_count(found) < np.count_nonzero(self.groups[-1] != NONE)
        return self._distinct(found) if continuum else found

    def _compact(self, slots: Ints, rung: int) -> list[Cluster]:
        found = []
        for cluster in self._parts(slots, rung):
            sprawling = rung > 0 and self._sprawls(cluster, alone=rung == len(self.groups) - 1)
            parts = self._compact(cluster.cores, rung - 1) if sprawling else []
            found += parts or self._without_slack(cluster, rung)
        return found

    def _distinct(self, clusters: list[Cluster]) -> list[Cluster]:
        """Of two summits of a continuum that lie close together, keep the one with more cores."""
        kept: list[Cluster] = []
        for cluster in sorted(clusters, key=lambda cluster: -len(cluster.cores)):
            if all(
                self.metric.between(self._some(cluster), self._some(other)).mean()
                >= _DISTINCT_RADII * (cluster.band.eps_max + other.band.eps_max)
                for other in kept
            ):
                kept.append(cluster)
        return kept

    def _some(self, cluster: Cluster) -> Floats:
        return self.tree.tracks[_spaced(cluster.cores, _CORE_SAMPLE)]

    def _parts(self, slots: Ints, rung: int) -> list[Cluster]:
        parts = clusters_among(slots, self.groups[rung], self.ladder.bands[rung])
        return [part for part in parts if len(part.cores) >= _LEAST_CORES * self.ladder.min_pts_min]

    def _sprawls(self, cluster: Cluster, *, alone: bool) -> bool:
        some = self._some(cluster)
        # Time is left out, since a pattern may well last all day.
        space, _, direction = self.metric.weights
        route, turn = (
            replace(self.metric, weights=part).between(some, some).mean()
            for part in (Weights(1, 0, 0), Weights(0, 0, 1))
        )
        limit = max(_SPRAWL_RADII * cluster.band.eps_max, alone * _SPRAWL_ALONE)
        loose = space * route + direction * turn > limit
        return bool(loose or (direction > 0 and turn * 180 > _SPRAWL_DEG))

    def _without_slack(self, cluster: Cluster, rung: int) -> list[Cluster]:
        """Tighten a radius that is far wider than the cores need, or that hides a clean break."""
        for tighter in range(rung):
            parts = self._parts(cluster.cores, tighter)
            if _core_count(parts) >= _KEPT_CORES * len(cluster.cores):
                slack = cluster.band.eps_max / parts[0].band.eps_max
                return parts if len(parts) > 1 or slack > _SLACK else [cluster]
        return [cluster]


def widen_borders(
    tree: BoxTree, ladder: RadiusGrid, clusters: list[Cluster], workers: Workers
) -> list[Cluster]:
    """Give tightened clusters the least border radius that covers nearly a third of the trips.

    That radius stops at the widest rung. But where nearly all trips follow a pattern, the rest are
    mostly stragglers and not noise, so every border is given some slack.
    """
    widest = ladder.bands[-1].eps_max
    slots = _spaced(np.arange(len(tree.tracks)), _COVERAGE_SAMPLE)
    # From full cores, under a band that falls from 0, a degree is a distance in disguise.
    probing = [cluster._replace(band=Band(0.0, widest)) for cluster in clusters]
    near = border_degrees(tree, probing, np.ones(len(tree.tracks)), slots, workers)
    distance = (1 - near["degree"]) * widest
    own_radius = np.array([cluster.band.eps_max for cluster in clusters])[near["cluster"]]
    needed = distance.where(distance >= own_radius, 0).groupby(near["slot"]).min()
    if (needed == 0).sum() >= _HARDLY_NOISE * len(slots):
        return [c._replace(band=band_at(_SLACK * c.band.eps_max)) for c in clusters]
    wanted = int(_WANTED_COVERAGE * len(slots)) + 1
    radius = float(np.sort(needed)[wanted]) if wanted < len(needed) else widest
    return [
        cluster._replace(band=band_at(radius)) if radius > cluster.band.eps_max else cluster
        for cluster in clusters
    ]


def sets_coverage(coverage: float, radii: pd.DataFrame) -> bool:
    """Tell whether the share of trips in patterns is the one that `widen_borders` aims for."""
    widened = (radii["border_eps_max"] > radii["eps_max"]).any()
    return bool(widened and coverage < _HARDLY_NOISE)


def _core_count(clusters: list[Cluster]) -> int:
    return sum(len(cluster.cores) for cluster in clusters)


def _spaced(slots: Ints, most: int) -> Ints:
    """Return a sample that is spread evenly over the tree."""
    return slots[:: len(slots) // most + 1].copy()


@dataclass(frozen=True)
class Clustering:
    """Patterns counted from 1 by falling size.

    Attributes:
        labels: The pattern of each track, or 0.
        memberships: `row`, `pattern`, `core` and `membership`; each row's own pattern comes first.
        radii: `eps_max` and `border_eps_max`, indexed by pattern.
    """

    labels: Ints
    memberships: pd.DataFrame
    radii: pd.DataFrame


def cluster_tracks(
    tracks: Floats, metric: Metric, ladder: RadiusGrid, options: PatternOptions, workers: Workers
) -> Clustering:
    """Run fuzzy DBSCAN. With a radius set by hand, or no guards, it is exactly the paper's."""
    tree = build_tree(tracks, metric)
    groups = connect_cores(tree, ladder, workers)
    if options.guarded and not options.radius_given:
        clusters = Hierarchy(tree, metric, ladder, groups).clusters()
        bordered = widen_borders(tree, ladder, clusters, workers)
    else:
        clusters = bordered = clusters_among(np.arange(len(tracks)), groups[-1], ladder.bands[-1])
    degrees = core_degrees(tree, ladder, clusters, workers)
    cores, others = np.flatnonzero(degrees), np.flatnonzero(degrees == 0)
    borders = border_degrees(tree, bordered, degrees, others, workers, least=options.weakest_tie)

    pairs = pd.DataFrame(
        {
            "row": tree.order[np.concatenate([cores, borders["slot"]])],
            "cluster": np.concatenate([numbered(clusters, len(tracks))[cores], borders["cluster"]]),
            "core": np.arange(len(cores) + len(borders)) < len(cores),
            "membership": np.concatenate([degrees[cores], borders["degree"]]),
        }
    )
    radii = pd.DataFrame(
        {
            "eps_max": [cluster.band.eps_max for cluster in clusters],
            "border_eps_max": [cluster.band.eps_max for cluster in bordered],
        }
    )
    return _label(pairs, radii, tracks)


def _label(pairs: pd.DataFrame, radii: pd.DataFrame, tracks: Floats) -> Clustering:
    """Give each trip the cluster of its highest degree.

    A tie goes to the cluster with more cores, then to the one that lies further west.
    """
    row, cluster = pairs["row"].to_numpy(), pairs["cluster"].to_numpy()
    core = pairs["core"].to_numpy()
    cores = np.bincount(cluster[core])
    east = np.bincount(cluster[core], tracks[row[core], X])
    order = np.lexsort((east[cluster], -cores[cluster], -pairs["membership"].to_numpy(), row))
    own = order[np.unique(row[order], return_index=True)[1]]
    pattern = np.zeros(len(radii), np.int32)
    pattern[cluster[own]] = rank_by_size(cluster[own])
    labels = np.zeros(len(tracks), np.int32)
    labels[row[own]] = pattern[cluster[own]]
    memberships = pairs.assign(pattern=pattern[cluster]).drop(columns="cluster").iloc[order]
    return Clustering(labels, memberships, radii.set_index(pattern).sort_index())
