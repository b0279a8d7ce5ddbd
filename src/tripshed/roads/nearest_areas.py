"""The area nearest to each of a few points, as the unit of analysis for trips between them."""

import geopandas as gpd
import numpy as np
import shapely
from scipy.spatial import KDTree

from tripshed.core.projection import WGS84, Projection
from tripshed.roads.network import LayerAccount, Network
from tripshed.roads.zones import Zones
from tripshed.trips.precision import CoarseEnds

# An area reaches as far as its point's third neighbour, up to this multiple of the spacing.
_NEIGHBOURS = 3
_MAX_REACH_SPACINGS = 4
# A street grid has about two segments for each junction.
_MIN_SEGMENTS_PER_POINT = 5


def too_coarse_for(ends: CoarseEnds, roads: Network) -> bool:
    """Tell whether many road segments lie around each point, so that it cannot tell them apart."""
    points = np.column_stack(roads.projection.to_metres(ends.lon, ends.lat))
    apart_m, nearest = KDTree(points).query(np.column_stack(roads.centres))
    served = np.bincount(nearest[apart_m <= ends.spacing_m])
    return bool(
        np.count_nonzero(served) > 1 and served[served > 0].mean() >= _MIN_SEGMENTS_PER_POINT
    )


def nearest_areas(ends: CoarseEnds, roads: Network | None = None) -> Zones:
    """Return the Voronoi cell of each point, ending where the points do.

    With `roads`, points that lie away from them are left out, as trips to them would be.
    """
    projection = Projection.covering(ends.lon, ends.lat)
    metres = np.column_stack(projection.to_metres(ends.lon, ends.lat))
    if roads is not None:
        middles = projection.to_metres(*roads.place[1:])
        metres = metres[KDTree(np.column_stack(middles)).query(metres)[0] <= ends.spacing_m]
    neighbour_m = KDTree(metres).query(metres, [min(_NEIGHBOURS + 1, len(metres))])[0][:, 0]
    reach_m = np.clip(neighbour_m, ends.spacing_m, _MAX_REACH_SPACINGS * ends.spacing_m)
    points = shapely.points(metres)
    discs = shapely.buffer(points, reach_m)
    diagram = shapely.voronoi_polygons(
        shapely.multipoints(points), extend_to=shapely.box(*shapely.total_bounds(discs))
    )
    cells = shapely.get_parts(diagram)
    point, cell = shapely.STRtree(cells).query_nearest(points, all_matches=False)
    areas = gpd.GeoSeries(shapely.intersection(cells[cell], discs[point]), crs=projection.crs)
    layer = gpd.GeoDataFrame(geometry=areas.to_crs(WGS84))
    layer.attrs["account"] = LayerAccount(
        source="the areas nearest to the trips' points", rows=len(layer), dropped={}, notes=[]
    )
    return Zones.from_polygons(layer)
