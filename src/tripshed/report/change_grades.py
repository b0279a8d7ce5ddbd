"""How far to trust a change, or the lack of one."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tripshed.core.words import counted, listed
from tripshed.report.blocks import Statement, Trust

_SOLID_MULTIPLE = 1.5
_SOLID_THRESHOLD, _FAIR_THRESHOLD = 0.15, 0.35
_MOST_NAMED = 3


def of_change(multiple: float) -> Trust:
    """Grade a change that is so many times its threshold."""
    return Trust.of(multiple, fair=1, solid=_SOLID_MULTIPLE)


def of_no_change(threshold: float) -> Trust:
    """Grade a finding of no change: the lower the threshold, the more sensitive the test."""
    return Trust.of(-threshold, fair=-_FAIR_THRESHOLD, solid=-_SOLID_THRESHOLD)


def resting_on(
    said: Statement, noun: str, evidence: Mapping[str, Any], steps: Sequence[Any]
) -> Statement:
    """Cap a statement on some steps at their periods' weakest `evidence` for the `noun`."""
    periods = {period for step in steps for period in (step.before, step.after)}
    grades = {period: grade for period, grade in evidence.items() if period in periods}
    if any(map(pd.isna, grades.values())):
        why = "But the periods' own evidence was not stored. Compare them again to grade this."
        return said.at_most(Trust.WEAK, why)
    limit = Trust.weakest([Trust.SOLID, *map(Trust, grades.values())])
    weakest = [period for period, grade in grades.items() if grade == limit]
    where = listed(weakest) if len(weakest) <= _MOST_NAMED else counted(len(weakest), "period")
    how_much = "no" if limit is Trust.NONE else f"only {limit}"
    return said.at_most(limit, f"But there is {how_much} evidence for the {noun} of {where}.")
