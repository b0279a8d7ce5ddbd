"""Baselines for SCMiner: Scleiden (Wang, Wang and Onega 2021), Scleiden+ and grid Scleiden."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy import sparse

from tripshed.communities.consensus import consensus_clustering
from tripshed.communities.describe import label_columns, label_table, level_scores
from tripshed.communities.findings import Communities
from tripshed.communities.graph import components
from tripshed.communities.hierarchy import Split, split_if_above, subdivide
from tripshed.communities.network import FlowNetwork
from tripshed.communities.options import CommunityOptions
from tripshed.communities.search import absorb_small
from tripshed.core.arrays import Ints
from tripshed.core.errors import OptionError
from tripshed.core.workers import Workers
from tripshed.roads.network import Network
from tripshed.roads.zones import Zones

MIN_SEGMENTS = 100
GRID_CELL_M = 500.0
_PAPER = CommunityOptions.of(published=True)


def compare_with_baselines(
    found: Communities,
    matched: FlowNetwork,
    network: Network,
    options: CommunityOptions,
    workers: Workers,
) -> Communities:
    """Add the scores of each method at two levels, and the labels of Scleiden+ by segment."""
    used = matched.with_any_contiguity()
    used = used if options.keep_fragments else used.without_fragments(options.min_segments or 1)
    plain, grid = Scleiden.on(network, options), Scleiden.on(network, options, grid=True)
    count = min(options.runs, _PAPER.runs)
    one, other = used.halves
    samples = used, one, other
    runs = [plain.runs(each, count) for each in samples]
    agreed = [[plain.consensus(*pair, workers)] for pair in zip(samples, runs, strict=True)]

    def with_consensus(part: FlowNetwork) -> Ints:
        return plain.consensus(part, plain.runs(part, count), workers)

    baselines: dict[str, tuple[list[list[Ints]], Callable[[FlowNetwork], Ints]]] = {
        "Scleiden": (runs, lambda part: plain.runs(part, 1)[0]),
        "Scleiden+": (agreed, with_consensus),
        "Grid Scleiden": (
            [grid.runs(each, count) for each in samples],
            lambda part: grid.runs(part, 1)[0],
        ),
    }
    rows, levels = _own_rows(found), {}
    for name, ((top, of_one, of_other), method) in baselines.items():
        finer = [
            subdivide(used, run, partial(_split, method), plain.min_segments).labels for run in top
        ]
        unseen = [other.modularity(run) for run in of_one]
        unseen += [one.modularity(run) for run in of_other]
        rows += _baseline_rows(name, used, [top, finer], float(np.mean(unseen)))
        levels[name] = [top[0], finer[0]]
    segments = label_table(network, used, label_columns(levels["Scleiden+"]))
    return replace(found, baselines=pd.DataFrame(rows), baseline_segments=segments)


def require_igraph() -> None:
    """Refuse before any work is done if the baselines cannot run."""
    if find_spec("igraph") is None:
        raise OptionError(
            "`--baselines` needs igraph for its Leiden algorithm. "
            "Install it with: pip install igraph"
        )


@dataclass(frozen=True)
class Scleiden:
    """Leiden on the flows, with its communities then cut into connected components of a least size.

    Attributes:
        units: What Leiden moves: for each row of the network, itself or its grid cell.
    """

    units: Ints
    min_segments: int
    seed: int

    @classmethod
    def on(cls, network: Network, options: CommunityOptions, *, grid: bool = False) -> "Scleiden":
        """Set it up as published, or on grid cells. Zones keep the least size of the options."""
        cells = np.floor(np.array(network.centres).T / GRID_CELL_M) @ [1, 1j]
        units = np.unique(cells, return_inverse=True)[1] if grid else np.arange(len(network))
        min_segments = (options.min_segments or 1) if isinstance(network, Zones) else MIN_SEGMENTS
        return cls(units, min_segments, options.seed)

    def runs(self, used: FlowNetwork, count: int) -> list[Ints]:
        """Return so many partitions of the network."""
        import igraph

        unit = np.unique(self.units[used.rows], return_inverse=True)[1]
        flows = used.flows.between(unit).matrix(unit.max() + 1)
        pairs = (sparse.triu(flows) + sparse.tril(flows, -1).T).tocoo()
        network = igraph.Graph(unit.max() + 1, np.column_stack(pairs.coords).tolist())
        graph = used.objective()
        # igraph has one generator for the whole process, so these runs cannot go to workers.
        igraph.set_random_number_generator(random.Random(self.seed))
        try:
            found = [
                network.community_leiden("modularity", pairs.data.tolist(), n_iterations=-1)
                for _ in range(count)
            ]
        finally:
            igraph.set_random_number_generator(random)
        connected = [components(graph.adjacent, np.array(run.membership)[unit]) for run in found]
        return [absorb_small(graph, labels, self.min_segments) for labels in connected]

    def consensus(self, used: FlowNetwork, runs: Sequence[Ints], workers: Workers) -> Ints:
        """Return Scleiden+, the consensus of these runs."""
        graph, rng = used.objective(), np.random.default_rng(self.seed)
        labels, _ = consensus_clustering(graph, np.ones(len(used)), runs, _PAPER, workers, rng)
        return absorb_small(graph, labels, self.min_segments)


def _own_rows(found: Communities) -> list[dict[str, object]]:
    """Return tripshed's rows. Where nothing split, its second level is its first."""
    scores = found.levels.loc[:1, "communities":"af_mean"]
    unseen = found.summary["scores"]["unseen_modularity"]
    return [
        {"method": "tripshed", "level": 1, **scores.iloc[0], "unseen_modularity": unseen},
        {"method": "tripshed", "level": 2, **scores.iloc[-1], "unseen_modularity": np.nan},
    ]


def _baseline_rows(
    name: str, used: FlowNetwork, levels: Sequence[Sequence[Ints]], unseen_modularity: float
) -> list[dict[str, object]]:
    """Return a method's row for each level, averaged over its runs."""
    return [
        {
            "method": name,
            "level": level,
            **pd.DataFrame(level_scores(used, run) for run in runs).mean(),
            "unseen_modularity": unseen_modularity if level == 1 else np.nan,
        }
        for level, runs in enumerate(levels, start=1)
    ]


def _split(method: Callable[[FlowNetwork], Ints], used: FlowNetwork) -> Split:
    return split_if_above(used, method(used), _PAPER.split_modularity)
