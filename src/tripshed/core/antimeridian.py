"""Longitudes that run on past 180°, so that a place on the antimeridian stays in one piece."""

import numpy as np
import shapely

from tripshed.core.arrays import Floats, Shapes

# A shape that lies wholly beyond this longitude, east and west, takes the short way across.
PACIFIC_LON = 150
# How far the longitudes of an input may run on. The Aleutians reach -188°.
MAX_LON = 190


def longitudes_near(lon: Floats, meridian: float) -> Floats:
    """Add or take away whole turns, so that each longitude is within 180° of the meridian."""
    return np.asarray(lon + 360 * np.round(np.nan_to_num(meridian - lon, posinf=0, neginf=0) / 360))


def shapes_near(shapes: Shapes, meridian: float) -> Shapes:
    """Do the same for each part of these WGS84 shapes. Polygons cut at 180° are joined again."""
    west, _, east, _ = shapely.bounds(shapes).T
    shapes = shapes.copy()
    for row in np.flatnonzero(
        (west < meridian - 180) | (east > meridian + 180) | (east - west > 180)
    ):
        parts = [_part_near(part, meridian) for part in shapely.get_parts(shapes[row])]
        if len(parts) == 1:
            shapes[row] = parts[0]
        elif shapely.get_dimensions(shapes[row]) == 2:
            valid = shapely.make_valid(parts, method="structure", keep_collapsed=False)
            shapes[row] = shapely.union_all(valid)
        else:
            shapes[row] = type(shapes[row])(parts)
    return shapes


def _part_near(part: shapely.Geometry, meridian: float) -> shapely.Geometry:
    def move(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        # A box from -180° to 180° is the whole world.
        if (np.abs(lon) > PACIFIC_LON).all() and (np.abs(lon) != 180).any():
            return longitudes_near(lon, longitudes_near(lon[:1], meridian)[0]), lat
        return lon + 360 * np.round((meridian - (lon.min() + lon.max()) / 2) / 360), lat

    return part if part.is_empty else shapely.transform(part, move, interleaved=False)
