"""The border between each pair of neighbouring communities, and whether it is a barrier."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.communities.drawing import Drawing
from tripshed.communities.findings import STREET_SEPARATOR
from tripshed.communities.hierarchy import Level, counterparts
from tripshed.communities.network import FlowNetwork
from tripshed.core.arrays import Ints, Shapes, whole_if_possible
from tripshed.core.projection import WGS84, Projection
from tripshed.evidence.structure import judge_drawn_borders
from tripshed.places.gazetteer import Gazetteer
from tripshed.roads.zones import MAX_GAP_M

# Outlines that meet only at a corner are near each other for about twice the gap.
_SHORTEST_M = 4 * MAX_GAP_M


def border_layer(drawing: Drawing, projection: Projection, places: Gazetteer) -> gpd.GeoDataFrame:
    """Return a line for each pair of neighbours at each level, as `Communities.borders` has it."""
    tables = []
    for depth, level in enumerate(drawing.levels, start=1):
        pairs, lines = _shared_lines(drawing.outlines[depth - 1])
        table = pd.DataFrame(pairs + 1, columns=["community", "neighbour"])
        table.insert(0, "level", depth)
        lines = shapely.transform(lines, projection.to_degrees, interleaved=False)
        streets = [STREET_SEPARATOR.join(names) for names in places.streets_along(lines)]
        table["streets"] = pd.Series(streets, dtype="str")
        table = table.join(_crossings(drawing.units, level, pairs)).assign(geometry=lines)
        tables.append(table)
    layer = gpd.GeoDataFrame(pd.concat(tables, ignore_index=True), geometry="geometry", crs=WGS84)
    return layer.assign(crossings=whole_if_possible(layer["crossings"].to_numpy()))


def _shared_lines(polygons: Shapes) -> tuple[Ints, Shapes]:
    """Return each pair of polygons that share a border, the lower first, and that border."""
    widened = shapely.buffer(polygons, MAX_GAP_M, quad_segs=1)
    pairs = shapely.STRtree(polygons).query(widened, "intersects").T
    pairs = np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0).astype(np.int64)
    lines = shapely.intersection(shapely.boundary(polygons)[pairs[:, 0]], widened[pairs[:, 1]])
    shared = shapely.length(lines) > _SHORTEST_M
    return pairs[shared], np.asarray(shapely.line_merge(lines[shared]))


def _crossings(used: FlowNetwork, level: Level, pairs: Ints) -> pd.DataFrame:
    """Count the crossings of each border as drawn, and test it as each half drew it."""
    fits = [counterparts(used, half, level.labels) for half in level.halves]
    drawn, unseen = used.unseen_zonings([level.labels] * 2), used.unseen_zonings(fits)
    return judge_drawn_borders(pairs, drawn, unseen, used.trip_weight)
