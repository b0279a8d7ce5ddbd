"""A city's road segments, which of them meet, and which is nearest to each trip end."""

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
from tripshed.roads.datums import require_same_datum
from tripshed.roads.junctions import join_near_misses
from tripshed.roads.network import (
    Network,
    as_segments,
    attributes_of,
    between_zones,
    describe,
    in_metres,
    match_ends,
    rank_rows,
    source_of,
    trip_ends,
)
from tripshed.roads.snapping import EdgeTree, index_edges, nearest_lines
from tripshed.trips.trips import Trips

# Beyond this many degrees from the middle, a UTM zone gives no usable metres.
_REACH_DEGREES = 20
_LIFT_M = {"bridge": 10.0, "tunnel": -10.0}
_YES = ("1", "1.0", "t", "true", "y", "yes", "viaduct", "是")


@dataclass(frozen=True, eq=False, repr=False)
class Roads(Network):
    """Road segments, adjacent where they share a junction. `Network` describes the fields."""

    noun = "roads"

    @classmethod
    def from_lines(cls, layer: gpd.GeoDataFrame, *, surveyed: bool = False) -> Self:
        """Cut lines at their junctions, and make one segment of the two directions of a street.

        Args:
            layer: Lines with a coordinate system. `read_roads` takes them in any state.
            surveyed: The lines meet exactly where the roads do, as in OpenStreetMap, so a road
                that stops just short of another is a dead end.
        """
        attributes = attributes_of(layer)
        drawn = layer.geometry.to_crs(WGS84).to_numpy()
        projection = Projection.around(*shapely.bounds(drawn).T[:2])
        drawn = shapes_near(drawn, projection.meridian)
        stray = _far_from_the_rest(drawn)
        lift_m = np.zeros(len(layer)) if surveyed else _lift_m(attributes)
        lines = junctions.find_nodes(*_stretches(np.where(stray, np.array(None), drawn)), lift_m)
        if not len(lines.line):
            raise InputError(
                f"There is no line of a road's size in {source_of(layer)}. "
                "Check --crs, or pass --roads a layer of road centre lines."
            )
        pieces = junctions.cut_at_junctions(lines)
        distinct = junctions.merge_twins(pieces, rank_rows(attributes))
        joined, near_misses = (distinct, 0) if surveyed else join_near_misses(distinct, projection)

        ends = joined.ends
        geometries = shapely.linestrings(joined.points, indices=joined.line)
        segments, notes = as_segments(attributes.iloc[joined.source[ends[:, 0]]], geometries)
        adjacency = junctions.share_a_node(joined.node[ends])
        no_length = ~stray & (np.bincount(lines.source, minlength=len(layer)) == 0)
        for rows, reason in (
            (stray, f"reaching over {_REACH_DEGREES}° from the middle of the roads"),
            (no_length, "having no length"),
        ):
            if rows.any():
                notes.append(f"Rows of {source_of(layer)} left out for {reason}: {rows.sum():,}.")
        account = describe(
            layer,
            adjacency,
            notes,
            dropped={"far_away": int(stray.sum()), "no_length": int(no_length.sum())},
            duplicates_merged=int(pieces.line[-1] - distinct.line[-1]),
            near_misses_joined=near_misses,
        )
        return cls(segments, adjacency, projection, _midpoints(geometries, projection), account)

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
        points, line = shapely.get_coordinates(self.segments.geometry, return_index=True)
        return index_edges(*self.projection.to_metres(*points.T), line)


def _far_from_the_rest(geometries: Shapes) -> Bools:
    """Mark the lines that stray from the city, as to a point 0,0."""
    bounds = shapely.bounds(geometries)
    middle = np.nanquantile(bounds[:, :2], 0.5, axis=0, method="nearest")
    return np.asarray((np.abs(bounds - np.tile(middle, 2)) > _REACH_DEGREES).any(axis=1))


def _stretches(geometries: Shapes) -> tuple[Shapes, Ints]:
    """Return each stretch of line that is drawn without a break, and the row it comes from."""
    several = shapely.get_num_geometries(geometries) > 1
    merged = shapely.line_merge(np.where(several, geometries, np.array(None)))
    parts, row = shapely.get_parts(np.where(several, merged, geometries), return_index=True)
    return parts, row


def _midpoints(lines: Shapes, projection: Projection) -> tuple[Floats, Floats]:
    middles = shapely.line_interpolate_point(in_metres(lines, projection), 0.5, normalized=True)
    return shapely.get_x(middles), shapely.get_y(middles)


def _lift_m(attributes: pd.DataFrame) -> Floats:
    """Return how far above the ground each row is taken to be, by its bridge and tunnel flags."""
    lift_m = np.zeros(len(attributes))
    for name, values in attributes.items():
        if height_m := _LIFT_M.get(str(name).lower()):
            lift_m += height_m * values.astype("str").str.lower().isin(_YES).to_numpy()
    return lift_m


def _snap(
    tree: EdgeTree, projection: Projection, max_snap_m: float, ends: tuple[Floats, Floats]
) -> Ints:
    return nearest_lines(tree, *projection.to_metres(*ends), max_snap_m)[0]
