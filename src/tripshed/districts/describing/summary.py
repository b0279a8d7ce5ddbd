"""The parameters, counts, scores and notes that head a result."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from tripshed.core.options import flag
from tripshed.districts.detection.detected import Detected
from tripshed.districts.detection.ellipses import CONVENTION
from tripshed.districts.detection.grid import USUAL_CELL_M
from tripshed.districts.detection.stopping import Rule
from tripshed.districts.evaluation.indices import (
    BY_MORNING,
    LEAST_COMMUTES,
    MORNING_H,
    Demand,
    Indices,
)
from tripshed.districts.findings import Districts

_NO_CUT = "The paper's stopping rule found no useful cut"
_MOSTLY_COVERED = 0.9
_WORTH_A_NOTE = 0.01


def summarise(
    detected: Detected, demand: Demand, indices: Indices, cells: pd.DataFrame
) -> dict[str, Any]:
    """Return what `Districts` describes of the `summary` that needs only trips, but its notes."""
    grid, found, flows = detected.gridded.grid, detected.found, indices.cross_regional
    confidence = cells["confidence"][found.labels > 0].dropna()
    return {
        "parameters": asdict(detected.options)
        | {"cell_m": grid.cell_m, "borrowed_trips": found.borrowed_trips},
        "grid": {"epsg": grid.projection.epsg, "cell_m": grid.cell_m, "ellipses": CONVENTION},
        "rule": found.rule.value,
        "commuting_basis": demand.basis,
        "counts": {
            "trips": int(demand.counts.sum()),
            "trips_used": int(cells["trips"].sum()),
            "trips_between_districts": int(flows["trips"].sum()),
            "trips_too_long": detected.gridded.travel.too_long,
            "cells": len(cells),
            "outlier_cells": int((found.labels == 0).sum()),
            "districts": detected.districts,
        },
        "scores": {
            "self_containment": detected.self_containment(),
            "confidence": float(confidence.mean()) if len(confidence) else None,
            "halves_adjusted_rand": detected.repeats.agreement_of_halves(),
        },
    }


def write_notes(found: Districts, given: Mapping[str, object]) -> list[str]:
    """Say what the figures leave out or stand in for, and which given flags were idle."""
    topics = _on_rule, _on_cells, _on_purposes, _on_commuting
    notes = [note for topic in topics for note in topic(found)]
    if given["cell_m"] is None and (cell_m := found.summary["grid"]["cell_m"]) > USUAL_CELL_M:
        notes.append(
            f"Cells are {cell_m:g} m wide, as trips are too sparse for {USUAL_CELL_M:g} m."
        )
    for name, needed, made in (
        ("exclude", "--plan", found.plan),
        ("plan_name", "--plan", found.plan),
        ("categories", "--checkins", found.purposes),
    ):
        if given[name] is not None and made is None:
            notes.append(f"{flag(name)} had no effect without {needed}.")
    return notes


def _on_rule(found: Districts) -> Iterator[str]:
    # The weighted rule is the usual one in real cities, and is news only under `--published`.
    rule = Rule(found.summary["rule"])
    if rule is Rule.MODULARITY:
        yield (
            f"{_NO_CUT}, even on trips weighted by 1 / distance. The cut of greatest modularity "
            "stands in; set --districts to choose another."
        )
    elif rule is Rule.WEIGHTED and found.summary["parameters"]["published"]:
        yield f"{_NO_CUT}. The same rule on trips weighted by 1 / distance decided instead."


def _on_cells(found: Districts) -> Iterator[str]:
    counts = found.summary["counts"]
    if (covered := counts["trips_between_districts"] / counts["trips"]) < _MOSTLY_COVERED:
        yield (
            f"{1 - covered:.0%} of the trips have an end outside every district, and count in no "
            "share of trips between them."
        )
    if too_long := counts["trips_too_long"]:
        yield f"Trips that leave the region, and so shape no district: {too_long:,}."
    if found.conformance is not None and (tiny := (found.conformance["planned_cells"] == 0).sum()):
        yield f"Planned clusters that hold the centre of no cell, and so cannot be found: {tiny:,}."


def _on_purposes(found: Districts) -> Iterator[str]:
    if (account := found.summary.get("purposes")) is None:
        return
    blind = account["trips_without_evidence"] / found.summary["counts"]["trips"]
    if max(blind, account["unmapped_share"]) >= _WORTH_A_NOTE:
        yield (
            f"{account['unmapped_share']:.0%} of the check-ins have no known activity, and "
            f"{blind:.0%} of the trips have an end in a cell without check-ins."
        )
    if far_away := account["far_away"]:
        yield f"Check-ins left out for lying over 1,000 km from the trips: {far_away:,}."
    if missing := [name for name, count in account["by_activity"].items() if not count]:
        yield f"No check-in is of these activities, so no trip is either: {', '.join(missing)}."


def _on_commuting(found: Districts) -> Iterator[str]:
    basis = found.summary["commuting_basis"]
    cause = "There are no check-ins"
    if found.purposes is not None:
        cause = f"The check-ins point to fewer than {LEAST_COMMUTES} trips from home to work"
    morning = "weekday trips from {}:00 to {}:00".format(*MORNING_H)
    if basis == BY_MORNING:
        yield f"{cause}, so {morning} stand in for commutes."
    elif basis is None:
        yield f"{cause}, and no {morning} are known, so the commuting direction is undefined."
