"""The city's time zone, and the step between its clocks and UTC."""

from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Ints
from tripshed.core.errors import OptionError

NAT = np.iinfo(np.int64).min
# Every clock change since 1990 fell on a quarter of an hour.
QUARTER_HOUR_US = 900_000_000
OPEN_SEA = "Etc/GMT"


def parse_timezone(given: object) -> str:
    """Return the tz database's spelling of a zone's name, or of an offset such as UTC+8."""
    name = str(given).strip().lower()
    hours = name.removeprefix("utc").removeprefix("gmt").removesuffix(":00")
    if hours[:1] in ("+", "-") and hours[1:].isdecimal():
        # The database counts these westwards.
        name = f"etc/gmt{-int(hours):+}"
    zones = {zone.lower(): zone for zone in available_timezones()}
    if name not in zones:
        raise OptionError(
            f"--timezone takes a name such as Asia/Shanghai or America/New_York, not {given!r}."
        )
    return zones[name]


def zone_at(lon: float, lat: float) -> str:
    """Return the zone whose clocks a city's records follow."""
    import tzfpy

    zone = tzfpy.get_tz(lon, lat) or "UTC"
    # Xinjiang has an informal time of its own, but its records keep Beijing time.
    return "Asia/Shanghai" if zone == "Asia/Urumqi" else zone


def to_utc(us: Ints, on_local_clock: Bools, zone: str) -> tuple[Ints, Ints]:
    """Return the earlier and the later instant that each time can mean.

    They differ in the hour that clocks repeat, and are `NAT` in the hour that clocks skip.
    """
    if not on_local_clock.any():
        return us, us
    codes, quarters = pd.factorize(us // QUARTER_HOUR_US)
    wall = quarters * QUARTER_HOUR_US
    index = pd.DatetimeIndex(wall.view("datetime64[us]"))
    one, other = (
        _instants(index.tz_localize(zone, np.full(len(wall), summer), nonexistent="NaT"))
        for summer in (True, False)
    )

    def moved(instants: Ints) -> Ints:
        result: Ints = us + (instants - wall)[codes] * on_local_clock
        if (skipped := instants == NAT).any():
            result[on_local_clock & skipped[codes]] = NAT
        return result

    earlier = moved(np.minimum(one, other))
    return earlier, earlier if (one == other).all() else moved(np.maximum(one, other))


def in_zone(utc_us: Ints, zone: str) -> "pd.Series[Any]":
    """Return instants as a column in the city's zone, with NaT for `NAT`."""
    return pd.Series(pd.DatetimeIndex(utc_us.view("datetime64[us]"), tz="UTC").tz_convert(zone))


def _instants(index: pd.DatetimeIndex) -> Ints:
    return index.tz_convert(None).to_numpy("datetime64[us]").view(np.int64)
