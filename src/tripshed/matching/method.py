"""Map matching from end to end: estimate the parameters, learn the costs, match every trip.

The model is that of Newson and Krumm, "Hidden Markov Map Matching Through Noise and Sparseness"
(2009). It departs from theirs in a heavier tail for GPS errors, a state for being off the roads,
and route costs that are learnt from the trips.
"""

from dataclasses import replace

import numpy as np

from tripshed.core.arrays import Floats
from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.places import Place, require_same_city
from tripshed.core.workers import Workers
from tripshed.matching.candidates import Grid
from tripshed.matching.graph import Graph, Vertices
from tripshed.matching.matcher import Batch, Matched, Matcher, batches
from tripshed.matching.matches import Matches
from tripshed.matching.options import MatchingOptions
from tripshed.matching.viterbi import Search
from tripshed.roads.datums import require_same_datum
from tripshed.roads.network import trip_ends
from tripshed.roads.roads import Roads
from tripshed.roads.snapping import nearest_lines
from tripshed.trips.trips import Trips

_NOISE_SAMPLE_FIXES = 20_000
_NOISE_REACH_M = 100.0
# Roads are lines, but have a width, so even a perfect receiver is this far off.
_MIN_NOISE_M = 4.0
_MEDIAN_TO_DEVIATION = 1.4826
_RADIUS_IN_NOISES = 8.0
_RADIUS_RANGE_M = (50.0, 200.0)
_MIN_SCALE_IN_NOISES = 3.0

# Each round learns from other trips, so that no route confirms itself.
_LEARNING_FIXES = (100_000, 300_000)
_BEAM = 100.0
_COST_AHEAD = 1.2
_OFF_ROAD_COST = 3.0


def match_trips(trips: Trips, roads: Roads, options: MatchingOptions, workers: Workers) -> Matches:
    """Find the most likely route of each trip on the roads."""
    if not trips.paths.offsets[-1]:
        raise UnsuitableTripsError(
            "Matching needs the path of each trip, and these trips have only their ends. "
            "Give GPS logs, or a table with a line for each trip."
        )
    with workers.stage("Learning how the fleet drives"):
        ends = trip_ends(trips)
        require_same_city(ends, Place(roads.name, *roads.projection.to_degrees(*roads.centres)))
        require_same_datum(ends, roads.edge_tree, roads.projection, roads.name)
        vertices = Vertices.of(roads)
        noise_m = options.gps_noise_m or _gps_noise_m(trips, roads)
        matcher = _first_matcher(roads, vertices, noise_m, options)
        matcher = _learn(matcher, trips, options, workers)
    with workers.stage("Matching trips to roads"):
        found = matcher.match_all(_batches(trips), workers)
        trip_ids = trips.table["trip_id"].to_numpy()
        matches = Matches.gather(trip_ids, found, roads, vertices, matcher)
    matches.summary["parameters"]["learn_costs"] = options.learn_costs
    return matches


def _gps_noise_m(trips: Trips, roads: Roads) -> float:
    """Estimate the noise from the median distance of fixes to their nearest road."""
    paths = trips.paths
    sample = slice(None, None, -(-len(paths.lon) // _NOISE_SAMPLE_FIXES))
    x, y = roads.projection.to_metres(paths.lon[sample], paths.lat[sample])
    road, distance_m = nearest_lines(roads.edge_tree, x, y, _NOISE_REACH_M)
    near_m = distance_m[road >= 0]
    median_m = float(np.median(near_m)) if len(near_m) else 0.0
    return round(max(_MEDIAN_TO_DEVIATION * median_m, _MIN_NOISE_M), 1)


def _first_matcher(
    roads: Roads, vertices: Vertices, noise_m: float, options: MatchingOptions
) -> Matcher:
    radius_m = options.search_radius_m or np.clip(_RADIUS_IN_NOISES * noise_m, *_RADIUS_RANGE_M)
    return Matcher(
        roads.projection,
        vertices.corner,
        Graph.of(roads, vertices),
        Grid.of(vertices, radius_m),
        Search(_BEAM, _COST_AHEAD, _OFF_ROAD_COST, standing_m=float(radius_m)),
        noise_m,
        options.detour_scale_m or _MIN_SCALE_IN_NOISES * noise_m,
    )


def _learn(matcher: Matcher, trips: Trips, options: MatchingOptions, workers: Workers) -> Matcher:
    """Match samples of the trips, and take the detour scale and the costs from their routes."""
    plain = matcher.graph
    for seed, fixes in enumerate(_LEARNING_FIXES):
        sample = trips.take(trips.random_keys(seed) < fixes / trips.paths.offsets[-1])
        found = matcher.match_all(_batches(sample), workers)
        if not any(len(each.traversals) for each in found):
            break
        if options.detour_scale_m is None:
            matcher = replace(matcher, scale_m=_detour_scale_m(found, matcher.noise_m))
        if not options.learn_costs:
            break
        rows = np.concatenate([each.traversals for each in found])
        before, after = rows[:-1], rows[1:]
        at_junction = (after["order"] > 0) & (after["part"] == before["part"])
        at_junction &= after["from_m"] == 0
        graph = plain.learnt_from(before["edge"][at_junction], after["edge"][at_junction])
        matcher = replace(matcher, graph=graph)
    return matcher


def _detour_scale_m(found: list[Matched], noise_m: float) -> float:
    """Fit an exponential distribution to the detours by their median, as Newson and Krumm do."""
    median_m = float(np.median(np.concatenate([each.detours_m for each in found])))
    return round(max(median_m / float(np.log(2)), _MIN_SCALE_IN_NOISES * noise_m), 1)


def _batches(trips: Trips) -> list[Batch]:
    duration_s: Floats = trips.table["duration_s"].to_numpy(np.float64)
    return batches(trips.paths, duration_s)
