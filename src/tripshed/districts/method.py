"""Districts by DEUC: Detecting and Evaluating Urban Clusters, Sensors 19(3):461, 2019.

docs/districts.md lists each departure from the paper, with the measurement behind it.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from tripshed.core.arrays import Ints
from tripshed.core.errors import OptionError, UnsuitableTripsError
from tripshed.core.projection import WGS84, Projection
from tripshed.core.workers import Workers
from tripshed.districts import tables
from tripshed.districts.conformance import NOT_FOUND, Overlay
from tripshed.districts.detection import Detection, detect
from tripshed.districts.ellipses import CONVENTION
from tripshed.districts.findings import Districts
from tripshed.districts.grid import Cells, Grid
from tripshed.districts.indices import Demand, measure_indices
from tripshed.districts.notes import write_notes
from tripshed.districts.options import DistrictOptions
from tripshed.districts.plan import Plan, locate
from tripshed.districts.purposes import Evidence, Purposes, infer_purposes
from tripshed.districts.stability import Repeats, repeat
from tripshed.districts.travel import Sums, Travel
from tripshed.trips.trips import Trips


def find_districts(
    trips: Trips,
    options: DistrictOptions,
    workers: Workers,
    *,
    checkins: pd.DataFrame | None = None,
    plan: gpd.GeoDataFrame | None = None,
    exclude: gpd.GeoDataFrame | None = None,
    categories: Mapping[str, str] | None = None,
    projection: Projection | None = None,
) -> Districts:
    """Detect a city's districts, judge their land use, and compare them with a plan.

    Args:
        trips: Trips with coordinates. Times and paths are not needed.
        options: How to detect.
        workers: Where to run.
        checkins: `lon`, `lat`, `category`, `hour` and `date`, from which to infer trip purposes.
        plan: The planned clusters, as valid polygons in WGS84.
        exclude: Lakes, railways and the like, which count for nothing in conformance.
        categories: The activity of some categories, in place of the built-in mapping's.
        projection: The UTM zone of the grid. Pass that of all the trips when these are one period
            of several, so that a city on a zone's border keeps one grid.

    Raises:
        UnsuitableTripsError: The trips have no coordinates, or too few start in any one cell.
        InputError: There are too many cells, or another input does not fit the trips.
    """
    if not trips.table["origin_lon"].notna().any():
        raise UnsuitableTripsError(
            "Districts need the coordinates of pick-ups and drop-offs, and these trips have none. "
            "Trips between zones suit `communities --zones`."
        )
    grid = Grid(projection or trips.projection, options.cell_m)
    planned = None if plan is None else Plan.of(plan, exclude, options.plan_name, trips, grid)
    evidence = None if checkins is None else Evidence.of(checkins, categories, trips, grid)

    with workers.stage("Detecting districts"):
        cells, travel = lay_grid(trips, grid, options)
        sums = travel.add_up(travel.counts)
        found = detect(sums, options, np.random.default_rng(options.seed))
    with workers.stage("Resampling districts"):
        repeats = repeat(travel, options, workers)
    with workers.stage("Evaluating districts"):
        study = _Study(trips, options, grid, cells, sums, found, repeats)
        purposes = evidence and infer_purposes(evidence, trips, *cells.end_keys)
        demand = Demand.of(trips, purposes)
        districts = _described(study, demand)
        if evidence and purposes:
            districts = _with_purposes(districts, study, evidence, purposes)
        if planned:
            districts = _with_plan(districts, study, demand, planned)
    unused = {
        "--exclude": exclude is not None and plan is None,
        "--plan-name": options.plan_name is not None and plan is None,
        "--categories": categories is not None and checkins is None,
    }
    notes = write_notes(districts, [flag for flag, idle in unused.items() if idle])
    return _amended(districts, {"notes": notes})


def lay_grid(trips: Trips, grid: Grid, options: DistrictOptions) -> tuple[Cells, Travel]:
    """Choose the cells that take part, and gather the trips that start in them."""
    ends, counts = (grid.place(*trips.origins), grid.place(*trips.destinations)), trips.counts
    cells = Cells.taking_part(grid, ends[0].keys(), ends[1].keys(), counts)
    if options.districts and options.districts > len(cells.keys):
        raise OptionError(
            f"--districts is {options.districts}, but only {len(cells.keys)} cells take part. "
            "Ask for fewer, or use a smaller --cell-m."
        )
    return cells, Travel.of(grid, cells, ends, counts, options.distance_floor)


@dataclass(frozen=True)
class _Study:
    """What detection leaves for evaluation."""

    trips: Trips
    options: DistrictOptions
    grid: Grid
    cells: Cells
    sums: Sums
    found: Detection
    repeats: Repeats

    def end_districts(self) -> tuple[Ints, Ints]:
        labels = np.append(self.found.labels, np.int32(0))
        return labels[self.cells.origin], labels[self.cells.destination]


def _described(study: _Study, demand: Demand) -> Districts:
    """Return the findings that need only trips."""
    grid, found = study.grid, study.found
    indices = measure_indices(demand, *study.end_districts(), int(found.labels.max()))
    cells = tables.cell_layer(grid, study.sums, found, study.repeats)
    districts = tables.district_table(grid, study.sums, cells, indices)
    flows = indices.cross_regional
    between, kept = (
        flows["trips"].sum(),
        flows["trips"][flows["origin"] == flows["destination"]].sum(),
    )
    confidence = cells["confidence"][found.labels > 0].dropna()
    summary = {
        "parameters": asdict(study.options) | {"borrowed_trips": found.borrowed_trips},
        "grid": {"epsg": grid.projection.epsg, "cell_m": grid.cell_m, "ellipses": CONVENTION},
        "rule": found.rule.value,
        "commuting_basis": demand.basis,
        "counts": {
            "trips": int(demand.counts.sum()),
            "trips_between_districts": int(between),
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


def _with_purposes(
    districts: Districts, study: _Study, evidence: Evidence, purposes: Purposes
) -> Districts:
    blind = ~(purposes.before.local & purposes.after.local)
    account = evidence.account | {
        "trips_without_evidence": int(study.trips.counts[blind].sum()),
        "test": evidence.test(study.options.seed),
    }
    return _amended(districts, {"purposes": account}, purposes=purposes.table(study.trips))


def _with_plan(districts: Districts, study: _Study, demand: Demand, plan: Plan) -> Districts:
    overlay = Overlay.of(plan, study.found.keys, study.grid)
    conformance = overlay.table(study.found.labels)
    as_planned = replace(study.options, districts=max(overlay.clusters_reached, 1))
    recut = detect(study.sums, as_planned, np.random.default_rng(study.options.seed))
    scores = overlay.scores(study.found.labels, study.repeats.resamples, recut.labels)
    ends = (locate(plan.polygons, *end) for end in (study.trips.origins, study.trips.destinations))
    indices = measure_indices(demand, next(ends), next(ends), len(plan.names))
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
    return _amended(
        districts,
        {
            "counts": districts.summary["counts"] | counts,
            "scores": districts.summary["scores"] | scores,
        },
        cells=districts.cells.assign(planned=overlay.planned),
        districts=named,
        outlines=districts.outlines.assign(name=named["name"]),
        conformance=conformance,
        plan=gpd.GeoDataFrame(layer, geometry=plan.polygons, crs=WGS84),
        **{f"plan_{name}": table for name, table in indices._asdict().items()},
    )


def _amended(districts: Districts, summary: dict[str, Any], /, **frames: Any) -> Districts:
    return replace(districts, summary=districts.summary | summary, **frames)
