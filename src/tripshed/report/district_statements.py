"""The findings on districts, in sentences with their grades."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import pandas as pd

from tripshed.core.words import counted, listed
from tripshed.districts.findings import Districts, PurposeSummary
from tripshed.districts.grid import SQUARES
from tripshed.districts.linkage import Rule
from tripshed.districts.plan import MOSTLY
from tripshed.evidence.structure import StructureScores, explain, grounds
from tripshed.plot.districts import COLOUR, DISTRICT, LINK, PLAN
from tripshed.plot.privacy import FEWEST_TRIPS
from tripshed.report.blocks import Statement, Trust, Where

_NEEDS = {
    "home": "home",
    "school": "to school",
    "commercial": "to shops and services",
    "recreation": "for recreation",
    "work": "to work",
}
_CLASSES = {
    "agreeing": "about the same as a district",
    "smaller": "matched by a smaller district",
    "larger": "matched by a larger district",
    "deviating": "overlapping a district in part",
    "not found": "without a matching district",
}
_FEWEST_FOR_A_NEED = 30
# Where less of a plan has trips, its conformance says as much about the data as about the city.
_MOSTLY_SEEN = 0.9
# Below this agreement between halves of the trips, the districts are not a finding.
_CHANCE_AGREEMENT = 0.25
_MOST_NAMED = 4
_LARGE_PIECE = 0.25
_MOST_TOWNS, _MOST_TOLD = 5, 3
# A town with less of the trips does not lower the grade of findings about them all.
_SMALL_TOWN = 0.1
# One cell dominates a district with this share of its trip ends, if it has so many cells.
_ONE_CELL = 0.5, 5
# An airport can span a block of three by three squares.
_NINE_SQUARES = 0.75, 25
_NO_FIRMER = "But it is no firmer than the districts are."

_ON_PLAN = Where(when={COLOUR: [PLAN]})

_Town = Mapping[Any, Any]


def statements(found: Districts) -> list[Statement]:
    """Say how each town clusters, where trips are held back, and how that matches the plan."""
    towns = _towns(found)
    said = [_on_town(found, town, alone=len(towns) == 1) for town in towns]
    grades = {
        town["town"]: each.trust or Trust.NONE for town, each in zip(towns, said, strict=True)
    }
    least = _SMALL_TOWN * max(town["trips"] for town in towns)
    trust = Trust.weakest(grades[town["town"]] for town in towns if town["trips"] >= least)
    if len(towns) > 1:
        divided = [each for town, each in zip(towns, said, strict=True) if town["districts"] > 1]
        said = [_on_separate_towns(towns), *divided[:_MOST_TOWNS]]
    rest = [] if trust is Trust.NONE else [*_on_flows(found), *_on_needs(found)]
    if found.plan is not None:
        rest = [*_on_finer_plan(found, trust), *_on_plan(found, trust), *rest]
    return [
        *said,
        *_on_barriers(found, grades),
        *(each.at_most(trust, _NO_FIRMER) for each in rest),
        *([] if trust is Trust.NONE else [*_on_dominant_cells(found), *_on_pieces(found)]),
    ]


def accuracy_of_purposes(purposes: PurposeSummary) -> str:
    """Say how often the inferred purposes are right."""
    if not (test := purposes["test"]):
        return "Purposes are inferred from check-ins, too few to test them on."
    return (
        f"Purposes are right for {test['accuracy']:.0%} of unseen check-ins, where always guessing "
        f"the commonest is right for {test['commonest_class_accuracy']:.0%}."
    )


def _towns(found: Districts) -> list[_Town]:
    """Return the rows of `towns`. A result that was stored without them is of one town."""
    if found.towns is not None:
        return list(found.towns.astype(object).where(found.towns.notna(), None).to_dict("records"))
    compared = 0 if found.halves is None else len(found.halves)
    summary = found.summary
    return [{**summary["counts"], **summary["scores"], "town": 1, "halves_cells": compared}]


def _name(found: Districts, district: int) -> str:
    """Write "3 (Mission)", or "3" where the district has no name."""
    name = found.names()[district - 1]
    return f"{district} ({name})" if name else str(district)


def _place(found: Districts, district: int) -> str:
    """Write "Mission", or "district 3" where it has no name."""
    return found.names()[district - 1] or f"district {district}"


def _busiest(found: Districts) -> str:
    district = int(found.districts["trips"].fillna(0).argmax()) + 1
    return f", and the most trips start in {_place(found, district)}"


def _where(*districts: int) -> Where:
    return Where.of(LINK, *districts)


def _on_separate_towns(towns: list[_Town]) -> Statement:
    names = listed((town["name"] for town in towns), 2 * _MOST_TOWNS)
    sentence = f"The trips lie in {len(towns)} separate towns, each analysed by itself: {names}."
    if whole := [town["name"] for town in towns if town["districts"] == 1]:
        which = "None of them divides" if len(whole) == len(towns) else ""
        which = (
            which or f"{listed(whole, _MOST_TOWNS)} {'do' if len(whole) > 1 else 'does'} not divide"
        )
        sentence += f" {which} into districts."
    because = "They lie apart, and few trips run between them."
    return Statement(sentence, None, because, Where(), sentence)


def _on_town(found: Districts, town: _Town, *, alone: bool) -> Statement:
    """Say whether a town has districts, and whether their borders are more than distance."""
    where, drawn = "" if alone else f" in {town['name']}", counted(town["districts"], "district")
    if town["districts"] == 1 and found.summary["rule"] != Rule.REQUESTED:
        because = "There may be none, or too few trips to find them."
        return Statement(
            f"Daily travel{where} does not divide into districts.", Trust.NONE, because
        )
    sentence = f"Daily travel{where} clusters into {drawn}"
    if town["self_containment"] is not None:
        sentence += f", and {town['self_containment']:.0%} of the trips among them stay within one"
    if town.get("structure") is None:
        because = "They were not tested against distance alone, on trips held back from the search."
        return Statement(f"{sentence}.", Trust.WEAK, because, Where())
    scores, agreement = cast(StructureScores, town), town["halves_adjusted_rand"] or 0
    because = (
        f"{grounds(scores)} Two separate halves of the trips give districts that agree at "
        f"{agreement:.2f}, where 0 is chance and 1 is the same map."
    )
    unfirm = f"These trips show no firm districts{where}."
    if scores["structure"] == "none":
        return Statement(f"{unfirm} {explain(scores, drawn)}", Trust.NONE, because)
    if agreement < _CHANCE_AGREEMENT:
        return Statement(f"{unfirm} The map's {drawn} are mostly chance.", Trust.NONE, because)
    sentence += f", against {town['kept_by_distance']:.0%} by distance alone"
    statement = Statement(
        f"{sentence}. {explain(scores, 'districts')}",
        Trust(scores["evidence"]),
        because,
        Where(when={COLOUR: [DISTRICT]}),
        f"Daily travel{where} clusters into {drawn}{_busiest(found) if alone else ''}.",
    ).at_most(Trust.of(agreement, fair=0.6, solid=0.8), "That is too little for a higher grade.")
    why = f"But the halves share only {counted(town['halves_cells'], 'cell')}."
    return statement.at_most(Trust.of(town["halves_cells"], fair=40, solid=100), why)


def _on_barriers(found: Districts, grades: Mapping[int, Trust]) -> Iterator[Statement]:
    """Name the borders that fewest trips cross, for their lengths."""
    if found.borders is None:
        return
    barriers = found.borders[found.borders["verdict"] == "barrier"]
    for row in (
        barriers.nlargest(_MOST_TOLD, "beyond_distance_low").to_dict("records")
        if len(barriers)
        else ()
    ):
        trust = grades[found.districts["town"].iloc[row["district"] - 1]]
        pair = row["district"], row["neighbour"]
        one, other = (_name(found, side) for side in pair)
        # The sides of squares follow no street exactly.
        near = f" near {listed(row['streets'].split(', '))}" if row["streets"] else ""
        if trust is not Trust.NONE:
            yield Statement(
                f"Districts {one} and {other} meet{near}, yet exchange "
                f"{row['beyond_distance']:.0%} fewer trips than distance would explain.",
                Trust(row["evidence"]),
                f"On trips held back from the search, it is likely between "
                f"{row['beyond_distance_low']:.0%} and {row['beyond_distance_high']:.0%}.",
                _where(*pair),
                f"{row['beyond_distance']:.0%} fewer trips than distance would explain pass from "
                f"{_place(found, pair[0])} to its neighbour {_place(found, pair[1])}, or back.",
            ).at_most(trust, _NO_FIRMER)


def _on_flows(found: Districts) -> Iterator[Statement]:
    """Say which district draws most, and from where."""
    flows = found.cross_regional
    drawn = flows.groupby("destination")["from_elsewhere"].first()
    if len(drawn) < 3 or drawn.max() < FEWEST_TRIPS:
        return
    number = int(drawn.argmax()) + 1
    share = f"Of the trips that cross from one district to another, {drawn.max() / drawn.sum():.0%}"
    sentence = f"{share} go to district {_name(found, number)}"
    inbound = flows[(flows["destination"] == number) & (flows["origin"] != number)]
    if inbound["trips"].notna().any():
        origin = inbound["origin"].to_numpy()[inbound["trips"].fillna(0).argmax()]
        sentence += f", above all from district {_name(found, origin)}"
    confidence = found.districts["confidence"].iloc[number - 1]
    yield Statement(
        f"{sentence}.",
        Trust.of(confidence, fair=0.6, solid=0.8),
        f"Resampling the trips leaves {confidence:.0%} of its cells in it."
        if pd.notna(confidence)
        else "Its borders were not tested by resampling the trips.",
        _where(number),
        f"{share} go to {_place(found, number)}.",
    )


def _on_dominant_cells(found: Districts) -> Iterator[Statement]:
    """Tell of districts that are mostly one place, such as an airport."""
    if found.centres is None:
        return
    centres = found.centres.merge(found.districts[["district", "cells"]])
    cell, cell_m = found.units.removesuffix("s"), found.summary["grid"]["cell_m"]
    spots = [("share", _ONE_CELL, f"one {cell}")]
    if found.units == SQUARES:
        spots = [
            ("share", _ONE_CELL, f"one square of {cell_m:,g} m"),
            ("near_share", _NINE_SQUARES, f"one square of {3 * cell_m:,g} m"),
        ]
    told, because = [], "Its figures describe that place more than the ground around it."
    for row in centres.sort_values("trip_ends", ascending=False, kind="stable").to_dict("records"):
        for column, (share, cells), spot in spots:
            if row[column] >= share and row["cells"] >= cells:
                sentence = (
                    f"District {row['district']} is mostly one place: {row[column]:.0%} of its "
                    f"pick-ups and drop-offs lie in {spot} ({row['name']})."
                )
                told.append(Statement(sentence, None, because, _where(row["district"])))
                break
    yield from told[:_MOST_TOLD]


def _on_pieces(found: Districts) -> Iterator[Statement]:
    """Say why districts are in several pieces."""
    if "pieces" not in found.districts:
        return
    parted = found.districts[found.districts["pieces"] > 1]
    for cause, table in parted.groupby("parted_by"):
        names = (f"{row.district} ({row.pieces} pieces)" for row in table.itertuples())
        subject = f"District {next(names)} is" if len(table) == 1 else ""
        subject = subject or f"Districts {listed(names, 2 * _MOST_NAMED)} are"
        yield Statement(
            f"{subject} parted by {cause}.",
            None,
            "Small pieces that border on another district were handed to it.",
            _where(*table["district"]),
        )


def _on_finer_plan(found: Districts, trust: Trust) -> Iterator[Statement]:
    """For a plan with far more clusters than districts, say how many lie within one district."""
    if found.conformance is None or found.composition is None:
        return
    reached = found.composition["planned"].nunique()
    if trust is Trust.NONE or reached < 2 * len(found.districts):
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
    yield Statement(sentence, trust, because, _ON_PLAN)


def _on_plan(found: Districts, trust: Trust) -> Iterator[Statement]:
    assert found.conformance is not None
    counts, scores = found.summary["counts"], found.summary["scores"]
    if not scores["planned_cells_taking_part"]:
        sentence = "Too few trips start within the plan to judge it."
        yield Statement(sentence, Trust.WEAK, "No planned cell has enough trips to take part.")
        return
    classes = found.conformance["class"].value_counts()
    tally = [f"{classes[name]:,} {words}" for name, words in _CLASSES.items() if name in classes]
    because = "It is as firm as the districts are."
    if interval := scores["conformance_interval"]:
        because = "Resampling the trips gives {:.1%} to {:.1%}.".format(*interval)
    if counts["districts"] < counts["planned_clusters"]:
        because += (
            f" A district matches one cluster only, so the share could reach "
            f"{scores['conformance_ceiling']:.0%} at most. With "
            f"{counted(counts['planned_clusters_with_trips'], 'district')}, one for each planned "
            f"cluster with trips, it is {scores['conformance_at_plan_number']:.0%}."
        )
    ratio, seen = scores["conformance_ratio"], scores["planned_cells_taking_part"]
    sentence = f"{ratio:.0%} of the planned area lies in the district that matches it."
    sparse = "of it has"
    if found.units != SQUARES:
        sentence = (
            f"{ratio:.0%} of the {found.units} lie in the district that matches their cluster."
        )
        sparse = "of them have"
    if seen < _MOSTLY_SEEN:
        sentence += f" Only {seen:.0%} {sparse} enough trips, and there it is {ratio / seen:.0%}."
    yield Statement(
        f"{sentence} Of {counted(counts['planned_clusters'], 'planned cluster')}: {listed(tally)}.",
        trust,
        because,
        _ON_PLAN,
        sentence,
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
    lead = test["accuracy"] - test["commonest_class_accuracy"] if test else None
    yield Statement(
        f"Trips {_NEEDS[met.index[-1]]} stay in their district most often ({met.iloc[-1]:.0%}), "
        f"and trips {_NEEDS[met.index[0]]} least ({met.iloc[0]:.0%}).",
        Trust.of(lead, fair=0.05, solid=0.25),
        accuracy_of_purposes(found.summary["purposes"]),
        Where(),
    )
