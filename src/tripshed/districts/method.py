"""Districts by DEUC: Detecting and Evaluating Urban Clusters, Sensors 19(3):461, 2019.

docs/districts.md lists each departure from the paper, with the measurement behind it.
"""

from collections.abc import Mapping
from dataclasses import replace

import geopandas as gpd
import pandas as pd

from tripshed.core.arrays import Floats
from tripshed.core.errors import OptionError, UnsuitableTripsError
from tripshed.core.projection import Projection
from tripshed.core.workers import Workers
from tripshed.districts.detected import Detected
from tripshed.districts.detection import detect
from tripshed.districts.evaluation import describe, with_plan, with_purposes
from tripshed.districts.findings import Districts
from tripshed.districts.grid import Cells, Grid, Points
from tripshed.districts.indices import Demand, measure_indices
from tripshed.districts.options import DistrictOptions
from tripshed.districts.plan import Plan
from tripshed.districts.purposes import Evidence, infer_purposes
from tripshed.districts.stability import repeat
from tripshed.districts.summary import write_notes
from tripshed.districts.travel import Travel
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
    _require_coordinates(trips)
    grid = Grid(projection or trips.projection, options.cell_m)
    planned = None if plan is None else Plan.of(plan, exclude, options.plan_name, trips, grid)
    evidence = None if checkins is None else Evidence.of(checkins, categories, trips, grid)

    with workers.stage("Detecting districts"):
        cells, travel = lay_grid(trips, grid, options, workers)
        sums = travel.add_up(travel.counts)
        found = detect(sums, options, workers)
    with workers.stage("Resampling districts"):
        repeats = repeat(travel, options, workers)
    with workers.stage("Evaluating districts"):
        detected = Detected(trips, options, grid, cells, travel, sums, found, repeats)
        purposes = infer_purposes(evidence, trips, *cells.end_keys) if evidence else None
        demand = Demand.of(trips, purposes)
        indices = measure_indices(demand, *detected.end_districts(), detected.districts)
        districts = describe(detected, demand, indices)
        if evidence and purposes:
            districts = with_purposes(districts, detected, evidence, purposes)
        if planned:
            districts = with_plan(districts, detected, demand, planned, workers)
    given = {"--exclude": exclude, "--plan-name": options.plan_name, "--categories": categories}
    return replace(districts, summary=districts.summary | {"notes": write_notes(districts, given)})


def lay_grid(
    trips: Trips, grid: Grid, options: DistrictOptions, workers: Workers
) -> tuple[Cells, Travel]:
    """Choose the cells that take part, and gather the trips that start in them."""
    starts, ends = workers.map(_placed, [trips.origins, trips.destinations], grid)
    cells = Cells.taking_part(grid, starts.keys(), ends.keys(), trips.counts)
    if options.districts and options.districts > len(cells.keys):
        raise OptionError(
            f"--districts is {options.districts}, but only {len(cells.keys)} cells take part. "
            "Ask for fewer, or use a smaller --cell-m."
        )
    return cells, Travel.of(grid, cells, (starts, ends), trips.counts, options.distance_floor)


def _require_coordinates(trips: Trips) -> None:
    if not trips.table["origin_lon"].notna().any():
        raise UnsuitableTripsError(
            "Districts need the coordinates of pick-ups and drop-offs, and these trips have none. "
            "Trips between zones suit `communities --zones`."
        )


def _placed(grid: Grid, points: tuple[Floats, Floats]) -> Points:
    return grid.place(*points)
