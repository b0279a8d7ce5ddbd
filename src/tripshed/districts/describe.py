"""The layers, tables and summary of districts."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Ints
from tripshed.core.options import flag
from tripshed.core.projection import WGS84
from tripshed.core.workers import Workers
from tripshed.districts.detection import Detection, detect
from tripshed.districts.ellipses import CONVENTION
from tripshed.districts.findings import Districts, DistrictSummary, PurposeSummary
from tripshed.districts.flows import BinnedTrips, CellTotals
from tripshed.districts.grid import DEFAULT_CELL_M, Grid, Points, columns_and_rows
from tripshed.districts.indices import (
    BY_MORNING,
    LEAST_COMMUTES,
    MORNING_H,
    Demand,
    Indices,
    measure_indices,
)
from tripshed.districts.linkage import Dendrogram, Rule, flow_table, keeps_most
from tripshed.districts.options import DistrictOptions
from tripshed.districts.plan import NOT_FOUND, Overlay, Plan
from tripshed.districts.purposes import LabelledCheckins, Purposes
from tripshed.districts.resampling import ABSENT, Replicates
from tripshed.places.sources import locate
from tripshed.trips.trips import Trips

_NO_CUT = "The paper's stopping rule found no useful cut"
_RULE_NAMES = {
    Rule.PAPER: "the paper's stopping rule",
    Rule.WEIGHTED: "the paper's rule on trips weighted by 1 / distance",
    Rule.MODULARITY: "the cut of greatest modularity",
    Rule.REQUESTED: "--districts",
}
_MOSTLY_COVERED = 0.9
_WORTH_A_NOTE = 0.01


@dataclass(frozen=True)
class DistrictFit:
    """The districts `found` in some binned trips, and their `replicates` under resampling."""

    options: DistrictOptions
    grid: Grid
    binned: BinnedTrips
    found: Detection
    replicates: Replicates

    @property
    def districts(self) -> int:
        """The number of districts."""
        return int(self.found.labels.max())

    def end_districts(self) -> tuple[Ints, Ints]:
        """Return the district of each pick-up and of each drop-off, or 0."""
        labels = np.append(self.found.labels, np.int32(0))
        return labels[self.binned.cells.origin], labels[self.binned.cells.destination]

    def self_containment(self) -> float | None:
        """Return the share of the trips between districts that stay in one, if there are any."""
        flows = self.binned.totals.flows
        table = flow_table(self.found.labels, flows, flows.trips)[1:, 1:]
        return float(table.trace() / table.sum()) if table.any() else None


def describe(fit: DistrictFit, demand: Demand) -> Districts:
    """Return the findings that need only trips."""
    grid, totals, found = fit.grid, fit.binned.totals, fit.found
    indices = measure_indices(demand, *fit.end_districts(), fit.districts)
    cells = _cell_layer(fit)
    districts = _district_table(grid, totals, cells, indices)
    return Districts(
        summary=_summarise(fit, demand, indices, cells),
        cells=cells,
        districts=districts,
        outlines=_outline_layer(cells, districts),
        tree=tree_table(found.tree),
        halves=_halves_table(cells, fit.replicates),
        **indices._asdict(),
    )


def with_purposes(
    districts: Districts,
    fit: DistrictFit,
    trips: Trips,
    checkins: LabelledCheckins,
    purposes: Purposes,
) -> Districts:
    """Add each trip's purpose, and how far to trust it."""
    weights, without_checkins = fit.binned.weights, ~(purposes.before.local & purposes.after.local)
    about: PurposeSummary = {
        **checkins.summary,
        "trips_without_evidence": weights.total(weights.counts[without_checkins]),
        "test": checkins.test(fit.options),
    }
    summary: DistrictSummary = {**districts.summary, "purposes": about}
    return replace(districts, summary=summary, purposes=purposes.table(trips))


def with_plan(
    districts: Districts,
    fit: DistrictFit,
    trips: Trips,
    demand: Demand,
    plan: Plan,
    workers: Workers,
) -> Districts:
    """Add conformance, the matches, and the indices between planned clusters."""
    overlay = Overlay.of(plan, fit.found.keys, fit.grid)
    conformance = overlay.table(fit.found.labels)
    as_planned = replace(fit.options, districts=max(overlay.clusters_reached, 1))
    recut = detect(fit.binned.totals, as_planned, workers)
    scores = overlay.scores(fit.found.labels, fit.replicates, recut.labels)
    origin = locate(plan.polygons, *trips.origins)
    destination = locate(plan.polygons, *trips.destinations)
    indices = measure_indices(demand, origin, destination, len(plan.names))
    summary = districts.summary.copy()
    summary["scores"] = {**summary["scores"], **scores}
    summary["counts"] = {
        **summary["counts"],
        "planned_clusters": len(plan.names),
        "planned_clusters_with_trips": overlay.clusters_reached,
        "planned_cells": len(plan.keys),
        "planned_not_found": int((conformance["class"] == NOT_FOUND).sum()),
    }
    named = _matched_to_plan(districts.districts, conformance)
    layer = conformance[["planned", "name", "district", "class", "main_district"]].assign(
        self_containment=indices.self_containment()
    )
    return replace(
        districts,
        summary=summary,
        cells=districts.cells.assign(planned=overlay.planned),
        districts=named,
        outlines=gpd.GeoDataFrame(named, geometry=districts.outlines.geometry, copy=True),
        conformance=conformance,
        composition=overlay.composition(fit.found.labels),
        plan=gpd.GeoDataFrame(layer, geometry=plan.polygons, crs=WGS84),
        plan_cross_regional=indices.cross_regional,
        plan_commuting=indices.commuting,
        plan_fulfilled_demand=indices.fulfilled_demand,
    )


def with_notes(found: Districts, /, **given: object) -> Districts:
    """Add notes on what the figures leave out, and on the `given` inputs that had no effect."""
    topics = _on_rule, _on_cells, _on_purposes, _on_commuting
    notes = [note for topic in topics for note in topic(found)]
    if given["cell_m"] is None and (cell_m := found.summary["grid"]["cell_m"]) > DEFAULT_CELL_M:
        notes.append(
            f"Cells are {cell_m:g} m wide, as trips are too sparse for {DEFAULT_CELL_M:g} m."
        )
    for name, needed, made in (
        ("exclude", "--plan", found.plan),
        ("plan_name", "--plan", found.plan),
        ("categories", "--checkins", found.purposes),
    ):
        if given[name] is not None and made is None:
            notes.append(f"{flag(name)} had no effect without {needed}.")
    return replace(found, summary={**found.summary, "notes": notes})


def tree_table(tree: Dendrogram) -> pd.DataFrame:
    """Return the `tree`."""
    left, right, left_cells, right_cells = tree.branches().T
    columns = {"similarity": tree.similarity.astype(float), "cells": left_cells + right_cells}
    return pd.DataFrame({"left": left, "right": right, **columns})


def explain_rule(summary: DistrictSummary) -> str:
    """Say what decided the number of districts, for the notes and the report alike."""
    rule = Rule(summary["rule"])
    if _fell_back(summary) and rule is Rule.MODULARITY:
        return (
            f"{_NO_CUT}, even on trips weighted by 1 / distance. The cut of greatest modularity "
            "stands in; set --districts to choose another."
        )
    if _fell_back(summary):
        return f"{_NO_CUT}. The same rule on trips weighted by 1 / distance decided instead."
    return f"The number of districts comes from {_RULE_NAMES[rule]}."


def _fell_back(summary: DistrictSummary) -> bool:
    # Results of format version 1 can lack the option, and were made with its default.
    automatic = summary["parameters"].get("stopping_rule", "auto") == "auto"
    return automatic and Rule(summary["rule"]) in (Rule.WEIGHTED, Rule.MODULARITY)


def _on_rule(found: Districts) -> Iterator[str]:
    # The weighted rule is the usual one in real cities, so it needs a note only under `published`.
    usual = found.summary["rule"] == Rule.WEIGHTED and not found.summary["parameters"]["published"]
    if _fell_back(found.summary) and not usual:
        yield explain_rule(found.summary)


def _on_cells(found: Districts) -> Iterator[str]:
    counts = found.summary["counts"]
    if (covered := counts["trips_between_districts"] / counts["trips"]) < _MOSTLY_COVERED:
        yield (
            f"{1 - covered:.0%} of the trips have an end outside every district, and count in no "
            "share of trips between them."
        )
    if too_long := counts["trips_too_long"]:
        yield f"Trips that leave the region, and so shape no district: {too_long:,.0f}."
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
    if found.summary["parameters"]["commutes"] == "morning":
        cause = "Commutes were to be counted by the time of day"
    elif found.purposes is not None:
        cause = f"The check-ins point to fewer than {LEAST_COMMUTES} trips from home to work"
    morning = "weekday trips from {}:00 to {}:00".format(*MORNING_H)
    if basis == BY_MORNING:
        yield f"{cause}, so {morning} stand in for commutes."
    elif basis is None:
        yield f"{cause}, and no {morning} are known, so the commuting direction is undefined."


def _cell_layer(fit: DistrictFit) -> gpd.GeoDataFrame:
    """Return the `cells`."""
    grid, binned, found = fit.grid, fit.binned, fit.found
    column, row = columns_and_rows(found.keys)
    lon, lat = grid.to_degrees(Points(found.ellipses.x, found.ellipses.y))
    axes = found.ellipses.table(grid.cell_m).drop(columns=["x", "y"])
    columns = {
        "cell": np.arange(len(row)),
        "column": column,
        "row": row,
        "district": found.labels,
        "trips": binned.weights.as_given(binned.totals.trips),
        "confidence": fit.replicates.confidence(found.labels),
        "ellipse_lon": lon,
        "ellipse_lat": lat,
    }
    return gpd.GeoDataFrame(
        pd.DataFrame(columns).join(axes), geometry=grid.squares(found.keys), crs=WGS84
    )


def _district_table(
    grid: Grid, totals: CellTotals, cells: pd.DataFrame, indices: Indices
) -> pd.DataFrame:
    """Return the `districts`, without their names."""
    labels = cells["district"].to_numpy()
    members = cells[labels > 0].groupby("district")
    size = members.size()
    trips, weight = (
        flow_table(labels, totals.flows, amounts)[1:, 1:]
        for amounts in (totals.flows.trips, totals.flows.weight)
    )
    leaving = trips - np.diag(trips.diagonal())
    columns = {
        "cells": size,
        "area_km2": size * (grid.cell_m / 1000) ** 2,
        "trips": members["trips"].sum(),
        "self_containment": indices.self_containment(),
        "main_destination": (leaving.argmax(axis=1) + 1) * leaving.any(axis=1),
        "confidence": members["confidence"].mean(),
        "keeps_most": keeps_most(trips),
        "keeps_most_weighted": keeps_most(weight),
    }
    return pd.DataFrame(columns).reset_index()


def _outline_layer(cells: gpd.GeoDataFrame, districts: pd.DataFrame) -> gpd.GeoDataFrame:
    """Return the `outlines`."""
    squares = cells.geometry.to_numpy()
    shapes = [shapely.union_all(squares[cells["district"] == d]) for d in districts["district"]]
    return gpd.GeoDataFrame(districts, geometry=shapes, crs=WGS84, copy=True)


def _halves_table(cells: pd.DataFrame, replicates: Replicates) -> pd.DataFrame | None:
    """Return the `halves`."""
    if not len(replicates.halves):
        return None
    table = cells[["column", "row"]].assign(
        half_1=replicates.halves[0], half_2=replicates.halves[1]
    )
    return table.iloc[np.flatnonzero((replicates.halves != ABSENT).all(axis=0))].reset_index(
        drop=True
    )


def _matched_to_plan(districts: pd.DataFrame, conformance: pd.DataFrame) -> pd.DataFrame:
    """Give each matched district the number and class of its planned cluster."""
    matches = conformance[conformance["district"] > 0].set_index("district")
    match = matches.reindex(districts["district"]).reset_index()
    columns = {
        "planned": match["planned"].fillna(0).astype(np.int64),
        "class": match["class"].fillna("unplanned"),
    }
    return districts.assign(**columns)


def _summarise(
    fit: DistrictFit, demand: Demand, indices: Indices, cells: pd.DataFrame
) -> DistrictSummary:
    """Return the part of the `summary` that needs only trips. The notes come later."""
    grid, found, flows = fit.grid, fit.found, indices.cross_regional
    weights = fit.binned.weights
    confidence = cells["confidence"][found.labels > 0].dropna()
    return {
        "parameters": asdict(fit.options)
        | {"cell_m": grid.cell_m, "borrowed_trips": found.borrowed_trips},
        "grid": {"epsg": grid.projection.epsg, "cell_m": grid.cell_m, "ellipses": CONVENTION},
        "rule": found.rule.value,
        "commuting_basis": demand.basis,
        "counts": {
            "trips": weights.total(weights.counts),
            "trips_used": weights.total(fit.binned.totals.trips),
            "trips_between_districts": flows["trips"].to_numpy().sum().item(),
            "trips_too_long": fit.binned.too_long,
            "cells": len(cells),
            "outlier_cells": int((found.labels == 0).sum()),
            "districts": fit.districts,
        },
        "scores": {
            "self_containment": fit.self_containment(),
            "confidence": float(confidence.mean()) if len(confidence) else None,
            "halves_adjusted_rand": fit.replicates.agreement_of_halves(),
        },
        "notes": [],
    }
