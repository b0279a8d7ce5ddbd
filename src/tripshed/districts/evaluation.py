"""Turning a detection into findings: land use, trip purposes and the plan (Section 3.2)."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np

from tripshed.core.arrays import Ints
from tripshed.core.projection import WGS84
from tripshed.core.workers import Workers
from tripshed.districts import tables
from tripshed.districts.conformance import NOT_FOUND, Overlay
from tripshed.districts.detection import Detection, detect
from tripshed.districts.ellipses import CONVENTION
from tripshed.districts.findings import Districts
from tripshed.districts.grid import Cells, Grid
from tripshed.districts.indices import Demand, measure_indices
from tripshed.districts.options import DistrictOptions
from tripshed.districts.plan import Plan, locate
from tripshed.districts.purposes import Evidence, Purposes
from tripshed.districts.stability import Repeats
from tripshed.districts.travel import Sums, Travel
from tripshed.trips.trips import Trips


@dataclass(frozen=True)
class Study:
    """What detection leaves for evaluation."""

    trips: Trips
    options: DistrictOptions
    grid: Grid
    cells: Cells
    travel: Travel
    sums: Sums
    found: Detection
    repeats: Repeats

    def end_districts(self) -> tuple[Ints, Ints]:
        """Return the district of each pick-up and of each drop-off, or 0."""
        labels = np.append(self.found.labels, np.int32(0))
        return labels[self.cells.origin], labels[self.cells.destination]


def describe(study: Study, demand: Demand) -> Districts:
    """Return the findings that need only trips."""
    grid, found = study.grid, study.found
    indices = measure_indices(demand, *study.end_districts(), int(found.labels.max()))
    cells = tables.cell_layer(grid, study.sums, found, study.repeats)
    districts = tables.district_table(grid, study.sums, cells, indices)
    flows = indices.cross_regional
    between = flows["trips"].sum()
    kept = flows["trips"][flows["origin"] == flows["destination"]].sum()
    confidence = cells["confidence"][found.labels > 0].dropna()
    summary = {
        "parameters": asdict(study.options) | {"borrowed_trips": found.borrowed_trips},
        "grid": {"epsg": grid.projection.epsg, "cell_m": grid.cell_m, "ellipses": CONVENTION},
        "rule": found.rule.value,
        "commuting_basis": demand.basis,
        "counts": {
            "trips": int(demand.counts.sum()),
            "trips_between_districts": int(between),
            "trips_too_long": study.travel.too_long,
            "cells": len(cells),
            "outlier_cells": int(np.sum(found.labels == 0)),
            "districts": len(districts),
        },
        "scores": {
            "self_containment": float(kept / between) if between else None,
            "confidence": float(confidence.mean()) if len(confidence) else None,
            "halves_adjusted_rand": study.repeats.agreement_of_halves(),
        },
    }
    return Districts(
        summary=summary,
        cells=cells,
        districts=districts,
        outlines=tables.outline_layer(cells, districts),
        tree=tables.tree_table(found.tree),
        halves=tables.halves_table(cells, study.repeats),
        **indices._asdict(),
    )


def with_purposes(
    districts: Districts, study: Study, evidence: Evidence, purposes: Purposes
) -> Districts:
    """Add each trip's purpose, and how far to trust it."""
    blind = ~(purposes.before.local & purposes.after.local)
    account = evidence.account | {
        "trips_without_evidence": int(study.trips.counts[blind].sum()),
        "test": evidence.test(study.options.seed),
    }
    return _amended(districts, {"purposes": account}, purposes=purposes.table(study.trips))


def with_plan(
    districts: Districts, study: Study, demand: Demand, plan: Plan, workers: Workers
) -> Districts:
    """Add conformance, the names of the matches, and the indices between planned clusters."""
    overlay = Overlay.of(plan, study.found.keys, study.grid)
    conformance = overlay.table(study.found.labels)
    as_planned = replace(study.options, districts=max(overlay.clusters_reached, 1))
    recut = detect(study.sums, as_planned, workers)
    scores = overlay.scores(study.found.labels, study.repeats, recut.labels)
    origin = locate(plan.polygons, *study.trips.origins)
    destination = locate(plan.polygons, *study.trips.destinations)
    indices = measure_indices(demand, origin, destination, len(plan.names))
    counts = {
        "planned_clusters": len(plan.names),
        "planned_clusters_with_trips": overlay.clusters_reached,
        "planned_cells": len(plan.keys),
        "planned_not_found": int((conformance["class"] == NOT_FOUND).sum()),
    }
    named = tables.named_after_plan(districts.districts, conformance)
    layer = conformance[["planned", "name", "district", "class"]].assign(
        self_containment=indices.self_containment()
    )
    summary = districts.summary
    return _amended(
        districts,
        {"counts": summary["counts"] | counts, "scores": summary["scores"] | scores},
        cells=districts.cells.assign(planned=overlay.planned),
        districts=named,
        outlines=districts.outlines.assign(name=named["name"]),
        conformance=conformance,
        plan=gpd.GeoDataFrame(layer, geometry=plan.polygons, crs=WGS84),
        **{f"plan_{name}": table for name, table in indices._asdict().items()},
    )


def _amended(districts: Districts, summary: dict[str, Any], /, **frames: Any) -> Districts:
    return replace(districts, summary=districts.summary | summary, **frames)
