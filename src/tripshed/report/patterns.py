"""The report's sentences, maps and tables on travel patterns."""

from typing import Any

import numpy as np
import pandas as pd

from tripshed.core.words import counted
from tripshed.patterns.findings import Patterns
from tripshed.plot import patterns
from tripshed.plot.privacy import FEWEST_TRIPS, HIDDEN_END_M
from tripshed.plot.public import PublicPatterns
from tripshed.plot.style import COUNT, PERCENT, SCORE, TENTHS
from tripshed.report.blocks import (
    Block,
    Column,
    Folded,
    MapBlock,
    Section,
    Statement,
    TableBlock,
    Trust,
    trips_used,
)

_POINTS = {"N": "north", "E": "east", "S": "south", "W": "west"}
_FAIR, _SOLID = 0.25, 0.5

_SCORES = (
    Column("patterns", "Patterns", COUNT),
    Column("noise", "Noise trips", COUNT),
    Column("coverage", "Coverage", PERCENT, "the share of trips in a pattern"),
    Column("largest_share", "Largest", PERCENT, "the share of those in the largest pattern"),
    Column("silhouette", "Silhouette", SCORE),
    Column("davies_bouldin", "Davies-Bouldin", SCORE),
    Column("calinski_harabasz", "Calinski-Harabasz", COUNT),
)
_MAIN = (
    Column("pattern", "No.", COUNT),
    Column("trips", "Trips", COUNT),
    Column("hours", "Main hours", meaning="the shortest span in which half the trips start"),
    Column("heading", "Heading"),
    Column("km", "km", TENTHS),
    Column("minutes", "min", COUNT),
    Column("opposite", "Way back", COUNT, "the pattern that runs the other way"),
)
_DETAILS = (
    *_MAIN[:2],
    Column("share", "Share", "{:.1%}"),
    Column("cores", "Cores", COUNT),
    Column("shared", "Shared", COUNT, "trips that also border another pattern"),
    Column("mean_hour", "Mean hour", TENTHS),
    Column("hour_spread_h", "± h", TENTHS),
    Column("direction_deg", "Direction", "{:.0f}°", "anticlockwise from east"),
    Column("direction_spread_deg", "±", "{:.0f}°"),
    Column("spread_m", "From route, m", COUNT, "the trips' mean distance from the typical route"),
    Column("eps_max", "Radius", SCORE),
    Column("silhouette", "Silhouette", SCORE),
)
_WEIGHTINGS = (
    Column("number", "No.", COUNT),
    Column("space_weight", "Route", "{:.2f}"),
    Column("time_weight", "Time", "{:.2f}"),
    Column("direction_weight", "Direction", "{:.2f}"),
    *_SCORES,
    Column("chosen", "Chosen"),
)


def statements(found: Patterns) -> list[Statement]:
    """Say how many trips follow a pattern, and describe the largest and the longest."""
    counts, scores, shown = found.summary["counts"], found.summary["scores"], patterns.drawn(found)
    if not counts["patterns"]:
        sentence = "No route is shared by enough trips to be a pattern."
        return [Statement(sentence, Trust.WEAK, "There may be none, or too few trips to find one.")]
    how_many, coverage = counted(counts["patterns"], "pattern"), f"{scores['coverage']:.0%}"
    trips = trips_used(counts, "with a path and a time")
    if scores["coverage_guarded"]:
        sentence = (
            f"The trips show {how_many}. Most routes shade into one another, so the patterns are "
            f"drawn to take in the closest {coverage} of {trips}."
        )
    else:
        scattered = "; the rest are scattered" * bool(counts["noise"])
        sentence = f"{coverage} of {trips} fall into {how_many}{scattered}."
    sample = f" on a sample of {scores['scored_trips']:,} trips" * scores["sampled"]
    scale = f"{sample}: 0 is a blur, and from {_SOLID} is distinct"
    trips_each = (counts["core"] + counts["border"]) / counts["patterns"]
    said = [_graded(sentence, scores["silhouette"], trips_each, scale)]
    if not shown.empty:
        longest = int(shown["distance_m"].fillna(0).argmax())
        mapped = " on the map" * (len(shown) < counts["patterns"])
        said.append(_on_pattern(f"largest{mapped}", shown.iloc[0]))
        said += [_on_pattern(f"longest{mapped}", shown.iloc[longest])] if longest else []
    return said


def section(found: PublicPatterns) -> Section:
    """Lay out the map and its table, the roses, the histograms, the tuning and the baselines."""
    shown = patterns.drawn(found)
    table = shown.assign(
        km=shown["distance_m"] / 1000,
        minutes=shown["duration_s"] / 60,
        opposite=shown["opposite"].where(shown["opposite"] > 0),
    ).dropna(axis="columns", how="all")
    caption = "Lengths and times are medians."
    main = TableBlock(
        "Patterns", table, _MAIN, caption, patterns.LINK, "pattern", patterns.pattern_colours(found)
    )
    blocks: list[Block] = [MapBlock(patterns.pattern_map(found), [] if shown.empty else [main])]
    if not shown.empty:
        blocks += [
            patterns.pattern_roses(found),
            TableBlock("More on each pattern", table, _DETAILS, folded=True),
        ]
    tried = patterns.numbered_weightings(found)
    blocks += [
        patterns.histograms(found),
        Folded("How the settings were chosen", [patterns.tuning(found)]),
        TableBlock("Every weighting that was tried", tried, _WEIGHTINGS, folded=True),
    ]
    if found.baselines is not None:
        names = (Column(name, name.capitalize()) for name in ("method", "comparison", "setting"))
        blocks += [
            patterns.baseline_scores(found.baselines),
            TableBlock("Scores of each method", found.baselines, (*names, *_SCORES)),
        ]
    return Section(
        "Trips are compared by route, time of day and direction. Those with many close neighbours "
        "are the cores of a pattern, and those near a core belong to it by degree. The method is "
        "TC-FDBSCAN (Liu, Bi, Hao, Gao and Tang, Journal of Advanced Transportation, 2021, "
        "6651718), with its equations rebuilt from the paper's prose.",
        blocks,
        _omissions(found, shown),
    )


def _graded(
    sentence: str, silhouette: float | None, trips_each: float, more: str = ""
) -> Statement:
    if silhouette is None or np.isnan(silhouette):
        return Statement(sentence, Trust.WEAK, "The scored sample has no two patterns to compare.")
    because = f"The silhouette is {silhouette:.2f}{more}."
    by_score = Statement(sentence, Trust.of(silhouette, fair=_FAIR, solid=_SOLID), because)
    return by_score.at_most(Trust.of(trips_each, fair=30, solid=100), "But it rests on few trips.")


def _on_pattern(which: str, pattern: Any) -> Statement:
    heading = "-".join(_POINTS[letter] for letter in pattern["heading"])
    sentence = (
        f"The {which}, pattern {pattern['pattern']}, is {counted(pattern['trips'], 'trip')} of "
        f"about {pattern['distance_m'] / 1000:.1f} km, heading {heading}"
    )
    if pd.notna(pattern["hours"]):
        sentence += "; half start between {} and {}".format(*pattern["hours"].split("–"))
    back = f" Pattern {pattern['opposite']} runs the other way." * bool(pattern["opposite"])
    return _graded(f"{sentence}.{back}", pattern["silhouette"], pattern["trips"])


def _omissions(found: PublicPatterns, shown: pd.DataFrame) -> list[str]:
    left_out = found.summary["counts"]["patterns"] - len(shown)
    sentences = {
        f"The map draws {len(found.trips):,} of the patterns' trips, without their ends or "
        "times.": not found.trips.empty,
        f"A pattern of under {found.anonymity_threshold:,} trips could be one person's, so its "
        f"route stops {HIDDEN_END_M} m or more short of each end, and its trips are not drawn.": (
            shown["trips"] < found.anonymity_threshold
        ).any(),
        f"Patterns of under {FEWEST_TRIPS} trips, too short to hide their ends, or past the "
        f"largest {patterns.MOST_DRAWN}, are left out: {left_out:,}.": left_out > 0,
        f"Only the {patterns.MOST_ROSES} largest have roses.": len(shown) > patterns.MOST_ROSES,
        f"The grey base and the charts leave out what has under {FEWEST_TRIPS} trips.": True,
    }
    return [sentence for sentence, applies in sentences.items() if applies]
