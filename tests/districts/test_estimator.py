"""`DEUC` on arrays, weights, the switches for departures, and labelling other trips."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import is_monotonic, is_valid_linkage
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import tripshed as ts
from tests.districts.cities import CORNER, blocks, boxes, checkins_at, find, trips_between
from tripshed.core.errors import InputError, NotFittedError
from tripshed.districts.method import assign_districts

ENDS = np.array(blocks([0, 6, 14], [0, 5, 10], 5000))
ORIGINS, DESTINATIONS = (ENDS + CORNER) * 500
WEIGHTS = np.random.default_rng(0).lognormal(0, 0.5, 5000)


def fit(origins=ORIGINS, destinations=DESTINATIONS, sample_weight=None, **given):
    return ts.DEUC(voters=20, threads=1, **given).fit(origins, destinations, sample_weight)


@pytest.fixture(scope="module")
def model():
    return fit()


def test_planted_districts_are_found_as_find_districts_finds_them(model):
    east, north = (model.cells_ / 500 - CORNER > [6, 5]).T
    assert adjusted_rand_score(2 * east + north, model.labels_) > 0.95
    assert set(model.labels_) == set(range(model.n_clusters_))
    assert is_valid_linkage(model.dendrogram_)
    assert is_monotonic(model.dendrogram_)
    cells = find(trips_between(*ENDS)).cells
    assert np.array_equal(cells["district"] - 1, model.labels_)
    assert np.array_equal(cells["trips"], model.cell_trips_)
    assert np.allclose(cells["semi_major_m"], model.ellipses_["semi_major_m"])


def test_predict_gives_the_label_of_a_points_cell(model):
    assert np.array_equal(model.predict(model.cells_ + 249), model.labels_)
    assert model.predict([[-9000, 1e6]]).tolist() == [-1]
    assert model.predict(np.empty((0, 2))).tolist() == []
    with pytest.raises(InputError, match="degrees"):
        model.predict([[15.0, 45.2]])
    with pytest.raises(NotFittedError):
        clone(model).predict(ORIGINS)


def test_a_local_frame_around_zero_gives_the_same_districts(model):
    middle = (CORNER + 5) * 500
    local = fit(ORIGINS - middle, DESTINATIONS - middle)
    assert np.array_equal(local.labels_, model.labels_)
    assert local.predict([[10, 10]]) == model.predict([middle + 10])


def test_a_whole_weight_equals_repeated_rows():
    times = np.random.default_rng(1).integers(0, 4, 5000)
    weighted = fit(sample_weight=times.astype(float))
    repeated = fit(np.repeat(ORIGINS, times, axis=0), np.repeat(DESTINATIONS, times, axis=0))
    assert np.array_equal(weighted.labels_, repeated.labels_)
    pd.testing.assert_frame_equal(weighted.ellipses_, repeated.ellipses_)


@pytest.mark.parametrize("scale", [1e-9, 0.1, 1e6, 1e30])
def test_the_scale_of_real_weights_changes_nothing(scale):
    plain, scaled = fit(sample_weight=WEIGHTS), fit(sample_weight=WEIGHTS * scale)
    assert np.array_equal(scaled.labels_, plain.labels_)
    assert scaled.cell_trips_.sum() == pytest.approx(WEIGHTS.sum() * scale)


def test_three_rows_of_equal_fractional_weight_are_three_trips():
    assert len(fit(ORIGINS[[0] * 3], DESTINATIONS[:3], [0.1] * 3).cells_) == 1


def test_fractional_counts_reach_every_table():
    trips = trips_between(*ENDS, hours=8, count=WEIGHTS / 1000)
    inputs = {"plan": boxes((0, 0, 14, 10)), "checkins": checkins_at([(0.5, 0.5)], "Bar")}
    found = find(trips, resamples=2, **inputs)
    json.dumps(found.summary, allow_nan=False)
    assert found.summary["scores"]["halves_adjusted_rand"] > 0.8
    for total in (
        found.summary["counts"]["trips"],
        found.districts["trips"].sum(),
        found.cross_regional["trips"].sum(),
        found.commuting["commutes"].sum(),
        found.fulfilled_demand["trips"].sum(),
    ):
        assert total == pytest.approx(WEIGHTS.sum() / 1000)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"origins": ORIGINS.T}, r"shape \(n, 2\)"),
        ({"origins": ORIGINS[:9]}, "9 origins and 5,000 destinations"),
        ({"origins": ORIGINS[:0], "destinations": ORIGINS[:0]}, "one trip or more"),
        ({"origins": [["a", "b"]]}, "array of numbers"),
        ({"destinations": DESTINATIONS * [1, np.nan]}, "destinations has NaN"),
        ({"origins": ORIGINS * 1000}, "cannot be metres"),
        ({"origins": ORIGINS / 1e5, "destinations": DESTINATIONS / 1e5}, "origins seem to be deg"),
        ({"destinations": DESTINATIONS / 1e5}, "destinations seem to be degrees"),
        ({"sample_weight": -WEIGHTS}, "negative"),
        ({"sample_weight": 0 * WEIGHTS}, "some above 0"),
        ({"sample_weight": WEIGHTS[:9]}, r"shape \(5000,\)"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(given, message):
    with pytest.raises(InputError, match=message):
        fit(**given)


def test_the_papers_rule_alone_merges_a_city_whose_centre_draws_most_trips():
    destinations = DESTINATIONS.copy()
    destinations[::2] = (CORNER + 3) * 500
    alone, auto, modularity = (
        ts.DEUC(published=True, stopping_rule=rule).fit(ORIGINS, destinations)
        for rule in ("paper", "auto", "modularity")
    )
    assert (alone.rule_, alone.n_clusters_) == ("paper", 1)
    assert modularity.rule_ == "modularity"
    assert modularity.n_clusters_ >= auto.n_clusters_ > 1


def test_the_thresholds_for_cells_trips_and_outliers_can_be_set(model):
    assert len(fit(cell_m=500, min_cell_trips=36).cells_) == np.sum(model.cell_trips_ >= 36)
    assert fit(longest_trip_m=1000, borrowed_trips=0).ellipses_["semi_major_m"].max() < 1500
    hamlet = np.tile((CORNER + 40.5) * 500, (3, 1))
    ends = np.vstack([ORIGINS, hamlet]), np.vstack([DESTINATIONS, hamlet])
    for given, kept in (
        ({}, False),
        ({"min_district_cells": 1}, False),
        ({"min_district_cells": 1, "min_district_trips": 0}, True),
    ):
        assert (ts.DEUC(voters=0, **given).fit(*ends).labels_[-1] >= 0) == kept


def test_the_rules_for_purposes_and_commutes_can_be_set():
    trips = trips_between([(0.5, 0.5)] * 4, [(1.5, 0.5)] * 3 + [(5.5, 0.5)], hours=[8, 12, 12, 12])
    places = [(0.5, 0.5)] * 2 + [(1.5, 0.5)] * 6
    inputs = {"checkins": checkins_at(places, ["Home"] * 2 + ["Office"] * 6)}
    inputs["plan"] = boxes((0, 0, 3, 1))

    def commutes(**given):
        return find(trips, **inputs, **given).plan_commuting["commutes"].sum()

    def work_in_the_empty_cell(**given):
        return find(trips, **inputs, **given).purposes["dest_probability"].iloc[-1]

    # P(home | first cell) = 2 * 3/4 / (2 * 3/4 + 6 * 1/8), and P(work | second) likewise.
    assert commutes(commutes="probability") == pytest.approx(3 * 2 / 3 * 21 / 23)
    assert commutes(commutes="probability", purpose_smoothing=0) == 3
    assert commutes(commutes="likeliest") == 3
    assert commutes(commutes="morning") == commutes() == 1
    assert work_in_the_empty_cell() == pytest.approx(0.75)
    assert work_in_the_empty_cell(empty_cells="count") == pytest.approx(0.6)
    assert work_in_the_empty_cell(empty_cells="count", purpose_smoothing=0) == pytest.approx(0.75)


def test_a_loaded_result_assigns_its_own_trips_as_it_counted_them(tmp_path):
    ends = ENDS.copy()
    ends[1, :50] += 30
    table = trips_between(*ends).table.filter(regex="_l(on|at)$")
    ts.find_districts(table, voters=20, resamples=0).save(tmp_path)
    found = ts.load(tmp_path)
    labels = found.assign(table)
    flows = pd.crosstab(labels["origin_district"], labels["dest_district"])
    assert flows[0].sum() == 50
    assert flows.loc[1:, 1:].to_numpy().ravel().tolist() == found.cross_regional["trips"].tolist()


def test_trips_elsewhere_get_no_district_and_trips_between_zones_are_refused():
    trips = trips_between(*ENDS)
    found = find(trips)
    abroad = replace(trips, table=trips.table.assign(origin_lon=-122.0))
    assert not assign_districts(found, abroad)["origin_district"].any()
    with pytest.raises(InputError, match="coordinates"):
        assign_districts(found, replace(trips, table=trips.table.assign(origin_lon=np.nan)))
