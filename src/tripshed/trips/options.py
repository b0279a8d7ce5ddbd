"""The limits that make a trip, and the choice of trips to analyse."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from tripshed.core.options import Options, option
from tripshed.core.sources import Shape


@dataclass(frozen=True, kw_only=True)
class CleaningOptions(Options):
    """How far apart two fixes in a row can be."""

    max_speed_kmh: float = option(200.0, "A fix that implies a higher speed is a spike.", above=0)
    gps_error_m: float = option(
        100.0, "How far a fix may stray, on top of what the speed limit allows.", at_least=0
    )

    @property
    def speed_limit(self) -> tuple[float, float]:
        """The highest speed in metres a second, and the GPS error in metres."""
        return self.max_speed_kmh / 3.6, float(self.gps_error_m)


@dataclass(frozen=True, kw_only=True)
class CuttingOptions(CleaningOptions):
    """The limits by which fixes are cleaned and trips are kept."""

    flicker_s: float = option(
        10.0, "A shorter vacant spell is meter flicker and does not end the trip.", at_least=0
    )
    stop_s: float = option(
        300.0, "In a log with no status, standing this long is a stop and ends a trip.", above=0
    )
    stop_radius_m: float = option(100.0, "How far the fixes of one stop may wander.", above=0)
    min_duration_s: float = option(60.0, "Drop trips that take less time.", at_least=0)
    max_duration_s: float = option(10800.0, "Drop trips that take more time.", above=0)
    min_distance_m: float = option(100.0, "Drop trips with a shorter path.", at_least=0)
    max_gap_s: float = option(600.0, "Drop trips with a longer gap between two fixes.", above=0)
    city_radius_km: float = option(
        500.0, "Drop trips that start or end farther from the middle of all pick-ups.", above=0
    )


@dataclass(frozen=True, kw_only=True)
class Selection(Options):
    """Which trips to use. Times are those of the pick-up, on the local clock."""

    days: str | Sequence[str] | None = option(
        None, "Only these days: weekday, weekend, or names such as mon,tue.", metavar="DAYS"
    )
    hours: str | Sequence[float] | Sequence[Sequence[float]] | None = option(
        None, "Only pick-ups in these hours: 7-9 is 07:00 to 08:59; 22-2 wraps.", metavar="A-B"
    )
    dates: str | Sequence[object] | None = option(
        None, "Only these dates, both included: 2024-03-01..2024-03-31.", metavar="A..B"
    )
    area: str | PathLike[str] | Sequence[float] | Shape | None = option(
        None,
        "Only trips that start and end in this area: a polygon file, or west,south,east,north.",
        metavar="FILE|BBOX",
    )
    sources: str | Sequence[str] | None = option(
        None, "Only these of several named sources, such as cabs,bikes.", metavar="NAMES"
    )
