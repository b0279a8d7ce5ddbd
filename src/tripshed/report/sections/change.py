"""Change over time, in maps and tables."""

from collections.abc import Iterator

import pandas as pd

from tripshed.change.findings import Comparison
from tripshed.core.words import listed
from tripshed.figures.change.alluvial import alluvial_and_gains
from tripshed.figures.change.history import History, between, histories, records
from tripshed.figures.change.maps import PERIOD, opening_map
from tripshed.figures.change.noise import against_noise, conformance
from tripshed.figures.elements.privacy import FEWEST_TRIPS, HIDDEN_END_M
from tripshed.figures.elements.words import COUNT, MISSING, PERCENT
from tripshed.report.blocks import Atlas, Block, Column, Heading, Section, Table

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


def section(found: Comparison) -> Section:
    """Lay out the verdicts, then each analysis's maps, events and alluvial diagram."""
    each = histories(found)
    blocks: list[Block] = [against_noise(each)]
    for history in each:
        blocks += [Heading(history.title)] * (len(each) > 1)
        blocks.append(Atlas(opening_map(found, history), list(_event_tables(history))))
        blocks += [] if history.groups.empty else [alluvial_and_gains(history)]
        blocks += [_step_table(history)] * (len(history.steps) > 1)
        if history.progress is not None:
            blocks += _progress(history.progress)
    thinned = []
    if found.routes is not None:
        thinned.append(
            f"Patterns of under {FEWEST_TRIPS} trips are not mapped. Routes that could be one "
            f"person's stop {HIDDEN_END_M} m or more short of each end, if that leaves any."
        )
    if (found.events.groupby(["analysis", "before", "after"]).size() > _MOST_EVENTS).any():
        thinned.append(f"Each step lists its {_MOST_EVENTS} greatest events.")
    return Section(_METHOD, blocks, thinned)


def _event_tables(history: History) -> Iterator[Table]:
    """Give each position of the slider the step between its two maps."""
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
        yield Table(
            f"From {step.before} to {step.after}: {step.verdict}",
            frame,
            columns,
            caption=f"The periods have {trips} trips. {reason}",
            link=history.link,
            key="lineage",
            colours=history.colours,
            when={PERIOD: options} if len(history.steps) > 1 else {},
        )


def _step_table(history: History) -> Table:
    frame = history.steps.dropna(axis=1, how="all")
    return Table(f"Every step of the {history.kind}", frame, _STEPS, folded=True)


def _progress(progress: pd.DataFrame) -> list[Block]:
    title = "Districts by period"
    if "conformance" not in progress:
        return [Table(title, progress, _PROGRESS)]
    ends = zip(progress["conformance_low"], progress["conformance_high"], strict=True)
    frame = progress.assign(
        interval=[f"{low:.1%} to {high:.1%}" if pd.notna(low) else MISSING for low, high in ends],
        points=100 * progress["conformance"].diff(),
    )
    reasons = " ".join(progress.get("conformance_reason", pd.Series()).dropna().unique())
    caption = f"Where the change in CR is unclear: {reasons}" * bool(reasons)
    return [conformance(progress), Table(title, frame, _PROGRESS, caption)]
