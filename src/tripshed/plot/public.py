"""The privacy filter that findings pass before they are drawn or printed.

Every map, chart, table and sentence is made from `public(findings)`, never from the findings
themselves. A table gets through only if `_RULES` names it, so a new one is withheld until somebody
decides what it may show. The rule works on findings, so it holds for stored results too.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely

from tripshed.communities.findings import Communities
from tripshed.comparison.findings import Comparison
from tripshed.core.findings import Findings, Provenance
from tripshed.core.projection import Projection
from tripshed.demand.findings import Demand
from tripshed.districts.findings import Districts
from tripshed.patterns.findings import Patterns
from tripshed.plot.density import coarsened, path_density, route_density
from tripshed.plot.privacy import (
    FEWEST_TRIPS,
    FEWEST_VEHICLES,
    HIDDEN_END_M,
    anonymity_threshold,
    period_names,
    public_summary,
    renamed,
    routes_without_ends,
    without_ends,
)
from tripshed.traffic.clock import PERIODS
from tripshed.traffic.findings import VEHICLES, Traffic
from tripshed.trips.combining import trip_weight_in
from tripshed.zoning.findings import ZoningScores

ELLIPSE_STEP_M = 100
_LATTICE_DEG = 0.004
_MOST_MEMBERS, _MOST_MEMBERS_EACH = 6000, 300
_ELLIPSE = ["ellipse_lon", "ellipse_lat", "semi_major_m", "semi_minor_m", "angle_deg"]

_Rule = Callable[[Any, Any], pd.DataFrame]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PublicPatterns(Patterns):
    """Patterns whose `trips` are a sample without ids, times or ends.

    Attributes:
        anonymity_threshold: The fewest trips that cannot all be one person's.
        starts: For each `hour`, the `trips` that start in it and those `in_patterns`.
        density: Computes the base map when called, since that is slow.
    """

    anonymity_threshold: int
    starts: pd.DataFrame
    density: Callable[[], pd.DataFrame]


def public(found: Findings) -> Findings:
    """Return a copy of the findings with only what is safe to publish."""
    if getattr(found, "_is_public", False):
        return found
    kind, rules = _RULES[found.kind]
    held: dict[str, Any] = {field.name: None for field in fields(kind)}
    held |= {name: rules[name](found.frames[name], found) for name in rules.keys() & found.frames}
    # These lie where the gazetteer has them, not where any trip ends.
    held["place_names"] = names = found.place_names
    if isinstance(found, Traffic) and names is not None:
        # Its maps name the streets that enough vehicles used, and these streets could be others.
        held["place_names"] = names[names["angle_deg"].isna()]
    held["summary"] = public_summary(found.summary)
    if isinstance(found, Patterns):
        held["anonymity_threshold"], held["starts"] = _threshold(found), _starts(found.hours)
        held["density"] = partial(_pattern_density, found)
    shown = kind(**held)
    object.__setattr__(shown, "_is_public", True)
    return shown


def records(table: pd.DataFrame) -> "pd.Series[Any]":
    """Return the separate trips behind each row's `trips`, which weights can make far more."""
    return table.filter(["trips", "records"]).min(axis="columns")


def _origins(found: Findings) -> Iterable[Provenance]:
    """Return the summary, or for separately made results the summary of each."""
    if isinstance(found, Comparison) and "dates" not in found.summary:
        return found.summary.get("sources", {}).values()
    return [found.summary]


def _threshold(found: Findings) -> int:
    """Return the anonymity threshold; for separately made results, the highest of theirs."""
    thresholds = (anonymity_threshold(each.get("dates")) for each in _origins(found))
    return max(thresholds, default=anonymity_threshold(None))


def _observed(counts: "pd.Series[Any]", found: Findings) -> "pd.Series[Any]":
    """Return the fewest trips that can lie behind counts that include the weights of sources."""
    return counts / max([1, *map(trip_weight_in, _origins(found))])


def _enough(counts: "pd.Series[Any]", found: Findings) -> "pd.Series[bool]":
    return _observed(counts, found) >= FEWEST_TRIPS


def _unchanged(table: pd.DataFrame, _: Findings) -> pd.DataFrame:
    """Pass a table that has no trip data, or only totals over all trips."""
    return table


def _zero_small_counts(table: pd.DataFrame, found: Findings | None = None) -> pd.DataFrame:
    """Set small counts to 0, and drop the `share` column, from which they could be recovered."""
    counts = table.columns.intersection(["trips", "in_patterns"])
    observed = {name: _observed(table[name], found) if found else table[name] for name in counts}
    masked = {name: table[name].where(observed[name] >= FEWEST_TRIPS, 0) for name in counts}
    return table.assign(**masked).drop(columns="share", errors="ignore")


def _drop_small_counts(table: pd.DataFrame, found: Findings) -> pd.DataFrame:
    return table[_enough(table["trips"], found)]


def _safe_to_show(
    part: "pd.Series[Any]", whole: "pd.Series[Any]", found: Findings
) -> "pd.Series[bool]":
    """Return where neither a count nor its complement is a small non-zero number."""
    part, whole = _observed(part, found), _observed(whole, found)
    few = [each.round().between(1, FEWEST_TRIPS - 1) for each in (part, whole - part)]
    return (whole >= FEWEST_TRIPS) & ~few[0] & ~few[1]


def _blanked(table: pd.DataFrame, shown: "pd.Series[bool]", *columns: str) -> pd.DataFrame:
    return table.assign(**{name: table[name].where(shown) for name in columns if name in table})


def _groups(table: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Blank the figures of communities or districts that rest on a few trips."""
    trips = table["trips"]
    kept = table.get("internal_trips", trips * table["self_containment"])
    table = _blanked(
        table, _safe_to_show(kept, trips, found), "self_containment", "internal_trips", "af_index"
    )
    return _blanked(table, _enough(trips, found), "trips", "name", "name_share")


def _borders(borders: pd.DataFrame, found: Communities | Districts) -> pd.DataFrame:
    """Blank the counts from which a withheld flow, in either direction, could be recovered."""
    table = found.flows if isinstance(found, Communities) else found.cross_regional
    pairs = borders.filter(["level", "community", "district", "neighbour"])
    flows = table.set_index(list(table.filter(["level", "origin", "destination"])))["trips"]
    one_way = flows.reindex(pd.MultiIndex.from_frame(pairs), fill_value=0).set_axis(borders.index)
    return _blanked(
        borders, _safe_to_show(one_way, borders["crossings"], found), "crossings", "expected"
    )


def _outlines(table: pd.DataFrame, _: Findings) -> pd.DataFrame:
    return table.filter(["level", "community", "district", "geometry"])


def _travel(table: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Blank small flows, and add the totals, which cannot be computed afterwards."""
    trips, origin, destination = table["trips"], table["origin"], table["destination"]
    table = table.assign(
        origin_trips=trips.groupby(origin).transform("sum"),
        destination_trips=trips.groupby(destination).transform("sum"),
        from_elsewhere=trips.where(origin != destination, 0).groupby(destination).transform("sum"),
    )
    return _blanked(table, _safe_to_show(trips, table["origin_trips"], found), "trips", "share")


def _flow_lines(lines: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Keep the flows that `_travel` shows."""
    return lines[_safe_to_show(lines["trips"], lines["trips"] / lines["share"], found)]


def _centres(centres: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Keep the centres whose trips, and the rest of their district's, are not a few."""
    return centres[
        _safe_to_show(centres["trip_ends"], centres["trip_ends"] / centres["share"], found)
    ]


def _commuting(table: pd.DataFrame, found: Findings) -> pd.DataFrame:
    safe = _safe_to_show(table["commutes"], table["both_ways"], found)
    return _blanked(table, safe, "commutes", "both_ways", "direction")


def _demand(table: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Blank small needs, and add the totals of each activity."""
    totals = table.groupby("activity", observed=True)[["kept", "trips"]].transform("sum")
    kept, trips = totals["kept"], totals["trips"]
    table = table.assign(
        activity_trips=trips, activity_share=(kept / trips).where(_safe_to_show(kept, trips, found))
    )
    return _blanked(
        table, _safe_to_show(table["kept"], table["trips"], found), "kept", "trips", "share"
    )


def _cells(cells: pd.DataFrame, found: Districts) -> pd.DataFrame:
    """Coarsen the ellipses: one very short trip, or one person, can shrink one onto an address."""
    projection = Projection(found.summary["grid"]["epsg"])
    step_m = np.where(
        _observed(cells["trips"], found) >= _threshold(found), ELLIPSE_STEP_M, HIDDEN_END_M
    )
    centre = projection.to_metres(cells["ellipse_lon"].to_numpy(), cells["ellipse_lat"].to_numpy())
    lon, lat = projection.to_degrees(*(np.floor(np.array(centre) / step_m) + 0.5) * step_m)
    radii = {name: np.maximum(cells[name], step_m) for name in ("semi_major_m", "semi_minor_m")}
    cells = cells.assign(ellipse_lon=lon, ellipse_lat=lat, **radii)
    return _zero_small_counts(_blanked(cells, _enough(cells["trips"], found), *_ELLIPSE), found)


def _density(squares: pd.DataFrame, found: Findings) -> pd.DataFrame:
    return coarsened(squares, _threshold(found))


def _routes(routes: Any, found: Findings) -> pd.DataFrame:
    """Cut the ends off the routes of patterns that are below the anonymity threshold."""
    lines, trips = routes.geometry.to_numpy().copy(), records(routes).to_numpy()
    small = trips < _threshold(found)
    # A straight line points at its ends however it is cut, so those go onto a lattice first.
    straight = small & (shapely.get_num_points(lines) == 2)
    lines[straight] = shapely.transform(
        lines[straight], lambda ends: (ends // _LATTICE_DEG + 0.5) * _LATTICE_DEG
    )
    lines[small] = routes_without_ends(lines[small])
    lines[trips < FEWEST_TRIPS] = None
    return pd.DataFrame(routes).assign(geometry=lines)


def _pattern_routes(routes: pd.DataFrame, found: Patterns) -> pd.DataFrame:
    return _routes(routes, found)[["pattern", "geometry"]]


def _patterns(table: pd.DataFrame, found: Patterns) -> pd.DataFrame:
    """Drop the smallest patterns, and blank what tells where the ends of other small ones are."""
    table = table[records(table) >= FEWEST_TRIPS]
    hidden = ("origin_name", "dest_name", "via", "boarding_m", "alighting_m")
    return _blanked(table, records(table) >= _threshold(found), *hidden)


def _anonymous(found: Patterns) -> "pd.Series[int]":
    """Return the patterns that cannot be one person's."""
    return found.patterns.loc[records(found.patterns) >= _threshold(found), "pattern"]


def _second_routes(routes: pd.DataFrame, found: Patterns) -> pd.DataFrame:
    """Keep the routes whose own share of a pattern cannot be one person's."""
    whole = routes["pattern"].map(records(found.patterns.set_index("pattern")))
    return pd.DataFrame(routes[routes["route_share"] * whole >= _threshold(found)])


def _stops(stops: pd.DataFrame, found: Patterns) -> pd.DataFrame:
    stops = stops[stops["pattern"].isin(_anonymous(found))]
    counts = {
        name: stops[name].where(stops[f"{name}_records"] >= FEWEST_TRIPS, 0)
        for name in ("pickups", "dropoffs")
    }
    return stops[["pattern", "along_m"]].assign(**counts)


def _histogram(table: pd.DataFrame, _: Findings | None = None) -> pd.DataFrame:
    """Zero the counts that rest on a few rows, however many trips those stand for."""
    behind = {"trips": "records", "in_patterns": "records_in_patterns"}
    masked = {
        name: table[name].where(table[rows] >= FEWEST_TRIPS, 0)
        for name, rows in behind.items()
        if rows in table
    }
    return _zero_small_counts(
        table.assign(**masked).drop(columns=[*behind.values()], errors="ignore")
    )


def _pattern_density(found: Patterns) -> pd.DataFrame:
    lines = found.trips.geometry.to_numpy()
    if found.summary["parameters"].get("ends_only"):
        return _density(path_density(lines), found)
    return route_density(lines)


def _members(trips: pd.DataFrame, found: Patterns) -> pd.DataFrame:
    """Sample the same number of trips from each pattern above the anonymity threshold."""
    large = _anonymous(found)
    each = int(np.clip(_MOST_MEMBERS // max(len(large), 1), 1, _MOST_MEMBERS_EACH))
    # Shuffled, also because the order of trip ids would tell their times.
    shuffled = trips.loc[trips["pattern"].isin(large), ["pattern"]].sample(frac=1, random_state=0)
    sample = trips.loc[shuffled.groupby("pattern").head(each).index]
    sample = sample.sort_values("membership", kind="stable", ignore_index=True)
    paths = without_ends(sample["geometry"].to_numpy())
    return sample[["pattern", "membership"]].assign(geometry=paths).dropna(subset="geometry")


def _starts(hours: pd.DataFrame) -> pd.DataFrame:
    clustered = hours["pattern"] > 0
    counted = hours.assign(in_patterns=hours["trips"] * clustered, records=records(hours))
    counted["records_in_patterns"] = counted["records"] * clustered
    return _histogram(counted.drop(columns="pattern").groupby("hour", as_index=False).sum())


def _by_period(table: pd.DataFrame, found: Comparison) -> pd.DataFrame:
    """Use the public names of the periods, also within the reasons for a verdict."""
    names = period_names(found.summary)
    texts = list(table.filter(regex="^(period|before|after)$|reason")) if names else []
    rename = partial(renamed, names=names)
    return table.assign(
        **{str(name): table[name].map(rename, na_action="ignore") for name in texts}
    )


def _period_groups(table: pd.DataFrame, found: Comparison) -> pd.DataFrame:
    """Blank what rests on a few trips, and the names of routes that could be one person's."""
    is_route = table["analysis"] == "patterns"
    enough = _enough(table["trips"], found).mask(is_route, records(table) >= FEWEST_TRIPS)
    named = enough.mask(is_route, _route_records(table) >= _threshold(found))
    table = _blanked(table.assign(name=table["name"].where(named, "")), enough | ~is_route, "share")
    return _by_period(_blanked(table, enough, "trips"), found)


def _route_records(table: pd.DataFrame) -> "pd.Series[Any]":
    """Return the trips behind each route, which in version 0.1.0 are those of one period."""
    return table["route_records"] if "route_records" in table else records(table)


def _period_routes(routes: pd.DataFrame, found: Comparison) -> pd.DataFrame:
    lines = _routes(routes[["geometry"]].assign(trips=_route_records(routes)), found)["geometry"]
    return _period_groups(pd.DataFrame(routes).assign(geometry=lines), found)


def _enough_traffic(
    trips: "pd.Series[Any]", vehicles: "pd.Series[Any]", found: Findings
) -> "pd.Series[bool]":
    """Return where traffic is of enough vehicles or, naming none, too much for one person's."""
    return (vehicles >= FEWEST_VEHICLES) | (
        (vehicles == 0) & (_observed(trips, found) >= _threshold(found))
    )


def _speeds(table: pd.DataFrame, prefix: str = "") -> pd.DataFrame:
    names = (prefix + name for name in ("timed_trips", "speed_kmh", "speed_error_kmh", "delay"))
    return _blanked(table, table[f"{prefix}timed_trips"] >= FEWEST_TRIPS, *names)


def _links(links: pd.DataFrame, found: Traffic) -> pd.DataFrame:
    """Blank the figures of each period that few vehicles account for. Every road keeps its line."""
    for prefix in (period.prefix for period in PERIODS if f"{period.prefix}trips" in links):
        shown = _enough_traffic(links[f"{prefix}trips"], links[prefix + VEHICLES], found)
        names = (prefix + name for name in ("trips", "trips_per_day", "timed_trips", VEHICLES))
        links = _speeds(_blanked(links, shown, *names), prefix)
    return links


def _streets(streets: pd.DataFrame, found: Traffic) -> pd.DataFrame:
    return _speeds(streets[_enough_traffic(streets["peak_trips"], streets[VEHICLES], found)])


def _profile(hours: pd.DataFrame, found: Traffic) -> pd.DataFrame:
    """Drop the hours of a few trips. These figures are of the whole city, and place nobody."""
    return _speeds(hours[_enough(hours["trips"], found)])


def _changed_links(links: pd.DataFrame, found: Comparison) -> pd.DataFrame:
    return links[_enough_traffic(links["trips"], links[VEHICLES], found)]


def _street_changes(tests: pd.DataFrame, found: Comparison) -> pd.DataFrame:
    """Blank the period in which few vehicles used a street, and drop it if that is both."""
    for end in ("before", "after"):
        shown = _enough_traffic(tests[f"trips_{end}"], tests[f"vehicles_{end}"], found)
        tests = _blanked(tests, shown, f"value_{end}", f"trips_{end}", f"vehicles_{end}")
    known = tests[["value_before", "value_after"]].notna()
    # A withheld share is a small one, but a withheld speed could be anything.
    kept = known.all(axis=1) | (known.any(axis=1) & (tests["measure"] == "share"))
    return _by_period(tests[kept], found)


def _zoning_scores(table: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Blank the scores of a zoning or period that keeps, or lets go, only a few trips."""
    safe = _safe_to_show(table["trips"] * table["self_containment"], table["trips"], found)
    scores = table.filter(regex="self_containment|modularity|beyond_distance|balance|over_kmeans")
    table = _blanked(table, safe, *scores)
    return _blanked(table, _enough(table["trips"], found), "trips")


def _zones(table: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Keep the names, which are the user's own or a result's, whatever the trips."""
    shown = _blanked(table, _enough(table["trips"], found), "share")
    return _groups(shown, found).assign(name=table["name"])


def _zone_outlines(table: pd.DataFrame, _: Findings) -> pd.DataFrame:
    return table[["zoning", "zone", "geometry"]]


def _kmeans(cells: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Withhold k-means zones if one has only a few trips, as the borders reveal its centre."""
    return cells[_enough(cells.groupby("zoning")["trips"].transform("min"), found)]


def _trip_ends(table: pd.DataFrame, _: Findings) -> pd.DataFrame:
    """Blank the pick-ups or drop-offs that rest on a few trips, and drop a place with neither."""
    for end in ("pickup", "dropoff"):
        table = _blanked(table, table[f"{end}_records"] >= FEWEST_TRIPS, f"{end}s")
    table = table.dropna(subset=["pickups", "dropoffs"], how="all")
    return table.drop(columns=["pickup_records", "dropoff_records"])


def _hot_spots(spots: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Keep the hot spots that cannot be one person's door."""
    most = spots[["pickup_records", "dropoff_records"]].max(axis=1)
    shown = _trip_ends(spots[most >= _threshold(found)], found)
    # A withheld count could be recovered from a share that includes it.
    ends = shown[["pickups", "dropoffs"]].sum(axis=1)
    return shown.assign(share=ends / (2 * found.summary["counts"]["trips"]))


def _demand_in_time(table: pd.DataFrame, _: Findings) -> pd.DataFrame:
    """Blank the hours or dates that have a few trips."""
    few = (table["records"] > 0) & (table["records"] < FEWEST_TRIPS)
    return _blanked(table, ~few, "trips", "trips_per_hour", "lift").drop(columns="records")


def _distributions(steps: pd.DataFrame, _: Findings) -> pd.DataFrame:
    """Keep the measures that enough trips have for a median to be no single trip's."""
    known = steps.groupby("measure")["records"].transform("sum")
    return _histogram(steps[known >= 2 * FEWEST_TRIPS])


def _all(rule: _Rule, names: str) -> dict[str, _Rule]:
    return dict.fromkeys(names.split(), rule)


_RULES: dict[str, tuple[type[Findings], dict[str, _Rule]]] = {
    "overview": (
        Demand,
        {"cells": _trip_ends, "hot_spots": _hot_spots, "distributions": _distributions}
        | _all(_demand_in_time, "hours days"),
    ),
    "communities": (
        Communities,
        {"segments": _zero_small_counts, "flows": _drop_small_counts}
        | {"communities": _groups, "outlines": _outlines, "borders": _borders}
        | _all(
            _unchanged, "levels rounds halves baselines baseline_segments sweep curve landmarks"
        ),
    ),
    "patterns": (
        PublicPatterns,
        {"trips": _members, "patterns": _patterns, "routes": _pattern_routes}
        | {"second_routes": _second_routes, "stops": _stops}
        | _all(_histogram, "hours directions durations lengths")
        | _all(_unchanged, "weightings neighbours baselines"),
    ),
    "districts": (
        Districts,
        {"cells": _cells, "density": _density, "districts": _groups, "outlines": _outlines}
        | {"centres": _centres, "flow_lines": _flow_lines, "borders": _borders}
        | {"towns": _groups}
        | _all(_travel, "cross_regional plan_cross_regional")
        | _all(_commuting, "commuting plan_commuting")
        | _all(_demand, "fulfilled_demand plan_fulfilled_demand")
        | _all(_unchanged, "halves conformance composition plan baselines"),
    ),
    "traffic": (Traffic, {"links": _links, "streets": _streets, "profile": _profile}),
    "score": (
        ZoningScores,
        {"zones": _zones, "outlines": _zone_outlines, "kmeans": _kmeans, "density": _density}
        | {"comparisons": _unchanged}
        | _all(_zoning_scores, "scores periods")
        | _all(_drop_small_counts, "flows changes"),
    ),
    "comparison": (
        Comparison,
        {"routes": _period_routes, "density": _density}
        | {"links": _changed_links, "street_changes": _street_changes}
        | _all(_period_groups, "groups areas")
        | _all(_by_period, "periods steps overlaps events progress")
        | _all(_unchanged, "segments plan"),
    ),
}
