"""Findings against their noise: a dot for what was found, on a band for what chance gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tripshed.change.verdicts import Verdict
from tripshed.core.arrays import Floats
from tripshed.figures.change_alluvial import WIDTH, period_names, rectangle
from tripshed.figures.change_history import History, records
from tripshed.figures.charts import Note, Panels, Patch, Sketch
from tripshed.figures.palette import INK, MUTED, ORANGE, PAPER, RULE, UNASSIGNED, VERMILION
from tripshed.figures.words import shortened

_MOST_STEPS, _MOST_EVENTS, _MOST_VALUES_WRITTEN = 40, 9, 24
_PANEL, _ROW, _LETTER, _VERDICT, _PLOT_HEIGHT = 380.0, 19.0, 6.2, 84.0, 200.0
_MARGIN_COLOUR = "#e6e9ed"
_TURN = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DOT = 4.2 * np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_FILLS: dict[str, str] = {Verdict.CHANGED: VERMILION, Verdict.UNCLEAR: ORANGE}


def against_noise(histories: Sequence[History]) -> Panels:
    """Show each step's difference beside its noise; with one step, that of each event as well."""
    caption = (
        "The dot is how much two periods differ. The dark band is the noise, measured on the "
        "halves of one period, and the pale band is the margin that a change must clear."
    )
    most = max(len(history.steps) for history in histories)
    if most > 1:
        caption += " A step has also changed if any one group in it has."
    if most > _MOST_STEPS:
        caption += f" The {_MOST_STEPS} largest differences are shown."
    charts = [_differences(history) for history in histories]
    return Panels("Each difference against the noise", caption, charts, max(len(charts), 2))


def conformance(progress: pd.DataFrame) -> Panels:
    """Show the conformance ratio of each period with its interval."""
    margin = max(70, WIDTH / (2 * len(progress)))
    x = np.linspace(margin + 20, WIDTH - margin, len(progress))
    ticks, half = _ticks(progress.filter(["conformance", "conformance_high"])), (x[1] - x[0]) / 6

    def up(share: float) -> float:
        return float(16 + _PLOT_HEIGHT * (1 - share / ticks[-1]))

    patches = [Patch(rectangle(44, WIDTH, up(tick) - 0.4, up(tick) + 0.4), RULE) for tick in ticks]
    notes = [Note(38, up(tick), f"{tick:.0%}", "end", MUTED) for tick in ticks]
    notes += period_names(list(progress["period"]), x, up(0) + 14)
    for row in progress.assign(x=x).dropna(subset="conformance").to_dict("records"):
        at, value, verdict = row["x"], row["conformance"], row.get("conformance_verdict")
        low, high = np.nan_to_num([row["conformance_low"], row["conformance_high"]], nan=value)
        tip = f"{row['period']}: {value:.1%}" + f", {verdict}" * isinstance(verdict, str)
        band = rectangle(at - min(half, 5), at + min(half, 5), up(high), up(low))
        patches += [Patch(band, UNASSIGNED, tip=tip), _dot(at, up(value), verdict, tip)]
        if len(progress) <= _MOST_VALUES_WRITTEN:
            notes.append(Note(at, min(up(high), up(value) - 4) - 9, f"{value:.1%}"))
    caption = (
        "The share of the planned cells that lie in their cluster's district, with its 95% "
        "interval. A red dot differs from the one before by more than the noise, and an orange one "
        "may owe that to something other than the city."
    )
    sketch = Sketch("", WIDTH, up(0) + 26, patches, notes)
    return Panels("Conformance with the plan", caption, [sketch], across=1)


def _differences(history: History) -> Sketch:
    rows = _named_rows(history).dropna(subset="difference")
    left, right = _LETTER * max(map(len, rows["name"]), default=0) + 12, _PANEL - _VERDICT
    ticks, bottom = _ticks(rows[["difference", "threshold"]]), _ROW * len(rows) + 4

    def at(share: float) -> float:
        return float(left + (right - left) * share / ticks[-1])

    patches = [Patch(rectangle(at(tick) - 0.4, at(tick) + 0.4, 0, bottom), RULE) for tick in ticks]
    notes = [Note(at(tick), bottom + 10, f"{tick:.0%}", colour=MUTED) for tick in ticks]
    for place, row in enumerate(rows.fillna({"noise": 0, "threshold": 0}).to_dict("records")):
        y, verdict = _ROW * (place + 0.5) + 2, row["verdict"]
        tip = f"{row['name']}: {row['difference']:.0%}, against noise of {row['noise']:.0%}"
        patches += [
            Patch(rectangle(left, at(row["threshold"]), y - 5, y + 5), _MARGIN_COLOUR, tip=tip),
            Patch(rectangle(left, at(row["noise"]), y - 5, y + 5), UNASSIGNED, tip=tip),
            _dot(at(row["difference"]), y, verdict, tip),
        ]
        notes += [
            Note(left - 10, y, row["name"], "end"),
            Note(right + 10, y, verdict, "start", INK if verdict == Verdict.CHANGED else MUTED),
        ]
    return Sketch(history.title, _PANEL, bottom + 20, patches, notes)


def _named_rows(history: History) -> pd.DataFrame:
    if len(history.steps) == 1:
        events = history.events.head(_MOST_EVENTS)
        names = [
            f"No. {', '.join(map(str, event.sources or event.targets))} {event.event}"
            for event in records(events)
        ]
        rows = pd.concat([history.steps, events]).assign(name=["As a whole", *names])
    else:
        rows = history.steps.nlargest(_MOST_STEPS, "difference").sort_index()
        rows["name"] = ("to " + rows["after"]).where(rows["consecutive"], "first to last")
    return rows.assign(name=[shortened(name, 27) for name in rows["name"]])


def _ticks(shares: pd.DataFrame) -> Floats:
    """Return up to five round shares, from 0 to past the largest."""
    largest = np.nanmax([0.05, *shares.to_numpy(float).ravel()]) - 1e-9
    step = next(each for each in (0.02, 0.05, 0.1, 0.2, 0.25) if 4 * each >= largest)
    return np.asarray(np.arange(np.ceil(largest / step) + 1) * step)


def _dot(x: float, y: float, verdict: Any, tip: str) -> Patch:
    return Patch(np.add(_DOT, (x, y)), _FILLS.get(verdict, PAPER), INK, tip=tip)
