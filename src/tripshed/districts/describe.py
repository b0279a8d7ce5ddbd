"""The layers, tables and summary of districts."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.options import flag
from tripshed.core.projection import WGS84
from tripshed.core.workers import Workers
from tripshed.districts.detection import ABSENT, Detected, Detection, Repeats, detect
from tripshed.districts.ellipses import CONVENTION
from tripshed.districts.findings import Districts
from tripshed.districts.grid import USUAL_CELL_M, Grid, Points, Sums, columns_and_rows
from tripshed.districts.indices import (
    BY_MORNING,
    LEAST_COMMUTES,
    MORNING_H,
    Demand,
    Indices,
    measure_indices,
)
from tripshed.districts.linkage import Dendrogram, Rule, flow_table, keeps_most
from tripshed.districts.plan import NOT_FOUND, Overlay, Plan, locate
from tripshed.districts.purposes import Evidence, Purposes


def cell_layer(grid: Grid, sums: Sums, found: Detection, repeats: Repeats) -> gpd.GeoDataFrame:
    """Return the `cells`."""
    column, row = columns_and_rows(found.keys)
    lon, lat = grid.to_degrees(Points(found.ellipses.x, found.ellipses.y))
    major, minor, angle = found.ellipses.axes()
    columns = {
        "cell": np.arange(len(row)),
        "column": column,
        "row": row,
        "district": found.labels,
        "trips": sums.trips.astype(np.int64),
        "confidence": repeats.confidence(found.labels),
        "ellipse_lon": lon,
        "ellipse_lat": lat,
        "semi_major_m": major * grid.cell_m,
        "semi_minor_m": minor * grid.cell_m,
        "angle_deg": angle,
    }
    return gpd.GeoDataFrame(columns, geometry=grid.squares(found.keys), crs=WGS84)


def district_table(grid: Grid, sums: Sums, cells: pd.DataFrame, indices: Indices) -> pd.DataFrame:
    """Return the `districts`, before a plan names them."""
    labels = cells["district"].to_numpy()
    members = cells[labels > 0].groupby("district")
    size = members.size()
    trips, weight = (
        flow_table(labels, sums.flows, amounts)[1:, 1:]
        for amounts in (sums.flows.trips, sums.flows.weight)
    )
    leaving = trips - np.diag(trips.diagonal())
    columns = {
        "name": [f"District {district}" for district in size.index],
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


def outline_layer(cells: gpd.GeoDataFrame, districts: pd.DataFrame) -> gpd.GeoDataFrame:
    """Return the `outlines`."""
    squares = cells.geometry.to_numpy()
    shapes = [shapely.union_all(squares[cells["district"] == d]) for d in districts["district"]]
    return gpd.GeoDataFrame(districts, geometry=shapes, crs=WGS84, copy=True)


def tree_table(tree: Dendrogram) -> pd.DataFrame:
    """Return the `tree`."""
    left, right, left_cells, right_cells = tree.branches().T
    columns = {"similarity": tree.similarity.astype(float), "cells": left_cells + right_cells}
    return pd.DataFrame({"left": left, "right": right, **columns})


def halves_table(cells: pd.DataFrame, repeats: Repeats) -> pd.DataFrame | None:
    """Return the `halves`."""
    if not len(repeats.halves):
        return None
    table = cells[["column", "row"]].assign(half_1=repeats.halves[0], half_2=repeats.halves[1])
    return table.iloc[np.flatnonzero((repeats.halves != ABSENT).all(axis=0))].reset_index(drop=True)


def named_after_plan(districts: pd.DataFrame, conformance: pd.DataFrame) -> pd.DataFrame:
    """Give each matched district the name, number and class of its planned cluster."""
    matches = conformance[conformance["district"] > 0].set_index("district")
    match = matches.reindex(districts["district"]).reset_index()
    columns = {
        "name": match["name"].fillna(districts["name"]),
        "planned": match["planned"].fillna(0).astype(np.int64),
        "class": match["class"].fillna("unplanned"),
    }
    return districts.assign(**columns)


_NO_CUT = "The paper's stopping rule found no useful cut"
_MOSTLY_COVERED = 0.9
_WORTH_A_NOTE = 0.01


def summarise(
    detected: Detected, demand: Demand, indices: Indices, cells: pd.DataFrame
) -> dict[str, Any]:
    """Return what `Districts` describes of the `summary` that needs only trips, but its notes."""
    grid, found, flows = detected.gridded.grid, detected.found, indices.cross_regional
    confidence = cells["confidence"][found.labels > 0].dropna()
    return {
        "parameters": asdict(detected.options)
        | {"cell_m": grid.cell_m, "borrowed_trips": found.borrowed_trips},
        "grid": {"epsg": grid.projection.epsg, "cell_m": grid.cell_m, "ellipses": CONVENTION},
        "rule": found.rule.value,
        "commuting_basis": demand.basis,
        "counts": {
            "trips": int(demand.counts.sum()),
            "trips_used": int(cells["trips"].sum()),
            "trips_between_districts": int(flows["trips"].sum()),
            "trips_too_long": detected.gridded.travel.too_long,
            "cells": len(cells),
            "outlier_cells": int((found.labels == 0).sum()),
            "districts": detected.districts,
        },
        "scores": {
            "self_containment": detected.self_containment(),
            "confidence": float(confidence.mean()) if len(confidence) else None,
            "halves_adjusted_rand": detected.repeats.agreement_of_halves(),
        },
    }


def write_notes(found: Districts, given: Mapping[str, object]) -> list[str]:
    """Say what the figures leave out or stand in for, and which given flags were idle."""
    topics = _on_rule, _on_cells, _on_purposes, _on_commuting
    notes = [note for topic in topics for note in topic(found)]
    if given["cell_m"] is None and (cell_m := found.summary["grid"]["cell_m"]) > USUAL_CELL_M:
        notes.append(
            f"Cells are {cell_m:g} m wide, as trips are too sparse for {USUAL_CELL_M:g} m."
        )
    for name, needed, made in (
        ("exclude", "--plan", found.plan),
        ("plan_name", "--plan", found.plan),
        ("categories", "--checkins", found.purposes),
    ):
        if given[name] is not None and made is None:
            notes.append(f"{flag(name)} had no effect without {needed}.")
    return notes


def _on_rule(found: Districts) -> Iterator[str]:
    # The weighted rule is the usual one in real cities, and is news only under `--published`.
    rule = Rule(found.summary["rule"])
    if rule is Rule.MODULARITY:
        yield (
            f"{_NO_CUT}, even on trips weighted by 1 / distance. The cut of greatest modularity "
            "stands in; set --districts to choose another."
        )
    elif rule is Rule.WEIGHTED and found.summary["parameters"]["published"]:
        yield f"{_NO_CUT}. The same rule on trips weighted by 1 / distance decided instead."


def _on_cells(found: Districts) -> Iterator[str]:
    counts = found.summary["counts"]
    if (covered := counts["trips_between_districts"] / counts["trips"]) < _MOSTLY_COVERED:
        yield (
            f"{1 - covered:.0%} of the trips have an end outside every district, and count in no "
            "share of trips between them."
        )
    if too_long := counts["trips_too_long"]:
        yield f"Trips that leave the region, and so shape no district: {too_long:,}."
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
    if found.purposes is not None:
        cause = f"The check-ins point to fewer than {LEAST_COMMUTES} trips from home to work"
    morning = "weekday trips from {}:00 to {}:00".format(*MORNING_H)
    if basis == BY_MORNING:
        yield f"{cause}, so {morning} stand in for commutes."
    elif basis is None:
        yield f"{cause}, and no {morning} are known, so the commuting direction is undefined."


def describe(detected: Detected, demand: Demand) -> Districts:
    """Return the findings that need only trips."""
    grid, sums, found = detected.gridded.grid, detected.gridded.sums, detected.found
    indices = measure_indices(demand, *detected.end_districts(), detected.districts)
    cells = cell_layer(grid, sums, found, detected.repeats)
    districts = district_table(grid, sums, cells, indices)
    return Districts(
        summary=summarise(detected, demand, indices, cells),
        cells=cells,
        districts=districts,
        outlines=outline_layer(cells, districts),
        tree=tree_table(found.tree),
        halves=halves_table(cells, detected.repeats),
        **indices._asdict(),
    )


def with_purposes(
    districts: Districts, detected: Detected, evidence: Evidence, purposes: Purposes
) -> Districts:
    """Add each trip's purpose, and how far to trust it."""
    blind = ~(purposes.before.local & purposes.after.local)
    account = evidence.account | {
        "trips_without_evidence": int(detected.trips.counts[blind].sum()),
        "test": evidence.test(detected.options.seed),
    }
    return _amended(districts, {"purposes": account}, purposes=purposes.table(detected.trips))


def with_plan(
    districts: Districts, detected: Detected, demand: Demand, plan: Plan, workers: Workers
) -> Districts:
    """Add conformance, the names of the matches, and the indices between planned clusters."""
    overlay = Overlay.of(plan, detected.found.keys, detected.gridded.grid)
    conformance = overlay.table(detected.found.labels)
    as_planned = replace(detected.options, districts=max(overlay.clusters_reached, 1))
    recut = detect(detected.gridded.sums, as_planned, workers)
    scores = overlay.scores(detected.found.labels, detected.repeats, recut.labels)
    origin = locate(plan.polygons, *detected.trips.origins)
    destination = locate(plan.polygons, *detected.trips.destinations)
    indices = measure_indices(demand, origin, destination, len(plan.names))
    counts = {
        "planned_clusters": len(plan.names),
        "planned_clusters_with_trips": overlay.clusters_reached,
        "planned_cells": len(plan.keys),
        "planned_not_found": int((conformance["class"] == NOT_FOUND).sum()),
    }
    named = named_after_plan(districts.districts, conformance)
    layer = conformance[["planned", "name", "district", "class", "main_district"]].assign(
        self_containment=indices.self_containment()
    )
    summary = districts.summary
    return _amended(
        districts,
        {"counts": summary["counts"] | counts, "scores": summary["scores"] | scores},
        cells=districts.cells.assign(planned=overlay.planned),
        districts=named,
        outlines=gpd.GeoDataFrame(named, geometry=districts.outlines.geometry, copy=True),
        conformance=conformance,
        composition=overlay.composition(detected.found.labels),
        plan=gpd.GeoDataFrame(layer, geometry=plan.polygons, crs=WGS84),
        **{f"plan_{name}": table for name, table in indices._asdict().items()},
    )


def with_notes(districts: Districts, /, **given: object) -> Districts:
    """Add the notes, once all else is known. `given` has the options as the user gave them."""
    return _amended(districts, {"notes": write_notes(districts, given)})


def _amended(districts: Districts, summary: dict[str, Any], /, **frames: Any) -> Districts:
    return replace(districts, summary=districts.summary | summary, **frames)
