"""Putting trips on the roads."""

from typing import Any

from tripshed.api.arguments import MatchArguments
from tripshed.api.inputs import Inputs
from tripshed.core.errors import OptionError
from tripshed.core.options import takes
from tripshed.core.sources import TripSource
from tripshed.matching import method
from tripshed.matching.matches import Matches
from tripshed.matching.options import MatchingOptions


@takes(MatchArguments)
def match_trips(trips: TripSource, **given: Any) -> Matches:
    """Find the roads that each trip took, with a hidden Markov model.

    One-way streets are obeyed. A stretch that no road explains is left unmatched. Between
    sparse fixes, the route follows the roads and turns that the other trips use.

    Args:
        trips: `Trips`, or anything that `read_trips` reads. They need paths, but not times.
        roads: `Roads`, or anything that `read_roads` reads.

    Returns:
        Each trip's route and matched share, and a row for each directed edge that it travelled.

    Example:
        >>> matches = ts.match_trips("trips.parquet", "streets.shp")
        >>> bool(matches.routes["matched_share"].mean() > 0.95)
        True
    """
    options, inputs = MatchingOptions.among(given), Inputs(trips, given)
    if inputs.roads is None:
        raise OptionError("Trips can be matched only to road lines. Give them with --roads.")
    return method.match_trips(inputs.trips, inputs.roads, options, inputs.workers)
