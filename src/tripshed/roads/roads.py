"""The road network: segments, nodes and directed edges, and snapping trip ends to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.antimeridian import shapes_near
from tripshed.core.arrays import Bools, Floats, Ints, Shapes
from tripshed.core.errors import InputError
from tripshed.core.projection import WGS84, Projection
from tripshed.core.workers import Workers
from tripshed.roads import junctions
from tripshed.roads.attributes import (
    YES,
    Directions,
    as_words,
    node_id_columns,
    read_descriptions,
    read_directions,
)
from tripshed.roads.datums import require_same_datum
from tripshed.roads.network import (
    Network,
    as_segments,
    attributes_of,
    between_zones,
    in_metres,
    match_ends,
    network_account,
    rank_rows,
    source_of,
    trip_ends,
)
from tripshed.roads.snapping import EdgeTree, index_lines, nearest_lines
from tripshed.trips.trips import Trips

# Beyond this many degrees from the middle, a UTM zone gives no usable metres.
_REACH_DEGREES = 20
# More than any two roads differ in height.
_LEVEL_M = 10_000.0
_LIFT_M = {"bridge": 10.0, "tunnel": -10.0}


@dataclass(frozen=True, eq=False, repr=False)
class Roads(Network):
    """Road segments, adjacent where they share a junction, and the directed graph over them.

    `Network` describes `segments`, `adjacency` and the other fields.

    Attributes:
        nodes: The `lon` and `lat` of each junction and dead end. A node is its row number.
        links: A row for each row of `segments`: `segment_id`, the `from_node` and `to_node` of the
            line as drawn, whether it may be driven `forward` and `backward`, `length_m`, and the
            `road_class`, `name`, `ref` and `speed_limit_kph`, blank where the source has none.
        edges: A row for each direction that may be driven, sorted by `from_node`: the `segment`
            (a row number), its `segment_id`, `from_node` and `to_node` in the direction of travel,
            whether that is the line `reversed`, `length_m`, and that direction's `road_class`,
            `name`, `ref` and `speed_limit_kph`.
        places: The `name` and point of each suburb and village of an OpenStreetMap extract.

    Example:
        >>> roads = ts.read_roads("streets.shp")
        >>> len(roads.links) == len(roads.segments) <= len(roads.edges)
        True
    """

    noun = "roads"
    nodes: pd.DataFrame
    links: pd.DataFrame
    edges: pd.DataFrame
    places: gpd.GeoDataFrame | None = None

    @classmethod
    def from_lines(
        cls,
        layer: gpd.GeoDataFrame,
        *,
        surveyed: bool = False,
        directed: bool = False,
        oneway: str | None = None,
    ) -> Self:
        """Cut lines at their junctions, and make one segment of the two directions of a street.

        Args:
            layer: Lines with a coordinate system. `read_roads` takes them in any state.
            surveyed: The lines meet exactly where the roads do, as in OpenStreetMap, so a road
                that stops just short of another is a dead end. Lines with node ids always do.
            directed: Each line is one direction of a road.
            oneway: As for `read_roads`.
        """
        attributes = attributes_of(layer)
        directions = read_directions(attributes, oneway, directed=directed)
        node_ids = attributes[node_id_columns(attributes)]
        surveyed = surveyed or not node_ids.empty
        drawn = layer.geometry.to_crs(WGS84).to_numpy()
        projection = Projection.around(*shapely.bounds(drawn).T[:2])
        drawn = shapes_near(drawn, projection.meridian)
        stray = _far_from_the_rest(drawn)
        lift_m = _own_levels_m(node_ids) if surveyed else _lift_m(attributes)
        one_way = directions.forward != directions.backward
        parts = _unbroken_parts(np.where(stray, np.array(None), drawn), one_way)
        lines = junctions.find_nodes(*parts, lift_m)
        if not len(lines.line):
            raise InputError(
                f"There is no line of a road's size in {source_of(layer)}. "
                "Check --crs, or pass --roads a layer of road centre lines."
            )
        pieces = junctions.cut_at_junctions(lines)
        piece_row = pieces.source[pieces.ends[:, 0]]
        twins = junctions.find_twins(pieces, rank_rows(attributes))
        distinct = pieces.select(twins.leaders)
        # From here on a vertex's source is its course, which cutting at a near miss preserves.
        distinct = distinct._replace(source=distinct.line)
        joined, near_misses = (
            (distinct, 0) if surveyed else junctions.join_near_misses(distinct, projection)
        )

        course = joined.source[joined.ends[:, 0]]
        geometries = shapely.linestrings(joined.points, indices=joined.line)
        segments, notes = as_segments(attributes.iloc[piece_row[twins.leaders][course]], geometries)
        flat = in_metres(geometries, projection)
        nodes, end_nodes = _number_nodes(joined)
        adjacency = junctions.share_a_node(end_nodes)
        links = pd.DataFrame(
            {
                "segment_id": segments["segment_id"],
                "from_node": end_nodes[:, 0],
                "to_node": end_nodes[:, 1],
                "length_m": shapely.length(flat),
            }
        )
        links, edges = _links_and_edges(
            links, course, twins, piece_row[twins.piece], directions, read_descriptions(attributes)
        )

        no_length = ~stray & (np.bincount(lines.source, minlength=len(layer)) == 0)
        for rows, reason in (
            (stray, f"reaching over {_REACH_DEGREES}° from the middle of the roads"),
            (no_length, "having no length"),
        ):
            if rows.any():
                notes.append(f"Rows of {source_of(layer)} left out for {reason}: {rows.sum():,}.")
        dropped = {"far_away": int(stray.sum()), "no_length": int(no_length.sum())}
        account = network_account(layer, adjacency, notes + directions.notes, dropped)
        account["duplicates_merged"] = int(pieces.line[-1] - distinct.line[-1])
        account["near_misses_joined"] = near_misses
        account["directions_from"] = directions.stated_by
        account["one_way"] = int((links["forward"] != links["backward"]).sum())
        return cls(segments, adjacency, projection, _midpoints(flat), account, nodes, links, edges)

    def locate(self, trips: Trips, workers: Workers, max_snap_m: float = 200) -> tuple[Ints, Ints]:
        """Snap each origin and destination to the nearest row of `segments`; -1 if none is near.

        Of equally near segments, the first wins.
        """
        if between_zones(trips):
            raise InputError(
                f"The trips have zone numbers, not coordinates, so they cannot be put on "
                f"{self.name}. Pass the zones' polygons with --zones in place of --roads."
            )
        ends = trip_ends(trips)
        with workers.stage("Snapping trip ends"):
            require_same_datum(ends, self.edge_tree, self.projection, self.name)
            rows = match_ends(_snap, ends, workers, self.edge_tree, self.projection, max_snap_m)
        self._require_matched(ends, rows, trips, max_snap_m)
        return rows[: len(trips)], rows[len(trips) :]

    @cached_property
    def edge_tree(self) -> EdgeTree:
        """The index that `nearest_lines` searches, built on first use."""
        return index_lines(self.segments.geometry.to_numpy(), self.projection)


def _far_from_the_rest(geometries: Shapes) -> Bools:
    """Mark the lines that stray from the city, as to a point 0,0."""
    bounds = shapely.bounds(geometries)
    middle = np.nanquantile(bounds[:, :2], 0.5, axis=0, method="nearest")
    return np.asarray((np.abs(bounds - np.tile(middle, 2)) > _REACH_DEGREES).any(axis=1))


def _unbroken_parts(geometries: Shapes, one_way: Bools) -> tuple[Shapes, Ints]:
    """Join the parts of each multi-line where they meet. Return the lines and the row of each."""
    several = shapely.get_num_geometries(geometries) > 1
    merged = geometries.copy()
    # Merging may turn a part round, which only a two-way road allows.
    for directed in (False, True):
        rows = several & (one_way == directed)
        merged[rows] = shapely.line_merge(geometries[rows], directed=directed)
    parts, row = shapely.get_parts(merged, return_index=True)
    return parts, row


def _number_nodes(segments: junctions.Lines) -> tuple[pd.DataFrame, Ints]:
    """Return the table of nodes, and the first and last node of each segment."""
    ends = segments.ends.ravel()
    _, first, numbers = np.unique(segments.node[ends], return_index=True, return_inverse=True)
    nodes = pd.DataFrame(segments.points[ends[first]], columns=["lon", "lat"])
    return nodes.rename_axis("node"), numbers.reshape(-1, 2)


def _links_and_edges(
    links: pd.DataFrame,
    course: Ints,
    twins: junctions.Twins,
    twin_row: Ints,
    directions: Directions,
    descriptions: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give each segment the directions of all its twins, and the first description they state.

    Args:
        links: The id, nodes and length of each segment.
        course: The group of twins that each segment was made from.
        twins: The pieces in each group.
        twin_row: The input row of each of these pieces.
        directions: Those of each input row.
        descriptions: The class, name and speed limit of each input row.
    """
    described = descriptions.iloc[twin_row].set_axis(twins.course)
    forward, backward = directions.forward[twin_row], directions.backward[twin_row]
    allowed = {
        "forward": np.where(twins.opposed, backward, forward),
        "backward": np.where(twins.opposed, forward, backward),
    }
    shared = described.groupby(level=0).first()
    by_direction, is_open = [], {}
    for direction, pieces in allowed.items():
        own = described[pieces].groupby(level=0).first()
        # The two directions of a street share its name, but may differ in their speed limits.
        own = own.fillna(shared.drop(columns="speed_limit_kph"))
        is_open[direction] = np.isin(course, own.index)
        edges = links.assign(reversed=direction == "backward", course=course)[is_open[direction]]
        if direction == "backward":
            edges = edges.rename(columns={"from_node": "to_node", "to_node": "from_node"})
        by_direction.append(edges.join(own, on="course").drop(columns="course"))
    edges = pd.concat(by_direction).reset_index(names="segment")
    return (
        links.assign(**is_open).join(shared.iloc[course].reset_index(drop=True)),
        edges.sort_values(["from_node", "segment", "reversed"], ignore_index=True),
    )


def _midpoints(lines: Shapes) -> tuple[Floats, Floats]:
    middles = shapely.line_interpolate_point(lines, 0.5, normalized=True)
    return shapely.get_x(middles), shapely.get_y(middles)


def _own_levels_m(node_ids: pd.DataFrame) -> Floats:
    """Put the lines between each pair of nodes on a level of their own, so crossings are bridges.

    Without node ids, all lines are on one level.
    """
    pairs = np.sort(node_ids.astype("str").fillna("").to_numpy(str), axis=1)
    return rank_rows(pd.DataFrame(pairs)) * _LEVEL_M


def _lift_m(attributes: pd.DataFrame) -> Floats:
    """Return how far above the ground each row is taken to be, by its bridge and tunnel flags."""
    lift_m = np.zeros(len(attributes))
    for name, values in attributes.items():
        if height_m := _LIFT_M.get(str(name).lower()):
            lift_m += height_m * as_words(values).isin((*YES, "viaduct")).to_numpy()
    return lift_m


def _snap(
    tree: EdgeTree, projection: Projection, max_snap_m: float, ends: tuple[Floats, Floats]
) -> Ints:
    return nearest_lines(tree, *projection.to_metres(*ends), max_snap_m)[0]
