import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import is_valid_linkage
from sklearn.metrics import adjusted_rand_score

import tripshed as ts
from benchmarks import districts as benchmark
from tests.districts.cities import (
    CORNER,
    GRID,
    WORKERS,
    blocks,
    boxes,
    checkins_at,
    find,
    totals_of,
    trips_between,
)
from tripshed.core.errors import InputError, OptionError, UnsuitableTripsError
from tripshed.core.workers import Workers
from tripshed.datasets.city import simulate_city
from tripshed.datasets.options import CityOptions
from tripshed.districts import voting
from tripshed.districts.detection import settle_borders
from tripshed.districts.linkage import DendrogramCut, Rule
from tripshed.districts.method import find_districts
from tripshed.districts.options import DistrictOptions

EDGES = [0, 6, 16, 24], [0, 7, 16]


@pytest.fixture(scope="module")
def city():
    return simulate_city(CityOptions())


@pytest.fixture(scope="module")
def found(city):
    inputs = {"checkins": city.checkins, "plan": city.plan}
    return find_districts(city.trip_ends, DistrictOptions(), WORKERS, **inputs)


@pytest.fixture(scope="module")
def patchwork():
    return trips_between(*blocks(*EDGES, 15_000))


def patches(cells):
    column, row = (cells[["column", "row"]] - CORNER).to_numpy().T
    return 10 * np.searchsorted(EDGES[0], column, "right") + np.searchsorted(EDGES[1], row, "right")


def test_the_planted_districts_are_recovered(city, found):
    assert benchmark.recovery(city, found) >= 0.95
    assert found.summary["rule"] == "paper"
    assert found.districts["keeps_most"].all()
    assert sorted(found.districts["name"]) == sorted(city.plan["name"])
    assert set(found.conformance["class"]) == {"agreeing"}
    assert found.summary["scores"]["halves_adjusted_rand"] > 0.9
    test = found.summary["purposes"]["test"]
    assert test["accuracy"] > test["commonest_class_accuracy"] + 0.3


def test_conformance_rises_beyond_its_noise_as_the_city_grows_into_its_plan(found):
    intervals = []
    for maturity in (0, 0.5):
        young = simulate_city(CityOptions(maturity=maturity))
        earlier = find(young.trip_ends, plan=young.plan, voters=200, resamples=10)
        intervals += earlier.summary["scores"]["conformance_interval"]
    intervals += found.summary["scores"]["conformance_interval"]
    assert intervals == sorted(intervals)


def test_the_tables_hold_together(city, found):
    cells, districts = found.cells, found.districts
    json.dumps(found.summary, allow_nan=False)
    assert districts["cells"].is_monotonic_decreasing
    assert cells["confidence"].between(0, 1).all()
    assert cells["trips"].min() >= 3
    assert is_valid_linkage(found.tree.to_numpy(float))
    assert found.tree["cells"].iloc[-1] == len(cells)
    assert len(found.halves.merge(cells, on=["column", "row"])) == len(found.halves)
    assert found.purposes["trip_id"].equals(city.trip_ends.table["trip_id"])
    assert found.cross_regional.groupby("origin")["share"].sum().to_numpy() == pytest.approx(1)
    direction = found.commuting.pivot(index="origin", columns="destination", values="direction")
    assert np.nanmax(np.abs(direction + direction.T - 1)) < 1e-9
    epsg = found.summary["grid"]["epsg"]
    corners = cells.to_crs(epsg).bounds[["minx", "miny"]].to_numpy()
    assert corners == pytest.approx(500.0 * cells[["column", "row"]].to_numpy(), abs=0.01)
    areas = found.outlines.to_crs(epsg).area.to_numpy() / 1e6
    assert areas == pytest.approx(districts["area_km2"].to_numpy())


def test_abutting_districts_of_unequal_size_are_recovered(patchwork, monkeypatch):
    cells = find(patchwork).cells
    assert adjusted_rand_score(cells["district"], patches(cells)) > 0.98
    monkeypatch.setattr(voting, "MAX_POOL", 150)
    cells = find(patchwork).cells
    assert adjusted_rand_score(cells["district"], patches(cells)) > 0.98


def test_the_papers_settings_recover_districts_from_dense_trips():
    found = find(trips_between(*blocks(*EDGES, 60_000, leaving=0.05)), published=True)
    assert found.summary["rule"] == "paper"
    assert found.summary["parameters"]["borrowed_trips"] == 0
    assert adjusted_rand_score(found.cells["district"], patches(found.cells)) > 0.95


def test_the_papers_settings_say_when_its_rule_finds_no_cut():
    origins, destinations = blocks(*EDGES, 15_000)
    destinations[::2] = (11, 3)
    found = find(trips_between(origins, destinations), published=True)
    assert found.summary["rule"] != "paper"
    assert found.summary["notes"][0].startswith("The paper's stopping rule found no useful cut")
    assert found.districts["keeps_most"].sum() == 1


@pytest.mark.parametrize("wanted", [1, 3, 6, 17, 200])
def test_the_number_of_districts_can_be_set(patchwork, wanted):
    found = find(patchwork, districts=wanted)
    assert found.districts["district"].tolist() == list(range(1, wanted + 1))
    assert found.summary["rule"] == "requested"


def test_a_speck_joins_the_district_around_it_but_a_straight_border_stays(patchwork):
    totals = totals_of(patchwork)
    labels = np.where(np.arange(len(totals.keys)) % 24 < 11, 1, 2).astype(np.int32)
    speckled = labels.copy()
    speckled[[100, 187]] = 2, 0
    assert np.array_equal(settle_borders(DendrogramCut(speckled, Rule.WEIGHTED), totals), labels)


def test_threads_change_nothing(city):
    inputs = {"checkins": city.checkins, "plan": city.plan, "resamples": 3, "seed": 5}
    one = find(city.trip_ends, **inputs)
    inputs |= {"checkins": city.checkins[::-1], "plan": city.plan[::-1]}
    other = find(city.trip_ends, workers=Workers(threads=3, quiet=True), **inputs)
    assert one.summary == other.summary
    for name, frame in one.frames.items():
        pd.testing.assert_frame_equal(frame, other.frames[name])


def test_all_the_trips_fix_the_grid_of_a_period_across_a_zone_border(patchwork):
    columns = ["origin_lon", "dest_lon"]
    across = replace(patchwork, table=patchwork.table.assign(**patchwork.table[columns] + 2.92))
    sides = [across.take(across.origins[0] < 18.03), across.take(across.origins[0] > 17.98)]
    assert [find(side).summary["grid"]["epsg"] for side in sides] == [32633, 32634]
    west, east = (find(side, among=across).cells for side in sides)
    shared = west.merge(east, on=["column", "row"])
    assert len(shared) > 20
    assert shapely.equals(shared["geometry_x"].to_numpy(), shared["geometry_y"].to_numpy()).all()


def test_trips_to_and_in_other_cities_neither_blow_up_the_grid_nor_move_a_border():
    origins, destinations = blocks(*EDGES, 15_000)
    destinations[:20] = 900
    origins[20:25], destinations[20:25] = (-900.5, 2000.5), (-901, 2001)
    origins[25:28], destinations[25:28] = (700.5, -3000.5), (3, 3)
    trips = trips_between(origins, destinations)
    trips.table.loc[30:35, ["origin_lon", "origin_lat"]] = -165.0, 0.0
    trips.table.loc[40:45, ["dest_lon", "dest_lat"]] = 105.0, 0.0
    found = find(trips)
    assert found.summary["counts"]["trips_too_long"] == 20 + 3 + 6
    cells = found.cells
    near = (cells["column"] - CORNER[0]).between(0, 24)
    assert cells["district"][~near].tolist() == [0, 0]
    assert cells["semi_major_m"].max() < 10_000
    assert adjusted_rand_score(cells["district"][near], patches(cells[near])) > 0.98


@given(
    st.lists(st.tuples(*[st.sampled_from([0.5, 0.7, 1.5, 9.5])] * 4), min_size=1, max_size=40),
    st.booleans(),
    st.sampled_from([None, 1]),
)
def test_a_handful_of_trips_gives_a_result_or_a_clear_error(ends, published, wanted):
    trips = trips_between(np.array(ends)[:, :2], np.array(ends)[:, 2:], hours=8)
    inputs = {"plan": boxes((1, 1, 3, 3)), "checkins": checkins_at([(0.5, 0.5)], "Bar")}
    inputs |= {"published": published, "districts": wanted, "resamples": 2}
    if np.unique(np.floor(ends)[:, :2], axis=0, return_counts=True)[1].max() < 3:
        with pytest.raises(UnsuitableTripsError, match="`cell_m`"):
            find(trips, **inputs)
    else:
        found = find(trips, **inputs)
        assert len(found.districts) == found.cells["district"].max() >= 1
        json.dumps(found.summary, allow_nan=False)


def test_without_times_commuting_is_undefined_and_idle_options_are_named(patchwork):
    found = find(patchwork, exclude=boxes((0, 0, 1, 1)))
    assert found.commuting["direction"].isna().all()
    assert found.summary["commuting_basis"] is found.purposes is found.conformance is None
    assert "--exclude had no effect without --plan." in found.summary["notes"]


def test_too_many_cells_are_refused_with_a_size_that_fits():
    centres = np.repeat(np.indices((170, 170)).reshape(2, -1).T + 0.5, 3, axis=0)
    with pytest.raises(InputError, match="28,900 cells of 500 m") as refusal:
        find(trips_between(centres, centres))
    size_m = int(re.search(r"cell_m=(\d+)", str(refusal.value))[1])
    assert 15_000 < (170 * GRID.cell_m / size_m) ** 2 < 25_000


def test_trips_between_zones_and_too_many_districts_are_refused(patchwork):
    with pytest.raises(UnsuitableTripsError, match="coordinates"):
        find(replace(patchwork, table=patchwork.table.assign(origin_lon=np.nan)))
    with pytest.raises(OptionError, match="only 384 cells"):
        find(patchwork, districts=385)


def test_halves_of_santiago_agree(real_data):
    agreement, districts = benchmark.between_halves(benchmark.santiago(real_data), seed=0)
    assert agreement >= 0.7
    assert districts >= 6


def test_sparse_new_york_has_a_few_districts_that_part_the_boroughs(real_data):
    trips, checkins = benchmark.new_york(real_data)
    found = find(trips, checkins=checkins, voters=200)
    assert 4 <= len(found.districts) <= 12
    sites = {
        "Wall Street": (-74.009, 40.707),
        "Upper East Side": (-73.957, 40.774),
        "Williamsburg": (-73.957, 40.716),
        "JFK": (-73.783, 40.646),
    }
    rows = found.cells.sindex.nearest(shapely.points(list(sites.values())), return_all=False)[1]
    assert len(set(found.cells["district"][rows]) - {0}) == len(sites)
    test = found.summary["purposes"]["test"]
    assert test["accuracy"] > test["commonest_class_accuracy"] + 0.2


def test_the_keywords_cover_real_categories(real_data):
    assert all(cover >= 0.85 for cover in benchmark.keyword_cover(real_data).values())


def test_a_region_of_hundreds_of_districts_is_not_blurred():
    region = simulate_city(CityOptions(trips=1_000_000, segments=160_000))
    options = DistrictOptions(seed=2, voters=40, resamples=0)
    found = find_districts(region.trip_ends, options, Workers())
    assert len(found.districts) == len(region.plan) == 240


@pytest.fixture(scope="module")
def thin():
    """Four districts of 12 km by 12 km, with about one pick-up to a usual cell."""
    return trips_between(*blocks([0, 24, 48], [0, 24, 48], 2300, leaving=0.1))


def test_sparse_trips_get_larger_cells_and_whole_districts(thin):
    found, usual = find(thin), find(thin, cell_m=500)
    assert found.summary["parameters"]["cell_m"] == found.summary["grid"]["cell_m"] == 1000
    assert found.summary["counts"]["trips_used"] > 0.8 * len(thin)
    assert usual.summary["counts"]["trips_used"] < 0.4 * len(thin)
    assert found.cells.equals(find(thin, cell_m=1000).cells)
    east, north = (2 * found.cells[["column", "row"]] - CORNER >= 24).to_numpy().T
    assert adjusted_rand_score(2 * east + north, found.cells["district"]) > 0.85


def test_cells_stay_as_published_or_where_larger_ones_would_be_too_few(thin):
    assert find(thin, published=True).summary["grid"]["cell_m"] == 500
    village = trips_between(*blocks([0, 6], [0, 6], 60))
    assert find(village).summary["grid"]["cell_m"] == 500


def test_periods_share_the_cell_of_the_sparser_and_their_commands_say_so():
    origins, destinations = blocks([0, 24, 48], [0, 24, 48], 22_300)
    trips = trips_between(origins, destinations, hours=np.repeat([8, 17], [20_000, 2300]))
    table = trips.table.drop(columns=["vehicle", "end"])
    parts = ts.over_time(table, "7-9,16-19", "districts", resamples=1).parts.values()
    assert [part.summary["grid"]["cell_m"] for part in parts] == [1000, 1000]
    assert all("--cell-m 1000 " in part.summary["command"] for part in parts)


def test_the_baselines_are_the_two_recipes_whichever_is_asked_for(patchwork):
    options = [DistrictOptions.of(published=each, baselines=True, resamples=1) for each in (0, 1)]
    ours, published = (find_districts(patchwork, each, WORKERS) for each in options)
    assert ours.baselines.equals(published.baselines)
    for found, row in zip((ours, published), ours.baselines.itertuples(), strict=True):
        flows = found.cross_regional
        kept = flows.query("origin == destination")["trips"].sum() / flows["trips"].sum()
        assert (row.districts, row.self_containment) == (len(found.districts), pytest.approx(kept))


def test_cells_grow_no_larger_than_would_lose_the_plan(thin):
    found = find(thin, plan=boxes((0, 0, 1, 1), (1, 0, 3, 1)))
    assert found.summary["grid"]["cell_m"] == 500
    assert find(thin, plan=boxes((0, 0, 24, 24))).summary["grid"]["cell_m"] == 1000


def test_periods_of_one_input_are_of_one_city_however_far_apart():
    origins, destinations = blocks([0, 4, 8], [0, 4], 1200)
    origins[600:], destinations[600:] = origins[600:] + 60, destinations[600:] + 60
    trips = trips_between(origins, destinations, hours=np.repeat([4, 17], 600))
    table = trips.table.drop(columns=["vehicle", "end"])
    assert ts.over_time(table, "hour", "districts", resamples=1).summary["counts"]["periods"] == 2


def test_a_plan_without_trips_and_agreement_on_a_few_cells_are_weak_findings(patchwork, tmp_path):
    found = ts.find_districts(
        patchwork.table.filter(regex="_l(on|at)$"), plan=boxes((30, 0, 34, 4))
    )
    assert "Too few trips start within the plan" in found.save(tmp_path).read_text(encoding="utf-8")
    assert "Solid" in str(found)
    assert "Solid" not in str(replace(found, towns=found.towns.assign(halves_cells=20)))
