"""Patterns must come back and be more than chance, with paths and from ends alone."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.metrics import adjusted_rand_score

import tripshed as ts
from tests.patterns.planted import (
    AVENUE,
    CORRIDORS,
    HIGH_STREET,
    ORIGIN,
    PLANE,
    RANDOM_PATHS,
    Corridor,
    between,
    ends_only,
    plant,
    trips_along,
    with_counts,
)
from tests.patterns.test_method import WEIGHTS, find
from tests.report.reading import Page
from tripshed.datasets import structureless
from tripshed.plot.public import public
from tripshed.roads.network import in_metres


def hot_spots(count, rng):
    """Return ends that crowd at five places, so that the lines between those are busy."""
    places = rng.uniform(0, 8000, (5, 2))
    return tuple(rng.normal(places[rng.integers(5, size=count)], 250) for _ in range(2))


@pytest.mark.parametrize("kind", RANDOM_PATHS)
def test_random_paths_have_no_pattern(kind):
    assert find(RANDOM_PATHS[kind](4000, seed=0)).patterns.empty


@pytest.mark.parametrize("kind", structureless.KINDS)
def test_ends_paired_by_chance_or_distance_have_no_pattern(kind):
    rng, (make, _) = np.random.default_rng(0), structureless.KINDS[kind]
    assert find(between(*make(hot_spots(3000, rng), 3000, rng))).patterns.empty


def test_heavy_weights_make_no_pattern_of_single_trips():
    weights = np.random.default_rng(0).lognormal(0, 2, 2000)
    assert find(with_counts(RANDOM_PATHS["random lines"](2000, seed=1), weights)).patterns.empty


def test_each_pattern_is_graded_by_itself():
    trips, _ = plant([Corridor(HIGH_STREET, 300, 8), Corridor(AVENUE, 30, 17)], noise=1000)
    table = find(trips).patterns
    assert table["evidence"][0] == "solid"
    assert table["evidence"][1] in ("fair", "weak")


def test_bounds_set_by_hand_keep_chance_clusters_but_claim_nothing():
    found = ts.find_patterns(RANDOM_PATHS["random lines"](1500, 0), min_pts_min=6, quiet=True)
    assert set(found.patterns["evidence"]) == {"none"}
    assert {finding["evidence"] for finding in found.summary["findings"]} == {"none"}


def test_no_patterns_is_a_whole_result(tmp_path):
    trips = RANDOM_PATHS["random walks"](600, seed=0)
    by_hours = ts.over_time(trips, "0-12,12-24", "patterns", quiet=True)
    by_hours.save(tmp_path / "out", quiet=True)
    for result in (ts.load(tmp_path / "out"), *ts.load(tmp_path / "out").parts.values()):
        for name in result.figures:
            result.plot(name).savefig(io.BytesIO(), dpi=20)
    assert [finding["evidence"] for finding in result.summary["findings"]] == ["none"]
    assert "No corridor stands out" in repr(result)
    assert not result.assign(trips)["pattern"].any()


@pytest.fixture(scope="module")
def desire_lines():
    trips, truth = plant(CORRIDORS, noise=1000)
    return ends_only(trips), truth, ts.find_patterns(ends_only(trips), quiet=True)


def test_ends_alone_give_desire_lines(desire_lines):
    trips, truth, found = desire_lines
    assert adjusted_rand_score(truth, found.trips["pattern"]) >= 0.95
    assert found.assign(trips)["pattern"].equals(found.trips["pattern"])
    lines = in_metres(found.routes.geometry.to_numpy(), PLANE)
    for corridor, line in zip(CORRIDORS, lines, strict=True):
        ends = np.array(corridor.corners)[[0, -1]]
        assert shapely.get_coordinates(line) - ORIGIN == pytest.approx(ends, abs=40)
    assert "5 desire lines" in Page(found).text
    assert public(found).trips.empty


def test_a_table_of_tallies_gives_its_heavy_flows():
    rng = np.random.default_rng(0)
    pairs = rng.uniform(-5000, 5000, (400, 2, 2))
    counts = np.append([900, 600, 400], rng.integers(1, 4, 397))
    found = ts.find_patterns(with_counts(ends_only(trips_along(pairs)), counts), quiet=True)
    assert found.trips["pattern"][:3].tolist() == [1, 2, 3]
    assert public(found).routes["geometry"].notna().tolist() == [True] * 3


def test_a_few_weighted_trips_are_not_shown_however_many_they_stand_for():
    way_home = Corridor([(3000, 6000), (7000, 7000)], 3, 19, 0.1, 5)
    trips, truth = plant([CORRIDORS[0], way_home], noise=0)
    hours = trips.hours()
    trips = with_counts(trips, np.where(truth == 2, 5000, 1))
    found = ts.find_patterns(trips, eps_max=0.05, min_pts_min=20, quiet=True, **WEIGHTS)
    assert found.patterns[["trips", "records"]].to_numpy().tolist() == [[15_000, 3], [300, 300]]
    shown = public(found)
    assert shown.patterns["pattern"].tolist() == [2]
    assert shown.routes["geometry"].isna().tolist() == [True, False]
    assert {*shown.stops["pattern"], *shown.trips["pattern"]} == {2}
    assert not shown.starts["trips"][hours[truth == 2].astype(int)].any()
    assert max(shown.hours["trips"].max(), shown.lengths["trips"].max()) <= 300
    compared = public(ts.compare({"one": found, "other": found})).routes
    assert compared["geometry"].isna().sum() == 2


def test_a_small_pattern_is_shown_without_names_or_stops(desire_lines):
    *_, found = desire_lines
    month = replace(found, summary=found.summary | {"dates": ["2024-05-01", "2024-05-31"]})
    shown = public(month)
    assert pd.notna(shown.patterns["origin_name"]).tolist() == [True] * 3 + [False] * 2
    assert set(shown.stops["pattern"]) == {1, 2, 3}
    # The line that is drawn does not depend on where exactly the ends are.
    nudged = found.routes.set_geometry(found.routes.translate(2e-5, 2e-5))
    assert public(replace(month, routes=nudged)).routes[3:].equals(shown.routes[3:])
