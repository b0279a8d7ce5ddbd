"""One number for the same group in every period, which is what keeps its colour."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import pandas as pd

from tripshed.change.series import Series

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
