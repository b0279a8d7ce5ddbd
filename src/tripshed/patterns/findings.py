"""The layers, tables and summary that an analysis of travel patterns returns."""

from dataclasses import dataclass
from typing import ClassVar, NotRequired, TypedDict

import geopandas as gpd
import pandas as pd

from tripshed.core.findings import Findings, Summary


class PatternParameters(TypedDict):
    """The parameters as used. The dictionary also holds every other option.

    The weights, `space_scale_m`, `time_distance` and `path_points` define the distance. `eps_min`
    and `eps_max` are the widest tried. `automatic` names the parameters that were chosen from the
    trips: leave them unset to repeat the run.
    """

    seed: int
    published: bool
    space_weight: float
    time_weight: float
    direction_weight: float
    time_distance: str
    space_scale_m: float
    path_points: NotRequired[int]
    eps_min: float
    eps_max: float
    min_pts_min: float
    min_pts_max: float
    weakest_tie: bool
    automatic: list[str]


class PatternCounts(TypedDict):
    """Numbers of patterns and trips. Trips are whole unless the input has fractional counts.

    `core`, `border` and `noise` add up to `trips_used`. `shared` trips border several patterns.
    """

    trips: float
    trips_used: float
    patterns: int
    core: float
    border: float
    noise: float
    shared: float


class PatternScores(TypedDict):
    """The score columns of `Patterns`, and how they were measured.

    The three indices come from `scored_trips` trips, which are a sample if `sampled`. With
    `coverage_guarded`, borders were widened to reach the coverage, so it says little of the city.
    """

    patterns: int
    noise: float
    coverage: float
    largest_share: float
    silhouette: float | None
    davies_bouldin: float | None
    calinski_harabasz: float | None
    within_guards: bool
    scored_trips: int
    sampled: bool
    coverage_guarded: bool


class PatternSummary(Summary):
    """The part of `summary.json` that is particular to travel patterns."""

    parameters: PatternParameters
    counts: PatternCounts
    scores: PatternScores


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Patterns(Findings):
    """Travel patterns, numbered from 1 by falling size; 0 is noise.

    Directions are degrees anticlockwise from east, as in the paper. Hours are local, and missing
    where the trips have no times. Distances without a unit are the three-part distance.

    Attributes:
        trips: Every trip, with its path: `trip_id`, `pattern`, `role` (core, border or noise),
            `membership` (its degree in that pattern), `start_hour`, `end_hour`, `direction_deg`,
            and `count` where the input has one.
        memberships: `trip_id`, `pattern`, `role` and `membership` for every pair with a degree
            above 0. A border trip can have several.
        patterns: One row a pattern.
            Size: `pattern`, `trips`, `share` (of the trips used), `cores`, and `shared`
            (its trips that also border another pattern).
            When: `hours` (as text, the shortest run of whole hours in which half its trips start),
            the same as `from_hour` and `to_hour` (excluded; the lesser across midnight),
            `mean_hour` and `hour_spread_h` (the mean shift from it, 6 for an even day).
            Which way: `direction_deg`, `heading` (its compass point), `direction_spread_deg` (the
            mean angle from it) and `opposite` (the pattern that runs the other way, or 0).
            How far: median `distance_m` and `duration_s`, and `spread_m`, the mean modified
            Hausdorff distance from its trips to its typical route.
            How found: `eps_max` (the radius at which its cores connect), `border_eps_max` (the
            radius of its borders) and `silhouette` (missing if the sample has none of its trips).
        routes: The `patterns`, each with its typical route, an average drawn in the direction of
            travel. A pattern of under three trips has none.
        hours: `pattern` (0 too), `hour` (0 to 23) and the `trips` that start in it. Empty
            without times.
        directions: `pattern` (0 too), `direction_deg` (the middle of one of 16 sectors), `trips`.
        durations: Trip times in steps of 5 minutes: `from_min`, `to_min` (missing for the last,
            open step), `trips`, `share` and `in_patterns`. Empty without times.
        lengths: The same in steps of 1 km, with `from_km` and `to_km`.
        weightings: Each weighting tried on a sample: `space_weight`, `time_weight`,
            `direction_weight`, the `eps_min`, `eps_max`, `min_pts_min` and `min_pts_max` that it
            was tried with, the score columns, and `chosen`.
        neighbours: The neighbour-count curve. `share` of the trips have a density of `neighbours`
            or more at ε_min and ε_max, and are cores from the radius `core_eps_max` or less.
        baselines: With `baselines=True`, each `method` in each `comparison` (`own` or
            `like coverage`), with its best `setting` as text and the score columns.
        summary: `parameters`, `counts`, `scores` and `notes`, as `PatternSummary` types them.

    The score columns are `patterns`, `noise` (trips), `coverage` (the share in a pattern),
    `largest_share` (of those, in the largest), `within_guards`, `silhouette`, `davies_bouldin`
    and `calinski_harabasz`. The last three are missing with fewer than two patterns.
    """

    kind: ClassVar[str] = "patterns"

    summary: PatternSummary
    trips: gpd.GeoDataFrame
    memberships: pd.DataFrame
    patterns: pd.DataFrame
    routes: gpd.GeoDataFrame
    hours: pd.DataFrame
    directions: pd.DataFrame
    durations: pd.DataFrame
    lengths: pd.DataFrame
    weightings: pd.DataFrame
    neighbours: pd.DataFrame
    baselines: pd.DataFrame | None = None
