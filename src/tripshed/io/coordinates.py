"""Converting an input's coordinate system and datum to WGS84 degrees."""

import re
import warnings
from contextlib import suppress
from functools import cache
from typing import TypeAlias

import numpy as np
import pyproj
import pyproj.network
from pyproj.exceptions import ProjError
from pyproj.transformer import AreaOfInterest

from tripshed.core.arrays import Floats
from tripshed.core.errors import InputError, OptionError
from tripshed.core.projection import WGS84
from tripshed.roads.datums import DATUMS, change_datum

CrsSource: TypeAlias = str | int | pyproj.CRS

_WGS84_RADIUS_M = 6_378_137


def to_wgs84(
    x: Floats, y: Floats, *, crs: object = None, datum: str | None = None
) -> tuple[Floats, Floats]:
    """Return WGS84 longitudes and latitudes; a point that has none comes back not finite.

    Args:
        x: Eastings or longitudes, whatever order the system's own definition has its axes in.
        y: Northings or latitudes.
        crs: Anything pyproj takes for a coordinate system. Default: degrees.
        datum: `wgs84`, `gcj02` or `bd09`. Default: `wgs84`.

    Raises:
        InputError: Nothing is published on how the system's datum lies against WGS84.
    """
    lon, lat = np.asarray(x, np.float64), np.asarray(y, np.float64)
    if crs is not None:
        # pyproj takes an array of one element for a scalar, so hand it a list.
        points = (lon.tolist(), lat.tolist()) if lon.size == 1 else (lon, lat)
        for step in _steps_to_wgs84(parse_crs(crs)):
            points = step.transform(*points)
        lon, lat = map(np.asarray, points)
    source = parse_datum(datum)
    return (lon, lat) if source == "wgs84" else change_datum(lon, lat, source, "wgs84")


def accuracy_notes(name: str, system: pyproj.CRS, lon: float, lat: float) -> list[str]:
    """Say so if the shift to WGS84 that is used at this place was measured somewhere else."""
    if _is_earth_centred(system) or system.is_bound:
        return []
    try:
        place = AreaOfInterest(lon, lat, lon, lat)
        pyproj.Transformer.from_crs(
            system.geodetic_crs, WGS84, area_of_interest=place, allow_ballpark=False
        )
    except ProjError:
        return [
            f"{name} is in {system.name}, whose shift to WGS84 is not published for this place. "
            "That of another region is used, so positions may be off by tens of metres."
        ]
    return []


def parse_crs(crs: object) -> pyproj.CRS:
    """Return the coordinate system that the user means, if it is tied to the Earth's surface."""
    try:
        system = pyproj.CRS.from_user_input(int(str(crs)) if str(crs).isdecimal() else crs)
        if system.is_geographic or system.is_projected:
            _transformer(system, ballpark=True)
            return system
    except ProjError:
        pass
    remedy = "a coordinate system such as EPSG:4547"
    if _plain(str(crs)) in DATUMS:
        remedy += f" (for a datum, pass `--datum {_plain(str(crs))}`)"
    raise OptionError(f"--crs must be {remedy}, not {crs}.")


def parse_datum(datum: str | None) -> str:
    """Return the key in `DATUMS` for any usual spelling, such as `GCJ-02`."""
    key = _plain(datum or "wgs84")
    if key not in DATUMS:
        raise OptionError(f"--datum must be one of {', '.join(DATUMS)}, not {datum}.")
    return key


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


def _is_earth_centred(system: pyproj.CRS) -> bool:
    """Tell datums such as CGCS2000, and the spheres of world maps, which need no shift."""
    shape = system.ellipsoid
    return not shape or not shape.inverse_flattening or shape.semi_major_metre == _WGS84_RADIUS_M


@cache
def _steps_to_wgs84(source: pyproj.CRS) -> list[pyproj.Transformer]:
    """Keep an older datum from PROJ's "ballpark" transformation, which leaves out its shift."""
    with suppress(ProjError):
        return [_transformer(source, ballpark=_is_earth_centred(source))]
    with suppress(ProjError):
        # No shift is published within this projection's area, but the datum may have one.
        degrees = source.geodetic_crs
        unproject = pyproj.Transformer.from_crs(source, degrees, always_xy=True)
        return [unproject, _transformer(degrees, ballpark=False)]
    with warnings.catch_warnings(action="ignore"):
        definition = source.to_proj4().replace(" +no_defs", "").replace(" +type=crs", "")
    raise InputError(
        f"No shift from {source.name} to WGS84 is published, and without one positions can be off "
        "by 100 m or more. Export the data in WGS84 or CGCS2000, or give your survey office's "
        f'parameters: `--crs "{definition} +towgs84=DX,DY,DZ"`. To accept the error, give 0,0,0. '
        'For an input other than the trips, put its name first, as in `--crs "plan=+proj=..."`.'
    )


@cache
def _transformer(source: pyproj.CRS, *, ballpark: bool) -> pyproj.Transformer:
    # Conda's PROJ downloads datum grids unless told not to.
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    return pyproj.Transformer.from_crs(source, WGS84, always_xy=True, allow_ballpark=ballpark)
