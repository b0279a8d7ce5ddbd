"""Three map matchers behind one interface: tripshed, fastmm and Valhalla.

Valhalla's wheels with a tile builder need Python 3.12. To include it, install `pyvalhalla` in any
such environment and set VALHALLA_PYTHON to its interpreter.
"""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import fastmm
import numpy as np
import osmium
import pandas as pd
import shapely

import tripshed as ts
from benchmarks.harness import CACHE
from tests.matching.drives import driven
from tripshed.roads.network import in_metres

VALHALLA_PYTHON = os.environ.get("VALHALLA_PYTHON")
DRIVEN = ["trip", "segment", "metres"]


@contextmanager
def silenced():
    """Discard what C++ code prints."""
    with tempfile.TemporaryFile() as sink:
        saved = os.dup(1)
        os.dup2(sink.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(saved, 1)
            os.close(saved)


class Answer(NamedTuple):
    """Each trip's route in metres, the metres driven on each segment, and the CPU seconds."""

    lines: np.ndarray
    driven: pd.DataFrame
    seconds: float


class Tripshed:
    def __init__(self, roads):
        self.roads = roads

    def match(self, trips, **options):
        started = time.process_time()
        matches = ts.match_trips(trips, self.roads, threads=1, quiet=True, **options)
        seconds = time.process_time() - started
        lines = in_metres(matches.routes.geometry.to_numpy(), self.roads.projection)
        return Answer(lines, driven(matches), seconds)


class FastMM:
    """Only its calls to `match` are timed: not projecting the fixes, nor reading its results."""

    @silenced()
    def __init__(self, roads, table_m, folder=CACHE / "fastmm"):
        self.roads, self.network = roads, fastmm.Network()
        lines = in_metres(roads.segments.geometry.to_numpy(), roads.projection)
        started = time.process_time()
        for edge in roads.edges.itertuples():
            points = list(lines[edge.segment].coords)[:: -1 if edge.reversed else 1]
            self.network.add_edge(edge.Index, edge.from_node, edge.to_node, points)
        self.network.finalize()
        mode = fastmm.TransitionMode.SHORTEST
        self.matcher = fastmm.FastMapMatch(self.network, mode, table_m, cache_dir=folder)
        self.preparing_s = time.process_time() - started

    def match(self, trips, candidates, radius_m, error_m, reverse_m):
        points = np.column_stack(self.roads.projection.to_metres(trips.paths.lon, trips.paths.lat))
        segment = self.roads.edges["segment"].to_numpy()
        lines, rows, seconds = [], [], 0.0
        for path in np.split(points, trips.paths.offsets[1:-1]):
            trajectory = fastmm.Trajectory.from_xy_tuples(list(map(tuple, path.tolist())))
            started = time.process_time()
            result = self.matcher.match(
                trajectory,
                max_candidates=candidates,
                candidate_search_radius=radius_m,
                gps_error=error_m,
                reverse_tolerance=reverse_m,
            )
            seconds += time.process_time() - started
            pieces = []
            for part in result.subtrajectories:
                for edge in (edge for step in part.segments for edge in step.edges):
                    drawn = [(point.x, point.y) for point in edge.points]
                    if len(drawn) > 1:
                        pieces.append(shapely.LineString(drawn))
                        # A step back is jitter, which the next step forward makes up for.
                        sign = -1 if edge.reversed else 1
                        rows.append((len(lines), segment[edge.edge_id], sign * pieces[-1].length))
            lines.append(shapely.MultiLineString(pieces))
        return Answer(np.array(lines), pd.DataFrame(rows, columns=DRIVEN), seconds)


class Valhalla:
    """Meili on the same roads, written as OpenStreetMap ways. Only its calls are timed."""

    def __init__(self, roads):
        self.roads, self.folder = roads, tempfile.TemporaryDirectory()
        _write_ways(roads, Path(self.folder.name) / "roads.osm.pbf")

    def match(self, trips, **options):
        paths = trips.paths
        fixes = np.column_stack([paths.lon, paths.lat, paths.elapsed_s])
        shapes = [
            [{"lon": lon, "lat": lat, "time": at} for lon, lat, at in path.tolist()]
            for path in np.split(fixes, paths.offsets[1:-1])
        ]
        folder = Path(self.folder.name)
        (folder / "asked.json").write_text(json.dumps({"shapes": shapes, "options": options}))
        script = Path(__file__).with_name("matching_valhalla.py")
        subprocess.run([VALHALLA_PYTHON, script, folder], check=True, capture_output=True)
        found = json.loads((folder / "found.json").read_text())
        lines = [shapely.MultiLineString(parts) for parts in found["lines"]]
        rows = pd.DataFrame(found["driven"], columns=DRIVEN)
        return Answer(in_metres(np.array(lines), self.roads.projection), rows, found["seconds"])


def _write_ways(roads, path):
    ways, places = [], roads.nodes.to_numpy().tolist()
    for link, line in zip(roads.links.itertuples(), roads.segments.geometry, strict=True):
        inner = list(line.coords)[1:-1]
        nodes = [link.from_node, *range(len(places), len(places) + len(inner)), link.to_node]
        places += inner
        tags = {"highway": "secondary"}
        if link.forward != link.backward:
            tags["oneway"] = "yes" if link.forward else "-1"
        ways.append(
            osmium.osm.mutable.Way(id=link.Index + 1, nodes=[n + 1 for n in nodes], tags=tags)
        )
    with osmium.SimpleWriter(path) as writer:
        for node, place in enumerate(places, start=1):
            writer.add_node(osmium.osm.mutable.Node(id=node, location=tuple(place)))
        for way in ways:
            writer.add_way(way)
