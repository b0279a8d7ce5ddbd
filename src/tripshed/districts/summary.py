"""The parameters, counts, scores and notes that head a result."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from tripshed.core.words import listed, only
from tripshed.districts.detected import Detected
from tripshed.districts.ellipses import CONVENTION
from tripshed.districts.findings import Districts
from tripshed.districts.indices import BY_MORNING, LEAST_COMMUTES, MORNING_H, Demand, Indices
from tripshed.districts.stopping import Rule

_SHAKY_AGREEMENT = 0.6
_MOST_NAMED = 12
_NO_CUT = "The paper's stopping rule found no useful cut"
_RULES = {
    Rule.PAPER: "The paper's stopping rule decided the number of districts.",
    Rule.WEIGHTED: f"{_NO_CUT}. The same rule on trips weighted by 1 / distance decided instead.",
    Rule.MODULARITY: f"{_NO_CUT}, even on trips weighted by 1 / distance. The cut of greatest "
    "modularity stands in; set --districts to choose another.",
    Rule.REQUESTED: "The number of districts was set with --districts.",
}


def summarise(
    detected: Detected, demand: Demand, indices: Indices, cells: pd.DataFrame
) -> dict[str, Any]:
    """Return what `Districts` describes of the `summary` that needs only trips, but its notes."""
    grid, found, flows = detected.grid, detected.found, indices.cross_regional
    between = flows["trips"].sum()
    kept = flows["trips"][flows["origin"] == flows["destination"]].sum()
    confidence = cells["confidence"][found.labels > 0].dropna()
    return {
        "parameters": asdict(detected.options) | {"borrowed_trips": found.borrowed_trips},
        "grid": {"epsg": grid.projection.epsg, "cell_m": grid.cell_m, "ellipses": CONVENTION},
        "rule": found.rule.value,
        "commuting_basis": demand.basis,
        "counts": {
            "trips": int(demand.counts.sum()),
            "trips_between_districts": int(between),
            "trips_too_long": detected.travel.too_long,
            "cells": len(cells),
            "outlier_cells": int((found.labels == 0).sum()),
            "districts": detected.districts,
        },
        "scores": {
            "self_containment": float(kept / between) if between else None,
            "confidence": float(confidence.mean()) if len(confidence) else None,
            "halves_adjusted_rand": detected.repeats.agreement_of_halves(),
        },
    }


def write_notes(found: Districts, given: Mapping[str, object]) -> list[str]:
    """Say what decided the result, where not to trust it, and which given flags were idle."""
    topics = _on_detection, _on_purposes, _on_commuting, _on_plan
    notes = [note for topic in topics for note in topic(found)]
    for flag, needed, made in (
        ("--exclude", "--plan", found.plan),
        ("--plan-name", "--plan", found.plan),
        ("--categories", "--checkins", found.purposes),
    ):
        if given[flag] is not None and made is None:
            notes.append(f"{flag} had no effect without {needed}.")
    return notes


def _on_detection(found: Districts) -> Iterator[str]:
    yield _RULES[Rule(found.summary["rule"])]
    districts, counts = found.districts, found.summary["counts"]
    for column, what in (
        ("keeps_most", "trips"),
        ("keeps_most_weighted", "distance-weighted trips"),
    ):
        if not districts[column].all():
            short = listed(districts["name"][~districts[column]], _MOST_NAMED)
            yield f"These keep no more {what} than they send to one other district: {short}."
    agreement = found.summary["scores"]["halves_adjusted_rand"]
    if agreement is not None and agreement < _SHAKY_AGREEMENT:
        yield (
            f"Two halves of the trips give different districts (adjusted Rand {agreement:.2f}), "
            "so many of these borders are chance."
        )
    if 2 * counts["trips_between_districts"] < counts["trips"]:
        yield (
            f"{only(counts['trips_between_districts'] / counts['trips'])} of the trips start and "
            "end in a district. A larger --cell-m takes in more."
        )


def _on_purposes(found: Districts) -> Iterator[str]:
    if (account := found.summary.get("purposes")) is None:
        return
    blind = account["trips_without_evidence"] / found.summary["counts"]["trips"]
    yield (
        f"{account['unmapped_share']:.0%} of the check-ins belong to none of the five activities "
        f"or have an unknown category. {blind:.0%} of the trips have an end in a cell without "
        "check-ins, where the purpose rests on no local evidence."
    )
    if test := account["test"]:
        yield (
            f"Purposes are right for {test['accuracy']:.0%} of unseen check-ins. Always guessing "
            f"the commonest activity is right for {test['commonest_class_accuracy']:.0%}."
        )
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


def _on_plan(found: Districts) -> Iterator[str]:
    if found.conformance is None:
        return
    counts, scores = found.summary["counts"], found.summary["scores"]
    if counts["districts"] < counts["planned_clusters"]:
        yield (
            f"The plan has {counts['planned_clusters']} clusters and only {counts['districts']} "
            f"can be matched, so the conformance ratio of {scores['conformance_ratio']:.1%} could "
            f"be at most {scores['conformance_ceiling']:.1%}. With as many districts as there are "
            f"planned clusters with trips ({counts['planned_clusters_with_trips']}), it is "
            f"{scores['conformance_at_plan_number']:.1%}."
        )
    if scores["planned_cells_taking_part"] < 0.8:
        yield (
            f"{only(scores['planned_cells_taking_part'])} of the planned cells have enough "
            "trips to take part, and the rest count against the conformance ratio. Leave out "
            "lakes, parks and railways with --exclude."
        )
