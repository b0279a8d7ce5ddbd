"""Matching the groups of one period to those of the next, and judging each change against noise."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import count
from typing import Any, Generic, NamedTuple, TypeVar

import geopandas as gpd
import numpy as np
import pandas as pd

from tripshed.core.arrays import Bools, Floats, ratio
from tripshed.core.findings import Findings

# Two groups are the same one if they overlap this much, or if one lies mostly in the other and is
# more than a sliver of it.
SAME_OVERLAP = 0.25
MOSTLY = 0.5
SLIVER = 0.1
GROWTH = 1.25
# A group without a match has come or gone only if its share has changed this many times over.
COLLAPSE = 4


class Kind(StrEnum):
    """What can happen to a group. It has `SHIFTED` if it kept its size but not its place."""

    CONTINUED = "continued"
    SHIFTED = "shifted"
    GREW = "grew"
    SHRANK = "shrank"
    SPLIT = "split"
    MERGED = "merged"
    APPEARED = "appeared"
    VANISHED = "vanished"


class Event(NamedTuple):
    """What happened to the labels `sources` of the earlier period and `targets` of the later."""

    kind: Kind
    sources: tuple[int, ...]
    targets: tuple[int, ...]


@dataclass(frozen=True)
class Overlaps:
    """The share of the whole under each label before (rows) and after (columns); 0 is no group."""

    shared: Floats

    @cached_property
    def of_source(self) -> Floats:
        """The share of each earlier group that lies in each later one."""
        return ratio(self.shared, self.shared.sum(axis=1, keepdims=True), of_nothing=0)

    @cached_property
    def of_target(self) -> Floats:
        """The share of each later group that lies in each earlier one."""
        return ratio(self.shared, self.shared.sum(axis=0), of_nothing=0)

    @cached_property
    def jaccard(self) -> Floats:
        """What two groups share, over what either covers."""
        both = self.shared.sum(axis=1, keepdims=True) + self.shared.sum(axis=0)
        return ratio(self.shared, both - self.shared, of_nothing=0)

    def region(self, event: Event) -> Bools:
        """Mark the pairs of labels that an event touches."""
        touched = np.zeros(self.shared.shape, bool)
        touched[list(event.sources)] = touched[:, list(event.targets)] = True
        return touched

    def overlap(self, event: Event) -> float:
        """Return the Jaccard index of an event's sources and targets, each taken together."""
        common = self.shared[list(event.sources)][:, list(event.targets)].sum()
        return float(common and common / self.shared[self.region(event)].sum())

    def candidates(self) -> list[tuple[int, int]]:
        """Return the pairs that could be one group, the best first."""
        nested = (np.maximum(self.of_source, self.of_target) > MOSTLY) & (self.jaccard >= SLIVER)
        pairs = np.argwhere((nested | (self.jaccard >= SAME_OVERLAP))[1:, 1:]) + 1
        order = np.argsort(-self.jaccard[*pairs.T], kind="stable")
        return [(source, target) for source, target in pairs[order].tolist()]

    def matches(self) -> dict[int, int]:
        """Pair groups one to one, and return the target of each source that has one."""
        matched: dict[int, int] = {}
        for source, target in self.candidates():
            if source not in matched and target not in matched.values():
                matched[source] = target
        return matched

    def events(self) -> list[Event]:
        """Account for every group of both periods. Pairs of any size are `CONTINUED`."""
        splits = _divisions(self.of_source, self.of_target)
        mergers = _divisions(self.of_target.T, self.of_source.T)
        events = [Event(Kind.SPLIT, (whole,), parts) for whole, parts in splits]
        events += [Event(Kind.MERGED, parts, (whole,)) for whole, parts in mergers]
        told = {(s, t) for event in events for s in event.sources for t in event.targets}
        pairs = sorted(self.matches().items() - told)
        events += [Event(Kind.CONTINUED, (source,), (target,)) for source, target in pairs]
        sources, targets = (set(range(1, size)) for size in self.shared.shape)
        sources = sources.difference(*(event.sources for event in events))
        targets = targets.difference(*(event.targets for event in events))
        events += [Event(Kind.VANISHED, (source,), ()) for source in sorted(sources)]
        return events + [Event(Kind.APPEARED, (), (target,)) for target in sorted(targets)]


def resized(event: Event, before: float, after: float) -> Event:
    """Name an event by the shares before and after.

    A pattern can lack a match though its routes are as busy as ever, and then it has not vanished.
    """
    gone, come = COLLAPSE * after <= before, COLLAPSE * before <= after
    if (event.kind is Kind.VANISHED and not gone) or (event.kind is Kind.APPEARED and not come):
        event = event._replace(kind=Kind.CONTINUED)
    if event.kind is Kind.CONTINUED and max(before, after) > GROWTH * min(before, after):
        return event._replace(kind=Kind.GREW if after > before else Kind.SHRANK)
    return event


def _divisions(of_whole: Floats, of_part: Floats) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yield each row that holds most of two columns or more, with those columns."""
    inside = (of_part > MOSTLY) & (of_whole >= SLIVER)
    for whole in range(1, len(inside)):
        parts = np.flatnonzero(inside[whole, 1:]) + 1
        if len(parts) > 1:
            yield whole, tuple(parts.tolist())


class Verdict(StrEnum):
    """`UNCLEAR` is a difference that may come from something other than the city."""

    CHANGED = "changed"
    UNCLEAR = "unclear"
    WITHIN_NOISE = "within noise"

    @classmethod
    def strongest(cls, verdicts: Iterable[str]) -> "Verdict":
        """Return the verdict on a whole, given those on its parts."""
        given = set(verdicts)
        return next(verdict for verdict in cls if verdict in given)

    def reason(self, doubt: str | None) -> str | None:
        """Return what made this verdict unclear, if it is."""
        if self is not Verdict.UNCLEAR:
            return None
        return doubt or "The noise is too great, or the trips too few, for any change to show."


class Evidence(NamedTuple):
    """A difference between periods, that between halves of one, and the most that is no change.

    `threshold` is NaN where the noise is unknown, or so great that nothing could exceed it.
    """

    difference: float
    noise: float
    threshold: float

    def verdict(self, doubt: str | None) -> Verdict:
        """Judge the difference. A doubt is a reason why it might not come from the city."""
        if self.difference <= self.threshold:
            return Verdict.WITHIN_NOISE
        exceeds = self.difference > self.threshold
        return Verdict.CHANGED if exceeds and not doubt else Verdict.UNCLEAR


F = TypeVar("F", bound=Findings)


@dataclass(frozen=True)
class Overlay(ABC):
    """The groups of two periods, laid over each other."""

    overlaps: Overlaps

    def pairs(self, event: Event | None) -> Bools:
        """Mark which of the pairs of labels that share anything, row by row, an event touches."""
        held = self.overlaps.shared > 0
        return (self.overlaps.region(event) if event else held)[held]

    @abstractmethod
    def shares(self, event: Event) -> tuple[float, float]:
        """Return the size of what an event is about, before and after, as shares of the whole."""

    @abstractmethod
    def evidence(self, event: Event | None) -> Evidence:
        """Measure the difference and the noise where an event lies, or everywhere."""


class Series(ABC, Generic[F]):
    """The findings of one analysis by period. Construction refuses those that do not compare."""

    def __init__(self, found: Mapping[str, F]) -> None:
        self.found = dict(found)
        self._overlays: dict[tuple[str, str], Overlay] = {}

    @abstractmethod
    def groups(self, period: str) -> gpd.GeoDataFrame:
        """Return `label`, `name`, `size`, `share`, `trips` and the shape of each group."""

    @abstractmethod
    def _lay_over(self, before: str, after: str) -> Overlay: ...

    def overlay(self, before: str, after: str) -> Overlay:
        """Lay two periods over each other."""
        if (before, after) not in self._overlays:
            self._overlays[before, after] = self._lay_over(before, after)
        return self._overlays[before, after]

    def trips(self, period: str) -> int:
        """Return the number of trips that a period's findings rest on."""
        return int(self.found[period].summary["counts"]["trips_used"])

    def doubt(self, before: str, after: str) -> str | None:
        """Give a reason, if there is one, why two periods could differ though the city does not."""
        return None


_EVENT_COLUMNS = {
    **dict.fromkeys(["event", "sources", "targets"], "str"),
    **dict.fromkeys(["share_before", "share_after", "overlap", *Evidence._fields], "float64"),
    "verdict": "str",
}


class Step(NamedTuple):
    """A row of the findings' `steps`, and the rows of `overlaps` and `events` that go with it."""

    row: dict[str, Any]
    overlaps: pd.DataFrame
    events: pd.DataFrame


def take_step(series: Series[Any], before: str, after: str) -> Step:
    """Compare two periods. They have changed if the whole has, or any one group."""
    overlay, doubt = series.overlay(before, after), series.doubt(before, after)
    rows = [_judged(event, overlay, doubt) for event in overlay.overlaps.events()]
    events = pd.DataFrame(rows, columns=list(_EVENT_COLUMNS)).astype(_EVENT_COLUMNS)
    overall = overlay.evidence(None)
    # A group that cannot be judged, for its noise or its places, casts no doubt on the rest.
    verdict = Verdict.strongest([overall.verdict(doubt), *events.dropna()["verdict"]])
    row = overall._asdict() | {
        "changes": int((events["verdict"] == Verdict.CHANGED).sum()),
        "verdict": verdict.value,
        "reason": verdict.reason(doubt),
    }
    return Step(row, _overlap_table(overlay.overlaps), events)


def _judged(event: Event, overlay: Overlay, doubt: str | None) -> tuple[object, ...]:
    shares = overlay.shares(event)
    event = resized(event, *shares)
    evidence = overlay.evidence(event)
    verdict = evidence.verdict(doubt)
    shifted = event.kind is Kind.CONTINUED and verdict is Verdict.CHANGED
    return (
        (Kind.SHIFTED if shifted else event.kind).value,
        *(" ".join(map(str, labels)) for labels in (event.sources, event.targets)),
        *shares,
        overlay.overlaps.overlap(event),
        *evidence,
        verdict.value,
    )


def _overlap_table(overlaps: Overlaps) -> pd.DataFrame:
    pairs = np.nonzero(overlaps.shared)
    return pd.DataFrame(
        {
            "source": pairs[0],
            "target": pairs[1],
            "share": overlaps.shared[pairs],
            "of_source": overlaps.of_source[pairs],
            "of_target": overlaps.of_target[pairs],
            "overlap": overlaps.jaccard[pairs],
        }
    )


# Each costs a comparison, so only a few earlier periods are searched for lineages that resume.
_LOOKS_BACK = 3

# For each period so far, the share of each of its lineages, in the order of its labels.
_Traced = dict[str, dict[int, float]]


def trace_lineages(series: Series[Any], groups: Mapping[str, pd.DataFrame]) -> dict[str, list[int]]:
    """Return the lineage of each period's groups, counting from 1.

    In a split or a merger, the part that overlaps most carries the lineage on. A group that
    continues nothing may resume a lineage that has lapsed, as an evening route does each evening.
    """
    fresh = count(1)
    traced: _Traced = {}
    for period, table in groups.items():
        found: dict[int, int] = {}
        for earlier in _worth_searching(traced, found):
            if len(found) == len(table):
                break
            lineages = list(traced[earlier])
            for source, target in series.overlay(earlier, period).overlaps.matches().items():
                if lineages[source - 1] not in found.values():
                    found.setdefault(target, lineages[source - 1])
        shares = zip(table["label"], table["share"], strict=True)
        traced[period] = {found.get(label) or next(fresh): share for label, share in shares}
    return {period: list(shares) for period, shares in traced.items()}


def _worth_searching(traced: _Traced, found: Mapping[int, int]) -> Iterator[str]:
    """Yield the last period, then those where the lineages not yet tried or `found` weigh most."""
    tried: set[int] = set()
    for look in range(min(1 + _LOOKS_BACK, len(traced))):
        tried.update(found.values())
        lapsed = {
            period: sum(share for lineage, share in shares.items() if lineage not in tried)
            for period, shares in reversed(traced.items())
        }
        period = max(lapsed, key=lapsed.__getitem__) if look else next(iter(lapsed))
        yield period
        tried.update(traced[period])
