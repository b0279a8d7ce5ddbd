"""The choice of weights. Each weighting clusters one sample, and the best is kept."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Ints
from tripshed.core.workers import Workers
from tripshed.patterns.clustering import find_cores, label_trips
from tripshed.patterns.distance import Compared, Metric
from tripshed.patterns.fdbscan import RadiusGrid, own_labels
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.radii import choose_radii, least_peak
from tripshed.patterns.sampling import Sample
from tripshed.patterns.scores import Scores

_TUNING_TRIPS = 3000
# Only clusters this far beyond chance count, or two periods of a city would get different weights.
_CLEAR_ERRORS = 4.0


class Tuned(NamedTuple):
    """The parameters for all the trips, and the table that shows how the weights were chosen."""

    metric: Metric
    grid: RadiusGrid
    weightings: pd.DataFrame


def tune(
    compared: Compared, candidates: list[Metric], options: PatternOptions, workers: Workers
) -> Tuned:
    """Choose the best of the candidate metrics, then its radii and MinPts.

    The paper takes the best silhouette. That is as high for a weighting that is blind to the
    difference between two patterns, so by default the first that tells most apart is taken.
    """
    if options.one_radius and not options.eps:
        # 3.2: one radius serves every weighting.
        band = choose_radii(compared, candidates[0], options).bands[0]
        options = replace(options, eps_min=band.eps_min, eps_max=band.eps_max)
    sample = compared.single(compared.sample(_TUNING_TRIPS))
    for_trials = for_sample(options, len(sample.rows) / compared.counts.sum())
    trials = workers.map(_try, candidates, sample, for_trials)
    merits = [scores.merit if options.eps else scores.patterns for _, scores in trials]
    best = candidates[int(np.argmax(merits))]
    table = pd.DataFrame(
        parameters(metric, grid) | scores.as_row() | {"chosen": metric is best}
        for metric, (grid, scores) in zip(candidates, trials, strict=True)
    )
    table = table.sort_values(["time_weight", "direction_weight"], ignore_index=True)
    return Tuned(best, choose_radii(compared, best, options), table)


def for_sample(options: PatternOptions, share: float) -> PatternOptions:
    """Scale any MinPts set by hand to a share of the trips. A trip always counts itself."""
    low, high = (
        given and 1 + max(given - 1, 0) * share
        for given in (options.min_pts_min, options.min_pts_max)
    )
    return replace(options, min_pts_min=low, min_pts_max=high)


def quick_labels(
    compared: Compared, metric: Metric, grid: RadiusGrid, options: PatternOptions, peak: float
) -> Ints:
    """Cluster a small sample on one thread, without weighing the evidence."""
    workers = Workers(threads=1)
    cores = find_cores(
        Sample.of(compared),
        metric,
        grid,
        workers,
        weakest_tie=options.weakest_tie,
        least_peak=peak * options.screened,
    )
    return own_labels(label_trips(cores, compared, workers)[0], len(compared.rows))


def parameters(metric: Metric, grid: RadiusGrid) -> dict[str, float]:
    """Return the paper's seven parameters under the names of their options."""
    return {
        **{f"{part}_weight": weight for part, weight in metric.weights._asdict().items()},
        **grid.bands[-1]._asdict(),
        "min_pts_min": grid.min_pts_min,
        "min_pts_max": grid.min_pts_max,
    }


def _try(sample: Compared, options: PatternOptions, metric: Metric) -> tuple[RadiusGrid, Scores]:
    grid = choose_radii(sample, metric, options)
    peak = least_peak(grid.min_pts_min, 1, _CLEAR_ERRORS)
    labels = quick_labels(sample, metric, grid, options, peak)
    clustered = sample.trajectories[labels > 0]
    distances = metric.between(clustered, clustered)
    return grid, Scores.counted(labels).with_indices(distances, labels[labels > 0])
