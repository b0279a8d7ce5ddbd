"""The report's sentences, maps and tables on districts."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from tripshed.core.words import counted, listed
from tripshed.districts.describe import explain_rule
from tripshed.districts.findings import Districts, PurposeSummary
from tripshed.districts.linkage import Rule
from tripshed.districts.plan import MOSTLY
from tripshed.plot import districts
from tripshed.plot.privacy import FEWEST_TRIPS, HIDDEN_END_M
from tripshed.plot.public import ELLIPSE_STEP_M
from tripshed.plot.style import COUNT, PERCENT, TENTHS, Texts
from tripshed.report.blocks import (
    Block,
    Column,
    Folded,
    MapBlock,
    Section,
    Statement,
    TableBlock,
    Trust,
)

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

_DISTRICTS = (
    Column("district", "No.", COUNT),
    Column("name", "Name"),
    Column("area_km2", "km²", TENTHS),
    Column("trips", "Trips", COUNT, "those that start in it"),
    Column("self_containment", "Self-contained", PERCENT, "the share of its trips that end in it"),
    Column("confidence", "Confidence", PERCENT, "how often resampled trips leave a cell in it"),
)
_CONFORMANCE = (
    Column("name", "Planned cluster"),
    Column("verdict", "Match"),
    Column("matched", "District", COUNT),
    Column("planned_cells", "Planned cells", COUNT),
    Column("detected_cells", "District's cells", COUNT),
    Column("shared_cells", "Shared", COUNT),
    Column(
        "covered", "Covered", PERCENT, "the share of the planned cells that are in the district"
    ),
    Column("inside", "Inside", PERCENT, "the share of the district's cells that are in the plan's"),
    Column("main_district", "Largest piece in", COUNT, "that district, matched or not"),
)
_OF_MATCH = ["detected_cells", "shared_cells", "covered", "inside"]
_MOST_LISTED = 12
_BASELINES = (
    Column("method", "Method"),
    Column("rule", "Stopping rule"),
    Column("districts", "Districts", COUNT),
    Column("outlier_share", "Outlier cells", PERCENT),
    Column("self_containment", "Self-contained", PERCENT),
    Column("halves_adjusted_rand", "Halves agree", "{:.2f}", "the adjusted Rand index"),
    Column("conformance_ratio", "Conformance", PERCENT),
)


def statements(found: Districts) -> list[Statement]:
    """Say how the city clusters, how that matches the plan, and which needs are met nearby."""
    main = _on_districts(found)
    if found.plan is None:
        rest = [*_on_main_destination(found), *_on_needs(found)]
    else:
        rest = [*_on_finer_plan(found, main.trust), *_on_plan(found, main.trust), *_on_needs(found)]
    return [
        main,
        *(said.at_most(main.trust, "But it is no firmer than the districts are.") for said in rest),
    ]


def section(found: Districts) -> Section:
    """Lay out the map and its table, the match with the plan, and the three indices."""
    names = found.names()
    table = found.districts.assign(name=pd.Series(names).where(lambda name: name != ""))
    table = table.dropna(axis=1, how="all")
    caption = "Each is named for where its trips start and end." * any(names)
    colours = districts.district_colours(found)
    main = TableBlock("Districts", table, _DISTRICTS, caption, districts.LINK, "district", colours)
    blocks: list[Block] = [MapBlock(districts.district_map(found), [main])]
    if found.composition is not None and not found.composition.empty:
        blocks.append(_composition(found.composition, colours))
    if found.conformance is not None:
        blocks.append(_conformance(found.conformance))
    blocks.append(districts.travel_indices(found))
    of_plan = [districts.travel_indices(found, of_plan=True)] if found.plan is not None else []
    if found.fulfilled_demand is not None:
        blocks += [districts.demand(found), _activities(found.summary["purposes"])]
        of_plan += [districts.demand(found, of_plan=True)] if of_plan else []
    if of_plan:
        blocks.append(Folded("The same indices between the plan's own clusters", of_plan))
    if found.baselines is not None:
        blocks += [
            districts.baseline_scores(found.baselines),
            TableBlock("Scores of each method", found.baselines, _BASELINES),
        ]
    return Section(
        "An ellipse is fitted to where the trips from each cell end, with short trips counting "
        "most. Cells whose ellipses overlap are merged into districts. The method is DEUC "
        f"(Sensors 19(3):461, 2019). {_stopping(found)} {found.summary['grid']['ellipses']}",
        blocks,
        [
            f"Ellipses are placed to the nearest {ELLIPSE_STEP_M} m, or {HIDDEN_END_M} m for a "
            "cell whose trips could be one person's. Ellipses, counts, shares and "
            f"the grey base are withheld where they rest on under {FEWEST_TRIPS} trips."
        ],
    )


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


def _on_main_destination(found: Districts) -> Iterator[Statement]:
    drawn = found.cross_regional.groupby("destination")["from_elsewhere"].first()
    if len(drawn) < 3 or drawn.max() < FEWEST_TRIPS:
        return
    district = found.districts.iloc[int(drawn.argmax())]
    yield Statement(
        f"{district['name']} draws the most trips from elsewhere: {drawn.max() / drawn.sum():.0%} "
        "of all that cross from one district to another.",
        Trust.of(district["confidence"], fair=0.6, solid=0.8),
        f"Resampling the trips leaves {district['confidence']:.0%} of its cells in it."
        if pd.notna(district["confidence"])
        else "Its borders were not tested by resampling the trips.",
    )


def _on_finer_plan(found: Districts, trust: Trust) -> Iterator[Statement]:
    """For a plan with far more clusters than districts, say how many lie within one district."""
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
    lead = test["accuracy"] - test["commonest_class_accuracy"] if test else None
    yield Statement(
        f"Trips {_NEEDS[met.index[-1]]} stay in their district most often ({met.iloc[-1]:.0%}), "
        f"and trips {_NEEDS[met.index[0]]} least ({met.iloc[0]:.0%}).",
        Trust.of(lead, fair=0.05, solid=0.25),
        _accuracy(found.summary["purposes"]),
    )


def _accuracy(purposes: PurposeSummary) -> str:
    """Say how often the inferred purposes are right."""
    if not (test := purposes["test"]):
        return "Purposes are inferred from check-ins, too few to test them on."
    return (
        f"Purposes are right for {test['accuracy']:.0%} of unseen check-ins, where always guessing "
        f"the commonest is right for {test['commonest_class_accuracy']:.0%}."
    )


def _stopping(found: Districts) -> str:
    sentences, table = [explain_rule(found.summary)], found.districts
    for column, trips in (("keeps_most", "trips"), ("keeps_most_weighted", "weighted trips")):
        if len(short := table["district"][~table[column]]):
            sentences.append(
                f"These keep no more {trips} than they send to one other district: "
                f"{listed(short, _MOST_LISTED)}."
            )
    return " ".join(sentences)


def _composition(table: pd.DataFrame, colours: Texts) -> TableBlock:
    pieces = table["name"] + table["of_planned"].map(lambda s: f" ({s:.0%})" if s < 1 else "")
    frame = pieces.groupby(table["district"]).agg(partial(listed, most=2 * _MOST_LISTED))
    return TableBlock(
        "What each district is made of",
        frame.reset_index(name="pieces"),
        [Column("district", "No.", COUNT), Column("pieces", "Planned clusters")],
        "The largest pieces come first. A share is that of the planned cluster's cells.",
        districts.LINK,
        "district",
        colours,
        wide=True,
    )


def _conformance(table: pd.DataFrame) -> TableBlock:
    frame = table.assign(
        verdict=[districts.CLASSES[name][1] for name in table["class"]],
        matched=table["district"].where(table["district"] > 0),
    ).replace({"main_district": 0}, np.nan)
    # A district's cells mean nothing for a cluster that has no district.
    frame[_OF_MATCH] = frame[_OF_MATCH].where(table["district"] > 0, axis=0)
    return TableBlock(
        "Each planned cluster and the district that matches it",
        frame.sort_values("matched", kind="stable"),
        _CONFORMANCE,
        link=districts.LINK,
        key="district",
        folded=len(frame) > 2 * _MOST_LISTED,
    )


def _activities(purposes: PurposeSummary) -> TableBlock:
    frame = pd.DataFrame(list(purposes["by_activity"].items()), columns=["activity", "checkins"])
    return TableBlock(
        "Check-ins behind each activity",
        frame.assign(share=frame["checkins"] / purposes["checkins"]),
        [
            Column("activity", "Activity"),
            Column("checkins", "Check-ins", COUNT),
            Column("share", "Share", PERCENT),
        ],
        f"Another {purposes['unmapped_share']:.0%} belong to no activity. {_accuracy(purposes)}",
        folded=True,
    )
