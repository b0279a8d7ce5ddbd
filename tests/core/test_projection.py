import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tripshed.core.projection import Projection


@given(st.floats(-179, 179), st.floats(-60, 70), st.floats(0, 360))
def test_a_kilometre_on_the_ground_is_a_kilometre_in_any_city(lon, lat, bearing):
    far_lon, far_lat, _ = pyproj.Geod(ellps="WGS84").fwd(lon, lat, bearing, 1000)
    points = np.array([lon, far_lon]), np.array([lat, far_lat])
    projection = Projection.around(*points)
    x, y = projection.to_metres(*points)
    assert np.hypot(x[1] - x[0], y[1] - y[0]) == pytest.approx(1000, rel=0.002)
    np.testing.assert_allclose(projection.to_degrees(x, y), points, atol=1e-7)


def test_a_stray_point_does_not_move_the_zone():
    assert Projection.around(np.array([-70.6, -70.7, 114]), np.array([-33, -33, 22])).epsg == 32719
