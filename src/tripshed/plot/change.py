"""Maps of change, and the figures of a comparison by name."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from tripshed.comparison.findings import Comparison
from tripshed.core.arrays import Shapes
from tripshed.core.findings import Findings
from tripshed.patterns.findings import Patterns
from tripshed.plot import maps, traffic_change
from tripshed.plot.change_charts import against_noise, alluvial, conformance
from tripshed.plot.charts import Catalogue
from tripshed.plot.density import path_density, shade
from tripshed.plot.history import History, histories
from tripshed.plot.maps import ON, Bounds, Layer, Legend, Map, Switch, badges, inner_points
from tripshed.plot.style import BLUE, COUNT, INK, STREET, TEXT, WINE, format_column

PERIOD, PLAN = "Period", "Plan"
_SIDE, _LEFT, _RIGHT = "Side", "left", "right"
_SIMPLIFIED_DEG = 0.00005
_FRAMING_STEPS = 50
_PANE_PX = 600

_MOST_PANES = 6


def figures(found: Comparison) -> Catalogue:
    """List each analysis's figures. `map` and `alluvial` are those of the first."""
    each = histories(found)
    named: Catalogue = {}
    for history in each:
        last = len(history.periods) - 1
        spread = np.linspace(0, last, min(last + 1, _MOST_PANES)).round().astype(int)
        periods = [history.periods[place] for place in spread]
        named[history.kind] = partial(small_multiples, found, history, periods)
        if history.kind == "patterns" and (centre := _centre_bounds(history)):
            named["patterns-centre"] = partial(small_multiples, found, history, periods, centre)
        if not history.groups.empty:
            named.setdefault("alluvial", partial(alluvial, history))
            named[f"{history.kind}-alluvial"] = partial(alluvial, history)
        labels = found.periods.loc[found.periods["analysis"] == history.kind, "period"]
        for label, period in zip(labels, history.periods, strict=True):
            named[f"{history.kind}-{label}"] = partial(small_multiples, found, history, [period])
        if history.progress is not None and "conformance" in history.progress:
            named["conformance"] = partial(conformance, history.progress)
    named |= traffic_change.figures(found)
    noise = {"noise": partial(against_noise, each)} if each else {}
    return {"map": next(iter(named.values())), **noise, **named}


def period_map(found: Comparison, history: History, bounds: Bounds | None = None) -> Map:
    """Map two periods side by side: the one that the slider selects, and the next."""
    periods, routes = history.periods, history.kind == "patterns"
    bounds, streets = bounds or _bounds(found, history), _streets(found, history)
    density = None if streets else shade(found.density)
    legends = [Legend("", [(STREET, "Where there are many trips")])] * (density is not None)
    layers = [streets] if streets else []
    for previous, period in zip([periods[-1], *periods], periods, strict=False):
        groups = history.drawn(period)
        own = _routes(history, groups, bounds) if routes else _areas(history, groups)
        for side, option in ((_LEFT, period), (_RIGHT, previous)):
            layers += [replace(each, when={_SIDE: [side], PERIOD: [option]}) for each in own]
    # Two periods are both in view, and a switch with one option is not shown.
    switches = [Switch(PERIOD, periods if len(periods) > 2 else periods[:1], slider=True)]
    if history.kind == "districts" and found.plan is not None:
        plan = shapely.simplify(found.plan.geometry.to_numpy(), _SIMPLIFIED_DEG)
        layers.append(Layer(mark="line", shapes=plan, colour=WINE, size=1.2, when={PLAN: [ON]}))
        legends.append(Legend("", [(WINE, "Planned border")], "line", {PLAN: [ON]}))
        switches.append(Switch(PLAN))
    key = f"A {history.noun}; it keeps its colour, and has each period's own number"
    return Map(
        title=f"{history.title} by period",
        caption="The slider sets the period of the first map, and the second shows the next. "
        * (len(periods) > 2)
        + "The maps move together."
        + " Wider arrows carry more of their period's trips." * routes,
        bounds=bounds,
        layers=layers,
        legends=[Legend("", [(BLUE, key)], "line" if routes else "area"), *legends],
        switches=switches,
        density=density,
        streets=streets,
        panes={periods[0]: {_SIDE: _LEFT}, periods[1]: {_SIDE: _RIGHT}},
    )


def small_multiples(
    found: Comparison, history: History, periods: list[str], bounds: Bounds | None = None
) -> Map:
    """Map these periods, each in a pane of its own."""
    panes = {period: {_SIDE: _LEFT, PERIOD: period} for period in periods}
    return replace(period_map(found, history, bounds), panes=panes)


def opening_map(found: Comparison, history: History) -> Map:
    """Return the report's map, zoomed to the centre if most routes are there."""
    centre = _centre_bounds(history) if history.kind == "patterns" else None
    if centre is None or centre.span_deg > _bounds(found, history).span_deg / 2:
        return period_map(found, history)
    drawn = period_map(found, history, centre)
    return replace(drawn, caption=f"{drawn.caption} Zoom out for the long routes.")


def base_density(periods: Mapping[str, Mapping[str, Findings]]) -> pd.DataFrame | None:
    """Return a comparison's base map: the density of its largest period's paths, or trip ends."""
    largest_first = sorted(
        (each for found in periods.values() for each in found.values()),
        key=lambda each: -each.summary["counts"]["trips"],
    )
    for found in largest_first:
        if isinstance(found, Patterns):
            return path_density(found.trips.geometry.to_numpy())
    return next(
        (each.frames["density"] for each in largest_first if "density" in each.frames), None
    )


def _centre_bounds(history: History) -> Bounds | None:
    """Return the bounds of the shorter routes, which are too small to see beside long ones."""
    routes = pd.concat(map(history.drawn, history.periods))["geometry"].to_numpy()
    if not len(routes):
        return None
    return Bounds.around(routes[shapely.length(routes) <= 2 * np.median(shapely.length(routes))])


def _streets(found: Comparison, history: History) -> Layer | None:
    if history.kind != "communities" or found.segments is None:
        return None
    shapes = found.segments.geometry.to_numpy()
    shapes = shapely.simplify(shapes, _SIMPLIFIED_DEG, preserve_topology=False)
    return Layer(mark="line", shapes=shapes, colour=STREET, size=0.5, opacity=0.6)


def _bounds(found: Comparison, history: History) -> Bounds:
    groups = pd.concat(map(history.drawn, history.periods))
    if len(groups):
        # Weighted by share, so that a rare route to another city does not set the bounds.
        weights = np.ceil(_FRAMING_STEPS * groups["share"] / groups["share"].max()).astype(int)
        return Bounds.around(np.repeat(groups["geometry"].to_numpy(), weights), 0.02)
    if found.density is None or found.density.empty:
        return Bounds(-1, -1, 1, 1)
    return Bounds.around(shapely.points(found.density[["lon", "lat"]].to_numpy()), 0.02)


def _shapes(history: History, groups: pd.DataFrame) -> Layer:
    lineages = groups["lineage"].to_numpy()
    names = [history.name(*key) for key in zip(groups["period"], lineages, strict=True)]
    return Layer(
        mark="line",
        shapes=groups["geometry"].to_numpy(),
        colour=history.colours[lineages],
        link=history.link,
        groups=lineages,
        facts={
            history.noun.capitalize(): format_column(names, TEXT),
            f"Share of {history.whole}": format_column(groups["share"], "{:.1%}"),
            "Trips": format_column(groups["trips"], COUNT),
        },
    )


def _areas(history: History, groups: pd.DataFrame) -> list[Layer]:
    layer = _shapes(history, groups)
    layer = replace(layer, shapes=shapely.simplify(layer.shapes, _SIMPLIFIED_DEG))
    return [
        replace(layer, mark="area", opacity=0.5),
        replace(layer, colour=INK, size=0.9, opacity=0.8, facts={}),
        _numbers(history, groups, inner_points(layer.shapes)),
    ]


def _routes(history: History, groups: pd.DataFrame, bounds: Bounds) -> list[Layer]:
    """Return the route layers, with the largest on top and one width scale for all periods."""
    if groups.empty:
        return []
    usual = history.groups.groupby("period")["share"].max().median()
    widths = np.clip(5.5 * np.sqrt(groups["share"].to_numpy() / usual), 1, 10)
    lines = maps.offset_routes(groups["geometry"].to_numpy(), widths * bounds.span_deg / _PANE_PX)
    layer = replace(_shapes(history, groups.iloc[::-1]), shapes=lines[::-1], size=widths[::-1])
    spots = maps.badge_points(lines, bounds)
    return [*maps.arrows(layer), _numbers(history, groups, spots)]


def _numbers(history: History, groups: pd.DataFrame, points: Shapes) -> Layer:
    layer = badges(points, groups["lineage"].to_numpy(), history.colours, history.link, {})
    return replace(layer, text=groups["label"].to_numpy().astype(str))
