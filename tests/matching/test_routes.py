"""Trips drawn on small maps, whose right route can be seen by eye."""

import numpy as np
import pytest
import shapely

import tripshed as ts
from tests.matching.drives import trips_along
from tests.roads.drawing import degrees, layer
from tripshed.trips.paths import Paths

BLOCK = {
    "s": [(0, 0), (400, 0)],
    "e": [(400, 0), (400, 300)],
    "n": [(400, 300), (0, 300)],
    "w": [(0, 300), (0, 0)],
    "a": [(-500, 0), (0, 0)],
    "b": [(400, 0), (900, 0)],
}


def streets(lines=BLOCK, **columns):
    return ts.read_roads(layer(*lines.values(), name=list(lines), **columns))


def match(roads, *paths, every_s=30.0, **options):
    sizes = np.array([len(path) for path in paths])
    elapsed_s = every_s and np.concatenate([np.arange(size) * every_s for size in sizes])
    trips = trips_along(Paths.of_sizes(sizes, *degrees(*np.vstack(paths)), elapsed_s))
    return ts.match_trips(trips, roads, **{"gps_noise_m": 5, "quiet": True} | options)


def names(matches, trip=0):
    edges = matches.traversals.query("trip == @trip")["edge"]
    return "".join(matches.roads.edges["name"].iloc[edges])


def test_metres_and_seconds_are_shared_among_the_edges():
    matches = match(streets(), [(-100, 4), (100, -3), (500, 2)], every_s=20.0)
    rows = matches.traversals
    assert names(matches) == "asb"
    assert rows["order"].tolist() == [0, 1, 2]
    assert rows["from_m"].tolist() == pytest.approx([400, 0, 0], abs=0.01)
    assert rows["metres"].tolist() == pytest.approx([100, 400, 100], abs=0.01)
    assert rows["entered_s"].tolist() == pytest.approx([0, 10, 35], abs=0.01)
    assert rows["seconds"].tolist() == pytest.approx([10, 25, 5], abs=0.01)
    drawn = np.column_stack(degrees((-100, 0), (0, 0), (400, 0), (500, 0)))
    assert shapely.get_coordinates(matches.routes.geometry) == pytest.approx(drawn, abs=1e-7)
    assert matches.trips.iloc[0].tolist() == pytest.approx([1, 1, 600, 1], abs=0.01)


def test_a_one_way_street_is_driven_one_way_only():
    roads = streets(oneway=["yes", "no", "no", "no", "no", "no"])
    matches = match(roads, [(-200, 0), (600, 0)], [(600, 0), (-200, 0)], every_s=120.0)
    assert (names(matches, 0), names(matches, 1)) == ("asb", "benwa")


def test_trips_without_times_are_matched_without_times():
    matches = match(streets(), [(-100, 4), (100, -3), (500, 2)], every_s=None)
    assert names(matches) == "asb"
    assert matches.traversals[["entered_s", "seconds"]].isna().all(axis=None)


def test_a_drawn_line_with_uneven_corners_is_matched_whole():
    path = [*((x, 0) for x in range(-400, -300, 2)), (800, 0)]
    trips = trips_along(Paths.of_sizes(np.array([len(path)]), *degrees(*path)))
    trips.table["duration_s"] = 150.0
    assert ts.match_trips(trips, streets()).trips["matched_share"][0] == 1


@pytest.mark.parametrize("every_s", [1.0, 30.0])
@pytest.mark.parametrize("spot", [200, 400], ids=["mid-block", "at a junction"])
def test_standing_adds_time_and_no_length(spot, every_s):
    jitter = np.random.default_rng(0).normal((spot, 0), 5, (200, 2))
    before = [(x, 0) for x in range(-100, spot, 10)]
    after = [(x, 0) for x in range(spot, 501, 10)]
    path = [*before, *jitter, *after]
    matches = match(streets(), path, every_s=every_s)
    assert names(matches) == "asb"
    assert matches.trips["route_m"][0] == pytest.approx(600, abs=0.1)
    assert matches.traversals["seconds"].sum() == pytest.approx((len(path) - 1) * every_s)


@pytest.mark.parametrize("step_m", [10, 100])
def test_a_u_turn_in_the_middle_of_a_block(step_m):
    out = [(x, 0) for x in range(-200, 200, step_m)]
    matches = match(streets(), [*out, (200, 0), *out[::-1]], every_s=step_m / 10)
    assert names(matches) == "assa"
    # Fixes within 20 m of the last are thinned out, and the farthest may be one of them.
    assert 759 < matches.trips["route_m"][0] < 801


@pytest.mark.parametrize("bad", [[(200, 150)], [(200, 300)], [(200, 9000)], [(190, 300)] * 3])
def test_bad_fixes_are_passed_over(bad):
    path = [(x, 0) for x in range(-100, 501, 30)]
    path[10 : 10 + len(bad)] = bad
    matches = match(streets(), path, every_s=3.0)
    assert (names(matches), matches.trips["matched_share"][0]) == ("asb", 1)


def test_a_trip_that_leaves_the_roads_and_comes_back_has_two_parts():
    path = [(-400, 0), (-100, 0), (-100, -600), (500, -600), (500, 0), (800, 0)]
    matches = match(streets(), path, every_s=60.0)
    assert (names(matches), matches.traversals["part"].tolist()) == ("ab", [0, 1])
    assert matches.trips["matched_share"][0] == pytest.approx(600 / 2400)
    assert len(matches.routes.geometry[0].geoms) == matches.trips["parts"][0] == 2


def test_a_missing_road_is_not_replaced_by_a_detour():
    without = {name: line for name, line in BLOCK.items() if name != "s"}
    matches = match(streets(without), [(x, 0) for x in range(-400, 801, 25)], every_s=2.0)
    assert set(names(matches)) == {"a", "b"}
    assert 0.6 < matches.trips["matched_share"][0] < 0.85


def test_no_route_is_guessed_over_a_long_silence_or_a_jump():
    for every_s in (1.0, 900.0):
        matches = match(streets(), [(-400, 0), (800, 0)], every_s=every_s)
        assert matches.traversals.empty
        assert matches.routes.geometry[0] is None


def test_a_trip_far_from_the_roads_or_going_nowhere_is_unmatched():
    paths = [(0, 900), (300, 900)], [(100, 0), (100, 0)], [(100, 0), (300, 0)]
    matches = match(streets(), *paths)
    assert matches.trips["matched_share"].tolist() == [0, 0, 1]
    assert matches.routes.geometry.isna().tolist() == [True, True, False]


def test_a_ring_road_can_be_driven_twice():
    ring = [(0, 0), (400, 0), (400, 400), (0, 400), (0, 0)]
    lap = [(200, 0), (400, 200), (200, 400), (0, 200)]
    matches = match(streets({"r": ring}), lap * 2)
    assert matches.traversals["metres"].tolist() == pytest.approx([1400, 1400], abs=0.1)


def test_a_route_takes_the_ramp_where_a_bridge_is_drawn_as_a_junction():
    lines = {
        "m": [(-900, 0), (0, 0)],
        "n": [(0, 0), (100, 0)],
        "o": [(100, 0), (900, 0)],
        "r": [(100, 0), (150, -20), (150, -100), (50, -100), (0, -60)],
        "b": [(0, -60), (0, 0)],
        "c": [(0, 0), (0, 900)],
    }
    classes = ["motorway"] * 3 + ["motorway_link", "primary", "primary"]
    roads = streets(lines, highway=classes, oneway=["yes"] * 4 + ["no"] * 2)
    assert names(match(roads, [(-500, 0), (0, 400)], every_s=60.0)) == "mnrbc"


def test_sparse_fixes_follow_the_road_that_the_fleet_prefers():
    lines = {
        "a": [(-500, 0), (0, 0)],
        "n": [(0, 0), (400, 200), (800, 0)],
        "s": [(0, 0), (400, -230), (800, 0)],
        "b": [(800, 0), (1300, 0)],
    }
    sparse, seen = [(-100, 0), (900, 0)], [(-100, 0), (400, -230), (900, 0)]
    fleet = streets(lines), sparse, *[seen] * 60
    assert names(match(*fleet, every_s=90.0, learn_costs=False)) == "anb"
    matches = match(*fleet, every_s=90.0)
    assert names(matches) == "asb"
    shortest = matches.shortest_routes(degrees(sparse[0], (0, 5000)), degrees(sparse[1], (0, 0)))
    assert (names(shortest), shortest.trips["parts"].tolist()) == ("asb", [1, 0])


def test_inputs_that_cannot_be_matched_are_refused():
    roads, path = streets(), [(0, 0), (100, 0)]
    trips = trips_along(Paths.of_sizes(np.array([2]), *degrees(*path)))
    with pytest.raises(ts.UnsuitableTripsError, match="only their ends"):
        ts.match_trips(ts.Trips(trips.table, Paths.absent(1)), roads)
    with pytest.raises(ts.OptionError, match="only to road lines"):
        ts.match_trips(trips, ts.read_zones(layer(shapely.box(0, 0, 900, 900))))
    with pytest.raises(ts.InputError, match="another city"):
        match(roads, np.add(path, 200_000))
    with pytest.raises(ts.InputError, match="all of one length"):
        match(roads, path).shortest_routes(degrees(*path), degrees(path[0]))
