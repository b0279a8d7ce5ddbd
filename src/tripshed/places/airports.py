"""The airports that trips go to, from the list in the airportsdata package."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats
from tripshed.places.cities import distances_km
from tripshed.places.sources import Anchor, Found, Source

# The list has one point for each airport, between its runways. Terminals lie up to 2 km from it.
_REACHES_KM = (2.0, 1.0)
_NOT_FOR_AIRLINES = r"Heli|Seaplane|Air (?:Force )?Base|Air Station|AFB|Railway"
_AIRPORT = re.compile(r"airport|a[eé]rop(?:ue|o)rt|flughafen|机场|機場|空港|공항", re.IGNORECASE)
_LONGEST_NAME = 28


class Airports:
    """The airports at which these weighted trip ends gather, each with its reach.

    The list has no outlines, and some airports lie among busy streets. So an airport reaches only
    as far as it holds more ends than the ring out to twice that distance. An airport that is among
    the user's `own` places keeps the name that it has there.
    """

    def __init__(self, lon: Floats, lat: Floats, weights: Floats, own: Sequence[Source]) -> None:
        self._served: list[tuple[str, float, float, float]] = []
        for airport in _near(lon, lat).to_dict("records"):
            distance = distances_km(airport["lon"], airport["lat"], lon, lat)
            for reach in _REACHES_KM:
                if weights[distance <= reach].sum() > weights[distance <= 2 * reach].sum() / 2:
                    name = _own_name(own, airport["lon"], airport["lat"])
                    name = name or _short_name(airport["name"], airport["city"])
                    self._served.append((name, airport["lon"], airport["lat"], reach))
                    break

    def find(self, lon: Floats, lat: Floats) -> Found:
        """Return the airport at each point."""
        codes = np.full(len(lon), -1)
        for code, (_, own_lon, own_lat, reach) in enumerate(self._served):
            codes[distances_km(own_lon, own_lat, lon, lat) <= reach] = code
        return Found([airport[0] for airport in self._served], codes, codes >= 0)

    def anchor(self, code: int, lon: float, lat: float) -> Anchor:
        """Return the one point that the list has for an airport."""
        return Anchor(*self._served[code][1:3])


def _near(lon: Floats, lat: Floats) -> pd.DataFrame:
    """Return the airports that have a point in their own tenth of a degree or one beside it."""
    airports = _airports()
    steps = np.add.outer([-10_000, 0, 10_000], [-1, 0, 1]).ravel()
    around = np.add.outer(pd.unique(_squares(lon, lat)), steps)
    near = airports[np.isin(_squares(*airports[["lon", "lat"]].to_numpy().T), around)]
    return near[~near["name"].str.contains(_NOT_FOR_AIRLINES)]


def _squares(lon: Floats, lat: Floats) -> Floats:
    return np.asarray(np.floor(lon % 360 * 10) * 10_000 + np.floor(lat * 10))


def _own_name(sources: Sequence[Source], lon: float, lat: float) -> str | None:
    for source in sources:
        names, codes, *_ = source.find(np.array([lon]), np.array([lat]))
        if codes[0] >= 0 and _AIRPORT.search(names[codes[0]]):
            return str(names[codes[0]])
    return None


def _short_name(name: str, city: str) -> str:
    name = re.sub(r" (International|Intercontinental)(?= Airport)", "", name)
    return f"{city} Airport" if len(name) > _LONGEST_NAME and city else name


@cache
def _airports() -> pd.DataFrame:
    import airportsdata

    airports = list(airportsdata.load("IATA").values())
    return pd.DataFrame(airports, columns=["name", "city", "lon", "lat"])
