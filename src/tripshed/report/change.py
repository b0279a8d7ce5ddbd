"""The report's maps, tables and charts on a comparison."""

from collections.abc import Iterator

import pandas as pd

from tripshed.comparison.findings import Comparison
from tripshed.plot.change import event_colours, step_map
from tripshed.plot.change_charts import against_noise, alluvial, conformance, gains
from tripshed.plot.history import STEP, History, between, histories, records, step_name
from tripshed.plot.privacy import FEWEST_TRIPS, FEWEST_VEHICLES, HIDDEN_END_M
from tripshed.plot.style import COUNT, MISSING, PERCENT
from tripshed.plot.traffic_change import StreetHistory
from tripshed.plot.wording import capitalised
from tripshed.report import traffic_change
from tripshed.report.blocks import Block, Column, Folded, Heading, MapBlock, Section, TableBlock

_MOST_EVENTS = 40
_METHODS = {
    "communities": "Communities are matched by the road segments or zones that they share.",
    "patterns": "A pattern is the same set of routes throughout, and is compared by its share of "
    "the trips, against what chance gives with that many trips.",
    "districts": "Districts are matched by the cells that they share.",
}
_OF_AREAS = (
    "A place differs by how little its two groups overlap, and the noise is the most that two "
    "random halves of the same trips differ from each other or from their whole."
)


def section(found: Comparison) -> Section:
    """Lay out each analysis's map, events and charts, and then the tests behind the verdicts."""
    each, streets = histories(found), StreetHistory.of(found)
    several = len(each) + bool(streets) > 1
    blocks: list[Block] = []
    for history in each:
        blocks += [*[Heading(history.title)] * several, *_blocks(found, history)]
    methods, omissions = [_METHODS[history.kind] for history in each], []
    methods += [_OF_AREAS] * (found.areas is not None)
    if streets:
        blocks += [*[Heading("Traffic")] * several, traffic_change.block(found, streets)]
        methods.append(traffic_change.METHOD)
        omissions.append(f"Streets that fewer than {FEWEST_VEHICLES} vehicles used are withheld.")
    if each:
        blocks.append(Folded("Each difference against the noise", [against_noise(each)]))
    if found.routes is not None:
        omissions.append(
            f"A share of under {FEWEST_TRIPS} trips is withheld. Routes that could be one person's "
            f"have no name, and stop {HIDDEN_END_M} m or more short of each end."
        )
    return Section(" ".join(methods), blocks, omissions)


def _blocks(found: Comparison, history: History) -> Iterator[Block]:
    yield MapBlock(step_map(found, history), list(_event_tables(history)))
    several = len(history.steps) > 1
    if several:
        yield _step_table(history)
    if len(history.events):
        yield alluvial(history) if several or history.kind != "patterns" else gains(history)
    if history.progress is not None and "conformance" in history.progress:
        yield conformance(history.progress, history.words)
        yield _conformance_table(history, history.progress)


def _event_tables(history: History) -> Iterator[TableBlock]:
    """Yield a table of events for each position of the slider."""
    words, colours = history.words, event_colours(history)
    for step in records(history.steps):
        columns = (
            Column("subject", history.noun.capitalize()),
            Column("verdict", "Verdict"),
            Column("event", "What happened"),
            Column("share_before", step.before, history.form),
            Column("share_after", step.after, history.form),
        )
        events = between(history.events, step.before, step.after)
        listed = events.head(_MOST_EVENTS)
        told = [history.told(event) for event in records(listed)]
        frame = listed.assign(
            subject=[capitalised(subject) for subject, _ in told],
            event=[happened for _, happened in told],
            verdict=listed["verdict"].map(words.verdict),
        )
        caption = (
            f"Figures are shares of {history.whole}. They rest on {history.trips[step.before]:,} "
            f"trips ({step.before}) and {history.trips[step.after]:,} ({step.after})."
        )
        if len(listed) < len(events):
            caption += f" Of {len(events):,} rows, the {_MOST_EVENTS} greatest are listed."
        yield TableBlock(
            f"{words.opening(step)}: {words.verdict(step.verdict)}",
            frame,
            columns,
            caption=caption if pd.isna(step.reason) else f"{step.reason} {caption}",
            link=history.link,
            key="number",
            colours=colours,
            when={STEP: [step_name(step)]},
        )


def _step_table(history: History) -> TableBlock:
    words, steps = history.words, records(history.steps)
    columns = (
        Column("step", words.step.capitalize()),
        Column("verdict", "Verdict"),
        Column("changes", f"Rows that {words.changed}", COUNT),
        Column("difference", "Difference", PERCENT),
        Column("noise", "Noise", PERCENT, "the difference that chance alone gives"),
        Column("threshold", "Threshold", PERCENT, "the least difference that counts"),
        Column("reason", "Why unclear"),
    )
    frame = history.steps.assign(
        step=[step_name(step) for step in steps],
        verdict=history.steps["verdict"].map(words.verdict),
        changes=[between(history.events, s.before, s.after)["changed"].sum() for s in steps],
    )
    return TableBlock(f"Every {words.step}", frame.dropna(axis=1, how="all"), columns)


def _conformance_table(history: History, progress: pd.DataFrame) -> TableBlock:
    words = history.words
    columns = (
        Column("period", words.period.capitalize()),
        Column("conformance", "Conformance", "{:.1%}"),
        Column("conformance_verdict", "Against the row above"),
        Column("interval", "95% interval"),
        Column("districts", "Districts", COUNT),
        Column("trips", "Trips", COUNT),
    )
    ends = zip(progress["conformance_low"], progress["conformance_high"], strict=True)
    judged = progress.reindex(columns=["conformance_verdict", "conformance_reason"])
    frame = progress.assign(
        interval=[f"{low:.1%} to {high:.1%}" if pd.notna(low) else MISSING for low, high in ends],
        conformance_verdict=judged["conformance_verdict"].astype("str").map(words.verdict),
    )
    reasons = " ".join(judged["conformance_reason"].dropna().unique())
    caption = f"Where it is unclear: {reasons}" * bool(reasons)
    return TableBlock(f"Conformance by {words.period}", frame, columns, caption)
