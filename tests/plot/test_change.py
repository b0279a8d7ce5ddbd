from dataclasses import replace

import numpy as np
import pytest

from tests.report.change_results import three_periods, two_periods
from tripshed.plot.catalogue import catalogue
from tripshed.plot.change import period_map
from tripshed.plot.change_charts import alluvial
from tripshed.plot.history import History, histories
from tripshed.plot.public import public
from tripshed.plot.style import touching


@pytest.mark.parametrize(
    "name", ["map", "alluvial", "noise", "patterns-centre", "districts-07-09", "conformance"]
)
def test_each_figure_prints(name):
    figure = three_periods().plot(name)
    figure.draw_without_rendering()
    assert all(axes.patches or axes.collections for axes in figure.axes)


def test_a_map_has_a_pane_for_each_period():
    figure = two_periods("communities", 2).plot()
    assert [axes.get_title("left") for axes in figure.axes] == ["then", "now"]
    assert "conformance" not in catalogue(two_periods("communities", 2), {})


def test_neighbours_differ_in_colour_in_every_period():
    for history in histories(three_periods()):
        for period in history.periods:
            groups = history.drawn(period)
            colours = history.colours[groups["lineage"]]
            for one, others in enumerate(touching(groups["geometry"].to_numpy())):
                assert all(colours[one] != colours[other] for other in others if other != one)


def test_the_alluvial_diagram_has_bars_to_scale_and_only_the_split_is_strong():
    comparison = two_periods("communities", 2)
    patches = alluvial(History.of(comparison, "communities")).charts[0].patches
    bars = [patch for patch in patches if len(patch.points) == 4]
    heights = np.sort([np.ptp(bar.points[:, 1]) for bar in bars])
    shares = np.sort(comparison.groups["share"])
    np.testing.assert_allclose(heights / heights.sum(), shares / shares.sum())
    strong = [patch for patch in patches if len(patch.points) > 4 and patch.opacity > 0.5]
    assert len(strong) == 2
    assert len({patch.group for patch in strong}) == 1


def test_no_route_of_a_few_trips_is_drawn():
    comparison = two_periods("patterns", 1)
    routes = comparison.routes
    thin = replace(
        comparison, routes=routes.assign(trips=routes["trips"].where(routes["label"] == 1, 4))
    )
    thin = public(thin)
    drawn = period_map(thin, History.of(thin, "patterns"))
    assert {len(layer.shapes) for layer in drawn.layers} == {1}


def test_groups_are_shown_under_the_numbers_of_their_own_periods():
    comparison = three_periods()
    assert (comparison.groups["label"] != comparison.groups["lineage"]).any()
    for history in histories(comparison):
        layers = period_map(comparison, history).layers
        badges = [each for each in layers if each.mark == "badge"][::2]
        for period, layer in zip(history.periods, badges, strict=True):
            assert layer.text.tolist() == history.drawn(period)["label"].astype(str).tolist()
