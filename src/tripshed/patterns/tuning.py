"""The choice of weights: each weighting is clustered on one sample, and the best silhouette wins."""

from dataclasses import replace

import pandas as pd

from tripshed.core.arrays import Floats
from tripshed.core.workers import Workers
from tripshed.patterns.clustering import cluster_tracks
from tripshed.patterns.fdbscan import Ladder
from tripshed.patterns.metric import Metric
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.radii import choose_ladder
from tripshed.patterns.scores import Scores

_SAMPLE = 3000


def choose_metric(
    tracks: Floats, candidates: list[Metric], options: PatternOptions, workers: Workers
) -> tuple[Metric, pd.DataFrame]:
    """Return the best candidate for these shuffled tracks, and the table of all of them."""
    sample = tracks[:_SAMPLE]
    trials = workers.map(_try, candidates, sample, for_sample(options, len(sample) / len(tracks)))
    standing = [
        (-scores.shortfall if options.pattern_guards else 0, scores.merit) for _, scores in trials
    ]
    best = candidates[standing.index(max(standing))]
    rows = [
        parameters(metric, ladder) | scores.as_row() | {"chosen": metric is best}
        for metric, (ladder, scores) in zip(candidates, trials, strict=True)
    ]
    return best, pd.DataFrame(rows).sort_values(
        ["time_weight", "direction_weight"], ignore_index=True
    )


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


def _try(sample: Floats, options: PatternOptions, metric: Metric) -> tuple[Ladder, Scores]:
    ladder = choose_ladder(sample, metric, options)
    labels = cluster_tracks(sample, metric, ladder, options, Workers(threads=1)).labels
    clustered = sample[labels > 0]
    distances = metric.between(clustered, clustered)
    return ladder, Scores.counted(labels).with_indices(distances, labels[labels > 0])
