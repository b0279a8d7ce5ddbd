"""Consensus clustering (Liu et al. 2022, section 4.3), without the N × N matrix."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tripshed.communities.graph import (
    Edges,
    Graph,
    components,
    contract,
    heaviest,
    inside,
    plurality,
    scatter_patches,
    singletons,
    sum_by,
)
from tripshed.communities.options import SCMinerOptions
from tripshed.communities.search import merge_levels, quality
from tripshed.core.arrays import Floats, Ints
from tripshed.core.partitions import mean_nmi
from tripshed.core.workers import Workers

_MAX_PAIRS = 20_000
_MAX_PAIRS_PER_VERTEX = 16


def consensus_clustering(
    graph: Graph,
    mass: Floats,
    runs: Sequence[Ints],
    options: SCMinerOptions,
    workers: Workers,
    rng: np.random.Generator,
) -> tuple[Ints, list[float]]:
    """Cluster the consensus network of the runs, again and again, until they are equal.

    Args:
        graph: What the runs partition. Its objective picks among runs that never come to agree.
        mass: The weight of each vertex.
        runs: Partitions into connected communities.
        options: The threshold, the cap on rounds and the settings of each run.
        workers: Where runs are made.
        rng: The source of their seeds.

    Returns:
        Connected communities, and the mean NMI between runs before each round and after the last.
    """
    adjacent, labels = graph.adjacent, np.array(runs)
    vertex = singletons(len(mass))
    segments: Floats = np.ones(len(mass))
    nmi = [mean_nmi(labels, segments)]
    for _ in range(options.consensus_rounds):
        groups = _identical_neighbours(adjacent, labels)
        if (labels.max(axis=1) == groups.max()).all():
            break
        labels = labels.take(heaviest(groups, mass), axis=1)
        if not options.exact_consensus:
            groups, labels = _pool_small_groups(adjacent, groups, labels, mass, rng)
        adjacent, vertex = contract(adjacent, groups), groups[vertex]
        mass, segments = sum_by(groups, mass), sum_by(groups, segments)
        network = consensus_network(adjacent, labels, mass, options.consensus_threshold)
        seeds = rng.integers(2**63, size=len(runs)).tolist()
        labels = np.array(workers.map(_cluster, seeds, network, options))
        nmi.append(mean_nmi(labels, segments))
    merged = graph.merged(vertex)
    return max(labels, key=lambda run: quality(merged, run))[vertex], nmi


def consensus_network(adjacent: Edges, runs: Ints, mass: Floats, threshold: float) -> Graph:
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
    return Graph.of(links, adjacent, links.sum(axis=1))


def confidence(runs: Sequence[Ints], labels: Ints, mass: Floats) -> Floats:
    """Return the share of runs whose community around a vertex is mostly its final one."""
    return np.asarray(np.mean([plurality(run, labels, mass)[run] == labels for run in runs], 0))


def _cluster(network: Graph, options: SCMinerOptions, seed: int) -> Ints:
    start = singletons(len(network.degree))
    return merge_levels(network, start, options, np.random.default_rng(seed))


def _identical_neighbours(adjacent: Edges, runs: Ints) -> Ints:
    """Group the neighbours that have the same label in every run."""
    groups = np.zeros(runs.shape[1], np.int32)
    for run in runs:
        adjacent = inside(adjacent, run)
    return components(adjacent, groups)


def _pool_small_groups(
    adjacent: Edges, groups: Ints, runs: Ints, mass: Floats, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Return the groups and their labels in each run, with few enough pairs that share a label.

    `runs` has a column for each group. Pairs grow as the square of the groups. If there are too
    many, the small groups along the borders are pooled, each under its heaviest one's labels.
    """
    size = runs.shape[1]
    pairs = np.mean([np.square(np.bincount(run)).sum() for run in runs])
    budget = max(_MAX_PAIRS, _MAX_PAIRS_PER_VERTEX * size)
    if pairs <= budget:
        return groups, runs
    weights = sum_by(groups, mass)
    count = int(size * np.sqrt(budget / pairs))
    pools = scatter_patches(contract(adjacent, groups), weights, count, rng)
    return pools[groups], runs.take(heaviest(pools, weights), axis=1)
