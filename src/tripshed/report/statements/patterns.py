"""Travel patterns in plain sentences."""

from typing import Any

import numpy as np
import pandas as pd

from tripshed.core.words import counted
from tripshed.figures.patterns import maps
from tripshed.patterns.findings import Patterns
from tripshed.report.blocks import Statement, Trust, trips_used

_POINTS = {"N": "north", "E": "east", "S": "south", "W": "west"}
_FAIR, _SOLID = 0.25, 0.5


def statements(found: Patterns) -> list[Statement]:
    """Say how many trips follow a pattern, and describe the largest and the longest."""
    counts, scores, shown = found.summary["counts"], found.summary["scores"], maps.drawn(found)
    if not counts["patterns"]:
        sentence = "No route is shared by enough trips to be a pattern."
        return [Statement(sentence, Trust.WEAK, "There may be none, or too few trips to find one.")]
    patterns, coverage = counted(counts["patterns"], "pattern"), f"{scores['coverage']:.0%}"
    trips = trips_used(counts, "with a path and a time")
    if scores["coverage_guarded"]:
        sentence = (
            f"The trips show {patterns}. Most routes shade into one another, so the patterns are "
            f"drawn to take in the closest {coverage} of {trips}."
        )
    else:
        scattered = "; the rest are scattered" * bool(counts["noise"])
        sentence = f"{coverage} of {trips} fall into {patterns}{scattered}."
    sample = f" on a sample of {scores['scored_trips']:,} trips" * scores["sampled"]
    scale = f"{sample}: 0 is a blur, and from {_SOLID} is distinct"
    trips_each = (counts["core"] + counts["border"]) / counts["patterns"]
    said = [_graded(sentence, scores["silhouette"], trips_each, scale)]
    if not shown.empty:
        longest = int(shown["distance_m"].fillna(0).argmax())
        mapped = " on the map" * (len(shown) < counts["patterns"])
        said.append(_portrait(f"largest{mapped}", shown.iloc[0]))
        said += [_portrait(f"longest{mapped}", shown.iloc[longest])] if longest else []
    return said


def _graded(
    sentence: str, silhouette: float | None, trips_each: float, more: str = ""
) -> Statement:
    if silhouette is None or np.isnan(silhouette):
        return Statement(sentence, Trust.WEAK, "The scored sample has no two patterns to compare.")
    because = f"The silhouette is {silhouette:.2f}{more}."
    by_score = Statement(sentence, Trust.of(silhouette, fair=_FAIR, solid=_SOLID), because)
    return by_score.at_most(Trust.of(trips_each, fair=30, solid=100), "But it rests on few trips.")


def _portrait(which: str, pattern: Any) -> Statement:
    heading = "-".join(_POINTS[letter] for letter in pattern["heading"])
    sentence = (
        f"The {which}, pattern {pattern['pattern']}, is {counted(pattern['trips'], 'trip')} of "
        f"about {pattern['distance_m'] / 1000:.1f} km, heading {heading}"
    )
    if pd.notna(pattern["hours"]):
        sentence += "; half start between {} and {}".format(*pattern["hours"].split("–"))
    back = f" Pattern {pattern['opposite']} runs the other way." * bool(pattern["opposite"])
    return _graded(f"{sentence}.{back}", pattern["silhouette"], pattern["trips"])
