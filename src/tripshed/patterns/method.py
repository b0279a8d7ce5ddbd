"""Travel patterns by TC-FDBSCAN (Liu et al., Journal of Advanced Transportation 2021, 6651718)."""

from dataclasses import replace

from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.workers import Workers
from tripshed.patterns.baselines import compare_with_rivals
from tripshed.patterns.clustering import cluster_trajectories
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
        # 2.2: the distance in space, time and direction, under each weighting.
        compared = Compared.of(trips, options)
        _require_enough(compared)
        metrics = candidate_metrics(compared, options)
        # 3.2: the best weighting, and its radii and MinPts.
        tuned = tune(compared, metrics, options, workers)
    with workers.stage("Finding patterns"):
        # 2.3: fuzzy DBSCAN.
        model = cluster_trajectories(
            compared.trajectories, tuned.metric, tuned.grid, options, workers, compared.counts
        )
    with workers.stage("Describing patterns"):
        # 2.4 and 3.3: the three indices, and each pattern's hours and direction.
        found = describe(trips, compared, tuned, model, options, workers)
    if options.baselines:
        with workers.stage("Running the pattern baselines"):
            # 4: the five rivals.
            table = compare_with_rivals(compared, tuned.metric, options, workers)
            found = replace(found, baselines=table)
    return found


def _require_enough(compared: Compared) -> None:
    if len(compared.rows) < _FEWEST_TRIPS:
        raise UnsuitableTripsError(
            f"Travel patterns need at least {_FEWEST_TRIPS} trips with paths, and the input has "
            f"{len(compared.rows)}. Give more trips, or widen --days, --hours, --dates or --area."
        )
