"""The analyses. Each takes `Trips`, or anything that `read_trips` reads, and the same options."""

from typing import Any

from tripshed.api.options import GROUPS, READING
from tripshed.api.study import Study
from tripshed.api.trip_inputs import TripInputs
from tripshed.core.arrays import Floats
from tripshed.core.options import takes
from tripshed.patterns import distances
from tripshed.patterns.options import DistanceOptions
from tripshed.results.kinds import CommunityResult, DistrictResult, PatternResult, RunResult


@takes(*GROUPS["communities"], *READING)
def find_communities(trips: Any, roads: Any = None, **options: Any) -> CommunityResult:
    """Find the connected parts of the road network that keep their trips to themselves."""
    study = Study("communities", trips, options | {"roads": roads})
    return study.communities(study.inputs.trips)


@takes(*GROUPS["patterns"], *READING)
def find_patterns(trips: Any, **options: Any) -> PatternResult:
    """Find which routes people take, when, and in which direction."""
    study = Study("patterns", trips, options)
    return study.patterns(study.inputs.trips)


@takes(*GROUPS["districts"], *READING)
def find_districts(
    trips: Any, checkins: Any = None, plan: Any = None, **options: Any
) -> DistrictResult:
    """Find where daily life clusters, which needs each cluster meets, and how it fits a plan."""
    study = Study("districts", trips, options | {"checkins": checkins, "plan": plan})
    return study.districts(study.inputs.trips)


@takes(*GROUPS["run"], *READING)
def run(trips: Any, **options: Any) -> RunResult:
    """Run every analysis that the inputs allow."""
    study = Study("run", trips, options)
    return study.run(study.inputs.trips)


@takes(DistanceOptions, *READING)
def trip_distances(trips: Any, **options: Any) -> Floats:
    """Return the three-part distance, from 0 to 1, between every two trips, as a square array.

    A weight of 1 gives that part alone. Trips that cannot be compared have NaN.
    """
    inputs = TripInputs(trips, options)
    return distances.trip_distances(inputs.trips, DistanceOptions.among(options), inputs.workers)
