"""The parameters of each public function, put together from the groups of options.

A dataclass lists the fields of its last base first, so the bases below read from right to left.
"""

from dataclasses import dataclass

from tripshed.api.options import (
    CommunityInputs,
    DistrictInputs,
    PlaceInputs,
    ScoreInputs,
    StreetInputs,
    ZoneInputs,
)
from tripshed.communities.options import CommunityOptions
from tripshed.core.options import Options
from tripshed.core.sources import FileName, NetworkSource, TableSource, TripSource, ZoningSource
from tripshed.core.workers import Workers
from tripshed.datasets.options import CityOptions
from tripshed.districts.options import DistrictOptions
from tripshed.io.options import ReadOptions, SourceOptions
from tripshed.matching.options import MatchingOptions
from tripshed.patterns.options import DistanceOptions, PatternOptions
from tripshed.results.options import SaveOptions
from tripshed.roads.options import OnewayOptions
from tripshed.trips.options import CleaningOptions, CuttingOptions, Selection
from tripshed.zoning.options import ScoreOptions


@dataclass(frozen=True)
class _Reading(Workers, CuttingOptions, SourceOptions, ReadOptions, Selection):
    """How trips are read and selected, wherever a function takes them."""


@dataclass(frozen=True)
class _Trips(Options):
    trips: TripSource


@dataclass(frozen=True)
class _Periods(_Trips):
    by: str
    analysis: str = "run"


@dataclass(frozen=True)
class _TripsOnRoads(_Trips):
    roads: NetworkSource


@dataclass(frozen=True)
class ReadTripsArguments(_Reading):
    """The parameters of `read_trips`."""

    source: TripSource


@dataclass(frozen=True)
class ReadFixesArguments(Workers, ReadOptions):
    """The parameters of `read_fixes`."""

    source: TableSource


@dataclass(frozen=True)
class CleanFixesArguments(Workers, ReadOptions, CleaningOptions):
    """The parameters of `clean_fixes`."""

    fixes: TableSource


@dataclass(frozen=True)
class CutTripsArguments(Workers, ReadOptions, CuttingOptions):
    """The parameters of `cut_trips`."""

    fixes: TableSource


@dataclass(frozen=True)
class TrafficArguments(_Reading, PlaceInputs, MatchingOptions, OnewayOptions, _TripsOnRoads):
    """The parameters of `find_traffic`."""


@dataclass(frozen=True)
class MatchArguments(_Reading, MatchingOptions, OnewayOptions, _TripsOnRoads):
    """The parameters of `match_trips`."""


@dataclass(frozen=True)
class InspectArguments(ReadOptions):
    """The parameters of `inspect`."""

    path: FileName


@dataclass(frozen=True)
class OverviewArguments(_Reading, ZoneInputs, StreetInputs, PlaceInputs, _Trips):
    """The parameters of `overview`."""


@dataclass(frozen=True)
class CommunityArguments(_Reading, PlaceInputs, CommunityOptions, CommunityInputs, _Trips):
    """The parameters of `find_communities`."""


@dataclass(frozen=True)
class PatternArguments(_Reading, PlaceInputs, StreetInputs, PatternOptions, _Trips):
    """The parameters of `find_patterns`."""


@dataclass(frozen=True)
class DistanceArguments(_Reading, DistanceOptions, _Trips):
    """The parameters of `trip_distances`."""


@dataclass(frozen=True)
class DistrictArguments(
    _Reading, PlaceInputs, StreetInputs, DistrictOptions, DistrictInputs, _Trips
):
    """The parameters of `find_districts`."""


@dataclass(frozen=True)
class RunArguments(
    _Reading,
    PlaceInputs,
    MatchingOptions,
    OnewayOptions,
    DistrictOptions,
    DistrictInputs,
    PatternOptions,
    CommunityOptions,
    CommunityInputs,
    _Trips,
):
    """The parameters of `run`."""


@dataclass(frozen=True)
class OverTimeArguments(RunArguments, _Periods):
    """The parameters of `over_time`."""


@dataclass(frozen=True)
class ScoreArguments(_Reading, PlaceInputs, ScoreOptions, ScoreInputs, _Trips):
    """The parameters of `score`."""

    zonings: ZoningSource


@dataclass(frozen=True)
class DemoArguments(Workers, SaveOptions, CityOptions):
    """The parameters of `demo`."""

    folder: FileName
