"""City blocks: the land that roads serve, cut along every street."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from tripshed.communities.graph import Matrix
from tripshed.communities.outlines import served_land
from tripshed.core.arrays import Floats, Ints, Shapes
from tripshed.core.extents import InputPoints
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.roads.network import in_metres
from tripshed.roads.roads import Roads
from tripshed.roads.snapping import index_edges, nearest_lines
from tripshed.roads.zones import zones_at

# Blocks lie this far from their streets, so that a trip end on a centre line is in just one.
_SHIFT_M = np.array([0.083, 0.047])
_BESIDE_M = 1.0
_LARGEST_BLOCK_M2 = 1e6
_OFF_STREET_COST = 3.0
# A border as long as a block's side parts about 4 pairs of road segments. It costs twice that,
# since a chain of blocks reaches far more cheaply into another community than a chain of roads.
_ADJACENCIES_PER_SIDE = 8.0


@dataclass(frozen=True)
class Blocks:
    """Polygons that cover the served land once, and share their vertices where they meet.

    Attributes:
        shapes: The polygons, in the metres of `projection`.
        border: The length that each pair shares, in adjacencies of road segments. It counts for
            more where it follows no street.
        sides: The block to the left and to the right of each segment's middle.
        nearest: The segment that is nearest to the middle of each block.
    """

    shapes: Shapes
    projection: Projection
    border: Matrix
    sides: Ints
    nearest: Ints

    @classmethod
    def between(cls, roads: Roads, rows: Ints) -> Self:
        """Cut the land along these segments. Open land, such as a shore, is cut between roads."""
        lines = in_metres(roads.segments.geometry.to_numpy()[rows], roads.projection)
        lines = shapely.transform(lines, lambda points: points + _SHIFT_M)
        shapes = _cut_land(lines)
        points, line = shapely.get_coordinates(lines, return_index=True)
        tree = index_edges(points[:, 0], points[:, 1], line)
        x, y = shapely.get_coordinates(shapely.centroid(shapes)).T
        nearest = nearest_lines(tree, x, y, np.inf)[0]

        one, other, start, end = _shared_edges(shapes)
        x, y = (start + end).T / 2
        on_street = nearest_lines(tree, x, y, _BESIDE_M)[0] >= 0
        sides = _sides(shapes, lines)
        side_m = np.sqrt(np.median(shapely.area(shapes)[sides]))
        length = np.hypot(*(end - start).T) * _ADJACENCIES_PER_SIDE / side_m
        cost = length * np.where(on_street, 1, _OFF_STREET_COST)
        border = sparse.csr_array((cost, (one, other)), shape=(len(shapes),) * 2)
        return cls(shapes, roads.projection, border + border.T, sides, nearest)

    def __len__(self) -> int:
        return len(self.shapes)

    def locate(self, ends: InputPoints, segment: Ints, reach_m: float, workers: Workers) -> Ints:
        """Return the block that holds each end, or else the nearest in reach, or else -1.

        `segment` is the row of `sides` that is nearest to each end, or -1. Most ends lie beside it.
        """
        polygons = shapely.transform(self.shapes, self.projection.to_degrees, interleaved=False)
        shapely.prepare(polygons)
        block = np.full(len(segment), -1)
        for side in self.sides.T:
            rest = np.flatnonzero((block < 0) & (segment >= 0))
            tried = side[segment[rest]]
            holds = shapely.contains_xy(polygons[tried], ends.lon[rest], ends.lat[rest])
            block[rest[holds]] = tried[holds]
        # Threads must not share prepared shapes.
        shapely.destroy_prepared(polygons)
        rest = np.flatnonzero(block < 0)
        others = ends._replace(lon=ends.lon[rest], lat=ends.lat[rest])
        block[rest] = zones_at(others, polygons, self.projection, reach_m, workers)
        return block


def _cut_land(lines: Shapes) -> Shapes:
    land, cell_m = served_land(lines)
    shore = shapely.boundary(land)
    shapely.prepare([land, shore])
    faces = _faces([*lines, shore], land)
    is_open = shapely.intersects(shore, faces) | (shapely.area(faces) > _LARGEST_BLOCK_M2)
    # The cuts overshoot a little, so that they are sure to meet the streets.
    open_land = shapely.union_all(shapely.buffer(faces[is_open], _BESIDE_M, quad_segs=1))
    points = shapely.get_coordinates(shapely.segmentize(lines, cell_m))
    shapely.prepare(open_land)
    points = points[shapely.contains_xy(open_land, *points.T)]
    spaced = np.unique(np.floor(points / (2 * cell_m)) @ [1, 1j], return_index=True)[1]
    sites = shapely.multipoints(np.unique(np.round(points[spaced]), axis=0))
    between = shapely.voronoi_polygons(sites, extend_to=land, only_edges=True)
    return _faces([*lines, shore, shapely.intersection(between, open_land)], land)


def _faces(lines: list[shapely.Geometry], land: shapely.Geometry) -> Shapes:
    """Return the areas of the land that these lines enclose."""
    parts = shapely.get_parts(lines)
    parts = parts[(shapely.get_dimensions(parts) == 1) & ~shapely.is_empty(parts)]
    noded = shapely.union_all([shapely.multilinestrings(parts)])
    faces = shapely.get_parts(shapely.polygonize([noded]))
    return np.asarray(faces[shapely.intersects(land, shapely.point_on_surface(faces))])


def _shared_edges(shapes: Shapes) -> tuple[Ints, Ints, Floats, Floats]:
    """Return the two blocks, the start and the end of each straight edge between blocks."""
    rings, block = shapely.get_rings(shapes, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    vertex = pd.factorize(points[:, 0] + 1j * points[:, 1])[0].astype(np.int64)
    starts = np.flatnonzero(ring[1:] == ring[:-1])
    low, high = np.sort([vertex[starts], vertex[starts + 1]], axis=0)
    edge = low * len(points) + high
    order = np.argsort(edge, kind="stable")
    twins = np.flatnonzero(np.diff(edge[order]) == 0)
    one, other = starts[order[twins]], starts[order[twins + 1]]
    return block[ring[one]], block[ring[other]], points[one], points[one + 1]


def _sides(shapes: Shapes, lines: Shapes) -> Ints:
    before, after = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, share, normalized=True))
        for share in (0.499, 0.501)
    )
    across = np.exp(1j * np.angle((after - before) @ [1j, -1]))
    beside = (before @ [1, 1j])[:, None] + _BESIDE_M * across[:, None] * [1, -1]
    points = shapely.points(beside.real.ravel(), beside.imag.ravel())
    block, point = shapely.STRtree(points).query(shapes, "intersects")
    sides = np.zeros(len(points), np.int64)
    sides[point] = block
    return sides.reshape(-1, 2)
