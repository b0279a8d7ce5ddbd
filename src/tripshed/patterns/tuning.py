"""The choice of weights. Every weighting clusters one sample, and the best is kept."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.workers import Workers
from tripshed.patterns.clustering import cluster_trajectories
from tripshed.patterns.distance import Compared, Metric
from tripshed.patterns.fdbscan import RadiusGrid
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.radii import MOST_REFERENCES, NeighbourCounts, choose_radii
from tripshed.patterns.scores import Scores

_CHANCE_SILHOUETTE = 0.05
_CLEAR_SILHOUETTE = 0.7
_CLEAR_LARGEST = 2 / 3


class Tuned(NamedTuple):
    """The parameters for all the trips, and the two tables that show how they were chosen."""

    metric: Metric
    grid: RadiusGrid
    weightings: pd.DataFrame
    neighbours: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Trial:
    grid: RadiusGrid
    scores: Scores
    sizes: Ints

    @property
    def clear_cut(self) -> bool:
        return (
            self.scores.merit >= _CLEAR_SILHOUETTE and self.scores.largest_share <= _CLEAR_LARGEST
        )

    @property
    def effective_patterns(self) -> float:
        """The inverse Simpson index of the sizes, which tiny patterns hardly raise."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())


def tune(
    compared: Compared, candidates: list[Metric], options: PatternOptions, workers: Workers
) -> Tuned:
    """Choose the best of the candidate metrics, then its radii and MinPts."""
    sample = compared.sample(options.tuning_trips)
    trials = workers.map(
        _try, candidates, sample, for_sample(options, len(sample) / compared.counts.sum())
    )
    best = candidates[trials.index(_best(trials, guarded=options.guard_weights))]
    table = pd.DataFrame(
        parameters(metric, trial.grid) | trial.scores.as_row() | {"chosen": metric is best}
        for metric, trial in zip(candidates, trials, strict=True)
    )
    table = table.sort_values(["time_weight", "direction_weight"], ignore_index=True)
    counts = NeighbourCounts(
        compared.sample(MOST_REFERENCES), best, len(compared.rows), float(compared.counts.mean())
    )
    grid = choose_radii(counts, options)
    return Tuned(best, grid, table, counts.curve(grid, options.eps_ratio))


def for_sample(options: PatternOptions, share: float) -> PatternOptions:
    """Scale any MinPts set by hand to a share of the trips. A trip always counts itself."""
    low, high = (
        given and 1 + max(given - 1, 0) * share
        for given in (options.min_pts_min, options.min_pts_max)
    )
    return replace(options, min_pts_min=low, min_pts_max=high)


def parameters(metric: Metric, grid: RadiusGrid) -> dict[str, float]:
    """Return the paper's seven parameters under the names of their options."""
    return {
        **{f"{part}_weight": weight for part, weight in metric.weights._asdict().items()},
        **grid.bands[-1]._asdict(),
        "min_pts_min": grid.min_pts_min,
        "min_pts_max": grid.min_pts_max,
    }


def _try(sample: Floats, options: PatternOptions, metric: Metric) -> _Trial:
    grid = choose_radii(NeighbourCounts(sample, metric), options)
    labels = cluster_trajectories(sample, metric, grid, options, Workers(threads=1)).labels_ + 1
    clustered = sample[labels > 0]
    distances = metric.between(clustered, clustered)
    scores = Scores.counted(labels).with_indices(distances, labels[labels > 0])
    return _Trial(grid, scores, np.bincount(labels)[1:])


def _best(trials: list[_Trial], *, guarded: bool) -> _Trial:
    """Choose by silhouette, within the guards if any weighting is."""
    if not guarded:
        return max(trials, key=lambda trial: trial.scores.merit)
    # Where patterns are clear-cut, the silhouette is as high for a weighting that is blind to the
    # difference between two of them, so the one that tells most apart comes first.
    if clear := [trial for trial in trials if trial.clear_cut]:
        return max(
            clear, key=lambda trial: (round(2 * trial.effective_patterns), trial.scores.merit)
        )
    allowed = [trial for trial in trials if trial.scores.shortfall == 0] or trials
    # Following chance differences would give two periods of one city different distances.
    bar = max(trial.scores.merit for trial in allowed) - _CHANCE_SILHOUETTE
    return next(trial for trial in allowed if trial.scores.merit >= bar)
