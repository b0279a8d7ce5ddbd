"""What a result says at a glance: the head of the report, and all of a summary."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tripshed.core.findings import Findings
from tripshed.core.words import counted, listed
from tripshed.report.blocks import Statement
from tripshed.report.chapters import analyses, chapter
from tripshed.trips.trips import Trips


class Topic(NamedTuple):
    """The statements of one analysis, and its notes."""

    kind: str
    title: str
    statements: list[Statement]
    notes: list[str]


class Overview(NamedTuple):
    """A title, a line on the trips, the findings, and why any analysis was `skipped`, by title."""

    title: str
    basis: str
    topics: list[Topic]
    skipped: dict[str, str]


def overview(findings: Findings, parts: Mapping[str, Findings]) -> Overview:
    """Word the findings of a result and of its parts."""
    topics = [
        Topic(
            found.kind,
            chapter(found.kind).TITLE,
            chapter(found.kind).statements(found),
            found.summary.get("notes", []),
        )
        for found in analyses(findings, parts)
    ]
    title = listed(topic.title.lower() for topic in topics) or "taxi trips"
    skipped = findings.summary.get("skipped", {})
    return Overview(
        title.capitalize(),
        _basis(findings),
        topics,
        {chapter(kind).TITLE: reason for kind, reason in skipped.items()},
    )


def selection_in_words(selection: Mapping[str, Any]) -> str:
    """Write the conditions of one selection: "days weekday, hours 7-9"."""
    conditions = (name for name in selection if name not in ("before", "after"))
    return ", ".join(f"{name} {selection[name]}" for name in conditions)


def _basis(findings: Findings) -> str:
    read = findings.summary.get("inputs", {}).get("trips", {})
    trips = getattr(findings, "trips", None)
    count = findings.summary.get("counts", {}).get("trips")
    if isinstance(trips, Trips):
        count = trips.counts.sum()
    if count is None:
        return ""
    text = f"From {counted(count, 'taxi trip')}"
    selections = read.get("selections", [])
    # The vehicles were counted before any selection.
    if read.get("vehicles") and not selections:
        text += f" by {counted(read['vehicles'], 'vehicle')}"
    if isinstance(trips, Trips) and (dates := trips.dates()).notna().any():
        days = dict.fromkeys(f"{day.day} {day:%B %Y}" for day in (dates.min(), dates.max()))
        text += f", {' to '.join(days)}"
    if selections:
        text += f" ({'; '.join(map(selection_in_words, selections))})"
    return text + "."
