"""A city's road segments, which of them meet, and which is nearest to each trip end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints
from tripshed.core.errors import InputError
from tripshed.core.projection import WGS84, Projection
from tripshed.core.workers import Workers
from tripshed.roads import junctions
from tripshed.roads.attributes import as_segments, attributes_of, rank_rows
from tripshed.roads.near_misses import join_near_misses
from tripshed.roads.network import (
    Network,
    between_zones,
    describe,
    in_metres,
    match_ends,
    trip_ends,
)
from tripshed.roads.offset import require_same_datum
from tripshed.roads.snapping import EdgeTree, index_edges, nearest_lines
from tripshed.trips.trips import Trips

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
        lines = _drawn_lines(layer, attributes)
        projection = Projection.around(*lines.points.T)
        pieces = junctions.cut_at_junctions(lines)
        course = junctions.group_twins(pieces)
        cut = junctions.keep_one_twin(pieces, course, rank_rows(attributes))
        cut, joined = (cut, 0) if surveyed else join_near_misses(cut, projection)

        geometries = shapely.linestrings(cut.points, indices=cut.line)
        segments, notes = as_segments(attributes.iloc[cut.source[cut.ends[:, 0]]], geometries)
        adjacency = junctions.share_a_node(cut.node[cut.ends])
        middles = shapely.line_interpolate_point(
            in_metres(geometries, projection), 0.5, normalized=True
        )
        account = describe(
            layer,
            adjacency,
            notes,
            zero_length=len(layer) - len(np.unique(lines.source)),
            duplicates_merged=int(len(course) - course.max() - 1),
            near_misses_joined=joined,
        )
        centres = shapely.get_x(middles), shapely.get_y(middles)
        return cls(segments, adjacency, projection, centres, account)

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
            require_same_datum(ends, self._tree, self.projection, self.name)
            rows = match_ends(_snap, ends, workers, self._tree, self.projection, float(max_snap_m))
        self._require_matched(ends, rows, trips, max_snap_m)
        return rows[: len(trips)], rows[len(trips) :]

    @cached_property
    def _tree(self) -> EdgeTree:
        points, line = shapely.get_coordinates(self.segments.geometry, return_index=True)
        return index_edges(*self.projection.to_metres(*points.T), line)


def _drawn_lines(layer: gpd.GeoDataFrame, attributes: pd.DataFrame) -> junctions.Lines:
    """Return each line, and each stretch of a multi-line that is drawn without a break."""
    geometries = layer.geometry.to_crs(WGS84).to_numpy().copy()
    several = shapely.get_num_geometries(geometries) > 1
    geometries[several] = shapely.line_merge(geometries[several])
    parts, source = shapely.get_parts(geometries, return_index=True)
    lines = junctions.find_nodes(parts, source, _lift_m(attributes))
    if not len(lines.line):
        name = layer.attrs.get("account", {}).get("source", "The road layer")
        raise InputError(f"{name} has no line of any length. Pass road centre lines to --roads.")
    return lines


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
