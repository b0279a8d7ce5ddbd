"""The comparison of periods: matching their groups, and testing each difference against noise."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import geopandas as gpd
import pandas as pd

from tripshed.comparison.findings import Comparison, ComparisonSummary
from tripshed.comparison.matching import PeriodSeries, Verdict, compare_step, trace_lineages
from tripshed.comparison.partitions import (
    CommunitySeries,
    DistrictSeries,
    conformance_step,
    progress_table,
)
from tripshed.comparison.patterns import MOST_TRIPS, PatternSeries
from tripshed.core.errors import InputError
from tripshed.core.findings import Findings
from tripshed.core.places import Place, require_same_city
from tripshed.core.words import listed

# Each analysis with its series, and the layer that shows where it is.
_ANALYSES: dict[str, tuple[type[PeriodSeries[Any]], str]] = {
    "communities": (CommunitySeries, "segments"),
    "patterns": (PatternSeries, "trips"),
    "districts": (DistrictSeries, "cells"),
}
_PLACES = 2000

Periods = Mapping[str, Mapping[str, Findings]]


class _Tables(NamedTuple):
    """The tables of `Comparison` for one analysis, with the shapes still in `groups`."""

    periods: pd.DataFrame
    groups: gpd.GeoDataFrame
    steps: pd.DataFrame
    overlaps: pd.DataFrame
    events: pd.DataFrame


def compare_periods(periods: Periods, *, one_input: bool = False) -> Comparison:
    """Say how a city changes, given the findings of each period by kind, in time order.

    `one_input` skips the check that the periods are of one city, which a quiet hour could fail.

    Raises:
        InputError: The findings are of different kinds, cities, networks or grids.
    """
    series = _comparable_series(periods, check_city=not one_input)
    followed = {kind: _compare_series(each) for kind, each in series.items()}
    tables = {
        name: _stacked({kind: each[place] for kind, each in followed.items()}, "analysis")
        for place, name in enumerate(_Tables._fields)
    }
    groups = tables.pop("groups")
    return Comparison(
        summary=_summary(periods, series, tables["steps"]),
        groups=pd.DataFrame(groups.drop(columns="geometry")),
        areas=_shapes(groups, groups["analysis"] != "patterns"),
        routes=_shapes(groups, groups["analysis"] == "patterns"),
        **tables,
        **_extras(series, followed),
    )


def _comparable_series(
    periods: Mapping[str, Mapping[str, Findings]], *, check_city: bool
) -> dict[str, PeriodSeries[Any]]:
    """Return a series for each analysis that two periods or more have.

    Raises:
        InputError: A period is of another kind, city, network or grid.
    """
    by_kind = {
        kind: {period: found[kind] for period, found in periods.items() if kind in found}
        for kind in _ANALYSES
    }
    by_kind = {kind: found for kind, found in by_kind.items() if len(found) > 1}
    if not by_kind or any(found and not by_kind.keys() & found for found in periods.values()):
        held = (f"{name} has {_held(found)}" for name, found in periods.items())
        raise InputError(
            "A comparison needs results of one kind (communities, patterns or districts) for two "
            f"periods or more, but {'; '.join(held) or 'none were given'}. "
            "Run the same command for each period, or use --by."
        )
    if check_city:
        for kind, found in by_kind.items():
            _require_one_city(found, layer=_ANALYSES[kind][1])
    return {kind: _ANALYSES[kind][0](found) for kind, found in by_kind.items()}


def _require_one_city(periods: Mapping[str, Findings], layer: str) -> None:
    first, *others = (_place(period, found, layer) for period, found in periods.items())
    for other in others:
        require_same_city(first, other)


def _held(found: Mapping[str, Findings]) -> str:
    names = (kind if kind in _ANALYSES else f"a {kind}" for kind in found)
    return listed(names) or "no analysis"


def _place(period: str, found: Findings, layer: str) -> Place:
    shapes = found.frames[layer]["geometry"].dropna()
    lon, lat, *_ = shapes.iloc[:: len(shapes) // _PLACES + 1].bounds.to_numpy().T
    return Place(f"the {found.kind} of {period}", lon, lat)


def _compare_series(series: PeriodSeries[Any]) -> _Tables:
    """Trace the lineages of one analysis, and compare each period with the next."""
    names = list(series.found)
    groups = {name: series.groups(name) for name in names}
    for name, lineage in trace_lineages(series, groups).items():
        table = groups[name].assign(lineage=pd.array(lineage, "int64"))
        groups[name] = table[["label", "lineage", "name", "size", "share", "trips", "geometry"]]

    # A slow drift can stay within the noise at every step, and still add up.
    pairs = dict.fromkeys(pairwise(names), True)
    pairs.setdefault((names[0], names[-1]), False)
    steps = {pair: compare_step(series, *pair) for pair in pairs}
    rows = [
        {"before": before, "after": after, "consecutive": pairs[before, after]}
        | step.row
        | (conformance_step(series, before, after) if isinstance(series, DistrictSeries) else {})
        for (before, after), step in steps.items()
    ]
    sizes = [(name, series.trips(name), len(groups[name])) for name in names]
    judged = pd.DataFrame(rows)
    return _Tables(
        periods=pd.DataFrame(sizes, columns=["period", "trips", "groups"]),
        groups=_stacked(groups, "period"),
        steps=judged.astype(dict.fromkeys(judged.filter(like="reason"), "str")),
        overlaps=_stacked({pair: step.overlaps for pair, step in steps.items()}, "before", "after"),
        events=_stacked({pair: step.events for pair, step in steps.items()}, "before", "after"),
    )


def _stacked(tables: Mapping[Any, pd.DataFrame], *keys: str) -> pd.DataFrame:
    """Put tables under one another, with their keys as the first columns."""
    stacked: pd.DataFrame = pd.concat(tables, names=list(keys))
    return stacked.reset_index(list(keys)).reset_index(drop=True)


def _shapes(groups: gpd.GeoDataFrame, chosen: "pd.Series[bool]") -> gpd.GeoDataFrame | None:
    return groups[chosen].reset_index(drop=True) if chosen.any() else None


def _extras(
    series: Mapping[str, PeriodSeries[Any]], followed: Mapping[str, _Tables]
) -> dict[str, Any]:
    """Return the frames that only one analysis has."""
    extras: dict[str, Any] = {}
    for kind, each in series.items():
        if isinstance(each, CommunitySeries):
            first = next(iter(each.found.values()))
            extras["segments"] = first.segments[["segment_id", "geometry"]]
        elif isinstance(each, DistrictSeries):
            extras["progress"] = progress_table(each, followed[kind].steps)
            plans = [found.plan for found in each.found.values() if found.plan is not None]
            extras["plan"] = plans[-1][["name", "geometry"]] if plans else None
    return extras


def _summary(
    periods: Periods, series: Mapping[str, PeriodSeries[Any]], steps: pd.DataFrame
) -> ComparisonSummary:
    sources = {period: next(iter(found.values())) for period, found in periods.items() if found}
    verdicts = steps.groupby("analysis", sort=False)["verdict"]
    return {
        "periods": list(sources),
        "parameters": {},
        "counts": {
            "periods": len(sources),
            "trips": sum(found.summary["counts"]["trips"] for found in sources.values()),
            "steps": len(steps),
            "changed": int((steps["verdict"] == Verdict.CHANGED).sum()),
        },
        "scores": {str(kind): Verdict.strongest(each).value for kind, each in verdicts},
        "notes": list(_notes(periods, series)),
    }


def _notes(periods: Periods, series: Mapping[str, PeriodSeries[Any]]) -> Iterator[str]:
    for kind in dict.fromkeys(kind for found in periods.values() for kind in found):
        missing = [period for period, found in periods.items() if kind not in found]
        if kind not in series:
            yield f"Only one period has {kind}, so they are not compared."
        elif missing:
            yield f"The comparison of {kind} skips {', '.join(missing)}, with none to compare."
    if "patterns" in series:
        patterns = series["patterns"]
        if max(map(patterns.trips, patterns.found)) > MOST_TRIPS:
            yield f"Patterns are compared on a sample of up to {MOST_TRIPS:,} trips a period."
