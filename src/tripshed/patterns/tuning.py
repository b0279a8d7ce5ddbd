"""The choice of weights: every weighting clusters one sample, and the best is kept."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.core.workers import Workers
from tripshed.patterns.clustering import cluster_tracks
from tripshed.patterns.fdbscan import Ladder
from tripshed.patterns.metric import Metric
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.radii import choose_ladder
from tripshed.patterns.scores import Scores

_SAMPLE = 3000
_CLEAR_SILHOUETTE = 0.7


class _Trial(NamedTuple):
    ladder: Ladder
    scores: Scores
    sizes: Ints


def choose_metric(
    tracks: Floats, candidates: list[Metric], options: PatternOptions, workers: Workers
) -> tuple[Metric, pd.DataFrame]:
    """Return the best candidate for these shuffled tracks, and the table of all of them."""
    sample = tracks[:_SAMPLE]
    trials = workers.map(_try, candidates, sample, for_sample(options, len(sample) / len(tracks)))
    standings = [_standing(trial, guarded=options.pattern_guards) for trial in trials]
    best = candidates[standings.index(max(standings))]
    table = pd.DataFrame(
        parameters(metric, trial.ladder) | trial.scores.as_row() | {"chosen": metric is best}
        for metric, trial in zip(candidates, trials, strict=True)
    )
    return best, table.sort_values(["time_weight", "direction_weight"], ignore_index=True)


def for_sample(options: PatternOptions, share: float) -> PatternOptions:
    """Scale any MinPts set by hand to a share of the trips. A trip always counts itself."""
    low, high = (
        given and 1 + (given - 1) * share for given in (options.min_pts_min, options.min_pts_max)
    )
    return replace(options, min_pts_min=low, min_pts_max=high)


def parameters(metric: Metric, ladder: Ladder) -> dict[str, float]:
    """Return the paper's seven parameters under the names of their options."""
    return {
        **{f"{part}_weight": weight for part, weight in metric.weights._asdict().items()},
        **ladder.bands[-1]._asdict(),
        "min_pts_min": ladder.min_pts_min,
        "min_pts_max": ladder.min_pts_max,
    }


def _try(sample: Floats, options: PatternOptions, metric: Metric) -> _Trial:
    ladder = choose_ladder(sample, metric, options)
    labels = cluster_tracks(sample, metric, ladder, options, Workers(threads=1)).labels
    clustered = sample[labels > 0]
    distances = metric.between(clustered, clustered)
    scores = Scores.counted(labels).with_indices(distances, labels[labels > 0])
    return _Trial(ladder, scores, np.bincount(labels)[1:])


def _standing(trial: _Trial, *, guarded: bool) -> tuple[float, ...]:
    """Rank by silhouette, within the guards if any weighting is.

    Where patterns are clear-cut, the silhouette is as high for a weighting that is blind to the
    difference between two of them. There the one that tells most of them apart comes first.
    """
    scores, sizes = trial.scores, trial.sizes
    if not guarded:
        return (scores.merit,)
    # The number of equal patterns that these are worth, which specks do not raise.
    worth = sizes.sum() ** 2 / max((sizes**2).sum(), 1)
    told_apart = round(2 * worth) if scores.merit >= _CLEAR_SILHOUETTE else 0
    return told_apart, scores.shortfall == 0, scores.merit
