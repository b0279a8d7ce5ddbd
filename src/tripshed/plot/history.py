"""The rows of one analysis in a comparison, prepared for figures and tables."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from tripshed.comparison.findings import Comparison
from tripshed.comparison.matching import SLIVER, EventKind, Verdict
from tripshed.core.words import listed
from tripshed.plot.style import UNASSIGNED, Texts, colours_apart, shortened, touching

# Each analysis's title, its word for a group, and what the shares of its groups are shares of.
_WORDS = {
    "communities": ("Communities", "community", "the network"),
    "patterns": ("Travel patterns", "pattern", "the trips"),
    "districts": ("Districts", "district", "the cells"),
}
_PROMINENT = 5
_HOURS = re.compile(r"^([01]\d|2[0-3])-([01]\d|2[0-4])$")


@dataclass(frozen=True, eq=False)
class History:
    """The tables of one analysis in a comparison, with a colour for each lineage.

    Each group is shown with the label that it has in its own period's result.

    Attributes:
        trips: The trips of each period, in order. Period names are formatted for display.
        evidence: The grade of each period's own groups, NaN where it was not stored.
        overlaps: With lineages as `source` and `target`.
        events: With tuples of lineages as `sources` and `targets`, and their labels as
            `numbers`. Events that `changed` come first, the largest first.
        progress: For districts only.
    """

    kind: str
    title: str
    noun: str
    whole: str
    trips: dict[str, int]
    evidence: dict[str, Any]
    groups: pd.DataFrame
    steps: pd.DataFrame
    overlaps: pd.DataFrame
    events: pd.DataFrame
    progress: pd.DataFrame | None

    @classmethod
    def of(cls, found: Comparison, kind: str) -> Self:
        """Select the rows of one analysis."""
        shapes = found.routes if kind == "patterns" else found.areas
        shapes = found.groups.assign(geometry=None) if shapes is None else shapes
        periods, groups, steps, overlaps, events = (
            readable(table[table["analysis"] == kind])
            for table in (found.periods, shapes, found.steps, found.overlaps, found.events)
        )
        lineage = groups.set_index(["period", "label"])["lineage"].to_dict()
        events["numbers"] = events["sources"].where(events["sources"] != "", events["targets"])
        for end, period in (("source", "before"), ("target", "after")):
            overlaps[end] = [lineage.get(key, 0) for key in records(overlaps[[period, end]])]
            events[f"{end}s"] = [
                tuple(lineage[name, int(label)] for label in labels.split())
                for name, labels in records(events[[period, f"{end}s"]])
            ]
        moved = events["difference"] * events[["share_before", "share_after"]].max(axis=1)
        events = events.assign(changed=events["verdict"] == Verdict.CHANGED, moved=moved)
        events = events.sort_values(["changed", "moved"], ascending=False, kind="stable")
        trips = dict(records(periods[["period", "trips"]]))
        progress = found.progress if kind == "districts" else None
        progress = None if progress is None else readable(progress)
        evidence = dict(records(periods[["period", "evidence"]])) if "evidence" in periods else {}
        return cls(kind, *_WORDS[kind], trips, evidence, groups, steps, overlaps, events, progress)

    @property
    def periods(self) -> list[str]:
        """The names of the periods, in order."""
        return list(self.trips)

    @property
    def link(self) -> str:
        """The name under which its map, diagram and tables share their lineages."""
        return f"change-{self.kind}"

    @cached_property
    def colours(self) -> Texts:
        """The colour of each lineage. Lineages that touch or overlap differ where possible.

        Colours are assigned in order of total share.
        """
        by_size = self.groups.groupby("lineage")["share"].sum().sort_values(ascending=False).index
        traded = self.overlaps.query(f"source > 0 and target > 0 and overlap >= {SLIVER}")
        pairs = records(traded[["source", "target"]])
        for _, groups in self.groups.groupby("period"):
            lineages = groups["lineage"].tolist()
            pairs += combinations(lineages[:_PROMINENT], 2)
            for one, others in zip(lineages, touching(groups["geometry"].to_numpy()), strict=True):
                pairs += [(one, lineages[other]) for other in others]
        turn = {lineage: place for place, lineage in enumerate(by_size)}
        # Pairs are repeated for each period, so that an unavoidable clash goes to the rarest pair.
        neighbours: list[list[int]] = [[] for _ in turn]
        for one, other in pairs:
            neighbours[turn[one]].append(turn[other])
            neighbours[turn[other]].append(turn[one])
        return np.append(UNASSIGNED, colours_apart(neighbours)[np.argsort(by_size)])

    def drawn(self, period: str) -> pd.DataFrame:
        """Return the groups of a period that have a shape."""
        return self.groups[self.groups["period"] == period].dropna(subset="geometry")

    def number(self, period: str, lineage: int) -> int:
        """Return a group's label in its period."""
        return int(self._groups[period, lineage].label)

    def name(self, period: str, lineage: int) -> str:
        """Write "3" or "3 (Mission)"."""
        group = self._groups[period, lineage]
        return f"{group.label} ({shortened(group.name)})" if group.name else str(group.label)

    def subject(self, event: Any) -> tuple[str, str]:
        """Return the names of an event's groups, and a phrase such as "into 2 and 3"."""
        sources = [self.number(event.before, each) for each in event.sources]
        targets = [self.number(event.after, each) for each in event.targets]
        if len(sources) > 1:
            return listed(sources), f"into {self.name(event.after, event.targets[0])}"
        if not (sources and targets):
            period = event.before if sources else event.after
            name = self.name(period, (event.sources or event.targets)[0])
            plain = {EventKind.VANISHED: "", EventKind.APPEARED: f"in {period}"}
            return name, plain.get(event.event, f"(a {self.noun} only in {period})")
        name = self.name(event.before, event.sources[0])
        if len(targets) > 1:
            return name, f"into {listed(targets)}"
        return (
            name,
            f"(no. {targets[0]} in {event.after})" if targets != sources else "",
        )

    @cached_property
    def _groups(self) -> dict[tuple[str, int], Any]:
        return {(group.period, group.lineage): group for group in records(self.groups)}


def histories(found: Comparison) -> list[History]:
    """Return the history of each analysis with groups that was compared."""
    kinds = found.periods["analysis"].unique()
    return [History.of(found, kind) for kind in kinds if kind in _WORDS]


def between(table: pd.DataFrame, before: str, after: str) -> pd.DataFrame:
    """Return the rows of one step."""
    return table[(table["before"] == before) & (table["after"] == after)]


def event_name(event: Any) -> str:
    """Write "No. 2 split" or "No. 5, 7 merged"."""
    return f"No. {event.numbers.replace(' ', ', ')}{' (later)' * (not event.sources)} {event.event}"


def records(table: pd.DataFrame) -> list[Any]:
    """Return the rows, with their columns as attributes."""
    return list(table.itertuples(index=False))


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Format period names for display: `07-09` as hours, and `A_to_B` as a range."""
    columns = table.columns.intersection(["period", "before", "after"])
    return pd.DataFrame(table).assign(
        **{
            name: table[name].str.replace(_HOURS, r"\1–\2 h", regex=True).str.replace("_to_", "…")
            for name in columns
        }
    )
