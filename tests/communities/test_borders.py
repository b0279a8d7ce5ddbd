from dataclasses import replace

import numpy as np
import pytest
import shapely
from sklearn.metrics import adjusted_rand_score

from tests.communities.cases import find, square_zones, zone_trips
from tripshed.communities.scminer import SCMiner
from tripshed.core.errors import InputError
from tripshed.datasets.streets import CORNER_M
from tripshed.datasets.structureless import KINDS, as_trips, gravity, street_grid, uniform
from tripshed.plot.public import public
from tripshed.report.communities import statements
from tripshed.roads.roads import Roads

SIZE_M = (6000, 6000)
QUICK = {"runs": 8, "unseen_runs": 4, "levels": 2}


@pytest.fixture(scope="module")
def grid():
    return Roads.from_lines(street_grid(SIZE_M))


def east(points):
    """The side of Avenue 9, which is a quarter of the way across."""
    return points[:, 0] > CORNER_M[0] + 1600


def with_barrier(barrier, trips=30_000):
    rng = np.random.default_rng(0)
    ends = gravity(uniform(trips, rng, SIZE_M), trips, rng, side=east, barrier=barrier)
    return as_trips(ends)


@pytest.mark.parametrize("trips", [1000, 8000])
@pytest.mark.parametrize("kind", KINDS)
def test_a_structureless_city_claims_no_more_than_it_holds(grid, kind, trips):
    make, holds = KINDS[kind]
    rng = np.random.default_rng(trips)
    found = find(as_trips(make(uniform(trips, rng, SIZE_M), trips, rng)), grid, **QUICK)
    assert set(found.levels["structure"]) == {found.summary["scores"]["structure"]} == {holds}
    assert "barrier" not in set(found.borders["verdict"])
    assert {said.trust for said in statements(public(found))} <= {"none", "weak"}
    if holds == "distance" and trips > 1000:
        total = found.borders[["crossings", "expected"]].sum()
        assert total["crossings"] == pytest.approx(total["expected"], rel=0.04)


def test_a_weak_barrier_off_centre_is_found_only_beyond_distance(grid):
    trips, side = with_barrier(0.25), east(np.column_stack(grid.centres))
    ordinary = find(trips, grid, **QUICK)
    assert adjusted_rand_score(side, ordinary.segments["community"]) < 0.5

    found = find(trips, grid, beyond_distance=True, **QUICK)
    assert adjusted_rand_score(side, found.segments["community"]) >= 0.9
    assert found.levels["structure"].tolist() == ["borders"]
    (border,) = found.borders.itertuples()
    assert border.verdict == "barrier"
    assert border.streets.startswith("Avenue 9")
    assert "along Avenue 9" in statements(public(found))[1].sentence


def test_the_search_beyond_distance_finds_no_barrier_where_there_is_none(grid):
    found = find(with_barrier(0, 10_000), grid, beyond_distance=True, **QUICK)
    assert found.levels["communities"].tolist() == [1]
    assert found.summary["scores"]["structure"] == "distance"
    assert found.borders.empty
    assert statements(public(found))[0].sentence.startswith("No barrier was found")


def test_a_level_takes_no_credit_for_the_barrier_above_it(grid):
    found = find(with_barrier(0.9), grid, resolution=0.3, **QUICK)
    finer, barrier, top, _ = statements(public(found))
    assert (top.trust, barrier.trust, finer.trust) == ("solid", "solid", "weak")
    assert "could lie elsewhere" in finer.sentence


def test_each_pair_of_neighbours_has_a_line_and_its_trips(found):
    assert found.summary["scores"]["structure"] == "borders"
    for level, borders in found.borders.groupby("level"):
        outlines = found.outlines[found.outlines["level"] == level].set_index("community").geometry
        trips = found.flows[found.flows["level"] == level].set_index(["origin", "destination"])
        lines = borders.set_index(["community", "neighbour"])
        for one in outlines.index:
            for other in outlines.index[one:]:
                shared = outlines[one].boundary & outlines[other].buffer(1e-6)
                if shared.length > 1e-3:
                    border = lines.loc[one, other]
                    assert shapely.hausdorff_distance(border.geometry, shared) < 1e-3
                    either_way = trips["trips"].reindex([(one, other), (other, one)]).sum()
                    assert border["crossings"] == either_way


def test_a_withheld_flow_cannot_be_recovered_from_the_crossings():
    counts = np.array([[900, 50, 0], [2, 900, 40], [0, 40, 900]])
    found = find(zone_trips(counts), square_zones([(0, 0), (1, 0), (2, 0)]))
    assert found.borders["crossings"].tolist() == [52, 80]
    assert public(found).borders["crossings"].isna().tolist() == [True, False]


def test_a_result_saved_without_the_test_is_graded_weak(found):
    assert {said.trust for said in statements(public(replace(found, borders=None)))} == {"weak"}


def test_the_estimator_needs_centres_to_search_beyond_distance():
    with pytest.raises(InputError, match="centres"):
        SCMiner(beyond_distance=True).fit(np.full((4, 4), 9), np.eye(4, k=1))


def test_islands_have_no_borders_and_still_have_findings():
    found = find(zone_trips(np.array([[500, 9], [9, 500]])), square_zones([(0, 0), (5, 0)]))
    assert found.borders.empty
    assert [said.trust for said in statements(public(found))] == ["weak", "weak"]
