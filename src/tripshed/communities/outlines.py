"""Polygons around communities: their blocks or zones united, or the land nearest their roads."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import shapely
from scipy.spatial import KDTree

from tripshed.communities.graph import carry
from tripshed.core.arrays import Floats, Ints, Shapes, ratio
from tripshed.core.projection import WGS84, Projection
from tripshed.roads.network import Network
from tripshed.roads.zones import MAX_GAP_M, Zones

_CELL_M = 100.0
_CELLS_PER_SEGMENT = 20
# A park or a lake among streets is served land. A bay between two bridges is larger.
_LARGEST_PARK_M2 = 4e6
_STRAY_NEIGHBOURS = 12
_MIN_OWN_NEIGHBOUR_SHARE = 0.4


def unite_blocks(blocks: Shapes, levels: Sequence[Ints]) -> list[Shapes]:
    """Return the polygons of each level, for nested labels from 0."""
    smallest = _unite(blocks, levels[-1], "coverage")
    united = (_unite(smallest, carry(labels, levels[-1]), "coverage") for labels in levels)
    return [_valid_polygons(polygons) for polygons in united]


def outlines_without_blocks(
    network: Network, rows: Ints, shapes: Shapes, levels: Sequence[Ints]
) -> list[Shapes]:
    """Return the polygons of each level, for these rows of the network and their shapes."""
    finest = levels[-1]
    if isinstance(network, Zones):
        smallest = _unite(shapely.make_valid(shapes, method="structure"), finest)
    else:
        centres = np.column_stack(network.centres)[rows]
        smallest = _nearest_land(centres, finest, served_land(shapes)[0])
    by_level = (_unite(smallest, carry(labels, finest)) for labels in levels)
    return [np.array([_without_slivers(outline) for outline in level]) for level in by_level]


def outline_layer(by_level: Sequence[Shapes], projection: Projection) -> gpd.GeoDataFrame:
    """Return `level`, `community`, `compactness` and the polygon in WGS84."""
    polygons = np.concatenate(by_level)
    hull_m2 = shapely.area(shapely.convex_hull(polygons))
    columns = {
        "level": np.repeat(np.arange(len(by_level)) + 1, [len(level) for level in by_level]),
        "community": np.concatenate([np.arange(len(level)) + 1 for level in by_level]),
        "compactness": np.minimum(ratio(shapely.area(polygons), hull_m2), 1),
    }
    in_degrees = shapely.transform(polygons, projection.to_degrees, interleaved=False)
    return gpd.GeoDataFrame(columns, geometry=_valid_polygons(in_degrees), crs=WGS84)


def _unite(shapes: Shapes, labels: Ints, method: str = "unary") -> Shapes:
    layer = gpd.GeoDataFrame(geometry=shapes)
    return np.asarray(layer.dissolve(labels, method=method).geometry)


def served_land(lines: Shapes) -> tuple[shapely.Geometry, float]:
    """Return the ground that roads serve, without bays or wide open land, and its grain in m."""
    # Long roads are outlined more coarsely, which bounds the work by their number.
    cell_m = max(_CELL_M, shapely.length(lines).mean() / _CELLS_PER_SEGMENT)
    points = shapely.get_coordinates(shapely.segmentize(lines, cell_m / 2))
    column, row = np.floor(points / cell_m).astype(np.int64).T
    width = np.ptp(column) + 2
    cells = np.unique((row - row.min()) * width + column - column.min())
    breaks = np.flatnonzero(np.diff(cells) > 1)
    first, last = cells[np.append(0, breaks + 1)], cells[np.append(breaks, -1)]
    south, west = first // width + row.min(), first % width + column.min()
    strips = shapely.box(*np.array([west, south, west + last - first + 1, south + 1]) * cell_m)
    # Widening the strips one by one is far quicker than widening their jagged union.
    blocks = shapely.union_all(shapely.buffer(strips, 3 * cell_m, quad_segs=2))
    land = blocks.buffer(-2.25 * cell_m, quad_segs=2).simplify(cell_m / 4)
    holes = _holes(land)
    return shapely.union_all([land, *holes[shapely.area(holes) < _LARGEST_PARK_M2]]), cell_m


def _nearest_land(centres: Floats, labels: Ints, land: shapely.Geometry) -> Shapes:
    """Give each community the land that is nearer to one of its segments than to any other."""
    sites = _without_strays(centres, labels)
    # Two sites at one point would have one cell between them.
    sites = sites[np.unique(np.round(centres[sites] @ [1, 1j]), return_index=True)[1]]
    points = shapely.multipoints(np.round(centres[sites]))
    cells = shapely.get_parts(shapely.voronoi_polygons(points, extend_to=land, ordered=True))
    outlines = np.full(labels.max() + 1, shapely.Polygon())
    outlines[np.unique(labels[sites])] = _unite(cells, labels[sites], "coverage")
    return _valid_polygons(shapely.intersection(_valid_polygons(outlines), land))


def _without_strays(centres: Floats, labels: Ints) -> Ints:
    """Return all segments but the stray ones, such as ramps over another community's streets."""
    around = KDTree(centres).query(centres, range(1, min(_STRAY_NEIGHBOURS, len(centres)) + 1))[1]
    stray = (labels[around] == labels[:, None]).mean(axis=1) < _MIN_OWN_NEIGHBOUR_SHARE
    mostly_stray = np.bincount(labels, stray) > np.bincount(labels) / 2
    return np.flatnonzero(~stray | mostly_stray[labels])


def _without_slivers(outline: shapely.Geometry) -> shapely.Geometry:
    """Fill the cracks that are left where neighbouring zones were drawn not quite to meet."""
    holes = _holes(outline)
    cracks = holes[2 * shapely.area(holes) < MAX_GAP_M * shapely.length(holes)]
    return shapely.union_all([outline, *cracks])


def _holes(outline: shapely.Geometry) -> Shapes:
    rings = [ring for part in shapely.get_parts(outline) for ring in part.interiors]
    return shapely.polygons(rings) if rings else np.empty(0, object)


def _valid_polygons(shapes: Shapes) -> Shapes:
    return np.asarray(shapely.make_valid(shapes, method="structure", keep_collapsed=False))
