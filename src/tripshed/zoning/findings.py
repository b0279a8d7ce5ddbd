"""The layers, tables and summary that `score` returns."""

from dataclasses import dataclass
from typing import ClassVar

import geopandas as gpd
import pandas as pd

from tripshed.core.findings import Counts, Findings, Summary


class ZoningCounts(Counts):
    """Counts of trips and zonings.

    Attributes:
        trips_used: Those with both ends in a zone of every zoning. All scores rest on these.
    """

    trips_used: float
    zonings: int


class ZoningSummary(Summary):
    """The `summary` of a score. Its `scores` hold the main scores of each zoning, by its name."""

    counts: ZoningCounts


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ZoningScores(Findings):
    """Zonings scored on the same trips.

    Zones count from 1 in the order of their file, or as their result numbers them, and 0 means
    none. A column that ends in `_low` or `_high` is an end of a 95% interval.

    Attributes:
        scores: A row for each `zoning`: its `zones`; `self_containment`, the share of trips with
            both ends in one zone; `modularity`, that share less what chance would give;
            `beyond_distance`, the share by which crossings fall short of what distance explains;
            `balance`, the largest departure of a zone's trip ends from the mean, as a share of it;
            and `compactness`, the zones' mean share of their convex hulls. The last two are over
            the `zones_with_trips`. `kmeans_` precedes the same five for as many k-means zones, and
            `over_kmeans` is the lead in modularity on trips that k-means has not seen.
            `trips` are those scored, and `trips_outside` have an end in no zone of this zoning.
            `source` is polygons, communities or districts. `fitted` says whether the zoning was
            made from these trips: no, yes, partly or perhaps. `structure` (none, distance or
            borders) is missing unless that is no, and `evidence` is its grade. With `quick`, all
            that rests on distance or k-means is missing.
        zones: For each `zoning` and `zone`: its `name`, the `trips` with an end in it, the
            `internal_trips` with both, `self_containment` (the share of its trip ends whose other
            end is in it too), its `share` of all trip ends, `area_km2` and `compactness`.
        outlines: The `zones`, each with its polygon.
        flows: For each `zoning`, the `trips` from each `origin` to each `destination` zone, with
            `origin_name` and `dest_name`. Internal ones are included.
        trips: For each `trip_id`, `origin_<zoning>` and `dest_<zoning>`, and whether it is
            `scored`. Rows that stand for several trips have their `count`.
        comparisons: For each `zoning` and each earlier one that it is set `against`, its lead in
            `self_containment` and in `modularity`.
        kmeans: The k-means rival of each `zoning`: `zone`, `trips` and a polygon.
        changes: For each `zoning` of polygons, changes by falling `gain` in modularity on unseen
            trips. The `kind` is merge, move or split. The polygon leaves the `zone` for `to_zone`,
            which is 0 for a new one, and `change` says so in words. `trips` have an end in the
            polygon, and `self_containment_gain` is the change in the share of trips kept. No two
            changes touch one zone, so their gains add up.
        periods: With `by`, the `trips`, `self_containment`, `modularity` and `balance` of each
            `zoning` in each `period`.
        density: `lon`, `lat`, `size_deg` and `trips` of small squares; the base map.
        summary: The `parameters`, `counts`, `scores` and `notes`.
    """

    kind: ClassVar[str] = "score"

    summary: ZoningSummary
    scores: pd.DataFrame
    zones: pd.DataFrame
    outlines: gpd.GeoDataFrame
    flows: pd.DataFrame
    trips: pd.DataFrame
    comparisons: pd.DataFrame
    kmeans: gpd.GeoDataFrame
    changes: gpd.GeoDataFrame
    periods: pd.DataFrame | None = None
    density: pd.DataFrame | None = None
