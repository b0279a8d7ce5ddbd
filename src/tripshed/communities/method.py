"""Road communities by SCMiner (Liu, Hou and Yang, Remote Sensing 14(17):4144, 2022)."""

from dataclasses import replace

import geopandas as gpd

from tripshed.communities.baselines import compare_with_rivals, require_igraph
from tripshed.communities.describe import describe
from tripshed.communities.findings import Communities
from tripshed.communities.hierarchy import fit_top_level, nest, sweep
from tripshed.communities.network import FlowNetwork
from tripshed.communities.options import CommunityOptions
from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.layers import place_of
from tripshed.core.places import Place, require_same_city
from tripshed.core.workers import Workers
from tripshed.roads.network import Network
from tripshed.trips.trips import Trips


def find_communities(
    trips: Trips,
    network: Network,
    options: CommunityOptions,
    workers: Workers,
    landmarks: gpd.GeoDataFrame | None = None,
) -> Communities:
    """Find the connected parts of a road or zone network that keep their trips to themselves.

    Raises:
        UnsuitableTripsError: No trip has both ends on the network.
        InputError: The trips or the landmarks do not fit the network.
        OptionError: The baselines are asked for, and igraph is not installed.
    """
    _check(network, options, landmarks)
    options = replace(options, min_segments=options.min_segments or _usual_least_size(network))
    located = network.locate(trips, workers, options.max_snap_m)

    with workers.stage("Finding communities"):
        matched = FlowNetwork.embed(network, trips, located, options)
        area = _usable(matched, network, options)
        top = fit_top_level(area, matched, options, workers)
    with workers.stage("Splitting communities"):
        levels = nest(area, top, options, workers)
    with workers.stage("Describing communities"):
        found = describe(trips, network, matched, area, top, levels, landmarks, options)

    if options.sweep:
        with workers.stage("Sweeping parameters"):
            found = replace(found, sweep=sweep(area, options, workers))
    if options.baselines:
        with workers.stage("Running the community baselines"):
            whole = _usable(matched.unconstrained(), network, options)
            found = compare_with_rivals(found, whole, network, options, workers)
    return found


def _check(network: Network, options: CommunityOptions, landmarks: gpd.GeoDataFrame | None) -> None:
    if options.baselines:
        require_igraph()
    if landmarks is not None:
        require_same_city(
            place_of("the landmarks", landmarks),
            Place(network.name, *network.projection.to_degrees(*network.centres)),
        )


def _usual_least_size(network: Network) -> int:
    return min(max(len(network) // 200, 1), 100)


def _usable(matched: FlowNetwork, network: Network, options: CommunityOptions) -> FlowNetwork:
    area = matched.without_fragments(options.min_segments or 1)
    if not area.trips:
        raise UnsuitableTripsError(
            f"No trip has both ends on a connected part of {network.name} that is large enough "
            "for a community. Select more trips, raise --max-snap-m or lower --min-segments."
        )
    return area
