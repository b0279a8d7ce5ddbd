import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tripshed.datasets.streets import CORNER_M
from tripshed.datasets.structureless import gravity, uniform
from tripshed.evidence.gravity import MAX_TRIPS, GravityModel
from tripshed.evidence.structure import judge, judge_borders


def literal_gravity(trips, metres):
    """Fit departures, arrivals and trips by band of length in turn, with round trips set aside."""
    band = np.floor(4 * np.log2(1 + metres**2)).astype(int)
    moving = trips * (metres > 0)
    fitted = (metres > 0).astype(float)
    for _ in range(300):
        fitted *= (moving.sum(axis=1) / fitted.sum(axis=1))[:, None]
        fitted *= moving.sum(axis=0) / fitted.sum(axis=0)
        seen, made = (np.bincount(band.ravel(), each.ravel()) for each in (moving, fitted))
        fitted *= (seen / np.maximum(made, 1e-12))[band]
    return fitted


@pytest.mark.parametrize("per_pair", [30, 100_000])
def test_expected_crossings_are_those_of_iterative_proportional_fitting(per_pair):
    rng = np.random.default_rng(0)
    stations = rng.random((70, 2)) * 6000
    zone = (stations[:, 0] // 2000).astype(int)
    metres = cdist(stations, stations)
    mean = np.outer(*rng.lognormal(0, 0.5, (2, 70))) * np.exp(-metres / 1500)
    trips = rng.poisson(per_pair * mean * np.where((zone == 0) == (zone == 0)[:, None], 1, 0.6))
    origin, dest = np.indices(trips.shape).reshape(2, -1)
    model = GravityModel.fit(stations[origin], stations[dest], trips.ravel())
    pairs = np.array([[0, 1], [2, 1]])
    borders = judge_borders(pairs, model.zoning(zone[origin], zone[dest]))

    def between(table):
        either_way = table + table.T
        return [either_way[np.ix_(zone == one, zone == other)].sum() for one, other in pairs]

    assert borders["crossings"].tolist() == between(trips)
    assert borders["expected"].tolist() == pytest.approx(
        between(literal_gravity(trips, metres)), rel=0.02
    )
    assert borders["verdict"].tolist() == ["barrier", "distance"]
    assert len(model.origin_rows) < 1.02 * MAX_TRIPS


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 300), st.sampled_from([1, 4, 1000]), st.sampled_from([0.0, 0.4, 1, 7]))
def test_every_draw_keeps_every_end_and_every_round_trip(rows, places, weight):
    rng = np.random.default_rng(rows)
    origins, destinations = 100.0 * rng.integers(places, size=(2, rows, 2))
    model = GravityModel.fit(origins, destinations, np.full(rows, weight))
    round_trip = (origins == destinations).all(axis=1)[model.origin_rows]
    for draw in model.dest_rows:
        assert sorted(draw) == sorted(model.origin_rows)
        returns = (origins[model.origin_rows] == destinations[draw]).all(axis=1)
        assert returns.tolist() == round_trip.tolist()
    verdict = judge(model.zoning(origins[:, 0] > 150, destinations[:, 0] > 150))
    assert np.isfinite(verdict[2:]).all()


def test_the_draws_keep_the_spread_of_lengths():
    rng = np.random.default_rng(0)
    origins, destinations = gravity(uniform(20_000, rng), 20_000, rng, "ring")
    model = GravityModel.fit(origins, destinations)
    drawn = origins[model.origin_rows] - destinations[model.dest_rows[-1]]
    real, made = (
        np.quantile(np.hypot(*each.T), [0.05, 0.5, 0.95])
        for each in (origins - destinations, drawn)
    )
    assert made == pytest.approx(real, rel=0.02)
    assert (model.dest_rows[-1] != model.origin_rows).mean() > 0.99


@pytest.mark.parametrize("travellers", [0, 40])
def test_the_land_between_distant_towns_is_no_barrier(travellers):
    rng = np.random.default_rng(0)
    origins, destinations = gravity(uniform(20_000, rng), 20_000, rng)
    towns = rng.random((12, 2)) * 3e6
    home = rng.integers(12, size=20_000)
    away = np.append(rng.integers(12, size=travellers), home[travellers:])
    model = GravityModel.fit(origins + towns[home], destinations + towns[away])
    verdict = judge(model.zoning(home, away))
    assert verdict.structure == "distance"
    assert abs(verdict.beyond_distance) < 0.15


def test_water_is_no_barrier_where_distance_explains_the_trips_across_it():
    rng = np.random.default_rng(0)
    land = [ends + [1500, 0] * (ends[:, :1] > CORNER_M[0] + 3000) for ends in uniform(30_000, rng)]
    ends = gravity(land, 30_000, rng)
    verdict = judge(GravityModel.fit(*ends).zoning(*(e[:, 0] > CORNER_M[0] + 3000 for e in ends)))
    assert verdict.structure == "distance"
    assert verdict.low < 0 < verdict.high


def test_the_coarseness_of_zones_is_no_barrier():
    rng = np.random.default_rng(0)
    ends = gravity(uniform(60_000, rng), 60_000, rng, scale_m=700)
    # Wide zones in the west and narrow ones in the east.
    width = [np.where(each[:, :1] < CORNER_M[0] + 4000, 2000, 500) for each in ends]
    zones = [
        np.hstack([((each - CORNER_M) // side + 0.5) * side, side / np.sqrt(np.pi)])
        for each, side in zip(ends, width, strict=True)
    ]
    zoning = GravityModel.fit(*zones).zoning(*(each[:, 0] // 2000 for each in zones))
    assert judge(zoning).structure == "distance"


def test_trip_ends_off_the_centres_of_their_zones_make_no_barrier():
    rng = np.random.default_rng(0)
    centres = 1000.0 * np.indices((8, 8)).reshape(2, -1).T
    busiest = centres + rng.uniform(-350, 350, centres.shape)
    trips = rng.poisson(5000 * np.exp(-cdist(busiest, busiest) / 1000))
    origin, dest = np.indices(trips.shape).reshape(2, -1)
    zones = np.column_stack([centres, np.full(64, 1000 / np.sqrt(np.pi))])
    block = (centres // 2000 @ [4, 1]).astype(int)
    model = GravityModel.fit(zones[origin], zones[dest], trips.ravel())
    pairs = np.column_stack([np.arange(12), np.arange(12) + 4])
    borders = judge_borders(pairs, model.zoning(block[origin], block[dest]))
    assert borders["beyond_distance"].max() > 0.05
    assert "barrier" not in set(borders["verdict"])
