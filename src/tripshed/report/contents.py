"""The chapter of the report for each kind of findings."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tripshed.core.findings import Findings
from tripshed.figures.public import public
from tripshed.report.blocks import Section, Statement
from tripshed.report.sections import change, communities, districts, patterns
from tripshed.report.statements import change as on_change
from tripshed.report.statements import communities as on_communities
from tripshed.report.statements import districts as on_districts
from tripshed.report.statements import patterns as on_patterns


class Chapter(NamedTuple):
    """A title, the question under it, the findings in sentences, and their maps and tables."""

    title: str
    question: str
    statements: Callable[[Any], list[Statement]]
    section: Callable[[Any], Section]


CHAPTERS = {
    "communities": Chapter(
        "Communities",
        "Which connected parts of the road network keep their trips to themselves?",
        on_communities.statements,
        communities.section,
    ),
    "patterns": Chapter(
        "Travel patterns",
        "Which routes do people take, when, and in which direction?",
        on_patterns.statements,
        patterns.section,
    ),
    "districts": Chapter(
        "Districts",
        "Where does daily life cluster, which needs does each cluster meet, "
        "and does that match the plan?",
        on_districts.statements,
        districts.section,
    ),
    "comparison": Chapter(
        "Change over time",
        "What changed from one period to the next, and is it more than chance?",
        on_change.statements,
        change.section,
    ),
}


def analyses(findings: Findings, parts: Mapping[str, Findings]) -> list[Findings]:
    """Return what gets a chapter, made public: the parts of a run, or else the findings."""
    return [public(each) for each in (parts.values() if findings.kind == "run" else [findings])]
