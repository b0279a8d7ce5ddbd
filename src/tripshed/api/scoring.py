"""`score`, and reading the zonings that it is given: files, tables and results."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import geopandas as gpd

from tripshed.api.arguments import ScoreArguments
from tripshed.api.inputs import Inputs
from tripshed.api.study import Study
from tripshed.communities.findings import Communities
from tripshed.core.errors import InputError, OptionError
from tripshed.core.options import takes
from tripshed.core.sources import TripSource, ZoningSource, is_path
from tripshed.districts.findings import Districts
from tripshed.io.files import files_behind, printable
from tripshed.io.layers import read_polygons
from tripshed.io.sources import Setting
from tripshed.places.gazetteer import Gazetteer
from tripshed.plot.density import trip_end_density
from tripshed.results.atomic import SUMMARY
from tripshed.results.kinds import RunResult, ScoreResult, load
from tripshed.results.result import Result
from tripshed.roads.network import attributes_of, between_zones
from tripshed.roads.zones import Zones, column_by_name, column_by_values, distinct_zones
from tripshed.trips.periods import split_periods, without_fragments
from tripshed.trips.trips import Trips
from tripshed.zoning.ends import Ends
from tripshed.zoning.findings import ZoningScores
from tripshed.zoning.method import score_zonings
from tripshed.zoning.options import ScoreOptions
from tripshed.zoning.zonings import Zoning, of_communities, of_districts, of_polygons

MAX_ZONINGS = 50
_NAMED = re.compile(r"([^=/\\]+)=(.+)")


class GivenZoning(NamedTuple):
    """Valid polygons or a result, and the column or level that the user chose of it."""

    content: gpd.GeoDataFrame | Communities | Districts
    choice: str | None


class _Request(NamedTuple):
    name: str | None
    source: Any
    choice: str | None

    @property
    def word(self) -> str:
        """The value of `--zoning` that asks for this."""
        source = printable(os.fspath(self.source)) if is_path(self.source) else "ZONING"
        return f"{self.name}=" * bool(self.name) + source + f"#{self.choice}" * bool(self.choice)


class GivenZonings(NamedTuple):
    """The zonings by name, the values of `--zoning` that give them, and their sources."""

    by_name: dict[str, GivenZoning]
    words: list[str]
    sources: list[Any]


def read_zonings(zonings: Any, geography: Mapping[str, Any]) -> GivenZonings:
    """Read one zoning, a sequence of them or a mapping from their names.

    `geography` is what the user declared of files of polygons: their CRS, datum and encoding.
    """
    if isinstance(zonings, Mapping):
        requests = [_request(each)._replace(name=str(name)) for name, each in zonings.items()]
    else:
        several = isinstance(zonings, list | tuple) and not _is_choice(zonings)
        requests = list(map(_request, zonings if several else [zonings] * (zonings is not None)))
    if not 0 < len(requests) <= MAX_ZONINGS:
        raise OptionError(
            f"Give from 1 to {MAX_ZONINGS} zonings, each polygons or a saved result, with --zoning."
        )
    found = [pair for request in requests for pair in _read_zoning(request, geography)]
    repeats: Counter[str] = Counter()
    by_name = {}
    for name, zoning in found:
        own = name
        while own in by_name:
            repeats[name] += 1
            own = f"{name} ({repeats[name] + 1})"
        by_name[own] = zoning
    return GivenZonings(
        by_name, [each.word for each in requests], [each.source for each in requests]
    )


def _is_choice(given: list[Any] | tuple[Any, ...]) -> bool:
    """Tell a source with its level or column from a tuple of two zonings."""
    if not (isinstance(given, tuple) and len(given) == 2):
        return False
    source, choice = given
    is_column = isinstance(choice, str) and not (is_path(source) or os.path.lexists(choice))
    return is_column or isinstance(choice, int)


def _request(given: Any) -> _Request:
    """Take apart `NAME=PATH#CHOICE`, unless a file is so called, or a source and its choice."""
    if isinstance(given, tuple) and len(given) == 2:
        return _request(given[0])._replace(choice=str(given[1]))
    if not is_path(given):
        return _Request(None, given, None)
    name, path, choice = None, os.fspath(given), None
    if not os.path.lexists(path) and (named := _NAMED.fullmatch(path)):
        name, path = named[1].strip(), named[2]
    if not os.path.lexists(path) and "#" in Path(path).name:
        path, choice = path.rsplit("#", 1)
    return _Request(name, Path(path).expanduser(), choice or None)


def _read_zoning(request: _Request, geography: Mapping[str, Any]) -> list[tuple[str, GivenZoning]]:
    name, source, choice = request
    stem = printable(Path(os.path.abspath(source)).stem) if is_path(source) else None  # noqa: PTH100
    if stem == "outlines" and Path(source).is_file() and Path(source).with_name(SUMMARY).is_file():
        # Only the result knows its levels, and which trips it was fitted to.
        return _read_zoning(request._replace(source=Path(source).parent), geography)
    if is_path(source) and Path(source, SUMMARY).is_file():
        source = load(source)
    if not isinstance(source, Result):
        polygons = source.segments if isinstance(source, Zones) else source
        layer = read_polygons(polygons, role="zoning", **geography)
        return [(name or choice or stem or "zoning", GivenZoning(layer, choice))]
    parts = source.parts.values() if isinstance(source, RunResult) else [source]
    zoned = [part for part in parts if isinstance(part, Communities | Districts)]
    if not zoned:
        raise InputError(
            f"{stem or 'This'} is a result of the kind {source.kind}, which has no zones. Give "
            "communities, districts, a run that has either, or one period of a comparison."
        )
    if choice is not None:
        zoned = [part for part in zoned if isinstance(part, Communities)]
        if not (zoned and choice.isdecimal() and int(choice)):
            raise OptionError(
                f"After a result, #{choice} must be the number of a level of communities, as in #2."
            )
    if len(zoned) > 1:
        return [(f"{name or ''} {part.kind}".strip(), GivenZoning(part, None)) for part in zoned]
    own = (None if isinstance(source, RunResult) else stem) or zoned[0].kind
    return [(name or own + f" level {choice}" * bool(choice), GivenZoning(zoned[0], choice))]


@takes(ScoreArguments)
def score(trips: TripSource, zonings: ZoningSource, **given: Any) -> ScoreResult:
    """Score zonings on the same trips, each beside k-means zones of the same number.

    Args:
        trips: `Trips`, or anything that `read_trips` reads.
        zonings: One zoning, a list, or a mapping from names. Each is polygons or a result of
            communities, districts or a run, in memory or saved. To choose the column that names
            the zones or the level of communities, write `"plan.shp#REGION"`,
            `(layer, "REGION")` or `(result, 2)`. The others are compared with the first.

    Returns:
        The scores of each zoning, its zones and flows, the labelled trips, and the changes that
        would gain most.

    Example:
        >>> result = ts.score("trips.parquet", {"today": "zones.shp"})
        >>> list(result.scores.columns[:5])
        ['zoning', 'zones', 'self_containment', 'modularity', 'beyond_distance']
    """
    ScoreOptions.among(given)
    inputs = _ScoreInputs(trips, given, zonings)
    # The small inputs are read first, so that a mistake is reported before the logs are read.
    inputs.accounts()
    return Study("score", inputs, given | {"zoning": inputs.zonings.words}).whole(
        lambda study, read: study.result(ScoreResult, _scored(inputs), read)
    )


@dataclass(frozen=True)
class _ScoreInputs(Inputs):
    """The usual inputs, and the zonings as the user gave them."""

    zoning_sources: Any

    @cached_property
    def zonings(self) -> GivenZonings:
        """The polygons and results, by name."""
        with self.workers.stage("Reading the zonings"):
            return read_zonings(self.zoning_sources, self._geography("zoning"))

    @cached_property
    def layers(self) -> dict[str, gpd.GeoDataFrame]:
        """The zonings that are polygons, the finest first."""
        contents = ((name, each.content) for name, each in self.zonings.by_name.items())
        layers = [(name, each) for name, each in contents if isinstance(each, gpd.GeoDataFrame)]
        return dict(sorted(layers, key=lambda pair: -len(pair[1])))

    @cached_property
    def trip_zones(self) -> Zones | None:
        """The zones that the trips refer to: `--zones`, or else a zoning that has their ids."""
        if not between_zones(self.trips):
            return None
        if self.zones is not None:
            return self.zones
        keys, declared = distinct_zones(self.trips)[1], self.given.get("zone_id")
        for name, layer in self.layers.items():
            with suppress(InputError):
                attributes = attributes_of(layer)
                column = column_by_name(attributes, declared, name)
                column = column or column_by_values(attributes, keys, name)
                return Zones.from_polygons(layer, id_column=column)
        raise InputError(
            f"The trips have zone numbers, such as {', '.join(keys.dropna().head(3))}, and no "
            "zoning plainly has a column of them. Pass --zones the polygons that they refer to, "
            "or name the column with --zone-id."
        )

    @cached_property
    def gazetteer(self) -> Gazetteer:
        """The usual names, and after them those of the zonings' polygons."""
        usual = super().gazetteer
        layers = [*usual.layers, *self.layers.values()]
        return Gazetteer(self.trips, layers, self.network or self.trip_zones)

    @cached_property
    def files(self) -> tuple[Path, ...]:
        """Every file behind the trips, the zonings and the other inputs."""
        return super().files + files_behind(self.zonings.sources)

    def _setting(self) -> Setting:
        if self.network is not None or not self.layers:
            return super()._setting()
        point = next(iter(self.layers.values())).geometry.iloc[0].representative_point()
        return Setting.of((point.x, point.y), map(attributes_of, self.layers.values()))

    def accounts(self) -> dict[str, Any]:
        """Add what was read of each file of polygons."""
        read = {name: layer.attrs["account"] for name, layer in self.layers.items()}
        told = [
            {"name": name} | {key: account[key] for key in ("source", "rows", "repaired", "crs")}
            for name, account in read.items()
        ]
        notes = list(dict.fromkeys(note for each in read.values() for note in each["notes"]))
        return super().accounts() | {"zoning": {"polygons": told, "notes": notes}}


def _scored(inputs: _ScoreInputs) -> ZoningScores:
    trips, workers, by = inputs.trips, inputs.workers, inputs.given.get("by")
    periods, notes = without_fragments(trips, split_periods(trips, by), by) if by else (None, [])
    ends = Ends.of(trips, inputs.trip_zones, workers)
    with workers.stage("Labelling the trips"):
        given = inputs.zonings.by_name
        zonings = {name: _zoning(name, each, trips, ends) for name, each in given.items()}
    options = ScoreOptions.among(inputs.given)
    found = score_zonings(trips, ends, zonings, options, workers, inputs.gazetteer, periods)
    found.summary["notes"] += notes
    if options.quick or not trips.has_coordinates:
        return found
    return replace(found, density=trip_end_density(trips))


def _zoning(name: str, given: GivenZoning, trips: Trips, ends: Ends) -> Zoning:
    content, choice = given
    if isinstance(content, Communities):
        return of_communities(content, int(choice) if choice else None, trips, ends)
    if isinstance(content, Districts):
        return of_districts(content, trips, ends)
    return of_polygons(name, content, choice, ends)
