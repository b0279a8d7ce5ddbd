"""The indices and conformance, on cities small enough to count."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from tests.districts.cities import CORNER, GRID, blocks, boxes, checkins_at, find, trips_between
from tripshed.core.errors import InputError, OptionError
from tripshed.core.polygons import locate
from tripshed.districts.grid import Points
from tripshed.districts.plan import Overlay, Plan

HOME, SHOP, OFFICE, MALL, FAR = (0.5, 0.5), (1.5, 0.5), (20.5, 0.5), (21.5, 0.5), (9.5, 9.5)
# Origin, destination, hours into Monday and number of trips. Hour 128 is Saturday morning.
JOURNEYS = [
    (HOME, SHOP, 12, 12),
    (SHOP, HOME, 12, 12),
    (HOME, OFFICE, 8, 3),
    (HOME, MALL, 128, 3),
    (HOME, FAR, 12, 1),
    (OFFICE, MALL, 12, 9),
    (MALL, OFFICE, 12, 10),
    (OFFICE, HOME, 7, 1),
]


@pytest.fixture(scope="module", params=["a row for each trip", "counted rows"])
def counted(request):
    origins, destinations, hours, count = map(np.array, zip(*JOURNEYS, strict=True))
    if request.param == "counted rows":
        trips = trips_between(origins, destinations, hours, count=count)
    else:
        trips = trips_between(
            *(np.repeat(x, count, axis=0) for x in (origins, destinations, hours))
        )
    places = checkins_at([HOME, SHOP, OFFICE, MALL] * 9, ["Home", "Shop", "Office", "Mall"] * 9)
    plan = boxes((0, 0, 10, 10), (20, 0, 22, 1), name=["West", "East"])
    return find(trips, checkins=places, plan=plan)


def test_cross_regional_travel(counted):
    assert counted.summary["rule"] == "paper"
    assert counted.cells["district"].tolist() == [1, 1, 2, 2]
    assert counted.cross_regional["trips"].tolist() == [24, 6, 1, 19]
    assert counted.cross_regional["share"].tolist() == [24 / 30, 6 / 30, 1 / 20, 19 / 20]
    assert counted.districts["trips"].tolist() == [31, 20]
    assert counted.districts["main_destination"].tolist() == [2, 1]
    assert counted.summary["scores"]["self_containment"] == 43 / 50


def test_commuting_direction(counted):
    assert counted.commuting["commutes"].tolist() == [0, 3, 1, 0]
    assert counted.commuting["both_ways"].tolist() == [0, 4, 4, 0]
    np.testing.assert_equal(counted.commuting["direction"].tolist(), [np.nan, 0.75, 0.25, np.nan])


def test_fulfilled_demand(counted):
    west = counted.fulfilled_demand.query("origin == 1").set_index("activity")
    assert west["trips"].tolist() == [12, 0, 15, 0, 3]
    np.testing.assert_equal(west["share"].tolist(), [1, np.nan, 12 / 15, np.nan, 0])


def test_the_plans_own_indices_count_trips_that_no_district_holds(counted):
    assert counted.plan_cross_regional["trips"].tolist() == [25, 6, 1, 19]
    assert counted.plan["self_containment"].tolist() == [25 / 31, 19 / 20]
    assert counted.plan_commuting["direction"][1] == 0.75
    assert counted.plan_fulfilled_demand["trips"].sum() == 51
    assert (
        counted.districts["name"].tolist() == counted.outlines["name"].tolist() == ["West", "East"]
    )
    assert counted.summary["scores"]["conformance_ratio"] == 4 / 102


@pytest.fixture(scope="module")
def street():
    return trips_between(*blocks([0, 8, 16], [0, 6], 3000))


def overlay(street, plan, exclude=None, name=None):
    """Lay a plan over one row of 40 cells."""
    keys = Points(CORNER[0] + np.arange(40.0), np.full(40, CORNER[1])).keys()
    return Overlay.of(Plan.of(plan, exclude, name, street, GRID), keys, GRID)


def test_the_four_classes_and_a_cluster_not_found(street):
    edges = [(0, 6), (6, 14), (14, 18), (24, 31), (35, 40)]
    plan = boxes(*[(west, 0, east, 1) for west, east in edges], name=list("abcde"))
    labels = np.repeat([1, 2, 0, 3, 0, 4, 0], [6, 4, 4, 8, 6, 7, 5])
    table = overlay(street, plan).table(labels).set_index("name").sort_index()
    assert table["class"].tolist() == ["agreeing", "smaller", "larger", "deviating", "not found"]
    assert table["shared_cells"].tolist() == [6, 4, 4, 3, 0]
    assert table["district"].tolist() == [1, 2, 3, 4, 0]
    assert overlay(street, plan).conformance_ratio(labels) == 17 / 30

    lakes = overlay(street, plan, boxes((10, -1, 14, 2), (18, -1, 22, 2)))
    assert lakes.conformance_ratio(labels) == 17 / 26
    assert lakes.table(labels).set_index("name")["class"][["b", "c"]].tolist() == ["agreeing"] * 2


def test_matching_is_one_to_one_for_the_greatest_total_not_greedy(street):
    labels = np.repeat([2, 1, 0], [4, 9, 27])
    laid = overlay(street, boxes((0, 0, 9, 1), (9, 0, 13, 1)))
    assert laid.match(labels)[0].tolist() == [2, 1]
    assert laid.conformance_ratio(labels) == 8 / 13


def test_few_districts_have_a_ceiling_and_are_cut_again_at_the_plans_number(street):
    plan = boxes((0, 0, 8, 6), (8, 0, 16, 3), (8, 3, 16, 6))
    found = find(street, plan=plan, resamples=4)
    scores = found.summary["scores"]
    assert scores["conformance_ratio"] == scores["conformance_ceiling"] == 0.75
    assert scores["conformance_interval"] == pytest.approx([0.75, 0.75], abs=0.03)
    assert scores["conformance_at_plan_number"] != scores["conformance_ratio"]
    assert len(scores["conformance_resamples"]) == 4
    assert found.summary["counts"]["planned_not_found"] == 1


def test_names_come_from_the_likeliest_column_and_group_polygons(street):
    bounds = (0, 0, 4, 1), (4, 0, 7, 1), (7, 0, 9, 1)
    plan = boxes(*bounds, code=["z1", "z2", "z3"], zone=["Port", None, "Hill"], town=list("ABA"))
    assert overlay(street, plan).plan.names == ["Port", "Planned 2", "Hill"]
    assert overlay(street, plan[::-1]).plan.names == ["Port", "Planned 2", "Hill"]
    assert overlay(street, plan, name="town").plan.sizes.tolist() == [6, 3]
    with pytest.raises(OptionError, match=r"`plan_name`.*code, zone, town"):
        overlay(street, plan, name="title")


def test_the_smaller_of_overlapping_clusters_has_the_ground(street):
    assert overlay(street, boxes((2, 0, 4, 1), (0, 0, 10, 1))).plan.sizes.tolist() == [8, 2]


@given(st.integers(0, 2**31))
def test_locating_points_matches_shapely(seed):
    rng = np.random.default_rng(seed)
    discs = shapely.buffer(shapely.points(rng.random((6, 2))), 0.2)
    polygons, (x, y) = shapely.symmetric_difference(discs[:3], discs[3:]), rng.random((2, 200))
    x[0] = np.nan
    expected = np.max([(i + 1) * shapely.contains_xy(p, x, y) for i, p in enumerate(polygons)], 0)
    assert np.array_equal(locate(polygons, x, y), expected)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"plan": boxes((400, 400, 410, 410))}, "the plan.*another city"),
        ({"plan": boxes((0, 0, 4, 4)), "exclude": boxes((400, 0, 410, 9))}, "excluded areas"),
        ({"plan": boxes((0, 0, 4, 4)), "exclude": boxes((-1, -1, 9, 9))}, "outside `exclude`"),
        ({"plan": boxes((0, 0, 0.2, 0.2))}, "smaller `cell_m`"),
        ({"plan": boxes((-1200, -1200, 1200, 1200))}, "span more than"),
        ({"plan": boxes(*[(i / 99, 0, 11, 1) for i in range(1001)])}, "1,001 clusters"),
    ],
)
def test_a_plan_that_cannot_serve_is_refused_with_the_cause(street, inputs, cause):
    with pytest.raises(InputError, match=cause):
        find(street, **inputs)


def test_each_planned_cluster_is_shared_out_among_the_districts_matched_or_not(street):
    plan = boxes((0, 0, 10, 1), (10, 0, 16, 1), (16, 0, 19, 1), (30, 0, 32, 1), name=list("abcd"))
    laid, labels = overlay(street, plan), np.repeat([1, 2, 0], [14, 4, 22])
    pieces = laid.composition(labels)
    assert pieces[["district", "name", "cells"]].to_numpy().tolist() == [
        [1, "a", 10],
        [1, "b", 4],
        [2, "b", 2],
        [2, "c", 2],
    ]
    assert pieces["of_district"].tolist() == [10 / 14, 4 / 14, 1 / 2, 1 / 2]
    assert pieces["of_planned"].tolist() == [1, 4 / 6, 2 / 6, 2 / 3]
    table = laid.table(labels)
    assert table["main_district"].tolist() == [1, 1, 2, 0]
    assert table["main_share"].tolist() == pytest.approx([1, 4 / 6, 2 / 3, 0])


def test_a_district_far_wider_than_its_match_is_named_as_its_area(street):
    found = find(street, plan=boxes((0, 0, 8, 6), (8, 0, 12, 4), name=["West", "Dock"]))
    assert sorted(found.districts["name"]) == ["Dock area", "West"]
    assert found.outlines.drop(columns="geometry").equals(found.districts)


def test_as_published_a_cluster_has_every_cell_that_it_overlaps(street):
    plan = boxes((0, 0, 8.2, 6), (8.2, 0, 16, 5.2))
    ours, published = (find(street, plan=plan, planned_cells=way) for way in ("centre", "overlap"))
    assert ours.conformance["planned_cells"].tolist() == [8 * 6, 8 * 5]
    assert published.conformance["planned_cells"].tolist() == [9 * 6, 8 * 6]
    assert published.summary["counts"]["planned_cells"] == 16 * 6
    assert published.summary["scores"]["conformance_ratio"] == 1
    assert find(street, published=True).summary["parameters"]["planned_cells"] == "overlap"


@pytest.mark.parametrize(("homes", "basis"), [(HOME, "home to work"), (OFFICE, "weekday mornings")])
def test_commuting_leans_as_a_clear_morning_flow_does_whatever_the_checkins_say(homes, basis):
    journeys = [(HOME, OFFICE, 8, 300), (OFFICE, HOME, 8, 100), (OFFICE, HOME, 6.5, 150)]
    journeys += [(HOME, SHOP, 12, 900), (SHOP, HOME, 12, 900)]
    journeys += [(OFFICE, MALL, 12, 900), (MALL, OFFICE, 12, 900), (HOME, OFFICE, 12, 300)]
    origins, destinations, hours, count = map(np.array, zip(*journeys, strict=True))
    places = [homes, OFFICE if homes == HOME else HOME, SHOP, MALL] * 50
    checkins = checkins_at(places, ["Home", "Office", "Shop", "Mall"] * 50)
    found = find(trips_between(origins, destinations, hours, count=count), checkins=checkins)
    assert found.summary["commuting_basis"] == basis
    assert found.commuting["direction"][1] > 0.7
