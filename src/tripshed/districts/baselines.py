"""DEUC's paper has no rival. So the method as published stands against tripshed's defaults."""

import numpy as np
import pandas as pd

from tripshed.core.workers import Workers
from tripshed.districts.detection import Detected, detect, repeat
from tripshed.districts.grid import Gridded
from tripshed.districts.options import DistrictOptions
from tripshed.districts.plan import Overlay, Plan

OURS, PUBLISHED = "tripshed", "DEUC as published"


def compare_with_rivals(detected: Detected, plan: Plan | None, workers: Workers) -> pd.DataFrame:
    """Score both on the same trips and cells."""
    rival = _the_other(detected, workers)
    ours, published = (rival, detected) if detected.options.published else (detected, rival)
    rows = [_row(OURS, ours, plan), _row(PUBLISHED, published, plan)]
    return pd.DataFrame(rows).astype({"self_containment": float, "halves_adjusted_rand": float})


def _the_other(detected: Detected, workers: Workers) -> Detected:
    given, grid = detected.options, detected.gridded.grid
    options = DistrictOptions.of(
        published=not given.published,
        seed=given.seed,
        cell_m=grid.cell_m,
        districts=given.districts,
        resamples=min(given.resamples, 1),
    )
    gridded = Gridded.of(detected.trips, grid.projection, options, workers)
    found = detect(gridded.sums, options, workers)
    repeats = repeat(gridded.travel, options, workers)
    return Detected(detected.trips, options, gridded, found, repeats)


def _row(method: str, detected: Detected, plan: Plan | None) -> dict[str, object]:
    found = detected.found
    row: dict[str, object] = {
        "method": method,
        "rule": found.rule.value,
        "districts": detected.districts,
        "outlier_share": float(np.mean(found.labels == 0)),
        "self_containment": detected.self_containment(),
        "halves_adjusted_rand": detected.repeats.agreement_of_halves(),
    }
    if plan:
        overlay = Overlay.of(plan, found.keys, detected.gridded.grid)
        row["conformance_ratio"] = overlay.conformance_ratio(found.labels)
    return row
