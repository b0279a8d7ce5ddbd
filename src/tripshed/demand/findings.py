"""The layers, tables and summary of the overview."""

from dataclasses import dataclass
from typing import ClassVar

import geopandas as gpd
import pandas as pd
from typing_extensions import TypedDict

from tripshed.core.findings import Counts, Findings, Summary

HEXAGONS, POINTS, ZONES = "hexagons", "points", "zones"
WEEKDAY, WEEKEND, UNDATED = "weekday", "weekend", "undated"


class DemandParameters(TypedDict):
    """What the trips' ends are counted in.

    Attributes:
        units: `hexagons` of `cell_m` across, the `points` that coarse ends lie on, or `zones`.
        straight_lines: Whether the lengths are those between the ends, and not those driven.
    """

    units: str
    cell_m: float | None
    straight_lines: bool


class DemandCounts(Counts):
    """The counts of the overview.

    Attributes:
        records: How many separate observations the trips amount to. Weights make them fewer.
    """

    records: float
    hot_spots: int
    days: int
    thin_days: int


class DemandScores(TypedDict):
    """The overview's figures. Each is None where the trips cannot give it.

    Attributes:
        trips_a_weekday, trips_a_weekend_day: The trips of a normal day, in the selected hours.
        empty_time_share, empty_distance_share: The shares without a passenger. They are of the
            whole log, whichever trips are selected.
    """

    trips_a_weekday: float | None
    trips_a_weekend_day: float | None
    median_km: float | None
    median_minutes: float | None
    median_kmh: float | None
    empty_time_share: float | None
    empty_distance_share: float | None


class DemandSummary(Summary):
    """The `summary` of the overview."""

    parameters: DemandParameters
    counts: DemandCounts
    scores: DemandScores


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Demand(Findings):
    """Where and when trips start and end, and how long and fast they are.

    Beside each count of trips, `records` says how many separate observations it amounts to.

    Attributes:
        cells: Each hexagon, point or zone that has a trip end: `pickups`, `dropoffs`,
            `pickup_records`, `dropoff_records`, and the `name` of a point or zone. Zones that were
            given without polygons have no geometry.
        hot_spots: A point for each place that stands out, the busiest first: `hot_spot`, `name`,
            the counts of `cells`, their `share` of all trip ends, their `lift` over a typical
            place, and the `evidence`.
        hours: For each `day_type` and `hour` that is covered normally: `trips_per_hour` on a normal
            day, the `trips` and `records` behind it, its `lift` over the mean hour of that type of
            day, and the `evidence` that it is a peak.
        days: Each `date`, with its `day_type`, `trips`, `records`, `normal_hours`, `source` and
            `status`: normal, partial, thin or stray.
        distributions: For the `measure`s km, minutes and kmh, the `trips` and `records` in even
            steps from `start`. The last step holds all above it.
        summary: See `DemandSummary`.
    """

    kind: ClassVar[str] = "overview"

    summary: DemandSummary
    cells: gpd.GeoDataFrame
    hot_spots: gpd.GeoDataFrame
    hours: pd.DataFrame
    days: pd.DataFrame
    distributions: pd.DataFrame
