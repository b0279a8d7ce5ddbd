import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.patterns import literal
from tests.patterns.planted import trips_along, wandering
from tripshed.core.errors import InputError, OptionError, UnsuitableTripsError
from tripshed.core.workers import Workers
from tripshed.patterns.distance import Compared, candidate_metrics, trip_distances
from tripshed.patterns.options import DistanceOptions

EAST = [(0, 0), (3000, 0)]


def distances(trips, **options):
    return trip_distances(trips, DistanceOptions.of(**options), Workers(quiet=True))


@given(st.integers(0, 10**6), st.sampled_from(["clock", "span"]))
def test_distance_equals_its_definition(seed, form):
    rng = np.random.default_rng(seed)
    lines = [rng.uniform(-4000, 4000, (rng.integers(2, 30), 2)) for _ in range(5)]
    start, length = (20 + rng.uniform(0, 9, 5)) % 24, rng.uniform(0.02, 2, 5)
    times = np.column_stack([start, start + length])
    found = distances(
        trips_along(lines, start, length * 60),
        space_weight=0.5,
        time_weight=0.3,
        space_scale_m=2500,
        time_distance=form,
    )
    for one, other in np.ndindex(5, 5):
        expected = (
            0.5 * min(literal.space_m(lines[one], lines[other]) / 2500, 1)
            + 0.3 * literal.time(times[one], times[other], form)
            + 0.2 * literal.direction(lines[one], lines[other])
        )
        assert found[one, other] == pytest.approx(expected, abs=2e-5)


def test_paths_can_be_resampled_to_another_number_of_points():
    lines = np.random.default_rng(0).uniform(-4000, 4000, (2, 9, 2))
    found = distances(trips_along(lines), space_weight=1, space_scale_m=1e4, path_points=6)
    assert found[0, 1] == pytest.approx(literal.space_m(*lines, points=6) / 1e4, abs=2e-5)


def test_matrix_is_symmetric_and_within_bounds_across_tasks():
    found = distances(wandering(2500, seed=1))
    assert np.array_equal(found, found.T)
    assert not found.diagonal().any()
    assert 0.5 < found.max() <= 1


def test_sampling_rate_and_standing_still_change_nothing():
    often = [(x, 0) for x in (0, 0, 0, 10, 20, 20, 900, 2990, 3000, 3000)]
    assert distances(trips_along([EAST, often], 8))[0, 1] < 1e-6


def test_five_to_midnight_is_near_five_past():
    found = distances(trips_along([EAST] * 3, [24 - 1 / 12, 1 / 12, 12]), time_weight=1)
    assert found[0, 1] == pytest.approx(20 / 60 / 24, rel=1e-4)
    assert found[0, 2] > 0.99


def test_the_way_back_differs_only_in_direction():
    trips = trips_along([EAST, EAST[::-1]], 8)
    assert distances(trips, space_weight=1)[0, 1] < 1e-6
    assert distances(trips, direction_weight=1)[0, 1] == pytest.approx(1)


def test_one_stray_trip_rescales_everything_only_as_published():
    lines = [np.add(EAST, (0, north)) for north in [*range(0, 6000, 60), 90_000]]
    with_stray, without = trips_along(lines), trips_along(lines[:-1])
    usual = distances(with_stray, space_weight=1)[0, 10]
    assert usual == pytest.approx(distances(without, space_weight=1)[0, 10], rel=0.1)
    assert distances(with_stray, space_weight=1, published=True)[0, 10] == pytest.approx(
        600 / 90_000, rel=1e-3
    )


def test_trips_that_cannot_be_compared_have_no_distance():
    found = distances(trips_along([EAST, [], EAST, EAST], [8, 8, np.nan, 9]))
    assert np.isfinite(found).sum(axis=0).tolist() == [2, 0, 0, 2]


@pytest.mark.parametrize(
    ("given", "count"),
    [({}, 20), ({"time_weight": 0.5}, 20), ({"space_weight": 1}, 1)],
)
def test_weightings_keep_what_is_given_and_add_up_to_one(given, count):
    options = DistanceOptions(**given)
    metrics = candidate_metrics(Compared.of(wandering(20, seed=0), options), options)
    assert count * 0.9 <= len(metrics) <= count
    for metric in metrics:
        assert sum(metric.weights) == pytest.approx(1, abs=1e-5)
        for name, weight in given.items():
            assert getattr(metric.weights, name.removesuffix("_weight")) == weight


def test_refusals_name_the_cause():
    with pytest.raises(UnsuitableTripsError, match="no paths"):
        distances(trips_along([[], []]))
    with pytest.raises(OptionError, match=r"no times.*`time_weight`"):
        distances(trips_along([EAST]), time_weight=0.2)
    with pytest.raises(OptionError, match=r"no times.*`space_weight`"):
        distances(trips_along([EAST]), space_weight=0, direction_weight=0)
    with pytest.raises(OptionError, match="add up to 1"):
        DistanceOptions(space_weight=0.8, time_weight=0.4)
    with pytest.raises(InputError, match="`memory`"):
        trip_distances(trips_along([EAST] * 16_000), DistanceOptions(), Workers(memory=1))
