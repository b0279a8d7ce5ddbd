"""Each kind of findings has a module that words it. This finds that module."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Protocol, cast

from tripshed.core.findings import Findings
from tripshed.figures.catalogue import MODULES
from tripshed.report.blocks import Section, Statement


class Chapter(Protocol):
    """What such a module holds."""

    TITLE: str
    QUESTION: str

    def statements(self, found: Any) -> list[Statement]:
        """Word the findings, the main one first. A result's repr calls this, so it is quick."""

    def section(self, found: Any) -> Section:
        """Lay out the maps, charts and tables."""


def chapter(kind: str) -> Chapter:
    """Return the module for a kind of findings."""
    return cast(Chapter, import_module(f"tripshed.report.{MODULES[kind]}"))


def analyses(findings: Findings, parts: Mapping[str, Findings]) -> list[Findings]:
    """Return what gets a section: the parts of a run, or else the findings themselves."""
    return list(parts.values()) if findings.kind == "run" else [findings]
