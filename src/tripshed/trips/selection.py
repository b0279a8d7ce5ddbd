"""Which trips a selection of days, hours, dates and area keeps."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from tripshed.core.antimeridian import MAX_LON, PACIFIC_LON, shapes_near
from tripshed.core.arrays import Bools
from tripshed.core.errors import InputError, OptionError
from tripshed.core.projection import WGS84
from tripshed.core.words import listed
from tripshed.trips import calendar
from tripshed.trips.options import Selection

if TYPE_CHECKING:
    from tripshed.trips.trips import Trips


def chosen(trips: "Trips", selection: Selection) -> tuple[Bools, dict[str, str]]:
    """Return the mask of the selected trips, and each condition as the command line writes it."""
    conditions = {"days": _on_days, "hours": _in_hours, "dates": _on_dates, "area": _in_area}
    conditions["sources"] = _from_sources
    keep, written = np.ones(len(trips), bool), {}
    for name, condition in conditions.items():
        if (given := getattr(selection, name)) is not None:
            met, written[name] = condition(trips, given)
            if not written[name]:
                raise OptionError(f"--{name} is empty. Leave it out to keep every trip.")
            keep &= met
    if written and not keep.any():
        asked = " ".join(f"`--{name} {text}`" for name, text in written.items())
        raise InputError(f"No trip matches {asked}. Widen the selection: the input has {trips}.")
    return keep, written


def require_times(trips: "Trips", flag: str, *, dated: bool) -> None:
    """Refuse to select by a time, or by a date, that the trips do not have."""
    if trips.table["start"].isna().all():
        raise InputError(
            f"{flag} needs pick-up times, and these trips have none. If the table holds them, "
            "name the column with `--columns start=NAME`."
        )
    if dated and not trips.dated:
        raise InputError(
            f"{flag} needs dates, and these trips have clock times only. "
            "Give their day with `--date YYYY-MM-DD`."
        )


def on_days(dates: "pd.Series[pd.Timestamp]", days: list[str], holidays: Iterable[str]) -> Bools:
    """Mark the dates that are of these day types or have these names."""
    types = [number for number, name in enumerate(calendar.DAY_TYPES) if name in days]
    named = [number for number, name in enumerate(calendar.DAY_NAMES) if name in days]
    weekend = calendar.weekend_flags(dates, holidays)
    return np.isin(weekend, types) | np.isin(dates.dt.day_of_week, named)


def _on_days(trips: "Trips", given: object) -> tuple[Bools, str]:
    days = calendar.parse_days(given)
    require_times(trips, "--days", dated=True)
    met = on_days(trips.dates(), days, trips.holidays)
    return met, ",".join(day if day in calendar.DAY_TYPES else day[:3] for day in days)


def _in_hours(trips: "Trips", given: object) -> tuple[Bools, str]:
    ranges = calendar.parse_hours(given)
    require_times(trips, "--hours", dated=False)
    hours = trips.hours()
    return np.any([each.holds(hours) for each in ranges], axis=0), ",".join(map(str, ranges))


def _on_dates(trips: "Trips", given: object) -> tuple[Bools, str]:
    ranges = calendar.parse_dates(given)
    require_times(trips, "--dates", dated=True)
    dates = trips.dates()
    return np.any([each.holds(dates) for each in ranges], axis=0), ",".join(map(str, ranges))


def _from_sources(trips: "Trips", given: object) -> tuple[Bools, str]:
    names, known = [str(name) for name in calendar.items_in(given)], require_sources(trips)
    if unknown := [name for name in names if name not in known]:
        raise OptionError(f"There is no source {unknown[0]!r}; the trips are of {listed(known)}.")
    return trips.table["source"].isin(names).to_numpy(), ",".join(names)


def require_sources(trips: "Trips") -> list[str]:
    """Return the names of the trips' sources, or refuse trips that have none."""
    if "source" not in trips.table:
        raise InputError(
            "These trips are not of named sources. Name each input, as in cabs=logs "
            "bikes=bikes.csv, or in Python pass a dict from name to input."
        )
    return list(trips.table["source"].unique())


def _in_area(trips: "Trips", given: object) -> tuple[Bools, str]:
    if not trips.has_coordinates:
        raise InputError("--area needs coordinates, and these trips have zone numbers only.")
    is_shape = hasattr(type(given), "__geo_interface__")
    meridian = trips.projection.meridian
    area = (
        _polygon(given, meridian) if is_shape else shapes_near(np.array([_box(given)]), meridian)[0]
    )
    shapely.prepare(area)
    met = shapely.intersects_xy(area, *trips.origins)
    met &= shapely.intersects_xy(area, *trips.destinations)
    bounds = ",".join(f"{round(edge, 6):.9g}" for edge in area.bounds)
    return met, f"(polygons within {bounds})" if is_shape else bounds


def _polygon(given: Any, meridian: float) -> shapely.Geometry:
    if getattr(given, "crs", None) is not None:
        given = given.to_crs(WGS84)
    shapes = given if isinstance(given, shapely.Geometry) else np.asarray(given.geometry)
    area = shapely.union_all(shapely.make_valid(shapes_near(np.atleast_1d(shapes), meridian)))
    if not area.area > 0:
        raise OptionError("--area must be a polygon or a box, not points or lines.")
    return area


def _box(given: object) -> shapely.Geometry:
    try:
        west, south, east, north = map(float, calendar.items_in(given))
        if west > PACIFIC_LON and east < -PACIFIC_LON:
            east += 360
        if -MAX_LON <= west < east <= MAX_LON and -90 <= south < north <= 90:
            return shapely.box(west, south, east, north)
    except (ValueError, TypeError):
        pass
    raise OptionError(
        f"--area takes a polygon file, or west,south,east,north in degrees, not {given!r}."
    )
