"""Communities from many runs, tried on unseen trips and split in turn (Liu et al. 2022, 5.1)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tripshed.communities.consensus import agree, confidence
from tripshed.communities.graph import plurality, reconnect, singletons
from tripshed.communities.network import FlowNetwork, chance_variance, contributions, modularity
from tripshed.communities.options import CommunityOptions
from tripshed.communities.search import Search, absorb, absorb_small, quality, redraw, run
from tripshed.core.arrays import Bools, Floats, Ints
from tripshed.core.workers import Workers

MIN_STANDARD_ERRORS = 3.0
_PATCHES_PER_ROOT_TRIP = 2.0
_TRIPS_SHARE_OF_MASS = 0.7
_LIGHT_RUNS = 6
_CITY_SEGMENTS = 20_000
_SEGMENTS_PER_PATCH = 10


@dataclass(frozen=True)
class Fit:
    """Connected communities numbered from 0, and how well the runs behind them agreed."""

    labels: Ints
    confidence: Floats
    nmi_by_round: list[float]


@dataclass(frozen=True)
class Trial:
    """Communities fitted to each half of the trips, and scored on the other half.

    Attributes:
        halves: The labels from each half.
        modularity: Their mean modularity on the trips that they had not seen.
        standard_error: What chance alone adds to it or takes from it.
        of_islands: What the connected pieces score as they are, with no search.
    """

    halves: tuple[Ints, Ints]
    modularity: float
    standard_error: float
    of_islands: float

    def beats(self, floor: float, margin: float) -> bool:
        """Tell whether the score exceeds a floor by the margin, and by more than chance would."""
        return self.modularity - floor > max(margin, MIN_STANDARD_ERRORS * self.standard_error)


def fit(area: FlowNetwork, options: CommunityOptions, workers: Workers) -> Fit:
    """Run the search many times, take the consensus of the best runs and settle its borders."""
    rng = np.random.default_rng([options.seed, len(area), area.trips])
    search = _prepare(area, options)
    runs = workers.map(run, rng.integers(2**63, size=options.runs).tolist(), search)
    runs.sort(key=lambda labels: -quality(search.graph, labels))
    best = runs[: math.ceil(options.consensus_share * len(runs))]
    labels, nmi = agree(search.graph, search.mass, best, options, workers, rng)
    for _ in range(options.settling_rounds):
        labels = _settle(search, labels, rng.integers(2**63, size=len(best)).tolist(), workers)
    labels = absorb_small(search.graph, labels, search.min_segments)
    if options.unseen_test:
        # A knot of hotels, whose guests all go farther, adds to Q by standing apart from its
        # neighbours. It keeps fewer trips than chance would, and is no community.
        labels = absorb(search.graph, labels, contributions(area.ends, labels) <= 0)
    return Fit(labels, confidence(runs, labels, search.mass), nmi)


def try_on_unseen(area: FlowNetwork, options: CommunityOptions, workers: Workers) -> Trial:
    """Make a lighter fit to each half of the trips, and score it on the other."""
    light = replace(
        options,
        runs=min(options.runs, _LIGHT_RUNS),
        settling_rounds=min(options.settling_rounds, 1),
    )
    one, other = area.halves()
    halves = fit(one, light, workers).labels, fit(other, light, workers).labels
    scored = (other.ends, halves[0]), (one.ends, halves[1])
    # Each half helps to fit what the other scores, so the two scores are not independent.
    error = np.mean([math.sqrt(chance_variance(*pair)) for pair in scored])
    score = np.mean([modularity(*pair) for pair in scored])
    return Trial(halves, float(score), float(error), modularity(area.ends, area.islands()))


def _prepare(area: FlowNetwork, options: CommunityOptions) -> Search:
    strength = area.ends.strength(len(area))
    busy = strength / (strength.mean() or 1.0)
    # The larger the area, the less modularity gains by keeping two neighbours apart, until the
    # cost of their border would merge them.
    cost = options.boundary_cost * min(1, math.sqrt(_CITY_SEGMENTS / len(area)))
    return Search(
        graph=area.graph(options.resolution, cost),
        mass=_TRIPS_SHARE_OF_MASS * busy + 1 - _TRIPS_SHARE_OF_MASS,
        patches=_patches(area, options) if options.pooled_start else len(area),
        min_segments=options.min_segments or 1,
        options=options,
    )


def _patches(area: FlowNetwork, options: CommunityOptions) -> int:
    """Take more patches the more trips there are to place them by."""
    patches = _PATCHES_PER_ROOT_TRIP * math.sqrt(area.trips * max(options.resolution, 1))
    # In a region many cities wide, so few would straddle true borders and weld neighbours together.
    in_region = min(patches * len(area) / _CITY_SEGMENTS, len(area) / _SEGMENTS_PER_PATCH)
    return math.ceil(max(patches, in_region))


def _settle(search: Search, labels: Ints, seeds: list[int], workers: Workers) -> Ints:
    """Redraw the borders many times, and give each segment to the community that won it most."""
    votes = np.concatenate(workers.map(redraw, seeds, search, labels))
    voters = np.tile(singletons(len(labels)), len(seeds))
    return reconnect(search.graph.near, plurality(voters, votes, np.ones(len(votes))), search.mass)


# Structure within a community is weaker, so its borders wander unless they cost more.
_DEEPER_COST_FACTOR = 2

Split = tuple[Ints | None, float]
"""The parts of a community, or None if it stays whole, and the modularity that decided it."""


@dataclass(frozen=True)
class TopLevel:
    """The top-level communities, and what their trial on unseen trips showed.

    Attributes:
        divided: The search's communities were kept, in place of the bare connected pieces.
        has_structure: Some division keeps more unseen trips to itself than chance would.
    """

    fit: Fit
    trial: Trial
    divided: bool
    has_structure: bool


@dataclass(frozen=True)
class Level:
    """Communities numbered from 0, and the score of each one's split, NaN if none was tried."""

    labels: Ints
    split_modularity: Floats


def fit_top_level(
    area: FlowNetwork, matched: FlowNetwork, options: CommunityOptions, workers: Workers
) -> TopLevel:
    """Fit all trips, and keep the communities unless unseen trips show them to be noise."""
    found, trial = fit(area, options, workers), try_on_unseen(area, options, workers)
    usual = CommunityOptions(seed=options.seed)
    has_structure = trial.beats(0.0, usual.split_modularity)
    if not has_structure:
        # The settings may be what failed, and the trips must not take the blame for that.
        whole = matched.unconstrained().without_fragments(1)
        has_structure = try_on_unseen(whole, usual, workers).beats(0.0, usual.split_modularity)
    holds = has_structure and trial.beats(trial.of_islands, 0.0)
    divided = holds or not options.unseen_test
    if not divided:
        found = replace(found, labels=area.islands(), confidence=np.ones(len(area)))
    return TopLevel(found, trial, divided, has_structure)


def nest(
    area: FlowNetwork, top: TopLevel, options: CommunityOptions, workers: Workers
) -> list[Level]:
    """Split each community by its own trips, level by level, for as long as a split holds."""
    cost = _DEEPER_COST_FACTOR * options.boundary_cost
    split = partial(_split, replace(options, resolution=1.0, boundary_cost=cost), workers)
    levels: list[Level] = []
    labels = top.fit.labels
    depth = options.levels if top.has_structure or top.divided else 1
    whole = np.zeros(len(area), bool)
    while len(levels) + 1 < depth:
        finer, scores = subdivide(area, labels, split, options.min_segments or 1, whole)
        levels.append(Level(labels, scores))
        if finer.max() == labels.max():
            return levels
        whole = np.bincount(finer)[finer] == np.bincount(labels)[labels]
        labels = finer
    return [*levels, Level(labels, np.full(labels.max() + 1, np.nan))]


def subdivide(
    area: FlowNetwork,
    labels: Ints,
    split: Callable[[FlowNetwork], Split],
    min_segments: int,
    whole: Bools | bool = False,
) -> tuple[Ints, Floats]:
    """Return the next level down, and the score of each community's split.

    Communities too small for two parts are left alone, as are the vertices known to stay `whole`.
    """
    finer = labels.copy()
    scores = np.full(labels.max() + 1, np.nan)
    open_ = (np.bincount(labels)[labels] >= 2 * min_segments) & np.logical_not(whole)
    tried = np.unique(labels[open_])
    parts = area.parts(np.where(open_, np.searchsorted(tried, labels), -1), len(tried))
    count = len(scores)
    for label, part in zip(tried, parts, strict=True):
        within, scores[label] = split(part) if part.trips else (None, np.nan)
        if within is not None:
            finer[np.searchsorted(area.rows, part.rows)] = np.where(
                within, count + within - 1, label
            )
            count += within.max()
    return finer, scores


def split_if_fitted(area: FlowNetwork, labels: Ints, threshold: float) -> Split:
    """Keep a split whose modularity on the trips it was fitted to exceeds the threshold."""
    score = modularity(area.ends, labels)
    return labels if score > threshold else None, score


def _split(options: CommunityOptions, workers: Workers, area: FlowNetwork) -> Split:
    if not options.unseen_test:
        return split_if_fitted(area, fit(area, options, workers).labels, options.split_modularity)
    trial = try_on_unseen(area, options, workers)
    holds = trial.beats(0.0, options.split_modularity)
    return fit(area, options, workers).labels if holds else None, trial.modularity


SWEPT: dict[str, tuple[Any, ...]] = {
    "perturbations": (0, 5, 10, 20, 30, 50),
    "consensus_threshold": (0.1, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9),
    "consensus_rounds": (0, 1, 2, 3, 5),
}


def sweep(area: FlowNetwork, options: CommunityOptions, workers: Workers) -> pd.DataFrame:
    """Fit again with one parameter changed at a time."""
    rows = []
    for parameter, values in SWEPT.items():
        for value in values:
            varied = replace(options, **{parameter: value})
            found = fit(area, varied, workers)
            rows.append(
                {
                    "parameter": parameter,
                    "value": float(value),
                    "communities": int(found.labels.max()) + 1,
                    "modularity": modularity(area.ends, found.labels),
                    "unseen_modularity": try_on_unseen(area, varied, workers).modularity,
                    "nmi": found.nmi_by_round[-1],
                }
            )
    return pd.DataFrame(rows)
