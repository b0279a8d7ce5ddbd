"""Whole fleets: planted routes, a literal twin of the search, noise, and real drives."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import tripshed as ts
from tests.api.test_cluster import started_cluster
from tests.matching import drives
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.matching import viterbi
from tripshed.matching.candidates import RoadGrid, find_candidates
from tripshed.matching.graph import U_TURN_COST, TurnGraph, Vertices
from tripshed.matching.matcher import FIXES_PER_TASK
from tripshed.roads.network import in_metres


@pytest.fixture(scope="module")
def city():
    return simulate_city(CityOptions(trips=2500, segments=1500))


@pytest.fixture(scope="module")
def roads(city):
    """The city's streets, a fifth of them one-way."""
    one_way = np.random.default_rng(0).choice(
        ["yes", "-1", "no"], len(city.streets), p=[0.1, 0.1, 0.8]
    )
    return ts.read_roads(city.streets.assign(oneway=one_way))


@pytest.mark.parametrize(
    ("interval_s", "noise_m", "at_most"),
    [(1, 5, 0.01), (1, 15, 0.03), (30, 10, 0.03), (120, 10, 0.35)],
)
def test_planted_routes_are_found(roads, interval_s, noise_m, at_most):
    trips, routes = drives.random_drives(roads, 100, interval_s, noise_m)
    matches = ts.match_trips(trips, roads)
    assert drives.route_error(roads, drives.driven(matches), routes) < at_most
    assert matches.summary["parameters"]["gps_noise_m"] == pytest.approx(noise_m, rel=0.3)


@pytest.mark.parametrize(("interval_s", "noise_m"), [(2, 25), (20, 30), (90, 15)])
def test_even_noisy_routes_are_unbroken_and_their_times_add_up(roads, interval_s, noise_m):
    trips, _ = drives.random_drives(roads, 150, interval_s, noise_m, speed_m_s=4.0)
    matches = ts.match_trips(trips, roads, gps_noise_m=5)
    rows = matches.traversals.join(roads.edges, on="edge")
    rows["short_m"] = rows["length_m"] - rows["from_m"] - rows["metres"]
    assert (rows["metres"] > 0).all()
    assert (rows["short_m"] > -0.01).all()
    assert (rows["seconds"] > -0.001).all()
    before = rows.groupby(["trip", "part"]).shift().dropna(subset="edge")
    after = rows.loc[before.index]
    at_junction = (before["to_node"] == after["from_node"]) & (
        before["short_m"] + after["from_m"] < 0.01
    )
    u_turn = (before["segment"] == after["segment"]) & (before["edge"] != after["edge"])
    u_turn &= (before["short_m"] - after["from_m"]).abs() < 0.01
    assert (at_junction | u_turn).all()
    assert np.allclose(before["entered_s"] + before["seconds"], after["entered_s"], atol=0.01)
    lines = in_metres(matches.routes.geometry.to_numpy(), roads.projection)
    assert np.allclose(np.nan_to_num(shapely.length(lines)), matches.trips["route_m"], atol=0.5)


def test_candidates_are_all_the_edges_in_reach(roads):
    vertices = Vertices.of(roads)
    x, y = np.random.default_rng(0).uniform(-200, 5000, (2, 500))
    found, _ = find_candidates(
        RoadGrid.of(vertices, 70), TurnGraph.of(roads, vertices), x, y, 5.0, 20.0
    )
    found = np.sort(found[found["edge"] >= 0], order=["fix", "edge"])
    lines = in_metres(roads.segments.geometry.to_numpy(), roads.projection)[roads.edges["segment"]]
    lines = np.where(roads.edges["reversed"], shapely.reverse(lines), lines)
    points = shapely.points(x + vertices.corner[0], y + vertices.corner[1])
    fix, edge = np.nonzero(shapely.distance(points[:, None], lines) <= 70)
    assert (found["fix"].tolist(), found["edge"].tolist()) == (fix.tolist(), edge.tolist())
    assert np.allclose(
        found["along_m"], shapely.line_locate_point(lines[edge], points[fix]), atol=0.01
    )


def literal_scores(graph, candidates, first, standing_m):
    """Viterbi's algorithm as in the textbooks, over a full table of shortest paths."""
    edges, turns = graph.edges, graph.turns
    rate, length_m = edges["cost_per_m"].astype(float), edges["length_m"].astype(float)
    owner = np.repeat(np.arange(len(edges)), edges["stop_turn"] - edges["first_turn"])
    costs = turns["cost"] + (rate * length_m)[turns["edge"]]
    end_to_end = dijkstra(sparse.csr_array((costs, (owner, turns["edge"]))))

    def onward(edge, along_m, target):
        goal, ahead_m = target["edge"], target["along_m"] - along_m
        into = turns["edge"] == goal
        between = np.min(end_to_end[edge, owner[into]] + turns["cost"][into], initial=np.inf)
        cost = (length_m[edge] - along_m) * rate[edge] + between + target["along_m"] * rate[goal]
        if edge == goal and ahead_m >= -standing_m:
            return min(cost, ahead_m * rate[edge] if ahead_m > 0 else -3 * ahead_m)
        return cost

    def transition(source, target):
        edge, along_m = source["edge"], source["along_m"]
        if (twin := edges["twin"][edge]) < 0:
            return onward(edge, along_m, target)
        turned = U_TURN_COST + onward(twin, length_m[edge] - along_m, target)
        return min(onward(edge, along_m, target), turned)

    layers = [candidates[start + 1 : stop] for start, stop in pairwise(first)]
    scores = layers[0]["emission"]
    for sources, targets in pairwise(layers):
        table = [[transition(source, target) for source in sources] for target in targets]
        scores = np.min(table + scores, axis=1) + targets["emission"]
    return scores


def test_the_search_agrees_with_literal_viterbi(roads, monkeypatch):
    # Too little room at first, so that the search has to start again with more.
    monkeypatch.setattr(viterbi, "_LABELS_AT_FIRST", 8)
    rng, vertices = np.random.default_rng(0), Vertices.of(roads)
    graph = TurnGraph.of(roads, vertices)
    graph.edges["cost_per_m"] = rng.uniform(1, 2, len(graph.edges))
    paths = drives.random_drives(roads, 2, 30, 15)[0].paths
    for trip in range(2):
        path = paths.between(trip, trip + 1)
        x, y = np.subtract(
            roads.projection.to_metres(path.lon, path.lat), np.c_[[*vertices.corner]]
        )
        fixes = np.zeros(len(x), viterbi.FIX)
        fixes["x"], fixes["y"], fixes["break_cost"], fixes["reach"][1:] = x, y, 1e6, 2
        candidates, first = find_candidates(RoadGrid.of(vertices, 80), graph, x, y, 15.0, 50.0)
        search = viterbi.SearchLimits(beam=1e5, cost_ahead=1.0, off_road_cost=3.0, standing_m=80.0)
        viterbi.most_likely_legs(graph, search, fixes, path.offsets, candidates, first)
        expected = literal_scores(graph, candidates, first, 80.0)
        assert candidates["score"][first[-2] + 1 :] == pytest.approx(expected, abs=0.05)


def test_fixes_that_follow_no_roads_are_not_matched(city):
    paths, rng = city.trips.paths, np.random.default_rng(0)
    west, south, east, north = city.streets.total_bounds
    lon, lat = rng.uniform((west, south), (east, north), (len(paths.lon), 2)).T
    shift = np.repeat(rng.uniform(-0.004, 0.004, (2, len(paths.sizes))), paths.sizes, axis=1)
    scattered = paths._replace(lon=lon, lat=lat)
    shifted = paths._replace(lon=paths.lon + shift[0], lat=paths.lat + shift[1])
    for moved in (scattered, shifted):
        matches = ts.match_trips(replace(city.trips, paths=moved), city.streets)
        assert matches.traversals.empty
        assert matches.routes.geometry.isna().all()
        assert "no nearer" in matches.summary["notes"][0]


def test_threads_and_a_cluster_give_the_same_result(city, tmp_path):
    assert len(city.trips.paths.lon) > FIXES_PER_TASK
    expected = ts.match_trips(city.trips, city.streets, threads=1)
    assert expected.summary["scores"]["matched_share"] > 0.999
    with started_cluster(tmp_path, 1) as (dask, _):
        for where in ({"threads": 3}, {"scheduler": dask}):
            found = ts.match_trips(city.trips, city.streets, **where)
            pd.testing.assert_frame_equal(found.traversals, expected.traversals, check_exact=True)
            assert found.summary == expected.summary


def test_the_drive_through_seattle(real_data):
    roads, path, route = drives.seattle(real_data / "seattle")
    for every, at_most in ((1, 0.012), (30, 0.02)):
        matches = ts.match_trips(drives.thinned(path, every), roads)
        assert drives.route_error(roads, drives.driven(matches), [route]) < at_most
