"""TC-FDBSCAN: travel patterns as fuzzy clusters of trips alike in route, time and direction.

Liu, Bi, Hao, Gao and Tang, Journal of Advanced Transportation 2021, 6651718. Unlike the paper,
the defaults scale space by a percentile, choose every parameter, and split sprawling clusters.
"""

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats
from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.workers import Workers
from tripshed.patterns import tables
from tripshed.patterns.baselines import compare_with_rivals
from tripshed.patterns.clustering import cluster_tracks
from tripshed.patterns.distances import candidate_metrics, usable_trips
from tripshed.patterns.findings import Patterns
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.portraits import portray
from tripshed.patterns.radii import Probes, choose_ladder
from tripshed.patterns.summary import score_sample, summarise
from tripshed.patterns.tracks import DIRECTION, to_tracks
from tripshed.patterns.tuning import choose_metric, parameters
from tripshed.trips.trips import Trips

_FEWEST_TRIPS = 5


def find_patterns(trips: Trips, options: PatternOptions, workers: Workers) -> Patterns:
    """Find the routes that many trips share, with their hours and directions.

    Raises:
        UnsuitableTripsError: The trips have no paths, or there are fewer than five.
    """
    usable, timed = usable_trips(trips, options)
    with workers.stage("Weighing route, time and direction"):
        tracks, facts = _shuffled_tracks(trips, usable, options.seed)
        candidates = candidate_metrics(tracks, options, timed=timed)
        metric, weightings = choose_metric(tracks, candidates, options, workers)
    with workers.stage("Clustering trips"):
        probes = Probes(tracks, metric)
        ladder = choose_ladder(probes, options)
        clustering = cluster_tracks(tracks, metric, ladder, options, workers)
        facts["pattern"] = clustering.labels
    with workers.stage("Describing patterns"):
        patterns, routes = portray(trips, facts, clustering)
        scores, silhouettes = score_sample(tracks, metric, clustering.labels, workers)
        layer, memberships = tables.by_trip(trips, facts, clustering)
    baselines = None
    if options.baselines:
        with workers.stage("Running the pattern baselines"):
            baselines = compare_with_rivals(tracks, metric, options, workers)

    fitted = parameters(metric, ladder) | {"space_scale_m": metric.scale_m}
    return Patterns(
        summary=summarise(len(trips), patterns, scores, options, fitted, timed=timed),
        trips=layer,
        memberships=memberships,
        patterns=patterns.assign(silhouette=patterns["pattern"].map(silhouettes).astype(float)),
        routes=routes,
        hours=tables.by_hour(facts),
        directions=tables.by_direction(facts),
        durations=tables.by_duration(facts),
        lengths=tables.by_length(facts),
        weightings=weightings,
        neighbours=probes.curve(ladder),
        baselines=baselines,
    )


def _shuffled_tracks(trips: Trips, usable: Bools, seed: int) -> tuple[Floats, pd.DataFrame]:
    """Return tracks whose first so many are a sample, and their facts by position in `trips`."""
    if usable.sum() < _FEWEST_TRIPS:
        raise UnsuitableTripsError(
            f"Travel patterns need at least {_FEWEST_TRIPS} trips with paths, and the input has "
            f"{usable.sum()}. Give more trips, or widen --days, --hours, --dates or --area."
        )
    by_lot = np.argsort(trips.lots(seed)[usable])
    tracks = to_tracks(trips.take(usable))[by_lot]
    facts = trips.table[["trip_id", "distance_m", "duration_s"]].reset_index(drop=True)
    facts = facts.assign(start_hour=trips.hours()).loc[usable].iloc[by_lot]
    return tracks, facts.assign(direction_deg=tracks[:, DIRECTION].astype(float) * 360 % 360)
