"""Charts of a comparison: the alluvial diagram, differences against noise, and conformance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from tripshed.comparison.matching import Verdict
from tripshed.core.arrays import Floats
from tripshed.plot.charts import Bars, Diagram, Label, Panels, Patch
from tripshed.plot.history import History, between, event_name, records
from tripshed.plot.style import (
    INK,
    MUTED,
    ORANGE,
    PAPER,
    RULE,
    UNASSIGNED,
    VERMILION,
    shortened,
    text_colour,
)

_WIDTH = 1000.0
_LETTER = 6.4

_TOP, _GAP, _LINE = 26.0, 4.0, 13.0
# With few periods there is room for more groups, and for their names.
_FEW_PERIODS, _MOST_NAMED, _MOST_NUMBERED = 4, 24, 10
_NAME_LETTERS = 20
_FEWEST_BARS, _MOST_BARS = 4, 14
_LEAST_RIBBON = 0.08
_STRONG, _PALE = 0.75, 0.2
_ALONG = np.linspace(0, 1, 15)
_EASED = (1 - np.cos(np.pi * _ALONG)) / 2

_MOST_STEPS, _MOST_EVENTS, _MOST_VALUES_WRITTEN = 40, 9, 12
_PANEL, _ROW, _VERDICT, _PLOT_HEIGHT = 340.0, 18.0, 58.0, 190.0
_PERIODS_SIDE_BY_SIDE, _AXIS = 5, 44.0
_MARGIN_COLOUR = "#e6e9ed"
_TURN = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DOT = 4.2 * np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_FILLS: dict[str, str] = {Verdict.CHANGED: VERMILION, Verdict.UNCLEAR: ORANGE}


def alluvial(history: History) -> Panels:
    """Return the alluvial diagram of the largest groups."""
    named = len(history.periods) <= _FEW_PERIODS
    most = _MOST_NAMED if named else _MOST_NUMBERED
    groups = history.groups[history.groups["label"] <= most]
    across = 2 if len(history.periods) == 2 else 1
    margin = _LETTER * _NAME_LETTERS + 20 if named else 30.0
    x = np.linspace(margin, _WIDTH / across - margin, len(history.periods))
    half = min(9, 0.21 * (x[1] - x[0]))
    bars = _stack(history, groups, _LINE if named else _GAP)
    bars["x"] = bars["period"].map(dict(zip(history.periods, x, strict=True)))
    patches = [
        *(
            each
            for step in pairwise(history.periods)
            for each in _ribbons(history, bars, step, half)
        ),
        *(_bar(history, bar, half) for bar in records(bars)),
    ]
    labels = [
        *_period_labels(history.periods, x, 10),
        *_bar_names(history, bars, half, named=named),
    ]
    caption = (
        f"A bar is a {history.noun}, as tall as its share of {history.whole}, and a ribbon is what "
        "two have in common. Strong ribbons and outlined bars mark changes that exceed the noise; "
        "pale ribbons may cross by chance."
    )
    if len(groups) < len(history.groups):
        caption += f" The {most} largest of each period are shown."
    diagram = Diagram("", _WIDTH / across, bars["bottom"].max() + 4, patches, labels, history.link)
    return Panels(f"How the {history.kind} carry over", caption, [diagram], across)


def alluvial_and_gains(history: History) -> Panels:
    """Return the alluvial diagram and, for two periods, bars of the changes in share."""
    panels = alluvial(history)
    if panels.across == 1 or len(history.events) < _FEWEST_BARS:
        return panels
    events = history.events.head(_MOST_BARS)
    events = events.assign(gain=events["share_after"] - events["share_before"])
    rows = records(events.sort_values("gain", ascending=False, kind="stable"))
    gains = Bars(
        f"Change in the share of {history.whole}, points",
        [event_name(row) for row in rows],
        np.array([100 * row.gain for row in rows]),
        [history.colours[(row.sources or row.targets)[0] * row.changed] for row in rows],
        "{:+.1f}",
    )
    caption = f"{panels.caption} Grey gains and losses are not shown to be change."
    return replace(panels, caption=caption, charts=[*panels.charts, gains])


def against_noise(histories: Sequence[History]) -> Panels:
    """Show each step's difference beside its noise; with one step, that of each event as well."""
    caption = (
        "The dot is how much two periods differ. The dark band is the noise, measured on the "
        "halves of one period, and the pale band is the margin that a change must clear. "
        "A hollow dot is no change."
    )
    most = max(len(history.steps) for history in histories)
    if most > 1:
        caption += " A step has also changed if any one group in it has."
    if most > _MOST_STEPS:
        caption += f" The {_MOST_STEPS} largest differences are shown."
    rows = [_named_rows(history) for history in histories]
    height = _ROW * max(map(len, rows)) + 44
    charts = [
        _differences(history.title, own, height)
        for history, own in zip(histories, rows, strict=True)
    ]
    return Panels("Each difference against the noise", caption, charts, max(len(charts), 2))


def conformance(progress: pd.DataFrame) -> Panels:
    """Show the conformance ratio of each period with its interval."""
    across = 2 if len(progress) <= _PERIODS_SIDE_BY_SIDE else 1
    width = _WIDTH / across
    edges = np.linspace(_AXIS, width, len(progress) + 1)
    x, half = (edges[:-1] + edges[1:]) / 2, min((edges[1] - edges[0]) / 4, 5)
    ticks = _ticks(progress[["conformance", "conformance_high"]])

    def up(share: float) -> float:
        return float(16 + _PLOT_HEIGHT * (1 - share / ticks[-1]))

    patches = [_line([(_AXIS, up(tick)), (width, up(tick))], RULE) for tick in ticks]
    labels = [Label(_AXIS - 6, up(tick), f"{tick:.0%}", "end", MUTED) for tick in ticks]
    labels += _period_labels(list(progress["period"]), x, up(0) + 14)
    measured = progress.assign(x=x).dropna(subset="conformance")
    patches.append(_line([(row.x, up(row.conformance)) for row in records(measured)], MUTED))
    for row in measured.to_dict("records"):
        at, value, verdict = row["x"], row["conformance"], row.get("conformance_verdict")
        low, high = np.nan_to_num([row["conformance_low"], row["conformance_high"]], nan=value)
        tip = f"{row['period']}: {value:.1%}" + f", {verdict}" * isinstance(verdict, str)
        band = _rectangle(at - half, at + half, up(high), up(low))
        patches += [Patch(band, UNASSIGNED, tip=tip), _dot(at, up(value), verdict, tip)]
        if len(progress) <= _MOST_VALUES_WRITTEN:
            labels.append(Label(at, min(up(high), up(value) - 4) - 9, f"{value:.1%}"))
    caption = (
        "The share of the planned cells that lie in their cluster's district, with its 95% "
        "interval. A red dot differs from the one before by more than the noise, and an orange one "
        "may owe that to something other than the city."
    )
    diagram = Diagram("", width, up(0) + 26, patches, labels)
    return Panels("Conformance with the plan", caption, [diagram], across)


def _rectangle(left: float, right: float, top: float, bottom: float) -> Floats:
    """Return the corners of an upright _rectangle."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _period_labels(periods: list[str], x: Floats, y: float) -> list[Label]:
    """Label evenly spaced periods, skipping some if the labels would overlap."""
    names = [shortened(period).removesuffix(" h" * (len(periods) > 16)) for period in periods]
    needed = _LETTER * max(map(len, names)) + 12
    every = math.ceil(needed / (x[1] - x[0]))
    centres = np.clip(x, needed / 2, _WIDTH - needed / 2).tolist()
    return [Label(at, y, name) for at, name in zip(centres, names, strict=True)][::every]


def _stack(history: History, groups: pd.DataFrame, least_slot: float) -> pd.DataFrame:
    """Add each group's bar: its `top`, `height`, and whether it `changed` beyond the noise."""
    place = {lineage: rank for rank, lineage in enumerate(_order(history))}
    bars = groups.assign(place=groups["lineage"].map(place)).sort_values("place")
    room = np.clip(28 * groups["label"].max(), 180, 340)
    bars["height"] = room * bars["share"] / bars.groupby("period")["share"].sum().max()
    slot = (bars["height"] + _GAP).clip(lower=least_slot)
    bars["bottom"] = _TOP + slot.groupby(bars["period"]).cumsum()
    bars["top"] = bars["bottom"] - (slot + bars["height"]) / 2
    changed = history.events[history.events["changed"]]
    marked = {(e.before, each) for e in records(changed) if not e.targets for each in e.sources}
    marked |= {(e.after, each) for e in records(changed) for each in e.targets}
    bars["changed"] = [key in marked for key in zip(bars["period"], bars["lineage"], strict=True)]
    return bars


def _order(history: History) -> list[int]:
    """Put each new lineage under the one that it draws most from, so that few ribbons cross."""
    known = history.overlaps.query(f"0 < source < target and of_target >= {_LEAST_RIBBON}")
    parent = known.sort_values("share", kind="stable").set_index("target")["source"].to_dict()
    order: list[int] = []
    for lineage in sorted(set(history.groups["lineage"])):
        order.insert(order.index(parent[lineage]) + 1 if lineage in parent else len(order), lineage)
    return order


def _ribbons(
    history: History, bars: pd.DataFrame, step: tuple[str, str], half: float
) -> Iterator[Patch]:
    ribbons = between(history.overlaps, *step)
    ribbons = ribbons[ribbons[["of_source", "of_target"]].max(axis=1) >= _LEAST_RIBBON]
    for end, period in zip(("source", "target"), step, strict=True):
        column = bars.loc[bars["period"] == period, ["lineage", "label", "x", "top", "height"]]
        ribbons = ribbons.join(column.set_index("lineage").add_prefix(f"{end}_"), end, "inner")
    ribbons = ribbons.sort_values(["source_top", "target_top"])
    for end in ("source", "target"):
        ribbons[f"{end}_height"] *= ribbons[f"of_{end}"]
        heights = ribbons[f"{end}_height"]
        ribbons[f"{end}_top"] += heights.groupby(ribbons[end]).cumsum() - heights
    events = between(history.events, *step)
    strong = {
        (source, target)
        for event in records(events[events["changed"]])
        for source in event.sources
        for target in event.targets
    }
    for ribbon in records(ribbons):
        yield Patch(
            _band(ribbon, half),
            fill=history.colours[ribbon.source],
            opacity=_STRONG if (ribbon.source, ribbon.target) in strong else _PALE,
            tip=f"{ribbon.of_source:.0%} of {history.noun} {ribbon.source_label} ({step[0]}) makes "
            f"{ribbon.of_target:.0%} of {history.noun} {ribbon.target_label} ({step[1]})",
            group=ribbon.source,
        )


def _band(ribbon: Any, half: float) -> Floats:
    x = np.interp(_ALONG, (0, 1), (ribbon.source_x + half, ribbon.target_x - half))
    top = np.interp(_EASED, (0, 1), (ribbon.source_top, ribbon.target_top))
    bottom = top + np.interp(_EASED, (0, 1), (ribbon.source_height, ribbon.target_height))
    return np.column_stack([np.append(x, x[::-1]), np.append(top, bottom[::-1])])


def _bar(history: History, bar: Any, half: float) -> Patch:
    name = history.name(bar.period, bar.lineage)
    return Patch(
        _rectangle(bar.x - half, bar.x + half, bar.top, bar.top + bar.height),
        fill=history.colours[bar.lineage],
        stroke=INK if bar.changed else "none",
        tip=f"{history.noun.capitalize()} {name}, {bar.period}: {bar.share:.1%} of {history.whole}",
        group=bar.lineage,
    )


def _bar_names(
    history: History, bars: pd.DataFrame, half: float, *, named: bool
) -> Iterator[Label]:
    """Number the bars that have room, and with few periods name the first and last beside them."""
    sides = {history.periods[0]: -1, history.periods[-1]: 1} if named else {}
    for bar in records(bars):
        y = bar.top + bar.height / 2
        if side := sides.get(bar.period):
            name = shortened(history.name(bar.period, bar.lineage), _NAME_LETTERS)
            text = name if name != str(bar.label) else f"{history.noun.capitalize()} {name}"
            yield Label(bar.x + side * (half + 6), y, text, "start" if side > 0 else "end")
        elif bar.height >= _LINE - 2 and 2 * half >= _LETTER * len(str(bar.label)):
            yield Label(bar.x, y, str(bar.label), colour=text_colour(history.colours[bar.lineage]))


def _differences(title: str, rows: pd.DataFrame, height: float) -> Diagram:
    left, right = _LETTER * max(map(len, rows["name"]), default=0) + 12, _PANEL - _VERDICT
    ticks, bottom = _ticks(rows[["difference", "threshold"]]), _ROW * len(rows) + 4

    def at(share: float) -> float:
        return float(left + (right - left) * share / ticks[-1])

    patches = [_line([(at(tick), 0), (at(tick), bottom)], RULE) for tick in ticks]
    labels = [Label(at(tick), bottom + 10, f"{tick:.0%}", colour=MUTED) for tick in ticks]
    for place, row in enumerate(rows.fillna({"noise": 0, "threshold": 0}).to_dict("records")):
        y, verdict = _ROW * (place + 0.5) + 2, row["verdict"]
        tip = f"{row['name']}: {row['difference']:.0%}, against noise of {row['noise']:.0%}"
        patches += [
            Patch(_rectangle(left, at(row["threshold"]), y - 5, y + 5), _MARGIN_COLOUR, tip=tip),
            Patch(_rectangle(left, at(row["noise"]), y - 5, y + 5), UNASSIGNED, tip=tip),
            _dot(at(row["difference"]), y, verdict, tip),
        ]
        labels.append(Label(left - 10, y, row["name"], "end"))
        if verdict in _FILLS:
            labels.append(Label(right + 8, y, verdict, "start"))
    y = bottom + 30
    patches += [
        _dot(44, y, None, ""),
        Patch(_rectangle(132, 146, y - 5, y + 5), UNASSIGNED),
        Patch(_rectangle(200, 214, y - 5, y + 5), _MARGIN_COLOUR),
    ]
    key = (53, "difference"), (151, "noise"), (219, "margin")
    labels += [Label(x, y, meaning, "start", MUTED) for x, meaning in key]
    return Diagram(title, _PANEL, height, patches, labels)


def _named_rows(history: History) -> pd.DataFrame:
    if len(history.steps) == 1:
        events = history.events.head(_MOST_EVENTS)
        names = map(event_name, records(events))
        rows = pd.concat([history.steps, events]).assign(name=["As a whole", *names])
    else:
        rows = history.steps.nlargest(_MOST_STEPS, "difference").sort_index()
        rows["name"] = ("to " + rows["after"]).where(rows["consecutive"], "first to last")
    rows["name"] = [shortened(name, 27) for name in rows["name"]]
    return rows.dropna(subset="difference")


def _ticks(shares: pd.DataFrame) -> Floats:
    """Return up to four round tick values, from 0 to at least the largest share."""
    largest = np.nanmax([0.05, *shares.to_numpy(float).ravel()]) - 1e-9
    step = next(each for each in (0.02, 0.05, 0.1, 0.2, 0.25, 0.5) if 3 * each >= largest)
    return np.asarray(np.arange(np.ceil(largest / step) + 1) * step)


def _dot(x: float, y: float, verdict: Any, tip: str) -> Patch:
    return Patch(np.add(_DOT, (x, y)), _FILLS.get(verdict, PAPER), INK, tip=tip)


def _line(points: Sequence[tuple[float, float]], colour: str) -> Patch:
    """Draw a line as a polygon that goes out and comes back."""
    return Patch(np.array([*points, *reversed(points)]), stroke=colour)
