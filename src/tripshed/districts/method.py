"""Districts by DEUC (Detecting and Evaluating Urban Clusters, Sensors 19(3):461, 2019)."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import geopandas as gpd
import pandas as pd

from tripshed.core.errors import UnsuitableTripsError
from tripshed.core.workers import Workers
from tripshed.districts.baselines import compare_with_rivals
from tripshed.districts.describe import describe, with_notes, with_plan, with_purposes
from tripshed.districts.detection import Detected, detect, repeat
from tripshed.districts.findings import Districts
from tripshed.districts.grid import USUAL_CELL_M, Grid, Gridded, coarsening
from tripshed.districts.indices import Demand
from tripshed.districts.options import DistrictOptions
from tripshed.districts.plan import Plan, widest_cell_m
from tripshed.districts.purposes import Evidence, infer_purposes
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
    among: Trips | None = None,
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
        among: All the trips, when these are one period of several. They set the UTM zone, so that
            a city on a zone's border keeps one grid.

    Raises:
        UnsuitableTripsError: The trips have no coordinates, or too few start in any one cell.
        InputError: There are too many cells, or another input does not fit the trips.
    """
    _require_coordinates(trips)
    with workers.stage("Finding districts"):
        projection = (among or trips).projection
        gridded = Gridded.of(trips, projection, options, workers, widest_cell_m(plan))
        grid = gridded.grid
        planned = None if plan is None else Plan.of(plan, exclude, options.plan_name, trips, grid)
        evidence = None if checkins is None else Evidence.of(checkins, categories, trips, grid)
        clusters = detect(gridded.sums, options, workers)
    with workers.stage("Resampling districts"):
        repeats = repeat(gridded.travel, options, workers)
        detected = Detected(trips, options, gridded, clusters, repeats)
    with workers.stage("Describing districts"):
        purposes = infer_purposes(evidence, trips, *gridded.cells.end_keys) if evidence else None
        demand = Demand.of(trips, purposes)
        found = describe(detected, demand)
        if evidence and purposes:
            found = with_purposes(found, detected, evidence, purposes)
        if planned:
            found = with_plan(found, detected, demand, planned, workers)
        found = with_notes(
            found,
            cell_m=options.cell_m,
            plan_name=options.plan_name,
            exclude=exclude,
            categories=categories,
        )

    if options.baselines:
        with workers.stage("Running the district baselines"):
            found = replace(found, baselines=compare_with_rivals(detected, planned, workers))
    return found


def common_cell_m(periods: Iterable[Trips], plan: gpd.GeoDataFrame | None) -> float | None:
    """Return one cell size for several periods: the middle one's, or the sparser one's of two."""
    placed = [trips for trips in periods if trips.has_coordinates]
    if not placed:
        return None
    middle = sorted(placed, key=lambda trips: trips.counts.sum())[(len(placed) - 1) // 2]
    starts = Grid(middle.projection, USUAL_CELL_M).place(*middle.origins)
    return USUAL_CELL_M * coarsening(starts, middle.counts, widest_cell_m(plan))


def _require_coordinates(trips: Trips) -> None:
    if not trips.has_coordinates:
        raise UnsuitableTripsError(
            "Districts need the coordinates of pick-ups and drop-offs, and these trips have none. "
            "Trips between zones suit `communities --zones`."
        )
