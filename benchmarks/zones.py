"""Balanced zones of San Francisco against their rivals, fitted to 17-30 May and scored after.

pygeoda runs in its own environment: set PYGEODA_PYTHON to an interpreter that has it, GeoPandas
and PyArrow.
"""

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import shapely

import tripshed as ts
from benchmarks import harness
from benchmarks.harness import SAN_FRANCISCO, table
from tripshed.core.polygons import locate
from tripshed.evidence.flows import modularity_terms
from tripshed.roads.network import in_metres
from tripshed.zoning.kmeans import fit_kmeans, nearest_centres

PYGEODA_PYTHON = os.environ.get("PYGEODA_PYTHON")
BALANCE = 0.25
CELLS = 500
PROFILE_AXES = 10


@cache
def _inputs():
    trips = ts.read_trips(harness.san_francisco_trips(), quiet=True)
    early = (trips.dates() <= "2008-05-30").to_numpy()
    roads = ts.read_roads(SAN_FRANCISCO / "roads" / "osm.parquet")
    return trips.take(early), trips.take(~early), roads


def _ends(trips, roads, land) -> np.ndarray:
    """Return the origins and the destinations in metres of the trips within the land."""
    sides = trips.origins, trips.destinations
    ends = np.array([np.column_stack(roads.projection.to_metres(*side)) for side in sides])
    return ends[:, shapely.contains_xy(land, ends[..., 0], ends[..., 1]).all(axis=0)]


def _within(polygons, ends) -> np.ndarray:
    return np.array([locate(polygons, *side.T) - 1 for side in ends])


def _nearest(centres, ends) -> np.ndarray:
    return np.array([nearest_centres(side, centres) for side in ends])


def _modularity(labels) -> float:
    origin, dest = labels[:, (labels >= 0).all(axis=0)]
    return float(modularity_terms(origin, dest, np.ones(len(origin))).sum())


def _imbalance(labels) -> float:
    ends = np.bincount(labels[labels >= 0])
    return float(np.abs(ends / ends.mean() - 1).max())


def _pygeoda(fitted, later, count: int) -> list[list[object]]:
    """Return a row for its best method on the later trips, and one for its best balanced.

    It clusters attributes, so it gets small cells with their position, or with the main axes of
    where their trips go.
    """
    centres = fit_kmeans(*fitted, np.ones(fitted.shape[1]), CELLS, starts=1)
    origin, dest = cell = _nearest(centres, fitted)
    flows = np.zeros((len(centres),) * 2)
    np.add.at(flows, (origin, dest), 1)
    flows += flows.T
    ends = flows.sum(axis=1)
    axes = np.linalg.eigh(flows / np.sqrt(np.outer(ends, ends)))[1][:, -PROFILE_AXES - 1 : -1]
    columns = {"ends": ends, "position_x": centres[:, 0], "position_y": centres[:, 1]}
    columns |= {f"profile_{n}": 1e3 * axis / np.sqrt(ends) for n, axis in enumerate(axes.T)}
    shapes = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(centres), ordered=True))
    with TemporaryDirectory() as folder:
        gpd.GeoDataFrame(columns, geometry=shapes).to_parquet(Path(folder) / "cells.parquet")
        script = Path(__file__).with_name("zones_pygeoda.py")
        subprocess.run([PYGEODA_PYTHON, script, folder, str(count)], check=True)
        found = json.loads((Path(folder) / "labels.json").read_text())
    zones = {name: np.unique(each, return_inverse=True)[1] for name, each in found.items()}
    later_cell = _nearest(centres, later)
    rows = [
        [name, _modularity(each[later_cell]), _imbalance(each[cell])]
        for name, each in zones.items()
    ]
    even = [row for row in rows if row[2] <= BALANCE] or [min(rows, key=lambda row: row[2])]
    return [[count, *max(among, key=lambda row: row[1])] for among in (rows, even)]


def _on_streets(found, roads) -> float:
    """Return the share of the inner borders' length that lies within 10 m of a street."""
    borders = shapely.multilinestrings(
        shapely.get_parts(in_metres(found.borders.geometry.to_numpy(), roads.projection))
    )
    points = shapely.line_interpolate_point(borders, np.arange(0, borders.length, 25))
    streets = shapely.STRtree(in_metres(roads.segments.geometry.to_numpy(), roads.projection))
    return len(np.unique(streets.query(points, "dwithin", 10)[0])) / len(points)


def rivals() -> None:
    early, late, roads = _inputs()
    planned = gpd.read_file(SAN_FRANCISCO / "neighborhoods.geojson").make_valid()
    ours, theirs = [], []
    for count, balance in (
        (8, BALANCE),
        (12, BALANCE),
        (37, BALANCE),
        (8, None),
        (12, None),
        (37, None),
    ):
        found = ts.find_communities(early, roads, communities=count, balance=balance, quiet=True)
        outlines = in_metres(found.outlines.geometry.to_numpy(), roads.projection)
        land = shapely.union_all(outlines)
        shapely.prepare(land)
        fitted, later = _ends(early, roads, land), _ends(late, roads, land)
        score = _modularity(_within(outlines, later))
        centres = fit_kmeans(*fitted, np.ones(fitted.shape[1]), count)
        kmeans = _modularity(_nearest(centres, later))
        necks = int((shapely.get_num_geometries(shapely.buffer(outlines, -75)) > 1).sum())
        reached = _imbalance(_within(outlines, fitted))
        ours.append(
            [count, balance, score, score / kmeans, reached, _on_streets(found, roads), necks]
        )
        if balance:
            theirs.append([count, "k-means", kmeans, _imbalance(_nearest(centres, fitted))])
        if balance and count == len(planned):
            polygons = in_metres(planned.to_crs(4326).to_numpy(), roads.projection)
            scores = _modularity(_within(polygons, later)), _imbalance(_within(polygons, fitted))
            theirs.append([count, "Neighbourhoods (ours 1.2× or more)", *scores])
        elif balance and PYGEODA_PYTHON:
            theirs += _pygeoda(fitted, later, count)
    header = ["Zones", "--balance", "Later Q", "× k-means (1.3 or more)", "Balance"]
    table("tripshed", [*header, "On streets (0.9 or more)", "With a neck"], ours)
    table("Rivals", ["Zones", "Method", "Later Q", "Balance"], theirs)


if __name__ == "__main__":
    harness.main(rivals)
