"""Checks that check-ins, plans and excluded areas share."""

import pandas as pd

from tripshed.core.arrays import Floats
from tripshed.core.places import Place, require_same_city
from tripshed.trips.trips import Trips


def source_of(table: pd.DataFrame, role: str) -> str:
    """Name an input for a message: "the plan in plan.shp", or just "the plan"."""
    source = table.attrs.get("account", {}).get("source")
    return f"{role} in {source}" if source else role


def require_near_trips(name: str, lon: Floats, lat: Floats, trips: Trips) -> None:
    """Refuse an input from another place, with the likely cause."""
    require_same_city(Place(name, lon, lat), Place("the trips", *trips.origins))
