"""A plan's progress: districts, cells and the conformance ratio by period."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tripshed.change.districts import HALVES, DistrictSeries
from tripshed.change.territories import UNKNOWN
from tripshed.change.verdicts import Evidence
from tripshed.core.partitions import best_matching, contingency
from tripshed.districts.findings import Districts

_CONFIDENCE = 0.99
_CHANCE_CELLS = 2


def progress_table(series: DistrictSeries, steps: pd.DataFrame) -> pd.DataFrame:
    """Return the `progress` of the findings, given the districts' `steps`."""
    rows = [
        {"period": period}
        | {name: found.summary["counts"][name] for name in ("trips", "districts", "cells")}
        | _conformance(found)
        for period, found in series.found.items()
    ]
    judged = steps[steps["consecutive"]].set_index("after").filter(regex="^(verdict|conformance)")
    return pd.DataFrame(rows).join(judged, on="period")


def conformance_step(series: DistrictSeries, before: str, after: str) -> dict[str, Any]:
    """Return the `conformance_` columns of a step, or none unless both periods have a plan."""
    one, other = series.found[before], series.found[after]
    if one.plan is None or other.plan is None:
        return {}
    scores = one.summary["scores"], other.summary["scores"]
    change = scores[1]["conformance_ratio"] - scores[0]["conformance_ratio"]
    planned_cells = other.summary["counts"]["planned_cells"]
    noise, threshold = _chance(*(each["conformance_resamples"] for each in scores))
    threshold += _CHANCE_CELLS / planned_cells
    doubt = series.doubt(before, after)
    if _fingerprint(one) != _fingerprint(other):
        doubt = "They were measured against different plans, or with different --exclude areas."
    elif np.sign(change) * _cells_gained(series, before, after) / planned_cells <= threshold:
        doubt = doubt or "Thinly used cells, or a different number of trips, could explain it."
    verdict = Evidence(abs(change), noise, threshold).verdict(doubt)
    return {
        "conformance_change": change,
        "conformance_noise": noise,
        "conformance_threshold": threshold,
        "conformance_verdict": verdict.value,
        "conformance_reason": verdict.reason(doubt),
    }


def _conformance(found: Districts) -> dict[str, float]:
    if found.plan is None:
        return {}
    scores = found.summary["scores"]
    low, high = scores["conformance_interval"] or (np.nan, np.nan)
    value = scores["conformance_ratio"]
    return {"conformance": value, "conformance_low": low, "conformance_high": high}


def _chance(one: list[float], other: list[float]) -> tuple[float, float]:
    """Return the standard error of a difference of ratios, and how far chance could take it."""
    from scipy.special import stdtrit

    freedom = min(len(one), len(other)) - 1
    if freedom < 1:
        return np.nan, np.nan
    error = float(np.hypot(np.std(one, ddof=1), np.std(other, ddof=1)))
    return error, float(stdtrit(freedom, (1 + _CONFIDENCE) / 2) * error)


def _fingerprint(found: Districts) -> object:
    """Return what tells one plan from another: its cells, and its bounds to about a metre."""
    bounds = None if found.plan is None else found.plan.bounds.round(5).to_numpy().tolist()
    return found.summary["counts"]["planned_cells"], bounds


def _cells_gained(series: DistrictSeries, before: str, after: str) -> float:
    """Return the gain in conforming cells that a different number of trips does not explain.

    Only cells that both periods have the trips to judge are counted. What a doubling of the trips
    adds among those shows in how far each period's whole is ahead of its halves.
    """
    one, other = series.cells(before, after)
    known = (one["district"] != UNKNOWN) & (other["district"] != UNKNOWN)
    one, other = one[known], other[known]
    leads = [
        _conforming(cells[cells[half] != UNKNOWN], "district") - _conforming(cells, half)
        for cells in (one, other)
        for half in cells.columns.intersection(HALVES)
    ]
    per_doubling = max(sum(leads) / max(len(leads), 1), 0)
    doublings = math.log2(series.trips(after) / series.trips(before))
    return _conforming(other, "district") - _conforming(one, "district") - per_doubling * doublings


def _conforming(cells: pd.DataFrame, labels: str) -> int:
    """Count the cells that lie in their cluster's district, under the best one-to-one matching."""
    shared = contingency(*cells[["planned", labels]].clip(lower=0).to_numpy().T)
    return int(shared[best_matching(shared)].sum())
