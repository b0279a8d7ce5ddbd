import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from tripshed.plot import style
from tripshed.plot.style import CATEGORIES, UNASSIGNED, differences, label_colours


def test_the_measure_sees_red_and_green_as_alike_and_black_and_white_as_far():
    assert differences(["#cc3333", "#667700"])[0, 1] < 0.05
    assert differences(["#000000", "#ffffff"])[0, 1] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("colours", [CATEGORIES, style.CERTAINTY.colours, style.DEGREE.colours])
def test_every_two_colours_differ_under_each_colour_blindness(colours):
    assert differences(colours)[~np.eye(len(colours), dtype=bool)].min() > 0.07


@given(st.integers(0, 1000), st.integers(2, 150))
def test_neighbours_never_share_a_colour(seed, count):
    sites = shapely.multipoints(np.random.default_rng(seed).random((count, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(sites))
    cells = shapely.intersection(cells, shapely.box(0, 0, 1, 1))
    cells = cells[np.argsort(-shapely.area(cells))]
    colours = label_colours(cells)[1:]
    one, other = np.nonzero(np.triu(shapely.intersects(cells[:, None], cells), 1))
    assert len(one)
    assert (colours[one] != colours[other]).all()


def test_colours_repeat_only_when_they_run_out():
    apart = shapely.points(np.arange(len(CATEGORIES)), 0)
    assert sorted(label_colours(apart)) == sorted([*CATEGORIES, UNASSIGNED])


def test_a_scale_classes_values_as_its_legend_says():
    scale = style.Scale((0.5,), ("#000000", "#ffffff"))
    assert list(scale.of([0, 0.49, 0.5, 1, np.nan])) == [*np.repeat(scale.colours, 2), UNASSIGNED]
    assert scale.entries() == [("#000000", "0–50%"), ("#ffffff", "50–100%")]
