import numpy as np
import pytest
import shapely

from tripshed.plot import maps
from tripshed.plot.maps import Layer

EAST = shapely.LineString([(0, 60), (0.01, 60), (0.02, 60)])


def test_a_head_points_along_the_ground_not_along_the_degrees():
    north_east = shapely.LineString([(0, 60), (0.02, 60.01)])
    *_, heads = maps.arrows(Layer(mark="line", shapes=np.array([north_east, EAST.reverse()])))
    assert heads.angle_deg == pytest.approx([45, 180], abs=0.1)
    assert heads.shapes[1].equals(shapely.Point(0, 60))


def test_routes_on_one_road_keep_right_in_lanes_of_their_own():
    lanes = maps.offset_routes(np.array([EAST, EAST.reverse(), EAST]), np.full(3, 0.001))
    assert shapely.get_y(shapely.centroid(lanes)) - 60 == pytest.approx([-0.0005, 0.0005, -0.0015])


def test_a_flow_and_its_way_back_bend_apart():
    ends = shapely.points([(0, 60), (0.1, 60)])
    there, back = shapely.get_y(shapely.centroid(maps.curves(ends, ends[::-1])))
    assert there < 60 < back
