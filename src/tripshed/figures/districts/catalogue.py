"""The figures of districts, by name."""

from dataclasses import replace
from functools import partial

from tripshed.districts.findings import Districts
from tripshed.figures.districts.charts import baseline_scores, demand, travel_indices
from tripshed.figures.districts.maps import COLOUR, CONFIDENCE, ELLIPSES, PLAN, district_map
from tripshed.figures.elements.described import Catalogue, view
from tripshed.figures.elements.maps import ON, Bounds


def figures(found: Districts) -> Catalogue:
    """List the figures that these districts have."""
    main = partial(district_map, found)
    named: Catalogue = {
        "map": main,
        "confidence": view(main, "Confidence in each cell's district", {COLOUR: CONFIDENCE}),
        "ellipses": view(main, "The ellipse of each district's busiest cell", {ELLIPSES: ON}),
        "indices": partial(travel_indices, found),
    }
    if found.fulfilled_demand is not None:
        named["demand"] = partial(demand, found)
    if found.plan is not None:
        planned = Bounds.around(found.plan.geometry.to_numpy())
        title = "The plan against the districts"
        named["plan"] = lambda: replace(main().showing(title, {COLOUR: PLAN}), bounds=planned)
        named["plan-indices"] = partial(travel_indices, found, of_plan=True)
    if found.plan_fulfilled_demand is not None:
        named["plan-demand"] = partial(demand, found, of_plan=True)
    if found.baselines is not None:
        named["baselines"] = partial(baseline_scores, found.baselines)
    return named
