"""Districts, in maps and tables."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tripshed.core.words import listed
from tripshed.districts.detection.stopping import Rule
from tripshed.districts.findings import Districts
from tripshed.figures.districts import charts, maps
from tripshed.figures.elements.palette import Texts
from tripshed.figures.elements.privacy import FEWEST_TRIPS, HIDDEN_END_M
from tripshed.figures.elements.words import COUNT, PERCENT, TENTHS
from tripshed.figures.public import ELLIPSE_STEP_M
from tripshed.report.blocks import Atlas, Block, Column, Folded, Section, Table
from tripshed.report.statements.districts import accuracy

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
_RULES = {
    Rule.PAPER: "The paper's stopping rule decided their number.",
    Rule.WEIGHTED: "The paper's rule on trips weighted by 1 / distance decided their number.",
    Rule.MODULARITY: "No stopping rule held, so the greatest modularity decided their number.",
    Rule.REQUESTED: "Their number was set with --districts.",
}
_MOST_NAMED = 12
_BASELINES = (
    Column("method", "Method"),
    Column("rule", "Stopping rule"),
    Column("districts", "Districts", COUNT),
    Column("outlier_share", "Outlier cells", PERCENT),
    Column("self_containment", "Self-contained", PERCENT),
    Column("halves_adjusted_rand", "Halves agree", "{:.2f}", "the adjusted Rand index"),
    Column("conformance_ratio", "Conformance", PERCENT),
)


def section(found: Districts) -> Section:
    """Lay out the map and its table, the match with the plan, and the three indices."""
    names = found.planned_names()
    table = found.districts.assign(name=pd.Series(names).where(lambda name: name != ""))
    table = table.dropna(axis=1, how="all")
    caption = "A name is that of the planned cluster it matches, if any." * any(names)
    colours = maps.district_colours(found)
    main = Table("Districts", table, _DISTRICTS, caption, maps.LINK, "district", colours)
    blocks: list[Block] = [Atlas(maps.district_map(found), [main])]
    if found.composition is not None and not found.composition.empty:
        blocks.append(_composition(found.composition, colours))
    if found.conformance is not None:
        blocks.append(_conformance(found.conformance))
    blocks.append(charts.travel_indices(found))
    of_plan = [charts.travel_indices(found, of_plan=True)] if found.plan is not None else []
    if found.fulfilled_demand is not None:
        blocks += [charts.demand(found), _activities(found.summary["purposes"])]
        of_plan += [charts.demand(found, of_plan=True)] if of_plan else []
    if of_plan:
        blocks.append(Folded("The same indices between the plan's own clusters", of_plan))
    if found.baselines is not None:
        blocks += [
            charts.baseline_scores(found.baselines),
            Table("Scores of each method", found.baselines, _BASELINES),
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


def _stopping(found: Districts) -> str:
    sentences, table = [_RULES[Rule(found.summary["rule"])]], found.districts
    for column, trips in (("keeps_most", "trips"), ("keeps_most_weighted", "weighted trips")):
        if len(short := table["district"][~table[column]]):
            sentences.append(
                f"These keep no more {trips} than they send to one other district: "
                f"{listed(short, _MOST_NAMED)}."
            )
    return " ".join(sentences)


def _composition(table: pd.DataFrame, colours: Texts) -> Table:
    pieces = table["name"] + table["of_planned"].map(lambda s: f" ({s:.0%})" if s < 1 else "")
    frame = pieces.groupby(table["district"]).agg(partial(listed, most=2 * _MOST_NAMED))
    return Table(
        "What each district is made of",
        frame.reset_index(name="pieces"),
        [Column("district", "No.", COUNT), Column("pieces", "Planned clusters")],
        "The largest pieces come first. A share is that of the planned cluster's cells.",
        maps.LINK,
        "district",
        colours,
        wide=True,
    )


def _conformance(table: pd.DataFrame) -> Table:
    frame = table.assign(
        verdict=[maps.CLASSES[name][1] for name in table["class"]],
        matched=table["district"].where(table["district"] > 0),
    ).replace({"main_district": 0}, np.nan)
    # A district's cells mean nothing for a cluster that has no district.
    frame[_OF_MATCH] = frame[_OF_MATCH].where(table["district"] > 0, axis=0)
    return Table(
        "Each planned cluster and the district that matches it",
        frame.sort_values("matched", kind="stable"),
        _CONFORMANCE,
        link=maps.LINK,
        key="district",
        folded=len(frame) > 2 * _MOST_NAMED,
    )


def _activities(purposes: Mapping[str, Any]) -> Table:
    frame = pd.DataFrame(list(purposes["by_activity"].items()), columns=["activity", "checkins"])
    return Table(
        "Check-ins behind each activity",
        frame.assign(share=frame["checkins"] / purposes["checkins"]),
        [
            Column("activity", "Activity"),
            Column("checkins", "Check-ins", COUNT),
            Column("share", "Share", PERCENT),
        ],
        f"Another {purposes['unmapped_share']:.0%} belong to no activity. {accuracy(purposes)}",
        folded=True,
    )
