"""Districts in plain sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from tripshed.core.words import counted, listed
from tripshed.districts.detection.stopping import Rule
from tripshed.districts.evaluation.conformance import MOSTLY
from tripshed.districts.findings import Districts
from tripshed.figures.elements.privacy import FEWEST_TRIPS
from tripshed.report.blocks import Statement, Trust

_NEEDS = {
    "home": "home",
    "school": "to school",
    "commercial": "to shops and services",
    "recreation": "for recreation",
    "work": "to work",
}
_CLASSES = {
    "agreeing": "agreeing",
    "smaller": "found smaller",
    "larger": "found larger",
    "deviating": "deviating",
    "not found": "not found",
}
_FEWEST_FOR_A_NEED = 30
# Where less of a plan has trips, its conformance says as much about the data as about the city.
_MOSTLY_SEEN = 0.9
# Below this agreement between halves of the trips, the districts are not a finding.
_CHANCE_AGREEMENT = 0.25
_MOST_NAMED = 4
_LARGE_PIECE = 0.25


def statements(found: Districts) -> list[Statement]:
    """Say how the city clusters, how that matches the plan, and which needs are met nearby."""
    main = _on_districts(found)
    if found.plan is None:
        rest = [*_on_magnet(found), *_on_needs(found)]
    else:
        rest = [*_on_finer_plan(found, main.trust), *_on_plan(found, main.trust), *_on_needs(found)]
    return [
        main,
        *(said.at_most(main.trust, "But it is no firmer than the districts are.") for said in rest),
    ]


def _on_districts(found: Districts) -> Statement:
    counts, scores = found.summary["counts"], found.summary["scores"]
    if counts["districts"] == 1 and found.summary["rule"] != Rule.REQUESTED:
        because = "There may be none, or too few trips to find them."
        return Statement("Daily travel does not divide into districts.", Trust.WEAK, because)
    sentence = f"Daily travel clusters into {counted(counts['districts'], 'district')}"
    if counts["trips_between_districts"]:
        sentence += (
            f", and {scores['self_containment']:.0%} of the trips among them stay within one, "
            f"against {_kept_by_chance(found.cross_regional):.0%} by chance"
        )
    because = "The districts were not tested on two halves of the trips."
    if (agreement := scores["halves_adjusted_rand"]) is not None:
        because = (
            f"Two separate halves of the trips give districts that agree at {agreement:.2f} out "
            "of 1 (adjusted Rand index)."
        )
        if agreement < _CHANCE_AGREEMENT:
            drawn = counted(counts["districts"], "district")
            sentence = f"These trips show no firm districts: the map's {drawn} are mostly chance"
    by_score = Statement(f"{sentence}.", Trust.of(agreement, fair=0.6, solid=0.8), because)
    compared = 0 if found.halves is None else len(found.halves)
    why = f"But the halves share only {counted(compared, 'cell')}."
    return by_score.at_most(Trust.of(compared, fair=40, solid=100), why)


def _kept_by_chance(flows: pd.DataFrame) -> float:
    sent, received = (
        flows.groupby(end)[f"{end}_trips"].first() for end in ("origin", "destination")
    )
    return float((sent * received).sum() / sent.sum() ** 2)


def _on_magnet(found: Districts) -> Iterator[Statement]:
    drawn = found.cross_regional.groupby("destination")["from_elsewhere"].first()
    if len(drawn) < 3 or drawn.max() < FEWEST_TRIPS:
        return
    magnet = found.districts.iloc[int(drawn.argmax())]
    yield Statement(
        f"{magnet['name']} draws the most trips from elsewhere: {drawn.max() / drawn.sum():.0%} of "
        "all that cross from one district to another.",
        Trust.of(magnet["confidence"], fair=0.6, solid=0.8),
        f"Resampling the trips leaves {magnet['confidence']:.0%} of its cells in it."
        if pd.notna(magnet["confidence"])
        else "Its borders were not tested by resampling the trips.",
    )


def _on_finer_plan(found: Districts, trust: Trust) -> Iterator[Statement]:
    """Neighbourhoods cannot each match a district, but they can lie within one."""
    if found.conformance is None or found.composition is None:
        return
    reached = found.composition["planned"].nunique()
    if trust is Trust.WEAK or reached < 2 * len(found.districts):
        return
    whole = found.conformance["planned"][found.conformance["main_share"] >= MOSTLY]
    sentence = (
        f"The plan is finer than the districts: {len(whole):,} of its {len(found.conformance):,} "
        "clusters lie mostly in one."
    )
    pieces = found.composition[found.composition["of_planned"] >= _LARGE_PIECE]
    pieces = pieces[~pieces["planned"].isin(whole)]
    if len(split := pieces["name"][pieces.duplicated("planned")].unique()):
        sentence += f" Split between districts: {listed(split, _MOST_NAMED)}."
    because = "Mostly is two thirds of a cluster's cells, and split is a quarter in each of two."
    yield Statement(sentence, trust, because)


def _on_plan(found: Districts, trust: Trust) -> Iterator[Statement]:
    assert found.conformance is not None
    counts, scores = found.summary["counts"], found.summary["scores"]
    if not scores["planned_cells_taking_part"]:
        sentence = "Too few trips start within the plan to judge it: its conformance is 0%."
        yield Statement(sentence, Trust.WEAK, "No planned cell has enough trips to take part.")
        return
    classes = found.conformance["class"].value_counts()
    tally = [f"{classes[name]:,} {words}" for name, words in _CLASSES.items() if name in classes]
    because = "It is as firm as the districts are."
    if interval := scores["conformance_interval"]:
        because = "Resampling the trips gives {:.1%} to {:.1%}.".format(*interval)
    if counts["districts"] < counts["planned_clusters"]:
        because += (
            f" A district matches one cluster only, so the ceiling is "
            f"{scores['conformance_ceiling']:.0%}. With --districts "
            f"{counts['planned_clusters_with_trips']}, one for each planned cluster with trips, "
            f"the share is {scores['conformance_at_plan_number']:.0%}."
        )
    ratio, seen = scores["conformance_ratio"], scores["planned_cells_taking_part"]
    sentence = f"{ratio:.0%} of the planned area lies in the district that matches it."
    if seen < _MOSTLY_SEEN:
        sentence += f" Only {seen:.0%} of it has enough trips, and there it is {ratio / seen:.0%}."
    yield Statement(
        f"{sentence} Of {counted(counts['planned_clusters'], 'planned cluster')}: {listed(tally)}.",
        trust,
        because,
    )


def _on_needs(found: Districts) -> Iterator[Statement]:
    if found.fulfilled_demand is None or len(found.districts) == 1:
        return
    totals = found.fulfilled_demand.groupby("activity", observed=True).first()
    met = (
        totals["activity_share"][totals["activity_trips"] >= _FEWEST_FOR_A_NEED]
        .dropna()
        .sort_values()
    )
    if len(met) < 2:
        return
    test = found.summary["purposes"]["test"]
    lead = test and test["accuracy"] - test["commonest_class_accuracy"]
    yield Statement(
        f"Trips {_NEEDS[met.index[-1]]} stay in their district most often ({met.iloc[-1]:.0%}), "
        f"and trips {_NEEDS[met.index[0]]} least ({met.iloc[0]:.0%}).",
        Trust.of(lead, fair=0.05, solid=0.25),
        accuracy(found.summary["purposes"]),
    )


def accuracy(purposes: Mapping[str, Any]) -> str:
    """Say how often the inferred purposes are right."""
    if not (test := purposes["test"]):
        return "Purposes are inferred from check-ins, too few to test them on."
    return (
        f"Purposes are right for {test['accuracy']:.0%} of unseen check-ins, where always guessing "
        f"the commonest is right for {test['commonest_class_accuracy']:.0%}."
    )
