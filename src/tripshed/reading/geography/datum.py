"""From whatever coordinates an input is in to WGS84 degrees."""

import re
from functools import cache

import numpy as np
import pyproj
import pyproj.network
from pyproj.exceptions import ProjError

from tripshed.core.arrays import Floats
from tripshed.core.errors import OptionError
from tripshed.core.projection import WGS84
from tripshed.roads.datums import DATUMS, change_datum


def to_wgs84(
    x: Floats, y: Floats, *, crs: object = None, datum: str | None = None
) -> tuple[Floats, Floats]:
    """Return WGS84 longitudes and latitudes; a point that has none comes back not finite.

    Args:
        x: Eastings or longitudes, whatever order the system's own definition has its axes in.
        y: Northings or latitudes.
        crs: Anything pyproj takes for a coordinate system. Default: degrees.
        datum: `wgs84`, `gcj02` or `bd09`. Default: `wgs84`.
    """
    lon, lat = np.asarray(x, np.float64), np.asarray(y, np.float64)
    if crs is not None:
        # pyproj takes an array of one element for a scalar, so hand it a list.
        points = (lon.tolist(), lat.tolist()) if lon.size == 1 else (lon, lat)
        lon, lat = map(np.asarray, _transformer(parse_crs(crs)).transform(*points))
    source = parse_datum(datum)
    return (lon, lat) if source == "wgs84" else change_datum(lon, lat, source, "wgs84")


def parse_crs(crs: object) -> pyproj.CRS:
    """Return the coordinate system that the user means, if it is tied to the Earth's surface."""
    try:
        system = pyproj.CRS.from_user_input(int(str(crs)) if str(crs).isdecimal() else crs)
        if system.is_geographic or system.is_projected:
            _transformer(system)
            return system
    except ProjError:
        pass
    remedy = "a coordinate system such as EPSG:4547"
    if _plain(str(crs)) in DATUMS:
        remedy += f" (for a datum, pass --datum {_plain(str(crs))})"
    raise OptionError(f"--crs must be {remedy}, not {crs}.")


def parse_datum(datum: str | None) -> str:
    """Return the key in `DATUMS` for any usual spelling, such as `GCJ-02`."""
    key = _plain(datum or "wgs84")
    if key not in DATUMS:
        raise OptionError(f"--datum must be one of {', '.join(DATUMS)}, not {datum}.")
    return key


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())


@cache
def _transformer(source: pyproj.CRS) -> pyproj.Transformer:
    # Conda's PROJ downloads datum grids unless told not to.
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    return pyproj.Transformer.from_crs(source, WGS84, always_xy=True)
