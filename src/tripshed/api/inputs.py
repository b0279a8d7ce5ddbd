"""The roads, places and polygons that a set of options names, each read once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np

from tripshed.api.options import SHARED_BY_TABLES, declared_for
from tripshed.api.trip_inputs import TripInputs
from tripshed.core.errors import OptionError
from tripshed.core.extents import InputPoints, points_of, require_same_city
from tripshed.io.checkins import read_categories, read_checkins, read_landmarks
from tripshed.io.layers import read_zones
from tripshed.io.options import ReadOptions
from tripshed.io.places import read_places
from tripshed.io.roads import read_roads
from tripshed.io.sources import Setting
from tripshed.places.gazetteer import Gazetteer
from tripshed.places.sources import named_by
from tripshed.roads.network import Network
from tripshed.roads.roads import Roads
from tripshed.roads.zones import Zones


@dataclass(frozen=True)
class Inputs(TripInputs):
    """The trips, and every other input that the options name."""

    @cached_property
    def network(self) -> Network | None:
        """The roads or the zones, if either is given."""
        role = "roads" if self.given.get("zones") is None else "zones"
        source: Network | None = self.given.get(role)
        oneway = self.given.get("oneway")
        if oneway is not None and (
            source is None or isinstance(source, Network) or role == "zones"
        ):
            raise OptionError(
                "--oneway names a column of the --roads that are to be read. Give it with their "
                "file, or to `read_roads`."
            )
        if source is None or isinstance(source, Network):
            return source
        with self.workers.stage(f"Reading {role}"):
            if role == "roads":
                return read_roads(source, oneway=oneway, **self._geography(role))
            return read_zones(source, id_column=self.given.get("zone_id"), **self._geography(role))

    @property
    def roads(self) -> Roads | None:
        """The network, if it is of roads."""
        return self.network if isinstance(self.network, Roads) else None

    @property
    def zones(self) -> Zones | None:
        """The network, if it is of zones."""
        return self.network if isinstance(self.network, Zones) else None

    @cached_property
    def landmarks(self) -> gpd.GeoDataFrame | None:
        """The named points to list by community, if given."""
        source = self.given.get("landmarks")
        return None if source is None else read_landmarks(source, self._table("landmarks"))

    @cached_property
    def places(self) -> gpd.GeoDataFrame | None:
        """The points or polygons to name results by, if given."""
        source = self.given.get("places")
        return None if source is None else read_places(source, self._table("places"))

    @cached_property
    def gazetteer(self) -> Gazetteer:
        """The names that all the inputs hold, the most trusted first."""
        if self.places is not None:
            require_same_city(
                points_of("the places", self.places), InputPoints("the trips", *self.trips.origins)
            )
        plan = self.district_inputs.get("plan")
        plan = None if plan is None else named_by(plan, self.given.get("plan_name"))
        zones = None if self.zones is None else self.zones.segments
        layers = (self.places, plan, self.landmarks, zones)
        return Gazetteer(self.trips, [each for each in layers if each is not None], self.network)

    @cached_property
    def district_inputs(self) -> dict[str, Any]:
        """Those of the check-ins, categories, plan and exclusions that are given."""
        readers = {
            "checkins": lambda role: read_checkins(self.given[role], self._table(role)),
            "categories": lambda role: read_categories(self.given[role], self._table(role)),
            "plan": self._polygons,
            "exclude": self._polygons,
        }
        given = {role: read for role, read in readers.items() if self.given.get(role) is not None}
        return {role: read(role) for role, read in given.items()}

    def accounts(self) -> dict[str, Any]:
        """Read every input but the trips, and return the account of each by its option's name."""
        network = {} if self.network is None else {self.network.noun: self.network.account}
        layers: dict[str, Any] = {"landmarks": self.landmarks, "places": self.places}
        layers |= self.district_inputs
        return {
            role: layer.attrs["account"]
            for role, layer in layers.items()
            if "account" in getattr(layer, "attrs", ())
        } | network

    def _setting(self) -> Setting:
        if self.network is None:
            return Setting()
        _, lon, lat = self.network.place
        middle = np.argsort(lon)[len(lon) // 2]
        zones = [self.network.attributes] if isinstance(self.network, Zones) else []
        return Setting.of((float(lon[middle]), float(lat[middle])), zones)

    def _table(self, role: str) -> ReadOptions:
        columns = self.given.get("checkin_columns") if role == "checkins" else None
        shared = {key: self.given[key] for key in SHARED_BY_TABLES if key in self.given}
        return ReadOptions(**declared_for(role, self.given), **shared, columns=columns)
