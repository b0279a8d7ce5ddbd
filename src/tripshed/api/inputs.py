"""The inputs that a set of options names, each read once."""

import glob
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeGuard

import geopandas as gpd

from tripshed.api.command import reading_words
from tripshed.api.options import INPUTS, declared_for
from tripshed.core.workers import Workers
from tripshed.reading.categories import read_categories
from tripshed.reading.checkins import read_checkins, read_landmarks
from tripshed.reading.options import ReadOptions
from tripshed.reading.polygons import read_polygons, read_zones
from tripshed.reading.roads import read_roads
from tripshed.reading.trips import read_trips
from tripshed.roads.network import Network
from tripshed.trips.options import CuttingOptions, Selection
from tripshed.trips.trips import Trips


@dataclass(frozen=True)
class Inputs:
    """The source of the trips, and the options as the user gave them."""

    source: Any
    given: Mapping[str, Any]

    @cached_property
    def workers(self) -> Workers:
        """Where the work runs."""
        return Workers.among(self.given)

    @cached_property
    def trips(self) -> Trips:
        """The selected trips."""
        selection = vars(Selection.among(self.given))
        if is_path(selection["area"]) and not _is_box(selection["area"]):
            selection = selection | {"area": self._polygons("area")}
        return self._all_trips().select(**selection)

    @cached_property
    def network(self) -> Network | None:
        """The roads or the zones, if either is given."""
        role = "roads" if self.given.get("zones") is None else "zones"
        source: Network | None = self.given.get(role)
        if source is None or isinstance(source, Network):
            return source
        with self.workers.stage(f"Reading {role}"):
            if role == "roads":
                return read_roads(source, **self._geography(role))
            return read_zones(source, id_column=self.given.get("zone_id"), **self._geography(role))

    @cached_property
    def landmarks(self) -> gpd.GeoDataFrame | None:
        """The named places, if given."""
        source = self.given.get("landmarks")
        return None if source is None else read_landmarks(source, self._table("landmarks"))

    @cached_property
    def evidence(self) -> dict[str, Any]:
        """Those of the check-ins, categories, plan and exclusions that are given."""
        readers = {
            "checkins": lambda role: read_checkins(self.given[role], self._table(role)),
            "categories": lambda role: read_categories(self.given[role], self._table(role)),
            "plan": self._polygons,
            "exclude": self._polygons,
        }
        given = {role: read for role, read in readers.items() if self.given.get(role) is not None}
        return {role: read(role) for role, read in given.items()}

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file that is named, directly or by its folder or a pattern."""
        named = [*listed(self.source), *(self.given.get(role) for role in INPUTS)]
        return tuple(file for path in named if is_path(path) for file in _files_at(path))

    def _all_trips(self) -> Trips:
        reading = ReadOptions.among({**self.given, **declared_for("trips", self.given)})
        trips = read_trips(self.source, reading, CuttingOptions.among(self.given), self.workers)
        if isinstance(self.source, Trips):
            return trips
        words = reading_words(listed(self.source), trips, self.given)
        return replace(trips, account=trips.account | {"read_with": words})

    def _polygons(self, role: str) -> gpd.GeoDataFrame:
        return read_polygons(self.given[role], role=role, **self._geography(role))

    def _geography(self, role: str) -> dict[str, Any]:
        declared = declared_for(role, self.given)
        return {name: declared[name] for name in ("crs", "datum", "encoding")}

    def _table(self, role: str) -> ReadOptions:
        return ReadOptions(
            **declared_for(role, self.given),
            columns=self.given.get("checkin_columns") if role == "checkins" else None,
            timezone=self.given.get("timezone"),
        )


def is_path(value: object) -> TypeGuard[str | os.PathLike[str]]:
    """Tell a name on disk from a table in memory."""
    return isinstance(value, str | os.PathLike)


def listed(source: Any) -> list[Any]:
    """Return one source, or several, as a list."""
    return list(source) if isinstance(source, list | tuple) else [source]


def _is_box(area: str | os.PathLike[str]) -> bool:
    return not any(map(str.isalpha, str(area)))


def _files_at(name: str | os.PathLike[str]) -> Iterator[Path]:
    for match in map(Path, {os.fspath(name), *glob.glob(os.fspath(name))}):  # noqa: PTH207
        yield from match.iterdir() if os.path.isdir(match) else [match]  # noqa: PTH112
