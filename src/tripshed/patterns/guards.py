"""The two guards that keep fuzzy DBSCAN useful where no single radius serves.

Downtown trips chain into one cluster at the radius that an airport route needs, so a sprawling
cluster is taken again at tighter radii. That sheds trips, so borders may then reach further.
"""

from dataclasses import replace

import numpy as np

from tripshed.core.arrays import Ints
from tripshed.core.workers import Workers
from tripshed.patterns.fdbscan import Cluster, Ladder, border_degrees, clusters_among
from tripshed.patterns.metric import Metric
from tripshed.patterns.radii import band_at
from tripshed.patterns.search import Band
from tripshed.patterns.tree import Tree

# A cluster sprawls when its cores lie, on average, more than this many radii apart.
_SPRAWL_RADII = 1.3
_SPRAWL_SAMPLE = 128
# A cluster with fewer cores than this share of MinPts_min is a chance huddle.
_LEAST_CORES = 0.15
# A little above the least that is acceptable, since it is met on a sample.
_WANTED_COVERAGE = 1 / 3
_COVERAGE_SAMPLE = 5000


def split_sprawl(tree: Tree, metric: Metric, ladder: Ladder, groups: list[Ints]) -> list[Cluster]:
    """Take each cluster at the widest rung at which it keeps to one route and one direction."""
    # A pattern may well last all day.
    timeless = replace(metric, weights=metric.weights._replace(time=0))

    def parts(slots: Ints, rung: int) -> list[Cluster]:
        found = clusters_among(slots, groups[rung], ladder.bands[rung])
        return [
            part
            for cluster in found
            if len(cluster.cores) >= _LEAST_CORES * ladder.min_pts_min
            for part in (rung and sprawls(cluster) and parts(cluster.cores, rung - 1)) or [cluster]
        ]

    def sprawls(cluster: Cluster) -> bool:
        some = tree.tracks[_spaced(cluster.cores, _SPRAWL_SAMPLE)]
        return bool(timeless.between(some, some).mean() > _SPRAWL_RADII * cluster.band.eps_max)

    return parts(np.arange(len(tree.tracks)), len(groups) - 1)


def widen_borders(
    tree: Tree, ladder: Ladder, clusters: list[Cluster], workers: Workers
) -> list[Cluster]:
    """Give tightened clusters the least border radius that covers a third of the trips.

    No border reaches beyond the widest rung.
    """
    widest = ladder.bands[-1].eps_max
    slots = _spaced(np.arange(len(tree.tracks)), _COVERAGE_SAMPLE)
    # From full cores, under a band that falls from 0, a degree is a distance in disguise.
    probing = [cluster._replace(band=Band(0.0, widest)) for cluster in clusters]
    near = border_degrees(tree, probing, np.ones(len(tree.tracks)), slots, workers)
    distance = (1 - near["degree"]) * widest
    own_radius = np.array([cluster.band.eps_max for cluster in clusters])[near["cluster"]]
    needed = distance.where(distance >= own_radius, 0).groupby(near["slot"]).min()
    radius = float(min([*np.sort(needed)[int(_WANTED_COVERAGE * len(slots)) + 1 :][:1], widest]))
    return [
        cluster._replace(band=band_at(radius)) if radius > cluster.band.eps_max else cluster
        for cluster in clusters
    ]


def _spaced(slots: Ints, most: int) -> Ints:
    """Return a sample that is spread evenly over the tree."""
    return slots[:: len(slots) // most + 1]
