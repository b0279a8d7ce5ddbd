"""Notice trips and roads that are in different datums.

In a dense grid a point moved by 500 m still has some road nearby, so the share of matched ends
tells nothing. But taxis stop on roads: only in the right datum do the ends hug them.
"""

from itertools import permutations

import numpy as np

from tripshed.core.arrays import Floats
from tripshed.core.errors import InputError
from tripshed.core.places import Place
from tripshed.core.projection import Projection
from tripshed.roads.datums import DATUMS, change_datum, in_china
from tripshed.roads.snapping import EdgeTree, nearest_lines

_SAMPLE_ENDS = 50_000
_SAMPLE_SPOTS = 5_000
_SPOT_M = 100
_REACH_M = 100.0
_NUDGES_M = ((60, 0), (-60, 0), (0, 60), (0, -60))
# A fit is better only if it is so by this factor and by this many standard errors.
_CLOSER = 0.8
_SURE = 4.5


def require_same_datum(ends: Place, roads: EdgeTree, projection: Projection, name: str) -> None:
    """Raise an `InputError` if a change of datum puts the trip ends clearly closer to the roads."""
    lon, lat = _distinct_spots(ends, projection)
    if not len(lon):
        return
    x, y = projection.to_metres(lon, lat)
    moved = {
        datums: projection.to_metres(*change_datum(lon, lat, *datums))
        for datums in permutations(DATUMS, 2)
    }
    gaps_m = {datums: _gaps_m(roads, *points) for datums, points in moved.items()}
    best = min(gaps_m, key=lambda datums: float(gaps_m[datums].mean()))
    best_x, best_y = moved[best]
    # A shift that only carries the ends into a denser part of town gains as much when nudged.
    nudged_m = np.mean([_gaps_m(roads, best_x + dx, best_y + dy) for dx, dy in _NUDGES_M], axis=0)
    if _closer(gaps_m[best], _gaps_m(roads, x, y)) and _closer(gaps_m[best], nudged_m):
        raise InputError(_explain(*best, float(np.median(np.hypot(best_x - x, best_y - y))), name))


def _distinct_spots(ends: Place, projection: Projection) -> tuple[Floats, Floats]:
    """Sample the ends in China, one to a spot, so that a taxi rank is one piece of evidence."""
    step = len(ends.lon) // _SAMPLE_ENDS + 1
    lon, lat = ends.lon[::step], ends.lat[::step]
    inside = in_china(lon, lat)
    lon, lat = lon[inside], lat[inside]
    spots = np.column_stack(projection.to_metres(lon, lat)) // _SPOT_M
    first = np.sort(np.unique(spots, axis=0, return_index=True)[1])
    first = first[:: len(first) // _SAMPLE_SPOTS + 1]
    return lon[first], lat[first]


def _gaps_m(roads: EdgeTree, x: Floats, y: Floats) -> Floats:
    return nearest_lines(roads, x, y, _REACH_M)[1]


def _closer(gaps_m: Floats, other_m: Floats) -> bool:
    """Compare two placings of the same spots, over those that either puts near a road."""
    near = np.minimum(gaps_m, other_m) < _REACH_M
    gain_m = other_m[near] - gaps_m[near]
    sure = gain_m.sum() > _SURE * np.linalg.norm(gain_m)
    return bool(sure and gaps_m[near].sum() < _CLOSER * other_m[near].sum())


def _explain(trips_datum: str, roads_datum: str, offset_m: float, name: str) -> str:
    declared = {"trips": trips_datum, "roads": roads_datum}
    flag = ",".join(f"{role}={datum}" for role, datum in declared.items() if datum != "wgs84")
    return (
        f"The trips lie a steady {offset_m:.0f} m off {name}, as {DATUMS[trips_datum]} trips do "
        f"over {DATUMS[roads_datum]} roads. Pass --datum {flag}. If you declared a datum "
        "already, this is the offset that remains: check what you declared."
    )
