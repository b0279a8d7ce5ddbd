"""Fuzzy DBSCAN (after Ienco and Bordogna 2016), exact, at one radius or at several in one search.

Everything here is indexed by slot in the tree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints, slices
from tripshed.core.components import components
from tripshed.core.workers import Workers
from tripshed.patterns import neighbours
from tripshed.patterns.neighbours import MIXED, NONE, Band, BoxTree, Cores, Groups, over_nodes

_TRIPS_A_TASK = 1024
_FIRST_LOOK_LEAVES = 2


class RadiusGrid(NamedTuple):
    """The bounds of fuzzy DBSCAN. A trip's density counts the trip itself.

    Attributes:
        bands: The radii of each rung, from tight to wide. The paper has one rung.
        min_pts_min: The density above which a trip is a core.
        min_pts_max: The density at which its core degree reaches 1.
    """

    bands: list[Band]
    min_pts_min: float
    min_pts_max: float


class Cluster(NamedTuple):
    """Cores that are connected under a band."""

    band: Band
    cores: Ints


def connect_cores(tree: BoxTree, ladder: RadiusGrid, workers: Workers) -> list[Ints]:
    """Return for each rung the group of connected cores that each trip is in, or `NONE`."""
    # With equal bounds a trip that just reaches MinPts is a core, as in DBSCAN.
    needed = min(np.nextafter(ladder.min_pts_min, np.inf), ladder.min_pts_max)
    tasks = _tasks(np.arange(len(tree.tracks)))
    found = workers.stream(neighbours.densities, tasks, tree, np.array(ladder.bands), float(needed))
    first_rung = np.concatenate([(densities < needed).sum(axis=1) for densities in found])

    by_rung, groups = [], np.full(len(first_rung), NONE)
    for rung, (_, eps_max) in enumerate(ladder.bands):
        # What is joined at a tight radius stays joined at a wider one.
        new = np.flatnonzero(first_rung == rung)
        groups = groups.copy()
        groups[new] = groups.max() + 1 + np.arange(len(new))
        groups = _join(tree, eps_max, groups, new, _FIRST_LOOK_LEAVES, workers)
        # A link can be found from either end, so the largest group need not search.
        largest = np.bincount(groups[groups != NONE], minlength=1).argmax()
        rest = np.flatnonzero((groups != NONE) & (groups != largest))
        groups = _join(tree, eps_max, groups, rest, len(tree.leaves), workers)
        by_rung.append(groups)
    return by_rung


def clusters_among(slots: Ints, groups: Ints, band: Band) -> list[Cluster]:
    """Sort these trips into their groups at a rung, leaving out those that are not cores there."""
    cores = slots[groups[slots] != NONE]
    cores = cores[np.argsort(groups[cores], kind="stable")]
    parts = np.split(cores, np.flatnonzero(np.diff(groups[cores])) + 1)
    return [Cluster(band, part) for part in parts if len(part)]


def numbered(clusters: Sequence[Cluster], trips: int) -> Ints:
    """Return the position in `clusters` of each core's cluster, and `NONE` for other trips."""
    numbers = np.full(trips, NONE)
    for number, cluster in enumerate(clusters):
        numbers[cluster.cores] = number
    return numbers


def core_degrees(
    tree: BoxTree, ladder: RadiusGrid, clusters: Sequence[Cluster], workers: Workers
) -> Floats:
    """Return each trip's core degree at the rung of its cluster, or 0 outside the clusters."""
    degrees = np.zeros(len(tree.tracks))
    low, high = ladder.min_pts_min, ladder.min_pts_max
    for band in {cluster.band for cluster in clusters}:
        cores = np.concatenate([cluster.cores for cluster in clusters if cluster.band == band])
        found = workers.map(neighbours.densities, _tasks(cores), tree, np.array([band]), high)
        degrees[cores] = (np.concatenate(found)[:, 0] - low) / (high - low) if high > low else 1
    return degrees


def border_degrees(
    tree: BoxTree,
    clusters: Sequence[Cluster],
    core_degree: Floats,
    slots: Ints,
    workers: Workers,
    *,
    least: bool = False,
) -> pd.DataFrame:
    """Return `slot`, `cluster` and `degree` for each cluster that one of these trips borders."""
    found: list[Floats] = [np.empty((0, 3))]
    numbers = numbered(clusters, len(core_degree))
    for band in sorted({cluster.band for cluster in clusters}):
        alike = [number for number, cluster in enumerate(clusters) if cluster.band == band]
        of_slot = np.where(np.isin(numbers, alike), numbers, NONE)
        degrees = np.where(of_slot == NONE, 0, core_degree)
        cores = Cores(degrees, over_nodes(np.maximum, degrees))
        shared = tree, band, _over_tree(of_slot), cores, least
        found += workers.map(neighbours.borders, _tasks(slots), *shared)
    slot, number, degree = np.concatenate(found).T
    return pd.DataFrame({"slot": slot.astype(int), "cluster": number.astype(int), "degree": degree})


def _join(
    tree: BoxTree, eps_max: float, of_slot: Ints, slots: Ints, patience: int, workers: Workers
) -> Ints:
    """Merge the groups that these cores link."""
    if not len(slots):
        return of_slot
    groups = _over_tree(of_slot)
    pairs = np.concatenate(
        workers.map(neighbours.links, _tasks(slots), tree, eps_max, groups, patience)
    )
    merged = components(pairs[:, 0], pairs[:, 1], groups.total)
    return np.where(of_slot == NONE, NONE, merged[of_slot]).astype(np.int64)


def _over_tree(of_slot: Ints) -> Groups:
    total = int(of_slot.max()) + 1
    highest = over_nodes(np.maximum, of_slot)
    lowest = over_nodes(np.minimum, np.where(of_slot == NONE, total, of_slot))
    return Groups(total, of_slot, np.where(lowest < highest, MIXED, highest))


def _tasks(slots: Ints) -> list[Ints]:
    return [slots[rows] for rows in slices(len(slots), _TRIPS_A_TASK)]
