"""Labelling other trips by the communities of a result, from what the result stores."""

import re

import numpy as np
import pandas as pd
import shapely

from tripshed.communities.findings import Communities, MatchingSummary, level_column
from tripshed.core.arrays import Bools, Ints
from tripshed.core.errors import InputError
from tripshed.core.extents import InputPoints
from tripshed.core.polygons import locate
from tripshed.core.progress import log
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.roads.network import (
    MIN_MATCHED_SHARE,
    Network,
    between_zones,
    matched_share,
    trip_ends,
)
from tripshed.roads.snapping import index_edges, nearest_lines
from tripshed.roads.zones import (
    Zones,
    column_by_name,
    column_by_values,
    distinct_zones,
    rows_of,
    zones_at,
)
from tripshed.trips.trips import Trips

_NAME = "the zones of this result"
_RESULT_COLUMNS = r"^(community(_\d+)?|confidence|trips|geometry)$"
_DECLARED_ZONE_ID = re.compile(r"""--zone-id[ =](?:'([^']*)'|"([^"]*)"|(\S+))""")


def label_trips(found: Communities, trips: Trips) -> dict[str, Ints]:
    """Return the community at each trip's origin and destination, at each level; 0 means none.

    Ends are matched as they were for the fit: to the outlines if those are made of blocks, and
    otherwise to segments or zones.

    Raises:
        InputError: The trips have only zone numbers, which the result cannot look up.
    """
    rows = _rows_by_id(found, trips) if between_zones(trips) else _rows_by_position(found, trips)
    if (share := matched_share(rows, trips)) < MIN_MATCHED_SHARE:
        noun = found.summary["parameters"]["network"]
        log.warning("Only %.1f%% of the trip ends are on the %s of this result.", 100 * share, noun)
    columns = {}
    in_blocks = found.summary.get("matching", {}).get("blocks")
    levels = _by_outline(found, trips, rows >= 0) if in_blocks else _by_segment(found, rows)
    for level, labels in enumerate(levels, start=1):
        column = level_column(level)
        columns[f"origin_{column}"], columns[f"dest_{column}"] = np.split(labels, 2)
    return columns


def record_matching(trips: Trips, network: Network, *, blocks: bool) -> MatchingSummary:
    """Return what `label_trips` needs to know besides the segments."""
    zone_id = None
    if isinstance(network, Zones):
        zone_id = network.id_column
        if zone_id is None and between_zones(trips):
            zone_id = column_by_values(network.attributes, distinct_zones(trips)[1], network.name)
    projection = network.projection
    return {
        "epsg": projection.epsg,
        "equal_area_lat": projection.equal_area_lat,
        "zone_id": zone_id,
        "blocks": blocks,
    }


def _by_segment(found: Communities, rows: Ints) -> list[Ints]:
    columns = map(level_column, found.levels["level"])
    return [np.append(found.segments[column], 0)[rows] for column in columns]


def _by_outline(found: Communities, trips: Trips, on_roads: Bools) -> list[Ints]:
    """Label the ends that are on the roads by the outline that holds them, or else the nearest."""
    finest = found.outlines[found.outlines["level"] == len(found.levels)].sort_values("community")
    polygons, (name, lon, lat) = finest.geometry.to_numpy(), trip_ends(trips)
    labels = np.where(on_roads, locate(polygons, lon, lat), 0)
    outside, reach_m = on_roads & (labels == 0), found.summary["parameters"]["max_snap_m"]
    ends = InputPoints(name, lon[outside], lat[outside])
    labels[outside] = zones_at(ends, polygons, _projection(found), reach_m, Workers(quiet=True)) + 1
    levels = [labels]
    for level in found.levels["level"].iloc[:0:-1]:
        table = found.communities[found.communities["level"] == level].sort_values("community")
        levels.insert(0, np.append(0, table["parent"])[levels[0]])
    return levels


def _rows_by_position(found: Communities, trips: Trips) -> Ints:
    """Return the row of `segments` at all origins, then all destinations, or -1."""
    shapes, parameters = found.segments.geometry.to_numpy(), found.summary["parameters"]
    ends, projection, max_snap_m = trip_ends(trips), _projection(found), parameters["max_snap_m"]
    if parameters["network"] == Zones.noun:
        return zones_at(ends, shapes, projection, max_snap_m, Workers(quiet=True))
    points, line = shapely.get_coordinates(shapes, return_index=True)
    tree = index_edges(*projection.to_metres(*points.T), line)
    return nearest_lines(tree, *projection.to_metres(ends.lon, ends.lat), max_snap_m)[0]


def _projection(found: Communities) -> Projection:
    if matching := found.summary.get("matching"):
        return Projection(matching["epsg"], matching["equal_area_lat"])
    # Version 0.1.0 stored none. It chose the projection from the bounds of the shapes.
    bounds = found.segments.bounds.to_numpy()
    if found.summary["parameters"]["network"] == Zones.noun:
        return Projection.covering(*bounds.reshape(-1, 2).T)
    return Projection.around(*bounds.T[:2])


def _rows_by_id(found: Communities, trips: Trips) -> Ints:
    """Return the row of `segments` for all origin zones, then all destination zones, or -1."""
    if found.summary["parameters"]["network"] != Zones.noun:
        raise InputError(
            "The trips have zone numbers, not coordinates, so communities of roads cannot label "
            "them. Find the communities with --zones in place of --roads."
        )
    codes, keys = distinct_zones(trips)
    return np.asarray(np.append(rows_of(keys, _zone_ids(found, keys)), -1)[codes])


def _zone_ids(found: Communities, keys: "pd.Series[str]") -> "pd.Series[str]":
    """Return the zones' column that the fit used, or else the one that holds these keys."""
    segments = found.segments
    own = pd.DataFrame(segments.drop(columns=segments.filter(regex=_RESULT_COLUMNS).columns))
    if matching := found.summary.get("matching"):
        name = matching["zone_id"]
    else:
        # Version 0.1.0 stored a declared column only as part of the command.
        declared = _DECLARED_ZONE_ID.search(found.summary.get("command", ""))
        name = "".join(declared.groups("")) if declared else None
    if name is not None:
        # An input column that has the name of one of the result's is stored under a prefix.
        renamed = f"source_{name}"
        return own[column_by_name(own, renamed if renamed in own else name, _NAME)]
    if np.array_equal(own["segment_id"], np.arange(1, len(own) + 1)):
        # These are row numbers, which would fit the zone numbers by accident.
        own = own.drop(columns="segment_id")
    return own[column_by_name(own, None, _NAME) or column_by_values(own, keys, _NAME)]
