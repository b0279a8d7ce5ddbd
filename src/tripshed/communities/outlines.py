"""Polygons around communities: the land nearest to their roads, or their zones united."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import shapely
from scipy.spatial import KDTree

from tripshed.communities.graph import carry
from tripshed.core.arrays import Floats, Ints, Shapes, ratio
from tripshed.core.projection import WGS84
from tripshed.roads.network import Network, in_metres
from tripshed.roads.zones import MAX_GAP_M, Zones

_CELL_M = 100.0
_CELLS_PER_SEGMENT = 20
_STRAY_NEIGHBOURS = 12
_MIN_OWN_NEIGHBOUR_SHARE = 0.4


def draw_outlines(network: Network, rows: Ints, levels: Sequence[Ints]) -> gpd.GeoDataFrame:
    """Return `level`, `community`, `compactness` and a polygon for nested labels from 0."""
    shapes = in_metres(network.segments.geometry.to_numpy()[rows], network.projection)
    finest = levels[-1]
    if isinstance(network, Zones):
        smallest = _unite(shapely.make_valid(shapes, method="structure"), finest)
    else:
        smallest = _nearest_land(
            np.column_stack(network.centres)[rows], finest, _served_land(shapes)
        )
    by_level = [_unite(smallest, carry(labels, finest)) for labels in levels]
    polygons = np.array([_without_slivers(outline) for outline in np.concatenate(by_level)])
    hull_m2 = shapely.area(shapely.convex_hull(polygons))
    columns = {
        "level": np.repeat(np.arange(len(levels)) + 1, [len(level) for level in by_level]),
        "community": np.concatenate([np.arange(len(level)) + 1 for level in by_level]),
        "compactness": np.minimum(ratio(shapely.area(polygons), hull_m2), 1),
    }
    in_degrees = shapely.transform(polygons, network.projection.to_degrees, interleaved=False)
    return gpd.GeoDataFrame(columns, geometry=_valid_polygons(in_degrees), crs=WGS84)


def _unite(shapes: Shapes, labels: Ints, method: str = "unary") -> Shapes:
    layer = gpd.GeoDataFrame(geometry=shapes)
    return np.asarray(layer.dissolve(labels, method=method).geometry)


def _served_land(lines: Shapes) -> shapely.Geometry:
    """Return the ground that roads serve: their blocks, but not bays or wide open land."""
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
    blocks = shapely.union_all(strips).buffer(3 * cell_m, quad_segs=2)
    return blocks.buffer(-2.5 * cell_m, quad_segs=2).simplify(cell_m / 2)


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
    rings = [ring for part in shapely.get_parts(outline) for ring in part.interiors]
    holes = shapely.polygons(rings) if rings else np.empty(0, object)
    cracks = holes[2 * shapely.area(holes) < MAX_GAP_M * shapely.length(holes)]
    return shapely.union_all([outline, *cracks])


def _valid_polygons(shapes: Shapes) -> Shapes:
    return np.asarray(shapely.make_valid(shapes, method="structure", keep_collapsed=False))
