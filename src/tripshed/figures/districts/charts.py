"""Charts of districts."""

from functools import partial

import pandas as pd

from tripshed.districts.findings import Districts
from tripshed.figures.districts.maps import LINK
from tripshed.figures.elements.charts import HeatMap, Panels
from tripshed.figures.elements.palette import BALANCE, SHARE, Scale
from tripshed.figures.elements.privacy import FEWEST_TRIPS
from tripshed.figures.elements.rivals import rival_scores
from tripshed.figures.elements.words import COUNT, PERCENT, shortened

MOST_IN_HEAT_MAP = 40
_WITHHELD = f" A dash stands where a share, or what it leaves, is under {FEWEST_TRIPS} trips."


def travel_indices(found: Districts, *, of_plan: bool = False) -> Panels:
    """Show where each district's trips go, and which way its commutes run."""
    travel, commuting = found.cross_regional, found.commuting
    if of_plan and found.plan_cross_regional is not None and found.plan_commuting is not None:
        travel, commuting = found.plan_cross_regional, found.plan_commuting
    heat_map = partial(_heat_map, found, of_plan=of_plan, across="destination")
    charts = [heat_map("Cross-regional travel, %", travel, "share", SHARE)]
    caption = "Each row shares out the trips from one place; the diagonal is what it keeps."
    if basis := found.summary["commuting_basis"]:
        charts.append(heat_map("Commuting direction, %", commuting, "direction", BALANCE))
        caption += (
            " Of the commutes between two places, the direction is the share that leave the row's: "
            f"blue sends and orange draws. Basis: {basis}."
        )
    title = f"Travel between {'planned clusters' if of_plan else 'districts'}"
    return Panels(title, caption + _WITHHELD, charts, across=2 if len(charts[0].rows) <= 12 else 1)


def demand(found: Districts, *, of_plan: bool = False) -> Panels:
    """Show how much of each need a district meets itself."""
    table = found.plan_fulfilled_demand if of_plan else found.fulfilled_demand
    assert table is not None
    chart = _heat_map(found, "Fulfilled demand, %", table, "share", SHARE, "activity", of_plan)
    return Panels(
        f"Needs met within each {'planned cluster' if of_plan else 'district'}",
        "Of the trips that leave for an activity, the share that end in the same place. "
        "A low share means that people go elsewhere for it." + _WITHHELD,
        [chart],
        across=2,
    )


def baseline_scores(table: pd.DataFrame) -> Panels:
    """Compare the defaults with the method as published."""
    return rival_scores(
        table,
        "tripshed",
        {
            "halves_adjusted_rand": ("Agreement of two halves", "{:.2f}"),
            "districts": ("Districts", COUNT),
            "outlier_share": ("Cells in no district", PERCENT),
        },
        "The same trips and cells. Borders on which two halves of the trips disagree are chance.",
    )


def _heat_map(
    found: Districts,
    title: str,
    table: pd.DataFrame,
    column: str,
    scale: Scale,
    across: str,
    of_plan: bool,
) -> HeatMap:
    names = found.plan["name"] if of_plan and found.plan is not None else found.planned_names()
    rows = [f"{n} {shortened(name, 22)}".strip() for n, name in enumerate(names, start=1)]
    rows = rows[:MOST_IN_HEAT_MAP]
    numbers = list(range(1, len(rows) + 1))
    columns = numbers if across == "destination" else list(table[across].unique())
    values = table.pivot(index="origin", columns=across, values=column)
    return HeatMap(
        title + f" (the largest {len(rows)})" * (len(rows) < len(names)),
        "From",
        "To" if across == "destination" else "For",
        rows,
        [str(name) for name in columns],
        values.reindex(index=numbers, columns=columns).to_numpy(float),
        scale,
        link="" if of_plan else LINK,
        groups=numbers,
    )
