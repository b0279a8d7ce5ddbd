"""The report's sentences, maps and tables on change over time."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tripshed.comparison.findings import Comparison
from tripshed.comparison.matching import EventKind, Verdict
from tripshed.core.words import counted, listed
from tripshed.plot.change import PERIOD, opening_map
from tripshed.plot.change_charts import against_noise, alluvial_and_gains, conformance
from tripshed.plot.history import History, between, histories, records
from tripshed.plot.privacy import FEWEST_TRIPS, FEWEST_VEHICLES, HIDDEN_END_M
from tripshed.plot.style import COUNT, MISSING, PERCENT
from tripshed.plot.traffic_change import StreetHistory
from tripshed.report import traffic_change
from tripshed.report.blocks import (
    Block,
    Column,
    Heading,
    MapBlock,
    Section,
    Statement,
    TableBlock,
    Trust,
)
from tripshed.report.change_grades import of_change, of_no_change, resting_on

# Independent samples do not agree this closely by chance, however noisy their halves are.
_SLIGHT_DIFFERENCE = 0.1
_SOLID_POINTS, _FAIR_POINTS = 0.04, 0.1

_MOST_EVENTS = 60
_SHARE = "{:.1%}"
_NOISE = (
    Column("difference", "Difference", PERCENT),
    Column("noise", "Noise", PERCENT, "the difference within one period, measured on its halves"),
    Column("threshold", "Threshold", PERCENT, "the least difference that counts as change"),
)
_STEPS = (
    Column("before", "From"),
    Column("after", "To"),
    Column("verdict", "Verdict"),
    *_NOISE,
    Column("changes", "Groups that changed", COUNT),
    Column("reason", "Why unclear"),
)
_PROGRESS = (
    Column("period", "Period"),
    Column("trips", "Trips", COUNT),
    Column("districts", "Districts", COUNT),
    Column("cells", "Cells", COUNT),
    Column("verdict", "Districts since the period before"),
    Column("conformance", "CR", _SHARE, "the conformance ratio with the plan"),
    Column("interval", "95% interval"),
    Column("points", "Change, points", "{:+.1f}"),
    Column("conformance_verdict", "CR since the period before"),
)
_METHOD = (
    "Top-level communities are matched by the segments that they share, and districts by their "
    "cells. A place differs by how little its two groups overlap, and the noise is the most that a "
    "period's halves differ from each other or from their whole. Patterns are extended to the "
    "other period's trips by nearest neighbour, and differ by how the trips of each spread over "
    "them. A group keeps its colour while it lasts, and has the number of its period's own report."
)


def statements(found: Comparison) -> list[Statement]:
    """Say for each analysis whether it changed, and name its greatest change."""
    said = []
    for history in histories(found):
        if history.groups.empty:
            because = "There may be none, or too few trips to find them."
            said.append(Statement(f"No period has any {history.kind}.", Trust.WEAK, because))
            continue
        *steps, overall = records(history.steps)
        first_to_last = _on_step(history, overall)
        said += [_on_steps(history, steps) if steps else first_to_last, *_on_greatest(history)]
        if steps and overall.verdict == Verdict.CHANGED:
            said.append(first_to_last)
        if history.progress is not None and pd.notna(getattr(overall, "conformance_change", None)):
            limit = Trust.WEAK if first_to_last.trust is Trust.WEAK else Trust.SOLID
            of_plan = _resting_on(_on_conformance(history.progress, overall), history, [overall])
            said.append(of_plan.at_most(limit, "But the districts are uncertain."))
    if streets := StreetHistory.of(found):
        said += traffic_change.statements(streets)
    return said


def section(found: Comparison) -> Section:
    """Lay out the verdicts, then each analysis's maps, events and alluvial diagram."""
    each, streets = histories(found), StreetHistory.of(found)
    several = len(each) + bool(streets) > 1
    blocks: list[Block] = [against_noise(each)] if each else []
    for history in each:
        blocks += [Heading(history.title)] * several
        blocks.append(MapBlock(opening_map(found, history), list(_event_tables(history))))
        blocks += [] if history.groups.empty else [alluvial_and_gains(history)]
        blocks += [_step_table(history)] * (len(history.steps) > 1)
        if history.progress is not None:
            blocks += _progress(history.progress)
    omissions, methods = [], [_METHOD] * bool(each)
    if streets:
        blocks += [*[Heading("Traffic")] * several, traffic_change.block(found, streets)]
        methods.append(traffic_change.METHOD)
        omissions.append(f"Streets that fewer than {FEWEST_VEHICLES} vehicles used are withheld.")
    if found.routes is not None:
        omissions.append(
            f"Patterns of under {FEWEST_TRIPS} trips are not mapped. Routes that could be one "
            f"person's stop {HIDDEN_END_M} m or more short of each end, if that leaves any."
        )
    if (found.events.groupby(["analysis", "before", "after"]).size() > _MOST_EVENTS).any():
        omissions.append(f"Each step lists its {_MOST_EVENTS} greatest events.")
    return Section(" ".join(methods), blocks, omissions)


def _resting_on(said: Statement, history: History, steps: list[Any]) -> Statement:
    return resting_on(said, history.kind, history.evidence, steps)


def _on_step(history: History, step: Any) -> Statement:
    span = f"from {step.before} {'to' if step.consecutive else 'through to'} {step.after}"
    events = between(history.events, step.before, step.after)
    if step.verdict == Verdict.UNCLEAR:
        sentence = f"{history.title} may or may not have changed {span}."
        return _resting_on(Statement(sentence, Trust.WEAK, step.reason), history, [step])
    because = f"The periods differ by {_against(step)}."
    if step.verdict == Verdict.WITHIN_NOISE:
        if tally := _tally(events[events["event"] != EventKind.CONTINUED]):
            because += f" On the maps {tally}, which chance could do."
        return _resting_on(_of_no_change(history, span, because, step), history, [step])
    changed = events[events["changed"]]
    ending = f": {_tally(changed)}" if len(changed) else f", but no one {history.noun} stands out"
    because += _but_in_places(history, step)
    said = Statement(f"{history.title} changed {span}{ending}.", _of_step(history, step), because)
    return _resting_on(said, history, [step])


def _on_steps(history: History, steps: list[Any]) -> Statement:
    changed = [step for step in steps if step.verdict == Verdict.CHANGED]
    judged = [step for step in steps if step.verdict != Verdict.UNCLEAR]
    unclear = len(steps) - len(judged)
    span = f"the {len(steps)} steps from {history.periods[0]} to {history.periods[-1]}"
    doubts = f" The table of steps says why {counted(unclear, 'step')} cannot be judged." * (
        unclear > 0
    )
    if not changed:
        if 2 * unclear >= len(steps):
            sentence = f"{history.title} are too noisy to show a change in any of {span}."
            return _resting_on(Statement(sentence, Trust.WEAK, doubts.strip()), history, steps)
        noisiest = max(judged, key=lambda step: step.threshold)
        because = f"In the noisiest step the periods differ by {_against(noisiest)}.{doubts}"
        worst = noisiest._replace(difference=max(step.difference for step in judged))
        span = f"in {len(judged) if unclear else 'any'} of {span}"
        return _resting_on(_of_no_change(history, span, because, worst), history, judged)
    how_many = len(changed) if len(changed) < len(steps) else "each"
    most = max(changed, key=lambda step: step.difference - step.noise)
    sentence = (
        f"{history.title} changed in {how_many} of {span}"
        f"{', most of all' if len(changed) > 1 else ':'} from {most.before} to {most.after}."
    )
    trust = Trust.weakest(_of_step(history, step) for step in changed)
    because = f"Those two differ by {_against(most)}.{_but_in_places(history, most)}{doubts}"
    said = Statement(sentence, _of_step(history, most), because)
    return _resting_on(said.at_most(trust, "But another step is less clear."), history, changed)


def _but_in_places(history: History, changed: Any) -> str:
    if changed.difference > changed.threshold:
        return ""
    return f" That alone would be no change, but some {history.kind} differ far more."


def _on_greatest(history: History) -> Iterator[Statement]:
    for event in records(history.events[history.events["changed"]].head(1)):
        subject, parts = history.subject(event)
        noun = history.kind if event.event == EventKind.MERGED else history.noun
        sentence = f"The greatest change: {noun} {subject} {event.event} {parts}".rstrip()
        if len(history.steps) > 1:
            sentence += f" between {event.before} and {event.after}"
        shares = f"from {event.share_before:.1%} to {event.share_after:.1%} of {history.whole}"
        if history.kind == "patterns":
            sentence += f". Its routes, with the trips near them, went {shares}"
        elif event.event in (EventKind.GREW, EventKind.SHRANK):
            sentence += f", {shares}"
        because = f"There the periods differ by {_against(event)}."
        yield _resting_on(Statement(sentence + ".", _of_change([event]), because), history, [event])


def _on_conformance(progress: pd.DataFrame, step: Any) -> Statement:
    before, after = progress.set_index("period")["conformance"][[step.before, step.after]]
    values = f"from {before:.1%} ({step.before}) to {after:.1%} ({step.after})"
    change, threshold = step.conformance_change, step.conformance_threshold
    if step.conformance_verdict == Verdict.UNCLEAR:
        sentence = f"Conformance with the plan went {values}, which need not be the city's doing."
        return Statement(sentence, Trust.WEAK, step.conformance_reason)
    because = f"Chance alone could move it by {100 * threshold:.1f} percentage points."
    if step.conformance_verdict == Verdict.WITHIN_NOISE:
        sentence = f"Conformance with the plan went {values}, which is within the noise."
        trust = Trust.of(-threshold, fair=-_FAIR_POINTS, solid=-_SOLID_POINTS)
    else:
        sentence = f"Conformance with the plan {'rose' if change > 0 else 'fell'} {values}."
        trust = of_change(abs(change) / threshold)
    return Statement(sentence, trust, because)


def _tally(events: pd.DataFrame) -> str:
    return listed(f"{count} {kind}" for kind, count in events["event"].value_counts().items())


def _against(row: Any) -> str:
    against = f"{row.difference:.0%}, against noise of {row.noise:.0%} within one period"
    return f"{against} and a threshold of {row.threshold:.0%}" if row.threshold > 0 else against


def _of_step(history: History, step: Any) -> Trust:
    """Grade a step that changed, as a whole or in one of its groups."""
    events = between(history.events, step.before, step.after)
    return _of_change([step, *records(events[events["changed"]])])


def _of_change(rows: list[Any]) -> Trust:
    multiple = pd.Series([row.difference / row.threshold for row in rows]).max()
    return of_change(multiple)


def _of_no_change(history: History, span: str, because: str, row: Any) -> Statement:
    trust = of_no_change(row.threshold)
    if trust is Trust.WEAK and row.difference < _SLIGHT_DIFFERENCE:
        return Statement(f"{history.title} barely differ {span}.", Trust.FAIR, because)
    if trust is Trust.WEAK:
        return Statement(f"{history.title} are too noisy to show a change {span}.", trust, because)
    return Statement(f"{history.title} show no change beyond the noise {span}.", trust, because)


def _event_tables(history: History) -> Iterator[TableBlock]:
    """Yield a table of events for each position of the slider."""
    shares = f"of {history.whole}" + " along its routes" * (history.kind == "patterns")
    for step in records(history.steps):
        columns = (
            Column("subject", history.noun.capitalize()),
            Column("event", "What happened"),
            Column("verdict", "Verdict"),
            Column("share_before", step.before, _SHARE, f"the share {shares}"),
            Column("share_after", step.after, _SHARE),
            Column("overlap", "Overlap", PERCENT, "what is in both, over what is in either"),
            *_NOISE,
        )
        events = between(history.events, step.before, step.after).head(_MOST_EVENTS)
        rows = records(events)
        frame = events.assign(
            subject=[history.subject(row)[0] for row in rows],
            event=[f"{row.event} {history.subject(row)[1]}".strip() for row in rows],
            lineage=[(row.sources or row.targets)[0] for row in rows],
        )
        trips = listed(f"{history.trips[period]:,}" for period in (step.before, step.after))
        reason = "" if pd.isna(step.reason) else step.reason
        options = [step.before if step.consecutive else step.after]
        yield TableBlock(
            f"From {step.before} to {step.after}: {step.verdict}",
            frame,
            columns,
            caption=f"The periods have {trips} trips. {reason}",
            link=history.link,
            key="lineage",
            colours=history.colours,
            when={PERIOD: options} if len(history.steps) > 1 else {},
        )


def _step_table(history: History) -> TableBlock:
    frame = history.steps.dropna(axis=1, how="all")
    return TableBlock(f"Every step of the {history.kind}", frame, _STEPS, folded=True)


def _progress(progress: pd.DataFrame) -> list[Block]:
    title = "Districts by period"
    if "conformance" not in progress:
        return [TableBlock(title, progress, _PROGRESS)]
    ends = zip(progress["conformance_low"], progress["conformance_high"], strict=True)
    frame = progress.assign(
        interval=[f"{low:.1%} to {high:.1%}" if pd.notna(low) else MISSING for low, high in ends],
        points=100 * progress["conformance"].diff(),
    )
    reasons = " ".join(progress.get("conformance_reason", pd.Series()).dropna().unique())
    caption = f"Where the change in CR is unclear: {reasons}" * bool(reasons)
    return [conformance(progress), TableBlock(title, frame, _PROGRESS, caption)]
