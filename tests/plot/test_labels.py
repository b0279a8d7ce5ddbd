"""Names on printed maps, and the places that a heat map keeps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure

from tests.report.results import full_run
from tripshed.plot.districts import travel_indices
from tripshed.plot.maps import Bounds, Map, badges, inner_points
from tripshed.plot.names import name_labels
from tripshed.plot.print_maps import draw_map
from tripshed.plot.public import public


def printed(areas, names, *, numbered):
    """Return the middle of each name that is written, in degrees."""
    points, numbers = inner_points(areas), np.arange(len(areas)) + 1
    layers = name_labels(points, names, {}, areas)
    layers += [badges(points, numbers, np.full(len(areas) + 1, "#000000"), "", {})] * numbered
    figure = Figure()
    draw_map(figure, Map(title="", caption="", bounds=Bounds.around(areas), layers=layers), 7.2)
    figure.draw_without_rendering()
    to_degrees = figure.axes[0].transData.inverted()
    return {
        " ".join(text.get_text().split()): shapely.MultiPoint(
            to_degrees.transform(text.get_window_extent().corners())
        ).centroid
        for text in figure.axes[0].texts
    }


@pytest.mark.parametrize("numbered", [False, True])
def test_a_name_lies_on_its_own_area_or_is_left_out(numbered):
    edges = [0, 0.04, 0.043, 0.1]
    areas = shapely.box(edges[:-1], 0, edges[1:], 0.06)
    names = ["Marina & Pacific Heights area", "Chinatown & North Beach", "Mission"]
    written = printed(areas, names, numbered=numbered)
    assert names[1] not in written
    assert areas[0].contains(written[names[0]])
    assert areas[2].contains(written[names[2]])


def test_an_arm_to_an_airport_is_no_part_of_the_core():
    city = np.mgrid[0:0.1:0.005, 0:0.1:0.005].reshape(2, -1).T
    arm = np.column_stack([np.full(30, 0.05), -0.005 * np.arange(1, 31)])
    assert Bounds.of_core(shapely.points(city), np.ones(400)).span_deg > 0.095
    core = Bounds.of_core(shapely.points(np.vstack([city, arm])), np.ones(430))
    assert core == pytest.approx((0, 0, 0.1, 0.1), abs=0.015)


def test_a_heat_map_of_many_planned_areas_keeps_those_with_most_trips():
    found, numbers = public(full_run().districts), np.arange(1, 61)
    travel = pd.DataFrame({"origin": numbers, "destination": numbers, "origin_trips": numbers})
    travel = travel.assign(share=0.5, direction=0.5)
    plan = pd.DataFrame({"name": [f"area {number}" for number in numbers]})
    found = replace(found, plan=plan, plan_cross_regional=travel, plan_commuting=travel)
    chart = travel_indices(found, of_plan=True).charts[0]
    assert chart.rows == [f"{number} area {number}" for number in range(21, 61)]
    assert np.isfinite(chart.values.diagonal()).all()
