# The public names. `__init__.py` loads each from here on first use.

from .api.analyses import (
    demo,
    find_communities,
    find_districts,
    find_patterns,
    find_traffic,
    match_trips,
    overview,
    run,
    trip_distances,
)
from .api.periods import compare, over_time
from .api.reading import (
    check_output,
    check_trips_output,
    clean_fixes,
    cut_trips,
    inspect,
    read_fixes,
    read_trips,
)
from .api.scoring import score
from .communities.scminer import SCMiner
from .core.errors import InputError, OptionError, OutputError, TripshedError, UnsuitableTripsError
from .districts.estimator import DEUC
from .io.layers import read_polygons, read_zones
from .io.roads import read_roads
from .matching.matches import Matches
from .patterns.fdbscan import FuzzyDBSCAN
from .results.files import as_json, save_trips
from .results.kinds import (
    CommunityResult,
    ComparisonResult,
    DistrictResult,
    OverviewResult,
    PatternResult,
    RunResult,
    ScoreResult,
    TrafficResult,
    load,
)
from .results.result import Result
from .roads.roads import Roads
from .roads.zones import Zones
from .trips.trips import Trips

__version__: str

__all__ = [
    "DEUC",
    "CommunityResult",
    "ComparisonResult",
    "DistrictResult",
    "FuzzyDBSCAN",
    "InputError",
    "Matches",
    "OptionError",
    "OutputError",
    "OverviewResult",
    "PatternResult",
    "Result",
    "Roads",
    "RunResult",
    "SCMiner",
    "ScoreResult",
    "TrafficResult",
    "Trips",
    "TripshedError",
    "UnsuitableTripsError",
    "Zones",
    "as_json",
    "check_output",
    "check_trips_output",
    "clean_fixes",
    "compare",
    "cut_trips",
    "demo",
    "find_communities",
    "find_districts",
    "find_patterns",
    "find_traffic",
    "inspect",
    "load",
    "match_trips",
    "over_time",
    "overview",
    "read_fixes",
    "read_polygons",
    "read_roads",
    "read_trips",
    "read_zones",
    "run",
    "save_trips",
    "score",
    "trip_distances",
]
