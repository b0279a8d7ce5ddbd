"""Travel patterns by TC-FDBSCAN (Liu et al., Journal of Advanced Transportation 2021, 6651718)."""

from dataclasses import replace

from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.workers import Workers
from tripshed.patterns.baselines import compare_with_rivals
from tripshed.patterns.clustering import cluster_tracks
from tripshed.patterns.describe import describe
from tripshed.patterns.distance import Compared, candidate_metrics
from tripshed.patterns.findings import Patterns
from tripshed.patterns.options import PatternOptions
from tripshed.patterns.tuning import tune
from tripshed.trips.trips import Trips

_FEWEST_TRIPS = 5


def find_patterns(trips: Trips, options: PatternOptions, workers: Workers) -> Patterns:
    """Find the routes that many trips share, with their hours and directions.

    Raises:
        UnsuitableTripsError: The trips have no paths, or there are fewer than five.
    """
    with workers.stage("Weighing route, time and direction"):
        compared = Compared.of(trips, options)
        _require_enough(compared)
        tuned = tune(compared.tracks, candidate_metrics(compared, options), options, workers)
    with workers.stage("Finding patterns"):
        clustering = cluster_tracks(compared.tracks, tuned.metric, tuned.ladder, options, workers)
    with workers.stage("Describing patterns"):
        found = describe(trips, compared, tuned, clustering, options, workers)

    if options.baselines:
        with workers.stage("Running the pattern baselines"):
            table = compare_with_rivals(compared.tracks, tuned.metric, options, workers)
            found = replace(found, baselines=table)
    return found


def _require_enough(compared: Compared) -> None:
    if len(compared.rows) < _FEWEST_TRIPS:
        raise UnsuitableTripsError(
            f"Travel patterns need at least {_FEWEST_TRIPS} trips with paths, and the input has "
            f"{len(compared.rows)}. Give more trips, or widen --days, --hours, --dates or --area."
        )
