"""Road communities by SCMiner (Liu, Hou and Yang, Remote Sensing 14(17):4144, 2022)."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd

from tripshed.communities import baselines, tables
from tripshed.communities.area import Area
from tripshed.communities.findings import Communities
from tripshed.communities.fitting import fit, try_on_unseen
from tripshed.communities.hierarchy import Level, nest
from tripshed.communities.options import CommunityOptions
from tripshed.communities.outlines import draw_outlines
from tripshed.communities.summary import TopLevel, summarise
from tripshed.communities.sweep import sweep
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
        matched = Area.embed(network, trips, located, options)
        area = _usable(matched, network, options)
        top = _top_level(area, matched, options, workers)
    with workers.stage("Splitting communities"):
        depth = options if top.has_structure or top.divided else replace(options, levels=1)
        levels = [tables.ranked(level) for level in nest(area, top.fit.labels, depth, workers)]
    with workers.stage("Outlining communities"):
        found = _describe(trips, network, matched, area, top, levels, options)

    if landmarks is not None:
        found = replace(found, landmarks=tables.landmark_layer(landmarks, network, found.segments))
    if options.sweep:
        with workers.stage("Sweeping parameters"):
            found = replace(found, sweep=sweep(area, options, workers))
    if options.baselines:
        with workers.stage("Running the community baselines"):
            ours = baselines.own_rows(area, levels, top.trial.modularity)
            whole = _usable(matched.unconstrained(), network, options)
            rivals, segments = baselines.compare_with_rivals(whole, network, options, workers)
            found = replace(
                found, baselines=pd.DataFrame(ours + rivals), baseline_segments=segments
            )
    return found


def _check(network: Network, options: CommunityOptions, landmarks: gpd.GeoDataFrame | None) -> None:
    if options.baselines:
        baselines.require_igraph()
    if landmarks is not None:
        require_same_city(
            place_of("the landmarks", landmarks),
            Place(network.name, *network.projection.to_degrees(*network.centres)),
        )


def _usual_least_size(network: Network) -> int:
    return min(max(len(network) // 200, 1), 100)


def _usable(matched: Area, network: Network, options: CommunityOptions) -> Area:
    area = matched.without_fragments(options.min_segments or 1)
    if not area.trips:
        raise UnsuitableTripsError(
            f"No trip has both ends on a connected part of {network.name} that is large enough "
            "for a community. Select more trips, raise --max-snap-m or lower --min-segments."
        )
    return area


def _top_level(area: Area, matched: Area, options: CommunityOptions, workers: Workers) -> TopLevel:
    """Fit all trips, and keep the communities unless unseen trips show them to be noise."""
    found, trial = fit(area, options, workers), try_on_unseen(area, options, workers)
    usual = CommunityOptions(seed=options.seed)
    has_structure = trial.beats(0.0, usual.split_modularity)
    if not has_structure:
        # The settings may be what failed, and the trips must not take the blame for that.
        whole = matched.unconstrained().without_fragments(1)
        has_structure = try_on_unseen(whole, usual, workers).beats(0.0, usual.split_modularity)
    holds = has_structure and trial.beats(trial.of_islands, 0.0)
    divided = holds or options.split_test == "fitted"
    if not divided:
        found = replace(found, labels=area.islands(), confidence=np.ones(len(area)))
    return TopLevel(found, trial, divided, has_structure)


def _describe(
    trips: Trips,
    network: Network,
    matched: Area,
    area: Area,
    top: TopLevel,
    levels: list[Level],
    options: CommunityOptions,
) -> Communities:
    labels = [level.labels for level in levels]
    outlines = draw_outlines(network, area.rows, labels)
    communities = tables.community_table(area, levels, top.fit.confidence, outlines)
    scores = tables.level_table(area, labels, communities)
    named = tables.label_table(network, area, tables.by_level(labels))
    halves = dict(zip(("half_1", "half_2"), top.trial.halves, strict=True))
    return Communities(
        summary=summarise(trips, network, matched, area, top, scores, options),
        segments=tables.segment_layer(network, named, area, top.fit.confidence, matched.ends),
        outlines=outlines.drop(columns="compactness"),
        communities=communities,
        levels=scores,
        flows=tables.flow_table(area, labels),
        rounds=pd.DataFrame({"nmi": top.fit.nmi_by_round}).reset_index(names="round"),
        halves=tables.label_table(network, area, halves),
    )
