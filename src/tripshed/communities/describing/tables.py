"""The layers and tables of a result. Labels come in ranked from 0, and go out from 1."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.communities.findings import level_column
from tripshed.communities.network.area import Area, Ends
from tripshed.communities.network.graph import carry
from tripshed.communities.network.scores import describe_communities, describe_level
from tripshed.communities.search.hierarchy import Level
from tripshed.core.antimeridian import shapes_near
from tripshed.core.arrays import Floats, Ints
from tripshed.core.labels import rank_by_size
from tripshed.roads.network import Network, in_metres

LANDMARK_REACH_M = 1000.0


def ranked(level: Level) -> Level:
    """Renumber a level from 0 by falling size."""
    labels = rank_by_size(level.labels) - 1
    return Level(labels, level.split_modularity[carry(level.labels, labels)])


def label_table(network: Network, area: Area, columns: dict[str, Ints]) -> pd.DataFrame:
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
    network: Network, labels: pd.DataFrame, area: Area, confidence: Floats, ends: Ends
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
    area: Area, levels: Sequence[Level], confidence: Floats, outlines: gpd.GeoDataFrame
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


def level_table(area: Area, levels: Sequence[Ints], communities: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each level."""
    table = pd.DataFrame(describe_level(area, labels) for labels in levels)
    table.insert(0, "level", table.index + 1)
    table["compactness"] = communities.groupby("level")["compactness"].mean().to_numpy()
    return table


def flow_table(area: Area, levels: Sequence[Ints]) -> pd.DataFrame:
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
