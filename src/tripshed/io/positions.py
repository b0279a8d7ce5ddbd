"""Coordinates as WGS84 degrees, and the signs that they are swapped or in another system."""

import numpy as np

from tripshed.core.antimeridian import MAX_LON, longitudes_near
from tripshed.core.arrays import Floats
from tripshed.io import ledger as why
from tripshed.io.cells import read_numbers, split_points
from tripshed.io.columns import LAT_LON, Columns
from tripshed.io.coordinates import parse_crs, to_wgs84
from tripshed.io.ledger import Faults
from tripshed.io.options import OptionNeededError
from tripshed.io.rows import Rows
from tripshed.io.style import ParseSettings

# No city lies south of this, but New York does with its coordinates exchanged.
SOUTHERNMOST_LAT = -60
# A system is used somewhat beyond the area that it was made for.
CRS_MARGIN_DEGREES = 3
SAMPLED_POINTS = 500


def read_position(
    rows: Rows, roles: tuple[str, str], style: ParseSettings
) -> tuple[Floats, Floats, Faults]:
    """Read a pair of coordinate columns as WGS84 degrees."""
    columns, values = rows.table.columns, [rows.values[role] for role in roles]
    if columns.positions[roles[0]] == columns.positions[roles[1]]:
        values = split_points(values[0])[:: -1 if columns.lat_first else 1]
    (x, bad_x), (y, bad_y) = map(read_numbers, values)
    converted = rows.table.file.in_degrees and columns.names[roles[0]].startswith("geometry")
    lon, lat, faults = to_degrees(rows, x, y, style, columns.swapped, converted)
    unreadable = {why.BAD_POSITION: bad_x | bad_y}
    rows.faults(roles[1] if bad_y.any() and not bad_x.any() else roles[0], unreadable)
    return lon, lat, {**unreadable, **rows.faults(roles[0], faults)}


def to_degrees(
    rows: Rows, x: Floats, y: Floats, style: ParseSettings, swap: str, converted: bool
) -> tuple[Floats, Floats, Faults]:
    """Bring points to WGS84 and find those that are nowhere.

    `swap` is the `--columns` that would exchange the two, if any, and `converted` says that
    `--crs` and `--datum` have been applied already.
    """
    blank, zero = np.isnan(x) | np.isnan(y), (x == 0) & (y == 0)
    given = np.flatnonzero(np.isfinite(x) & np.isfinite(y) & ~zero)
    sampled = given[:: len(given) // SAMPLED_POINTS + 1]
    lon, lat = x, y
    if not converted and (style.options.crs is not None or style.options.datum):
        lon, lat = np.full((2, len(x)), np.nan)
        with np.errstate(all="ignore"):
            lon[given], lat[given] = to_wgs84(
                x[given], y[given], crs=style.options.crs, datum=style.options.datum
            )
    by_antimeridian = len(sampled) and np.median(np.abs(lon[sampled])) > 360 - MAX_LON
    inside = (np.abs(lon) <= (MAX_LON if by_antimeridian else 180)) & (np.abs(lat) <= 90)
    if len(sampled):
        crs = None if converted else style.options.crs
        if crs is None or not parse_crs(crs).is_projected:
            _require_order(rows, x[sampled], y[sampled], style, swap)
        if crs is not None:
            _require_fitting_crs(rows, (x[sampled], y[sampled]), lon[sampled], lat[sampled], style)
    if len(usable := sampled[inside[sampled]]):
        # The mean of two middle longitudes could lie on the other side of the world.
        middle_lon = longitudes_near(np.quantile(lon[usable], [0.5], method="lower"), 0)[0]
        middle = float(middle_lon), float(np.median(lat[usable]))
        rows.ledger.middles.append((*middle, len(given)))
    faults = {
        why.NO_POSITION: blank,
        why.ZERO_POSITION: zero,
        why.OUT_OF_RANGE: ~inside & ~blank & ~zero,
    }
    return lon, lat, faults


def swap_needed(found: str, columns: Columns, swap: str, style: ParseSettings) -> OptionNeededError:
    """Return the error that follows what was found with the way to exchange the coordinates."""
    if not swap:
        return OptionNeededError(f"{found} Write each point with its longitude first.")
    if columns.names.get("lon", "").startswith("column ") and LAT_LON not in swap:
        return OptionNeededError(f"{found} Exchange lon and lat in --columns.", "columns")
    return style.needs(f"{found} Exchange them with", "columns", swap)


def _require_order(rows: Rows, x: Floats, y: Floats, style: ParseSettings, swap: str) -> None:
    swapped = (np.abs(x) <= 90) & (np.abs(y) <= 180) & ((y > 90) | (y < SOUTHERNMOST_LAT))
    if swapped.mean() < 0.9:
        return
    found = (
        f"{rows.table.file.name} has longitude {x[swapped][0]:.2f}, latitude {y[swapped][0]:.2f}, "
        "where no city is: the two look swapped."
    )
    raise swap_needed(found, rows.table.columns, swap, style)


def _require_fitting_crs(
    rows: Rows, given: tuple[Floats, Floats], lon: Floats, lat: Floats, style: ParseSettings
) -> None:
    system = parse_crs(style.options.crs)
    in_degrees = (np.abs(given) <= 180).all(axis=0)
    fits = ~in_degrees if system.is_projected else in_degrees
    if (area := system.area_of_use) and area.west < area.east:
        fits &= np.abs(lon - np.clip(lon, area.west, area.east)) <= CRS_MARGIN_DEGREES
        fits &= np.abs(lat - np.clip(lat, area.south, area.north)) <= CRS_MARGIN_DEGREES
    if not fits.any():
        raise OptionNeededError(
            f"{rows.table.file.name} has x {given[0][0]:.10g}, y {given[1][0]:.10g}, which lies "
            f"outside the area of {system.name}. Check --crs, and that x is the easting and y the "
            "northing: if they are swapped, say which is which with --columns lon=NAME,lat=NAME.",
            "crs",
        )
