"""The tables and the summary of traffic, from the totals."""

from collections.abc import Iterator
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Floats, Ints, ratio, whole_if_possible
from tripshed.core.projection import WGS84
from tripshed.places.gazetteer import Gazetteer
from tripshed.traffic.clock import NO_TIME, PERIODS, SLOTS, hours_observed, slot_columns
from tripshed.traffic.counting import METRES, SECONDS, TIMED, TRIPS, TrafficCounter
from tripshed.traffic.findings import VEHICLES, Traffic, TrafficCounts, TrafficScores
from tripshed.traffic.streets import cross_streets
from tripshed.trips.trips import Trips

_KMH = 3.6
_FEWEST_DAYS = 3
_MOSTLY_MATCHED = 0.95


def describe(
    trips: Trips, counter: TrafficCounter, places: Gazetteer, parameters: dict[str, Any]
) -> Traffic:
    """Return the findings, without the routes and the fit of durations."""
    slot = counter.starts.slots()
    observed = hours_observed(trips, slot)
    days = counter.weight.sum() / trips.coverage.trips_a_day() if trips.dated else np.nan
    links = _links(counter, days, dated=trips.dated)
    streets = _streets(counter, links, places)
    counts = TrafficCounts(
        trips=trips.counts.sum().item(),
        trips_used=trips.counts[counter.matched_share > 0].sum().item(),
        trips_timed=trips.counts[counter.timed_s > 0].sum().item(),
        links=len(links),
        links_used=int((links["trips"] > 0).sum()),
        streets=len(streets),
        days=_number(days),
    )
    scores = _scores(trips, counter)
    return Traffic(
        summary={
            "parameters": parameters,
            "counts": counts,
            "scores": scores,
            "notes": list(_notes(counter, scores)),
        },
        links=links,
        hours=_hours(counter, observed, dated=trips.dated),
        streets=streets,
        profile=_profile(counter, slot, observed, dated=trips.dated),
    )


def _figures(sums: Floats, counter: TrafficCounter) -> dict[str, Any]:
    """Return the columns of trips and speed for rows of totals."""
    return {
        "trips": whole_if_possible(sums[:, TRIPS]),
        "timed_trips": whole_if_possible((sums[:, TIMED] / counter.trip_weight).round(6)),
        "speed_kmh": (_KMH * ratio(sums[:, METRES], sums[:, SECONDS])).round(2),
    }


def _number(value: float | Floats) -> float | None:
    return float(value) if np.isfinite(value) else None


def _links(counter: TrafficCounter, days: float, *, dated: bool) -> gpd.GeoDataFrame:
    edges, totals = counter.roads.edges, counter.totals
    street = counter.streets.table.iloc[counter.streets.of_edge].reset_index(drop=True)
    columns: dict[str, Any] = {
        "link_id": np.arange(len(edges)) + 1,
        **{name: edges[name] for name in ("segment_id", "reversed")},
        **{name: street[name] for name in ("street_id", "name", "heading")},
        "length_m": edges["length_m"],
    }
    for place, period in enumerate(PERIODS):
        sums = period.slots @ totals.hours
        # Without dates, a morning is not known to be a weekday's.
        known = dated or period.slots[:24].tolist() == period.slots[24:NO_TIME].tolist()
        if known and sums.any():
            figures = _figures(sums, counter) | {
                VEHICLES: (totals.vehicles[:, place] > 0).sum(axis=1)
            }
            columns |= {period.prefix + name: values for name, values in figures.items()}
    lines = counter.roads.segments.geometry.to_numpy()[edges["segment"]]
    lines = np.where(edges["reversed"], shapely.reverse(lines), lines)
    links = gpd.GeoDataFrame(columns, geometry=lines, crs=WGS84)
    links.insert(links.columns.get_loc("timed_trips"), "trips_per_day", links["trips"] / days)
    return links


def _hours(counter: TrafficCounter, observed: Floats, *, dated: bool) -> pd.DataFrame:
    edge, slot = np.nonzero(counter.totals.hours[:, :NO_TIME, TRIPS])
    figures = _figures(counter.totals.hours[edge, slot], counter)
    columns = {
        "link_id": edge + 1,
        "segment_id": counter.roads.edges["segment_id"].to_numpy()[edge],
        **slot_columns(slot, dated=dated),
        "trips": figures["trips"],
        "trips_per_hour": ratio(figures["trips"], observed[slot]).round(3),
    }
    return pd.DataFrame(columns | figures, copy=False)


def _profile(counter: TrafficCounter, slot: Ints, observed: Floats, *, dated: bool) -> pd.DataFrame:
    hours = counter.totals.hours
    metres, seconds = hours[..., METRES], hours[..., SECONDS]
    usual_s = ratio(seconds.sum(axis=1), metres.sum(axis=1), of_nothing=0) @ metres
    sums = hours.sum(axis=0)
    sums[:, TRIPS] = np.bincount(slot, counter.weight * (counter.matched_share > 0), SLOTS)
    sums[:, TIMED] = np.bincount(slot, counter.weight * (counter.timed_s > 0), SLOTS)
    held = np.flatnonzero(sums[:NO_TIME, TRIPS])
    columns = {
        **_figures(sums[held], counter),
        "trips_per_hour": ratio(sums[:, TRIPS], observed)[held],
        "delay": ratio(sums[:, SECONDS], usual_s)[held] - 1,
    }
    return pd.DataFrame(slot_columns(held, dated=dated) | columns)


def _streets(
    counter: TrafficCounter, links: gpd.GeoDataFrame, places: Gazetteer
) -> gpd.GeoDataFrame:
    street = counter.streets.of_edge
    peak = links["trips"].groupby(street).idxmax().to_numpy()
    busiest = links.iloc[peak].reset_index(drop=True)
    order = np.argsort(street, kind="stable")
    table = counter.streets.table.assign(
        **_figures(counter.totals.days.sum(axis=1), counter),
        **_share_and_errors(counter),
        driven_km=np.bincount(street, counter.totals.driven_m) / 1000,
        peak_link_id=busiest["link_id"],
        peak_at=cross_streets(counter.roads, peak),
        peak_trips=busiest["trips"],
        peak_trips_per_day=busiest["trips_per_day"],
        **{VEHICLES: busiest[VEHICLES]},
        geometry=shapely.multilinestrings(links.geometry.to_numpy()[order], indices=street[order]),
    )
    table = table[table["trips"] > 0].sort_values("peak_trips", ascending=False, kind="stable")
    table.insert(3, "label", _labels(table, busiest.geometry[table.index], places))
    return gpd.GeoDataFrame(table.reset_index(drop=True), crs=WGS84)


def _share_and_errors(counter: TrafficCounter) -> dict[str, Floats]:
    """Return each street's share of the trips, and the standard errors of its share and speed.

    An error is the greater of that from trip to trip and that from day to day.
    """
    days, (mm, ms, ss) = counter.totals.days, counter.totals.squares.T
    trips, timed, metres, seconds = days.sum(axis=1).T
    on_day = np.bincount(counter.block, counter.weight * (counter.matched_share > 0), days.shape[1])
    share, pace = trips / on_day.sum(), ratio(seconds, metres)
    # A source's weight multiplies its trips, not the evidence.
    one = counter.trip_weight
    share_squares = one * trips * (1 - share)
    pace_squares = one * np.maximum(ss - 2 * pace * ms + pace**2 * mm, 0)
    pace_squares *= ratio(timed, np.maximum(timed - one, 0))
    # The less of a leg that lies on a street, the less that leg's time says about it.
    pace_squares *= np.maximum(ratio(seconds, counter.own_s), 1) ** 2
    if (blocks := np.count_nonzero(on_day)) >= _FEWEST_DAYS:
        of_share = (days[..., TRIPS] - share[:, None] * on_day) ** 2
        of_pace = (days[..., SECONDS] - pace[:, None] * days[..., METRES]) ** 2
        share_squares = np.maximum(share_squares, of_share.sum(axis=1) * blocks / (blocks - 1))
        pace_squares = np.maximum(pace_squares, of_pace.sum(axis=1) * blocks / (blocks - 1))
    return {
        "share": share,
        "share_error": np.sqrt(share_squares) / on_day.sum(),
        "speed_error_kmh": _KMH / pace * ratio(np.sqrt(pace_squares), seconds),
    }


def _labels(streets: pd.DataFrame, peaks: gpd.GeoSeries, places: Gazetteer) -> "pd.Series[str]":
    """Write "Geary Street westbound", with a place for those unnamed and the quieter namesakes."""
    labels = streets["name"].fillna("an unnamed road") + " " + streets["heading"]
    vague = streets["name"].isna() | labels.duplicated()
    if vague.any():
        middles = shapely.line_interpolate_point(peaks[vague].to_numpy(), 0.5, normalized=True)
        spots = places.name_spots(*shapely.get_coordinates(middles).T)
        labels[vague] += [f" ({'near ' * (not spot.endswith(' centre'))}{spot})" for spot in spots]
    return labels


def _scores(trips: Trips, counter: TrafficCounter) -> TrafficScores:
    has_path, driven_m = trips.paths.sizes > 0, counter.totals.driven_m
    path_m = (np.nan_to_num(trips.table["distance_m"].to_numpy(float)) * counter.weight)[has_path]
    length_m = counter.roads.edges["length_m"].to_numpy()
    busiest = np.argsort(-ratio(driven_m, length_m, of_nothing=0), kind="stable")
    half = busiest[: np.searchsorted(driven_m[busiest].cumsum(), driven_m.sum() / 2) + 1]
    *_, metres, seconds = counter.totals.days.sum(axis=(0, 1))
    return TrafficScores(
        matched_share=float(ratio(counter.matched_share[has_path] @ path_m, path_m.sum(), 0)),
        median_matched_share=float(np.median(counter.matched_share[has_path])),
        driven_km=float(driven_m.sum() / 1000),
        half_on_share=float(length_m[half].sum() / length_m.sum()),
        speed_kmh=_number(_KMH * ratio(metres, seconds)),
        whole_trip_share=_number(np.minimum(ratio(np.array(counter.whole_trip_s), seconds), 1)),
        trip_spread=_number(counter.trip_spread),
        speed_error=_number(_city_error(counter)),
        duration_factor=None,
        duration_ends_s=None,
    )


def _city_error(counter: TrafficCounter) -> float:
    """Return the relative standard error of all the speeds together, by trips or else by days."""
    days = counter.totals.days
    by_trips = counter.trip_spread / np.sqrt(np.count_nonzero(counter.timed_s) or 1)
    metres, seconds = days[..., METRES], days[..., SECONDS]
    excess_s = seconds.sum(axis=0) - ratio(seconds.sum(axis=1), metres.sum(axis=1), 0) @ metres
    if (blocks := np.count_nonzero(seconds.sum(axis=0))) < _FEWEST_DAYS:
        return float(by_trips)
    by_days = np.sqrt((excess_s**2).sum() * blocks / (blocks - 1)) / seconds.sum()
    return float(max(by_trips, by_days))


def _notes(counter: TrafficCounter, scores: TrafficScores) -> Iterator[str]:
    if scores["matched_share"] < _MOSTLY_MATCHED:
        yield (
            f"{1 - scores['matched_share']:.0%} of the paths' length lies outside these roads or "
            "could not be matched to them, and is not counted on any road."
        )
    if scores["speed_kmh"] is None:
        yield "There are no speeds, as no matched trip has a duration or times for its fixes."
    elif (scores["whole_trip_share"] or 0) > 0.5:
        yield (
            "The paths have no time for each fix, so speeds are worked out from whole trips. They "
            "include boarding, and differ less from road to road than the true ones. Cut the trips "
            "again from the logs for sharper speeds."
        )
    if not counter.roads.account.get("one_way"):
        yield (
            "The roads mark no one-way streets, so a route may run against one. If a column holds "
            "them, name it with --oneway."
        )
