import re
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pytest

from tripshed.plot.charts import ROSE_RADIUS, Axis, Bars, Plot, Series, direction_rose, hour_rose
from tripshed.plot.printing import chart_svg


def parsed(chart):
    elements, _ = chart_svg(chart, 300)
    return ElementTree.fromstring(f'<svg xmlns:xlink="xlink">{elements}</svg>')


def test_a_chart_s_text_stays_text():
    svg = parsed(Bars("", ["<b>$5 & $6"], np.array([1.0]), ["#010203"], "{:g}"))
    assert "<b>$5 & $6" in [text.text for text in svg.iter("text")]
    assert svg.find(".//style") is None


def test_a_chart_is_the_same_every_time_and_under_a_user_s_own_style():
    chart = Plot("Title", Axis("x"), Axis("y"), [Series("name", [0, 1, 2], [1, np.nan, 3])])
    first = chart_svg(chart, 300)
    with mpl.rc_context({"axes.facecolor": "black"}):
        assert chart_svg(chart, 300) == first


def test_bars_are_to_scale_on_both_sides_of_zero():
    svg = parsed(Bars("", list("abcd"), np.array([2, 1, -1, np.nan]), ["#010203"] * 4, "{:g}"))
    bars = [path.get("d") for path in svg.iter("path") if "#010203" in path.get("style", "")]
    corners = np.array([re.findall(r"[\d.]+", bar)[:4] for bar in bars], float)
    lengths = corners[:, 2] - corners[:, 0]
    assert lengths / lengths[1] == pytest.approx([2, 1, -1, 0], abs=1e-3)
    assert "–" in [text.text for text in svg.iter("text")]


@pytest.mark.parametrize(
    ("rose", "petals", "petal", "towards"),
    [(hour_rose, 24, 0, (0, -1)), (hour_rose, 24, 6, (1, 0)), (direction_rose, 16, 4, (0, -1))],
)
def test_a_petal_points_at_its_hour_or_its_heading(rose, petals, petal, towards):
    patches, _ = rose(np.eye(petals)[petal], 0, 0, "#000000")
    points = patches[-1].points
    assert points[points.any(axis=1)].mean(axis=0) / ROSE_RADIUS == pytest.approx(towards, abs=0.15)
