"""One number for the same group in every period, which is what keeps its colour."""

from itertools import count
from typing import Any

from tripshed.change.series import Series

# A group that is missing from fewer periods in a row than this resumes its lineage.
_MEMORY = 3


def trace_lineages(series: Series[Any], sizes: dict[str, int]) -> dict[str, list[int]]:
    """Return the lineage of each period's groups, given how many it has, counting from 1.

    In a split or a merger, the part that overlaps most carries the lineage on.
    """
    fresh = count(1)
    traced: dict[str, list[int]] = {}
    for period, size in sizes.items():
        lineage: dict[int, int] = {}
        for earlier in reversed(list(traced)[-_MEMORY:]):
            if len(lineage) == size:
                break
            for source, target in series.overlay(earlier, period).overlaps.matches().items():
                if traced[earlier][source - 1] not in lineage.values():
                    lineage.setdefault(target, traced[earlier][source - 1])
        traced[period] = [lineage.get(label) or next(fresh) for label in range(1, size + 1)]
    return traced
