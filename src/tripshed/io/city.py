"""The city that an input lies in: its time zone, and the trips that are far from it."""

from typing import Any

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats, weighted_quantile
from tripshed.core.progress import log
from tripshed.io.account import Ledger
from tripshed.io.coordinates import accuracy_notes, parse_crs
from tripshed.io.localtime import OPEN_SEA, parse_timezone, zone_at
from tripshed.io.tables import Schema
from tripshed.io.values import swap_needed
from tripshed.places.cities import city_at, city_if_swapped
from tripshed.trips.cleaning import distances_m


def city_zone(schema: Schema, ledger: Ledger) -> str | None:
    """Return the zone that the user gave, or that of the coordinates, or None with neither."""
    stated, middle = schema.settings.options.timezone, _middle_of(ledger)
    given = None if stated is None else parse_timezone(stated)
    if middle is None:
        return given
    found, city = zone_at(*middle), city_at(*middle)
    if doubt := _sign_of_a_swap(*middle, found, given):
        columns = schema.tables[0].columns
        cause = (
            f"{schema.name} lies around longitude {middle[0]:.2f}, latitude {middle[1]:.2f}, "
            f"{city.where}, {doubt}: the two look swapped "
            f"(if they are not, give `--timezone {found}`)."
        )
        raise swap_needed(cause, columns, columns.swapped, schema.settings)
    log.info("The coordinates lie %s", city.where)
    if (crs := schema.settings.options.crs) is not None:
        for note in accuracy_notes(f"The {schema.kind}", parse_crs(crs), *middle):
            schema.note(note)
    if given and given != found:
        schema.note(f"Times are in {given}, as asked, though the coordinates lie in {found}.")
    return given or found


def far_from_city(table: pd.DataFrame, radius_km: float) -> Bools:
    """Mark the trips with an end beyond the radius around the median pick-up."""
    far = np.zeros(len(table), bool)
    if table["origin_lon"].isna().all():
        return far
    middle = [
        np.full(len(table), np.nanquantile(table[name], 0.5, method="lower"))
        for name in ("origin_lon", "origin_lat")
    ]
    for end in ("origin", "dest"):
        lon, lat = (writable(table[f"{end}_{axis}"]) for axis in ("lon", "lat"))
        far |= distances_m(middle[0], middle[1], lon, lat) > radius_km * 1000
    return far


def writable(values: Any) -> Floats:
    """Return a plain array. A read-only one would have each kernel compiled a second time."""
    return np.array(values, np.float64)


def _middle_of(ledger: Ledger) -> tuple[float, float] | None:
    """Return the median longitude and latitude of the points read."""
    if not ledger.middles:
        return None
    lon, lat, weights = np.array(ledger.middles).T
    middle = [weighted_quantile(each, weights, 0.5) for each in (lon, lat)]
    return float(middle[0]), float(middle[1])


def _sign_of_a_swap(lon: float, lat: float, found: str, given: str | None) -> str | None:
    """Say why the place is likelier with its coordinates exchanged, if it is."""
    if abs(lon) > 90 or found == given or (mirrored := zone_at(lat, lon)) == found:
        return None
    if given:
        # An offset such as UTC+3 has the name of a stretch of sea.
        fits = mirrored == given and not given.startswith(OPEN_SEA)
        return f"which is in {given} only the other way round" if fits else None
    if city := city_if_swapped(lon, lat):
        return f"and the other way round {city.where}"
    at_sea = found.startswith(OPEN_SEA) and not mirrored.startswith(OPEN_SEA)
    return "in the open sea" if at_sea else None
