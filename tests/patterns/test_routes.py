import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tripshed.patterns.routes import main_hours, typical_route


@pytest.mark.parametrize(
    ("hours", "window"),
    [([8.5], (8, 9)), ([23.5], (23, 24)), ([23.1, 23.9, 0.2, 0.7, 6, 12, 18], (23, 1))],
)
def test_main_hours(hours, window):
    assert main_hours(np.array(hours), np.ones(len(hours))) == window


@given(st.lists(st.integers(0, 23), min_size=1))
def test_no_shorter_window_holds_half_of_the_starts(hours):
    def holds_half(first, length):
        return 2 * sum((hour - first) % 24 < length for hour in hours) >= len(hours)

    first, last = main_hours(np.array(hours) + 0.5, np.ones(len(hours)))
    length = (last - first) % 24
    assert holds_half(first, length)
    assert not any(holds_half(other, length - 1) for other in range(24))


def test_typical_route_follows_the_busier_of_two_roads_and_is_nobodys_trip():
    norths = np.repeat([0, 1000], [70, 30]) + np.random.default_rng(0).normal(0, 20, 100)
    points = np.array([[np.linspace(0, 5000, 46), np.full(46, north)] for north in norths])
    route, spread_m = typical_route(points)
    assert np.abs(route[1]).max() < 20
    assert route[1, 0] not in norths
    assert spread_m == pytest.approx(np.abs(norths - route[1, 0]).mean(), rel=1e-3)
