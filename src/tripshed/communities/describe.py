"""The layers, tables and summary of road communities."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.communities.findings import Communities, level_column
from tripshed.communities.graph import carry
from tripshed.communities.hierarchy import Level, TopLevel
from tripshed.communities.network import Ends, FlowNetwork, describe_communities, describe_level
from tripshed.communities.options import CommunityOptions
from tripshed.communities.outlines import draw_outlines
from tripshed.core.antimeridian import shapes_near
from tripshed.core.arrays import Floats, Ints
from tripshed.core.partitions import mean_nmi, rank_by_size
from tripshed.core.words import counted
from tripshed.roads.network import Network, between_zones, in_metres
from tripshed.trips.trips import Trips

LANDMARK_REACH_M = 1000.0


def ranked(level: Level) -> Level:
    """Renumber a level from 0 by falling size."""
    labels = rank_by_size(level.labels) - 1
    return Level(labels, level.split_modularity[carry(level.labels, labels)])


def label_table(network: Network, area: FlowNetwork, columns: dict[str, Ints]) -> pd.DataFrame:
    """Return `segment_id` and these labels by falling size, with 0 outside the area."""
    table = pd.DataFrame(network.segments[["segment_id"]]).reset_index(drop=True)
    for name, labels in columns.items():
        everywhere = np.full(len(network), -1)
        everywhere[area.rows] = labels
        table[name] = rank_by_size(everywhere)
    return table


def by_level(levels: Sequence[Ints]) -> dict[str, Ints]:
    """Name the labels of each level."""
    return {level_column(level): labels for level, labels in enumerate(levels, start=1)}


def segment_layer(
    network: Network, labels: pd.DataFrame, area: FlowNetwork, confidence: Floats, ends: Ends
) -> gpd.GeoDataFrame:
    """Put the labels, the confidence and all matched trips before the segments' own attributes."""
    everywhere = np.zeros(len(network))
    everywhere[area.rows] = confidence
    loops = ends.where(ends.origin == ends.dest)
    trips = ends.strength(len(network)) - loops.strength(len(network)) / 2
    ours = labels.assign(confidence=everywhere, trips=trips.astype(np.int64))
    theirs = network.segments.drop(columns="segment_id").reset_index(drop=True)
    return gpd.GeoDataFrame(pd.concat([ours, theirs], axis=1), crs=network.segments.crs)


def community_table(
    area: FlowNetwork, levels: Sequence[Level], confidence: Floats, outlines: gpd.GeoDataFrame
) -> pd.DataFrame:
    """Return a row for each community of each level."""
    tables, above = [], np.full(len(area), -1)
    for depth, level in enumerate(levels, start=1):
        table = describe_communities(area.ends, level.labels)
        table.insert(0, "level", depth)
        table.insert(1, "community", table.index + 1)
        table.insert(2, "parent", carry(above, level.labels) + 1)
        table["compactness"] = outlines.loc[outlines["level"] == depth, "compactness"].to_numpy()
        table["confidence"] = np.bincount(level.labels, confidence) / table["segments"]
        table["split_modularity"] = level.split_modularity
        tables.append(table)
        above = level.labels
    return pd.concat(tables, ignore_index=True)


def level_table(
    area: FlowNetwork, levels: Sequence[Ints], communities: pd.DataFrame
) -> pd.DataFrame:
    """Return a row for each level."""
    table = pd.DataFrame(describe_level(area, labels) for labels in levels)
    table.insert(0, "level", table.index + 1)
    table["compactness"] = communities.groupby("level")["compactness"].mean().to_numpy()
    return table


def flow_table(area: FlowNetwork, levels: Sequence[Ints]) -> pd.DataFrame:
    """Return the trips from each community to each, for every level."""
    tables = []
    for depth, labels in enumerate(levels, start=1):
        flows = area.ends.between(labels).matrix(labels.max() + 1).tocoo()
        pairs = {"level": depth, "origin": flows.row + 1, "destination": flows.col + 1}
        tables.append(pd.DataFrame({**pairs, "trips": flows.data}).astype(np.int64))
    return pd.concat(tables, ignore_index=True)


def landmark_layer(
    landmarks: gpd.GeoDataFrame, network: Network, segments: gpd.GeoDataFrame
) -> gpd.GeoDataFrame:
    """Give each landmark the labels of the nearest segment that has any, or 0 if none is near."""
    labels = segments.filter(regex=r"^community(_\d+)?$")
    labelled = np.flatnonzero(labels["community"])
    shapes = in_metres(network.segments.geometry.to_numpy()[labelled], network.projection)
    places = shapes_near(landmarks.geometry.to_numpy(), network.projection.meridian)
    points = in_metres(places, network.projection)
    landmark, nearest = shapely.STRtree(shapes).query_nearest(
        points, max_distance=LANDMARK_REACH_M, all_matches=False
    )
    found = labels.iloc[labelled[nearest]].set_axis(landmark)
    found = found.reindex(range(len(landmarks)), fill_value=0)
    found.insert(0, "name", landmarks["name"].to_numpy())
    layer = gpd.GeoDataFrame(found, geometry=places, crs=landmarks.crs)
    return layer.sort_values([*found.columns[1:], "name"], ignore_index=True)


WEAK_MODULARITY = 0.1


def summarise(
    trips: Trips,
    network: Network,
    matched: FlowNetwork,
    used: FlowNetwork,
    top: TopLevel,
    levels: pd.DataFrame,
    options: CommunityOptions,
) -> dict[str, Any]:
    """Return the `summary` that `Communities` describes."""
    given = int(trips.counts.sum())
    counts = {
        "trips": given,
        "trips_used": used.trips,
        "trips_unmatched": given - matched.trips,
        "trips_on_fragments": matched.trips - used.trips,
        "segments": len(network),
        "segments_with_trips": int(np.count_nonzero(matched.ends.strength(len(network)))),
        "segments_unassigned": len(network) - len(used),
        "communities": int(levels["communities"].iloc[0]),
        "levels": len(levels),
    }
    scores = {
        **{str(name): float(value) for name, value in levels.iloc[0, 2:].items()},
        "unseen_modularity": top.trial.modularity,
        "unseen_standard_error": top.trial.standard_error,
        "halves_nmi": mean_nmi(np.array(top.trial.halves), np.ones(len(used))),
        "confidence": float(top.fit.confidence.mean()),
        "has_structure": top.has_structure,
    }
    return {
        "parameters": asdict(options) | {"network": network.noun},
        "counts": counts,
        "scores": scores,
        "notes": _verdict(top, network.noun) + _omissions(trips, counts, network.noun, options),
    }


def _verdict(top: TopLevel, noun: str) -> list[str]:
    score = f"modularity on unseen trips is {top.trial.modularity:.3f}"
    if not top.has_structure:
        outcome = "The map shows noise." if top.divided else f"Connected {noun} are left undivided."
        return [
            f"These trips show no community structure: {score}, too little to tell from chance. "
            f"Either they go everywhere alike, or there are too few of them. {outcome}"
        ]
    if not top.divided:
        return [f"No division of the connected {noun} held on unseen trips with these settings."]
    if top.trial.modularity < WEAK_MODULARITY:
        return [f"These communities are weak: {score}."]
    return []


def _omissions(
    trips: Trips, counts: dict[str, int], noun: str, options: CommunityOptions
) -> list[str]:
    notes = []
    if unmatched := counts["trips_unmatched"]:
        where = f"that is not on the {noun} or within {options.max_snap_m:g} m of them"
        if between_zones(trips):
            where = "in a zone for which no polygon was given"
        notes.append(
            f"Trips with an end {where} are left out: "
            f"{unmatched:,} ({unmatched / counts['trips']:.1%})."
        )
    if unassigned := counts["segments_unassigned"]:
        notes.append(
            f"{unassigned / counts['segments']:.1%} of the {noun} stand apart from the rest, with "
            f"{counted(counts['trips_on_fragments'], 'trip')}, and are in no community."
        )
    return notes


def describe(
    trips: Trips,
    network: Network,
    matched: FlowNetwork,
    area: FlowNetwork,
    top: TopLevel,
    levels: list[Level],
    landmarks: gpd.GeoDataFrame | None,
    options: CommunityOptions,
) -> Communities:
    """Lay out the `levels` found in `area`, which is the `matched` network less its fragments."""
    levels = [ranked(level) for level in levels]
    labels = [level.labels for level in levels]
    outlines = draw_outlines(network, area.rows, labels)
    communities = community_table(area, levels, top.fit.confidence, outlines)
    scores = level_table(area, labels, communities)
    named = label_table(network, area, by_level(labels))
    halves = dict(zip(("half_1", "half_2"), top.trial.halves, strict=True))
    segments = segment_layer(network, named, area, top.fit.confidence, matched.ends)
    return Communities(
        summary=summarise(trips, network, matched, area, top, scores, options),
        segments=segments,
        outlines=gpd.GeoDataFrame(communities, geometry=outlines.geometry, copy=True),
        communities=communities,
        levels=scores,
        flows=flow_table(area, labels),
        rounds=pd.DataFrame({"nmi": top.fit.nmi_by_round}).reset_index(names="round"),
        halves=label_table(network, area, halves),
        landmarks=None if landmarks is None else landmark_layer(landmarks, network, segments),
    )
