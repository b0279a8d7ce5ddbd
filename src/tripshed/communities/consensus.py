"""Consensus clustering (Liu et al. 2022, section 4.3), without the N × N matrix."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tripshed.communities.graph import (
    Edges,
    Graph,
    contract,
    heaviest,
    inside,
    pieces,
    plurality,
    scatter_patches,
    singletons,
    sum_by,
)
from tripshed.communities.options import CommunityOptions
from tripshed.communities.search import merge_levels, quality
from tripshed.core.arrays import Floats, Ints
from tripshed.core.partitions import mean_nmi
from tripshed.core.workers import Workers

_MAX_PAIRS = 20_000
_MAX_PAIRS_PER_VERTEX = 16


def agree(
    graph: Graph,
    mass: Floats,
    runs: Sequence[Ints],
    options: CommunityOptions,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[Ints, list[float]]:
    """Cluster the consensus network of the runs, again and again, until they are equal.

    Args:
        graph: What the runs partition. Its objective picks among runs that never come to agree.
        mass: How much each vertex counts for.
        runs: Partitions into connected communities.
        options: The threshold, the cap on rounds and the settings of each run.
        workers: Where runs are made.
        rng: The source of their seeds.

    Returns:
        Connected communities, and the mean NMI between runs before each round and after the last.
    """
    near, labels = graph.near, np.array(runs)
    vertex = singletons(len(mass))
    segments: Floats = np.ones(len(mass))
    nmi = [mean_nmi(labels, segments)]
    for _ in range(options.consensus_rounds):
        groups = _alike(near, labels)
        if (labels.max(axis=1) == groups.max()).all():
            break
        groups, labels = _within_budget(near, groups, labels, mass, rng)
        near, vertex = contract(near, groups), groups[vertex]
        mass, segments = sum_by(groups, mass), sum_by(groups, segments)
        network = consensus_network(near, labels, mass, options.consensus_threshold)
        seeds = rng.integers(2**63, size=len(runs)).tolist()
        labels = np.array(workers.map(_cluster, seeds, network, options))
        nmi.append(mean_nmi(labels, segments))
    merged = graph.merged(vertex)
    return max(labels, key=lambda run: quality(merged, run))[vertex], nmi


def consensus_network(near: Edges, runs: Ints, mass: Floats, threshold: float) -> Graph:
    """Link each pair by the share of runs that join it, if that reaches the threshold.

    A vertex stands for `mass` segments that every run keeps together.
    """
    offsets = np.cumsum([0, *runs.max(axis=1) + 1])
    columns = (runs + offsets[:-1, None]).T.ravel()
    starts = np.arange(len(mass) + 1) * len(runs)
    membership = sparse.csr_array((np.ones(len(columns)), columns, starts))
    links = (membership @ membership.T).tocoo()
    share = links.data / len(runs)
    links.data = np.where(share >= threshold, share * mass[links.row] * mass[links.col], 0)
    links.eliminate_zeros()
    return Graph.of(links, near, links.sum(axis=1))


def confidence(runs: Sequence[Ints], labels: Ints, mass: Floats) -> Floats:
    """Return the share of runs whose community around a vertex is mostly its final one."""
    return np.asarray(np.mean([plurality(run, labels, mass)[run] == labels for run in runs], 0))


def _cluster(network: Graph, options: CommunityOptions, seed: int) -> Ints:
    start = singletons(len(network.pull))
    return merge_levels(network, start, options, np.random.default_rng(seed))


def _alike(near: Edges, runs: Ints) -> Ints:
    """Group the neighbours that have the same label in every run."""
    groups = np.zeros(runs.shape[1], np.int32)
    for run in runs:
        near = inside(near, run)
    return pieces(near, groups)


def _within_budget(
    near: Edges, groups: Ints, runs: Ints, mass: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Return the groups and their labels in each run, with few enough pairs that share a label.

    Pairs grow as the square of the groups. If there are too many, the slivers along the borders
    are pooled, and the heaviest in a pool speaks for it.
    """
    runs = runs.take(heaviest(groups, mass), axis=1)
    size = runs.shape[1]
    pairs = np.mean([np.square(np.bincount(run)).sum() for run in runs])
    budget = max(_MAX_PAIRS, _MAX_PAIRS_PER_VERTEX * size)
    if pairs <= budget:
        return groups, runs
    weights = sum_by(groups, mass)
    count = int(size * np.sqrt(budget / pairs))
    pools = scatter_patches(contract(near, groups), weights, count, rng)
    return pools[groups], runs.take(heaviest(pools, weights), axis=1)
